//! Doc comments as descriptions.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Expr, Meta};

use crate::options::text_literal;

/// An expression for the text of doc comments, with its lines and paragraphs kept.
pub fn description(attributes: &[Attribute]) -> Option<TokenStream> {
    let docs = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(&doc.value),
        _ => None,
    });
    let docs: Vec<&Expr> = docs.collect();
    let Some(texts) = docs.iter().map(|doc| text_literal(doc)).collect::<Option<Vec<String>>>()
    else {
        // Something like `include_str!` has a value only later.
        return Some(quote!(::core::concat!(#(#docs, "\n"),*).trim()));
    };
    let text = texts.join("\n");
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min()?;
    let lines: Vec<&str> =
        text.lines().map(|line| line.get(margin..).unwrap_or_default().trim_end()).collect();
    let text = lines.join("\n");
    let text = text.trim();
    Some(quote!(#text))
}
