//! The options inside an attribute, checked against a table of their forms.

use proc_macro2::{Ident, TokenStream};
use syn::{Attribute, Expr, ExprLit, Lit, Meta, Token, parse::Parser, punctuated::Punctuated};

use crate::errors::Errors;

/// How an option is written. Each holds an example of its value.
#[derive(Clone, Copy)]
pub enum Form {
    /// `name`
    Flag,
    /// `name` or `name = value`
    Optional(&'static str),
    /// `name = value`
    Value(&'static str),
    /// `name = "text"`
    Text(&'static str),
    /// `name(a, b)`
    List(&'static str),
}

pub type Table = [(&'static str, Form)];

/// Options that can be given more than once.
const REPEATABLE: [&str; 2] = ["icon", "meta"];

pub struct Setting {
    pub name: Ident,
    /// One for `name = value`, and any number for a list.
    pub values: Vec<Expr>,
}

impl Setting {
    pub fn text(&self) -> Option<String> {
        text_literal(self.values.first()?)
    }
}

#[derive(Default)]
pub struct Options(pub Vec<Setting>);

pub fn text_literal(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        Expr::Group(group) => text_literal(&group.expr),
        _ => None,
    }
}

/// What is between the parentheses of an attribute.
pub fn arguments(attribute: &Attribute, errors: &mut Errors) -> TokenStream {
    match &attribute.meta {
        Meta::List(list) => return list.tokens.clone(),
        Meta::NameValue(_) => {
            errors.add(attribute, "options go in parentheses, as in `#[tool(name = \"add\")]`")
        }
        Meta::Path(_) => {}
    }
    TokenStream::new()
}

impl Options {
    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.name == name)
    }

    /// Adds the options of `#[attribute(tokens)]`.
    pub fn parse(
        &mut self,
        attribute: &str,
        tokens: TokenStream,
        tables: &[&Table],
        errors: &mut Errors,
    ) {
        let known = || tables.iter().copied().flatten();
        let parsed = Punctuated::<Meta, Token![,]>::parse_terminated.parse2(tokens).map_err(|error| {
            syn::Error::new(error.span(), format!("the options of `#[{attribute}]` are written `name` or `name = value`, with commas between"))
        });
        for meta in errors.keep(parsed).into_iter().flatten() {
            let written = meta.path().segments.last().map(|segment| segment.ident.clone());
            let Some((name, form)) = written
                .and_then(|name| Some((name.clone(), known().find(|(known, _)| name == known)?.1)))
            else {
                errors.add(
                    meta.path(),
                    unknown(attribute, &meta, known().map(|(name, _)| *name).collect()),
                );
                continue;
            };
            if self.get(&name.to_string()).is_some()
                && !REPEATABLE.iter().any(|repeatable| name == repeatable)
            {
                errors.add(&name, format!("`{name}` is given twice; remove one"));
            } else if let Some(values) = errors.keep(values(&name, form, meta)) {
                self.0.push(Setting { name, values });
            }
        }
    }
}

fn values(name: &Ident, form: Form, meta: Meta) -> syn::Result<Vec<Expr>> {
    let example = match (form, &meta) {
        (Form::Flag | Form::Optional(_), Meta::Path(_)) => return Ok(Vec::new()),
        (Form::Optional(_) | Form::Value(_), Meta::NameValue(pair)) => {
            return Ok(vec![pair.value.clone()]);
        }
        (Form::Text(_), Meta::NameValue(pair)) if text_literal(&pair.value).is_some() => {
            return Ok(vec![pair.value.clone()]);
        }
        (Form::List(_), Meta::List(list)) => {
            return Ok(list
                .parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)?
                .into_iter()
                .collect());
        }
        (Form::Flag, _) => format!("`{name}`, without a value"),
        (Form::Optional(value), _) => format!("`{name}` or `{name} = {value}`"),
        (Form::Value(value) | Form::Text(value), _) => format!("`{name} = {value}`"),
        (Form::List(values), _) => format!("`{name}({values})`"),
    };
    Err(syn::Error::new_spanned(meta, format!("write this as {example}")))
}

fn unknown(attribute: &str, meta: &Meta, known: Vec<&str>) -> String {
    let written =
        meta.path().segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
    let plain = |name: &str| name.to_lowercase().replace('_', "");
    let likeness = |name: &str| strsim::jaro_winkler(&plain(&written), &plain(name));
    match known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .filter(|best| likeness(best) > 0.84)
    {
        Some(best) => format!("`#[{attribute}]` has no option `{written}`; did you mean `{best}`?"),
        None => {
            format!("`#[{attribute}]` has no option `{written}`; it takes {}", known.join(", "))
        }
    }
}
