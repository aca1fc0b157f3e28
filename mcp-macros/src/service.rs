//! `#[service]` on an `impl` block.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Attribute, ImplItem, ItemImpl, Meta, Token, parse_quote, punctuated::Punctuated};

use crate::{
    errors::Errors,
    function::{Function, strip_parameters, this},
    handler::Kind,
    options,
    paths::{Private, local},
};

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let (mut errors, private) = (Errors::default(), Private::find());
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
    let (group, this, path) = (local("group"), this(), private.at(Span::call_site()));
    let (mut additions, mut keys, mut has_handlers) = (Vec::new(), Vec::new(), false);
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        for mark in method.attrs.extract_if(.., |attribute| is_conditional_mark(attribute)) {
            has_handlers = true;
            errors.add(mark, "`#[service]` cannot see into `cfg_attr`; write `#[cfg(..)]` and the mark as two attributes");
        }
        let mut marks = method
            .attrs
            .extract_if(.., |attribute| Kind::of(attribute.path()).is_some())
            .collect::<Vec<_>>()
            .into_iter();
        let Some((kind, mark)) = marks.next().and_then(|mark| Some((Kind::of(mark.path())?, mark)))
        else {
            continue;
        };
        has_handlers = true;
        marks.for_each(|second| {
            errors.add(
                second,
                "a method is one tool, prompt or resource; write a second method for this",
            )
        });

        let (earlier, options) = (errors.count(), options::arguments(&mark, &mut errors));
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

    let (ty, mut generics) = (&block.self_ty, block.generics.clone());
    if !generics.params.is_empty() {
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(#ty: #path::Send + #path::Sync + 'static));
    }
    let (parameters, _, bounds) = generics.split_for_impl();
    quote! {
        #errors
        #block

        #[allow(deprecated)]
        impl #parameters #path::Service for #ty #bounds {
            fn handlers(#this: #path::Arc<Self>) -> #path::Group
            where
                for<'__any> Self: #path::Send + #path::Sync,
            {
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
