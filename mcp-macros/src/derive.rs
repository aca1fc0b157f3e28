//! `#[derive(Tool)]`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Data, DeriveInput, Fields, ext::IdentExt};

use crate::{
    errors::Errors,
    handler::{Handler, Kind},
    options,
    param::{self, Param},
    paths::{Private, local},
};

pub fn expand(input: DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let private = Private::find();
    let name = &input.ident;
    let fields = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => {
            data.fields.iter().collect()
        }
        _ => {
            errors.add(
                name,
                "`#[derive(Tool)]` goes on a struct with named fields, which are the arguments",
            );
            Vec::new()
        }
    };
    let mut params = Vec::new();
    for field in &fields {
        let param = Param::parse(
            (field.ident.as_ref(), &field.ident),
            &field.ty,
            &field.attrs,
            Kind::Tool.param_options(),
            &private,
            &mut errors,
        );
        if param.is_borrowed() {
            errors.add(
                &field.ty,
                "a field must own its value; use a type such as `String` or `Vec<T>`",
            );
        }
        params.push(param);
    }
    if let Some(other) = input.attrs.iter().find(|attribute| param::is_for_derives(attribute)) {
        errors
            .add(other, "this has no effect on a tool's arguments; use `#[arg(..)]` on the fields");
    }
    let marks = input.attrs.iter().filter(|attribute| attribute.path().is_ident("tool"));
    let options: Vec<TokenStream> = marks
        .map(|mark| options::arguments(mark, &mut errors))
        .filter(|options| !options.is_empty())
        .collect();
    let default_name = heck::ToSnakeCase::to_snake_case(name.unraw().to_string().as_str());
    let handler = Handler::parse(
        Kind::Tool,
        (name, default_name),
        quote!(#(#options),*),
        &input.attrs,
        params,
        &mut errors,
    );

    let function = local("handler");
    let ctx = local("ctx");
    let path = private.at(Span::call_site());
    let (variables, pattern) = handler.bindings();
    let names = fields.iter().map(|field| &field.ident);
    let closure = quote!(move |#pattern, #ctx| #function(Self { #(#names: #variables),* }, #ctx));
    let body = if errors.count() == 0 {
        handler.build((quote!(Tool::with_args), closure), |_, _| TokenStream::new(), &private)
    } else {
        quote!(::core::unreachable!())
    };
    let visibility = &input.vis;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    quote! {
        #errors

        impl #parameters #name #arguments #bounds {
            /// The tool that this type defines, with a function to handle it.
            #[allow(deprecated)]
            #visibility fn tool<__F, __Future>(#function: __F) -> #path::Tool
            where
                __F: ::core::ops::Fn(Self, #path::Ctx) -> __Future + #path::Send + #path::Sync + 'static,
                __Future: #path::Future<Output: #path::IntoToolResult> + #path::Send + 'static,
            {
                #body
            }
        }
    }
}
