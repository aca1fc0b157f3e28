//! `tools![..]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{ExprPath, Token, parse::Parser, punctuated::Punctuated};

use crate::paths::{Private, local, sibling};

pub fn expand(tokens: TokenStream) -> syn::Result<TokenStream> {
    let entries =
        Punctuated::<ExprPath, Token![,]>::parse_terminated.parse2(tokens).map_err(|error| {
            syn::Error::new(
                error.span(),
                "`tools![..]` takes the names of functions, as in `tools![add, maths::divide]`",
            )
        })?;
    let group = local("group");
    let path = Private::find().at(Span::call_site());
    let mut seen = Vec::new();
    let mut additions = Vec::new();
    for mut entry in entries {
        let written = entry.to_token_stream().to_string();
        if seen.contains(&written) {
            return Err(syn::Error::new_spanned(entry, "this is listed twice; remove one"));
        }
        seen.push(written);
        let conditions = std::mem::take(&mut entry.attrs);
        if let Some(last) = entry.path.segments.last_mut() {
            last.ident = sibling(&last.ident, last.ident.span());
        }
        additions.push(quote!(#(#conditions)* let #group = #group.with(#entry());));
    }
    Ok(quote!({
        let #group = #path::Group::new();
        #(#additions)*
        #group
    }))
}
