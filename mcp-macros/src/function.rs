//! Functions and methods as handlers. The user's body passes through untouched.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    Attribute, Expr, FnArg, GenericParam, ItemFn, Pat, ReceiverKind, ReturnType, Safety, Signature,
    Type, ext::IdentExt, parse_quote_spanned, spanned::Spanned,
};

use crate::{
    errors::Errors,
    handler::{Handler, Kind},
    param::{self, Param},
    paths::{Private, local, sibling},
    types::{self, bare, is_named},
};

/// Expands an attribute on a free function.
pub fn expand(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let private = Private::find();
    let attribute = kind.attribute();
    let Ok(mut function) = syn::parse2::<ItemFn>(item.clone()) else {
        // A function with a syntax error gets the compiler's own message.
        let words: Vec<String> = item.clone().into_iter().map(|token| token.to_string()).collect();
        let has = |word: &str| words.iter().any(|token| token == word);
        let advice = if has("impl") {
            "; on an `impl` block use `#[service]`"
        } else if has("struct") && kind == Kind::Tool {
            "; on a struct put `#[derive(Tool)]` above it"
        } else {
            ""
        };
        let is_unfinished = has("fn") && words.last().is_none_or(|last| last != ";");
        let error = (!is_unfinished).then(|| {
            syn::Error::new(
                Span::call_site(),
                format!("`#[{attribute}]` goes on a function with a body{advice}"),
            )
            .into_compile_error()
        });
        return quote!(#error #item);
    };
    if let Some(receiver) = function.sig.receiver() {
        errors.add(
            receiver,
            format!("a `#[{attribute}]` method needs `#[service]` on its `impl` block"),
        );
        strip_parameters(&mut function.sig);
        return quote!(#errors #function);
    }
    reject_other_marks(&mut function.attrs, &mut errors);
    let parsed =
        Function::parse(kind, options, &function.attrs, &function.sig, &private, &mut errors);
    let name = &function.sig.ident;
    let body = if errors.count() == 0 {
        parsed.build(quote!(#name), &private)
    } else {
        quote!(::core::unreachable!())
    };
    let visibility = function.vis.clone();
    let sibling = sibling(name, Span::call_site());
    let path = private.at(Span::call_site());
    let builder = kind.builder();
    strip_parameters(&mut function.sig);
    quote! {
        #errors
        #function

        #[doc(hidden)]
        #[allow(deprecated)]
        #visibility fn #sibling() -> #path::#builder {
            #body
        }
    }
}

/// Removes and reports the marks that follow a function's first.
pub fn reject_other_marks(attributes: &mut Vec<Attribute>, errors: &mut Errors) {
    for mark in attributes.extract_if(.., |attribute| Kind::of(attribute.path()).is_some()) {
        errors.add(mark, "a function is one tool, prompt or resource; write a second one for this");
    }
}

/// Removes what Rust does not allow on a parameter.
pub fn strip_parameters(signature: &mut Signature) {
    for input in &mut signature.inputs {
        if let FnArg::Typed(input) = input {
            input.attrs.retain(|attribute| {
                !param::is_ours(attribute) && !param::is_for_derives(attribute)
            });
        }
    }
}

/// What goes in one place of the call.
enum Input {
    Receiver {
        by_arc: bool,
    },
    Ctx {
        is_borrowed: bool,
    },
    /// The argument with this index.
    Argument(usize),
}

pub struct Function {
    pub handler: Handler,
    inputs: Vec<Input>,
    output: Type,
    is_async: bool,
    span: Span,
}

impl Function {
    pub fn parse(
        kind: Kind,
        options: TokenStream,
        attributes: &[Attribute],
        signature: &Signature,
        private: &Private,
        errors: &mut Errors,
    ) -> Self {
        let noun = kind.attribute();
        let mut generics = signature.generics.params.iter();
        if let Some(generic) =
            generics.find(|generic| !matches!(generic, GenericParam::Lifetime(_)))
        {
            errors.add(generic, format!("a {noun} has one schema, so it cannot be generic; name the type, or make the `#[service]` generic"));
        }
        if let Safety::Unsafe(keyword) = &signature.safety {
            errors.add(keyword, format!("clients cannot keep a safety contract, so a {noun} cannot be `unsafe`; use an `unsafe` block inside"));
        }
        let mut inputs = Vec::new();
        let mut params = Vec::new();
        for input in &signature.inputs {
            inputs.push(match input {
                FnArg::Receiver(receiver) => match &receiver.kind {
                    ReceiverKind::Reference(_, _, None) => Input::Receiver { by_arc: false },
                    ReceiverKind::Typed(_, ty) if is_named(ty, "Arc") => Input::Receiver { by_arc: true },
                    _ => {
                        errors.add(receiver, "all callers share this value, so take `&self`, and keep what changes in a `Mutex` or an atomic");
                        continue;
                    }
                },
                FnArg::Typed(input) => {
                    if let Some(condition) = input.attrs.iter().find(|attribute| attribute.path().is_ident("cfg")) {
                        errors.add(condition, format!("a parameter cannot be conditional; put the `#[cfg]` on the whole {noun}"));
                    }
                    match context(&input.ty, &input.attrs, errors) {
                        Some(context) => context,
                        None => {
                            let ident = if let Pat::Ident(binding) = &*input.pat { Some(&binding.ident) } else { None };
                            params.push(Param::parse((ident, &input.pat), &input.ty, &input.attrs, kind.param_options(), private, errors));
                            Input::Argument(params.len() - 1)
                        }
                    }
                }
            });
        }
        let span = signature.ident.span();
        let output = match &signature.output {
            ReturnType::Default => parse_quote_spanned!(span=> ()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        let output = types::output(output, errors);
        let name = (&signature.ident, signature.ident.unraw().to_string());
        let handler = Handler::parse(kind, name, options, attributes, params, errors);
        Self { handler, inputs, output, is_async: signature.asyncness.is_some(), span }
    }

    /// The builder expression. Inside a service, [`this`] must be in scope.
    pub fn build(&self, callee: TokenStream, private: &Private) -> TokenStream {
        let this = this();
        let ctx = local("ctx");
        let path = private.at(Span::call_site());
        let (variables, pattern) = self.handler.bindings();
        let inputs = self.inputs.iter().map(|input| match input {
            Input::Receiver { by_arc: true } => quote!(#this),
            Input::Receiver { by_arc: false } => quote!(&#this),
            Input::Ctx { is_borrowed: true } => quote!(&#ctx),
            Input::Ctx { is_borrowed: false } => quote!(#path::Clone::clone(&#ctx)),
            Input::Argument(at) => self.handler.params[*at].pass(&variables[*at]),
        });
        let mut call = quote_spanned!(self.span=> #callee(#(#inputs),*));
        call.extend(self.is_async.then(|| quote_spanned!(self.span=> .await)));

        // The result is converted while the arguments live, so that it may borrow from them.
        let output = &self.output;
        let span = self.output.span();
        let at_output = private.at(span);
        let noun = self.handler.kind.attribute();
        let [conversion, convert] = match self.handler.kind {
            Kind::Tool => ["IntoToolResult", "into_tool_result"],
            Kind::Prompt => ["IntoPrompt", "into_prompt"],
            Kind::Resource => ["IntoResource", "into_resource"],
            Kind::Method => ["IntoMethodResult", "into_method_result"],
        }
        .map(|name| Ident::new(name, span));
        let convert = quote_spanned!(span=> <#output as #at_output::#conversion>::#convert);
        let converted = match has_borrowed_object(output) {
            true => quote_spanned!(span=> #convert(#call)),
            false => converted(call, convert, span, private),
        };
        let constructor = format_ident!("{noun}");
        let finish = format_ident!("finish_{noun}");
        let done = quote!(#path::#finish(#converted));
        let future = if self.is_async {
            future(done, self.span, private)
        } else {
            quote!(#path::blocking(#path::Clone::clone(&#ctx), #path::Box::new(move || #done)))
        };
        let has_receiver = self.inputs.iter().any(|input| matches!(input, Input::Receiver { .. }));
        let state = if has_receiver { quote!(#path::Clone::clone(&#this)) } else { quote!(()) };

        let mut built = self.handler.build(
            (quote!(#constructor), quote!(#state, |#this, #pattern, #ctx| #future)),
            |function, conversion| closure_for(function, conversion, private),
            private,
        );
        if self.handler.kind == Kind::Tool {
            built.extend(quote_spanned!(span=> .derived_output(<#output as #at_output::IntoToolResult>::output_schema)));
        }
        if !self.inputs.iter().any(|input| matches!(input, Input::Ctx { .. })) {
            built.extend(quote!(.without_ctx()));
        }
        built
    }
}

/// The `Arc` of a service.
pub fn this() -> Ident {
    local("this")
}

/// The result of `call` after `convert`, unless it is an error whose type says more than its text.
fn converted(
    call: TokenStream,
    convert: TokenStream,
    span: Span,
    private: &Private,
) -> TokenStream {
    let path = private.at(Span::call_site());
    let result = local("result");
    let converted = quote_spanned!(span=> #convert(#result));
    quote!({
        let #result = #call;
        match #path::Returned(&#result).known_error() {
            #path::Some(error) => #path::Err(error),
            #path::None => #path::Ok(#converted),
        }
    })
}

/// Whether a type has something like `dyn Error + 'a`, which cannot be asked what it is.
fn has_borrowed_object(ty: &Type) -> bool {
    let text = ty.to_token_stream().to_string();
    text.split("+ '").skip(1).any(|rest| !rest.starts_with("static"))
}

/// A boxed future. If it is not `Send`, the error points at `span`.
fn future(body: TokenStream, span: Span, private: &Private) -> TokenStream {
    let path = private.at(span);
    quote_spanned!(span=> #path::must_be_send(async move { #body }))
}

/// A closure that calls a completion or listing function, which is a method if its path starts
/// with `Self`.
fn closure_for(function: &Expr, conversion: [&str; 2], private: &Private) -> TokenStream {
    let first = function.to_token_stream().into_iter().next();
    let is_method = first.is_some_and(|first| first.to_string() == "Self");
    let span = function.span();
    let input = local("input");
    let ctx = local("ctx");
    let path = private.at(span);
    let [conversion, convert] = conversion.map(|name| Ident::new(name, span));
    let this = is_method.then(this);
    let share = this.as_ref().map(|this| quote!(let #this = #path::Clone::clone(&#this);));
    let receiver = this.map(|this| quote!(&#this,));
    let result = quote_spanned!(span=> #function(#receiver #input, &#ctx).await);
    let convert = quote_spanned!(span=> <_ as #path::#conversion>::#convert);
    let future = future(converted(result, convert, span, private), span, private);
    quote!({ #share move |#input, #ctx| { #share #future } })
}

fn context(ty: &Type, attributes: &[Attribute], errors: &mut Errors) -> Option<Input> {
    let reference = if let Type::Reference(reference) = bare(ty) { Some(reference) } else { None };
    if !is_named(reference.map_or(ty, |reference| &reference.elem), "Ctx") {
        return None;
    }
    if reference.is_some_and(|reference| reference.mutability.is_some()) {
        errors.add(ty, "take the context as `&Ctx`; none of its methods needs `mut`");
    }
    if let Some(options) = attributes.iter().find(|attribute| attribute.path().is_ident("arg")) {
        errors.add(options, "the context is not an argument; remove this");
    }
    Some(Input::Ctx { is_borrowed: reference.is_some() })
}
