//! `#[service]` on an `impl` block.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, ImplItem, ItemImpl, Meta, Token, Type, parse_quote, punctuated::Punctuated};

use crate::{
    errors::Errors,
    function::{Function, reject_other_marks, strip_parameters, this},
    handler::Kind,
    options,
    paths::{Private, local},
};

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let private = Private::find();
    let Ok(mut block) = syn::parse2::<ItemImpl>(item.clone()) else {
        // A block with a syntax error gets the compiler's own message.
        let is_block = item.clone().into_iter().any(|token| token.to_string() == "impl");
        let error = (!is_block).then(|| {
            syn::Error::new(
                Span::call_site(),
                "`#[service]` goes on the `impl` block that has the tools",
            )
            .into_compile_error()
        });
        return quote!(#error #item);
    };
    if !options.is_empty() {
        errors.add(
            options,
            "`#[service]` has no options; for a name prefix, mount `service.prefixed(\"…\")`",
        );
    }
    let group = local("group");
    let this = this();
    let path = private.at(Span::call_site());
    let mut additions = Vec::new();
    let mut keys = Vec::new();
    let mut has_handlers = false;
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        for mark in method.attrs.extract_if(.., |attribute| is_conditional_mark(attribute)) {
            has_handlers = true;
            errors.add(mark, "`#[service]` cannot see into `cfg_attr`; write `#[cfg(..)]` and the mark as two attributes");
        }
        let mut kinds = method.attrs.iter().map(|attribute| Kind::of(attribute.path())).enumerate();
        let Some((at, kind)) = kinds.find_map(|(at, kind)| Some((at, kind?))) else { continue };
        let mark = method.attrs.remove(at);
        has_handlers = true;
        reject_other_marks(&mut method.attrs, &mut errors);

        let earlier = errors.count();
        let options = options::arguments(&mark, &mut errors);
        let function =
            Function::parse(kind, options, &method.attrs, &method.sig, &private, &mut errors);
        strip_parameters(&mut method.sig);
        let conditions: Vec<_> =
            method.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect();
        // Two under different conditions may never meet. If they do, mounting says so.
        let key = (kind, function.handler.key());
        if conditions.is_empty() && keys.contains(&key) {
            errors.add(
                &function.handler.name_token,
                format!("two {}s are named `{}`; rename one", kind.attribute(), key.1),
            );
        }
        keys.extend(conditions.is_empty().then_some(key));
        if errors.count() == earlier {
            let name = &method.sig.ident;
            let built = function.build(quote!(Self::#name), &private);
            additions.push(quote!(#(#conditions)* let #group = #group.with(#built);));
        }
    }
    if !has_handlers {
        errors.add(&block.self_ty, "this service has nothing to serve; mark a method with `#[tool]`, `#[prompt]` or `#[resource]`");
    }

    let ty = &block.self_ty;
    let mut generics = block.generics.clone();
    let is_generic = generics.type_params().next().is_some();
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote!(Self: 'static));
    if is_generic {
        predicates.push(parse_quote!(Self: #path::Send + #path::Sync));
    }
    // The assumption that `Service::handlers` explains. It would not hold for every lifetime that a
    // type's arguments may have, and the compiler would then reject a service that is sound.
    let has_arguments = ty.to_token_stream().into_iter().any(|token| token.to_string() == "<");
    let assumption = (matches!(**ty, Type::Path(_)) && !has_arguments)
        .then(|| quote!(where for<'__any> Self: #path::Send + #path::Sync));
    let (parameters, _, bounds) = generics.split_for_impl();
    quote! {
        #errors
        #block

        #[allow(deprecated)]
        impl #parameters #path::Service for #ty #bounds {
            fn handlers(#this: #path::Arc<Self>) -> #path::Group #assumption {
                let #group = #path::Group::new();
                #(#additions)*
                #group
            }
        }
    }
}

fn is_conditional_mark(attribute: &Attribute) -> bool {
    let parts = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    attribute.path().is_ident("cfg_attr")
        && parts.is_ok_and(|parts| parts.iter().skip(1).any(|part| Kind::of(part.path()).is_some()))
}
