//! The names that generated code uses.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::ext::IdentExt;

/// The path of `mcp-server`'s hidden module, under whatever name the user's crate gives it.
pub struct Private(String);

impl Private {
    pub fn find() -> Self {
        match crate_name("mcp-server") {
            Ok(FoundCrate::Name(name)) => Self(name),
            // The crate's own tests and examples name it as any user does.
            Ok(FoundCrate::Itself) | Err(_) => Self("mcp_server".into()),
        }
    }

    /// The path, placed so that an error about it points at `span`.
    pub fn at(&self, span: Span) -> TokenStream {
        let name = Ident::new(&self.0, span);
        quote_spanned!(span=> ::#name::__private)
    }
}

/// The function beside a handler that builds its definition. The name is advice, which a user
/// reads when `tools![..]` cannot find it.
pub fn sibling(handler: &Ident, span: Span) -> Ident {
    format_ident!("__add_tool_attribute_to_{}_or_use_its_full_path", handler.unraw(), span = span)
}

/// A variable that the user's code can neither see nor shadow.
pub fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}
