//! The options inside an attribute, checked against a table of their forms.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{
    Attribute, Expr, ExprAssign, LitStr, Meta, Token,
    parse::{ParseStream, Parser},
    punctuated::Punctuated,
    token::{Brace, Bracket},
};

use crate::{
    errors::Errors,
    literal::{contradicts, text_literal, ungrouped},
};

/// How an option is written. Each holds an example of its value.
#[derive(Clone, Copy)]
pub enum Form {
    /// `name`
    Flag,
    /// `name` or `name = value`
    Optional(&'static str),
    /// `name` or `name = value`, of any type
    Any,
    /// `name = value`
    Value(&'static str),
    /// `name = "text"`
    Text(&'static str),
    /// `name(a, b)`
    List(&'static str),
}

impl Form {
    fn takes(self, value: &Expr) -> bool {
        match self {
            Self::Any => true,
            Self::Optional(example) | Self::Value(example) => !contradicts(value, example),
            Self::Text(_) => text_literal(value).is_some(),
            Self::Flag | Self::List(_) => false,
        }
    }
}

pub type Table = [(&'static str, Form)];

/// Options that can be given more than once.
const REPEATABLE: [&str; 2] = ["icon", "meta"];

/// What people write out of habit from other libraries, and the option that does it here.
const SYNONYMS: [(&str, &str); 6] = [
    ("minimum", "min"),
    ("maximum", "max"),
    ("regex", "pattern"),
    ("name", "rename"),
    ("icons", "icon"),
    ("uri_template", "uri"),
];

/// Options of other libraries that have none here, and what to do instead.
const ADVICE: [(&str, &str); 4] = [
    ("description", "write a doc comment on the parameter"),
    ("annotations", "a tool's are options of their own, as in `#[tool(read_only)]`"),
    ("input_schema", "for a hand-written schema use `Tool::from_schema`"),
    ("required", "an argument is required unless it is an `Option` or has a `default`"),
];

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

/// What is between the parentheses of an attribute.
pub fn arguments(attribute: &Attribute, errors: &mut Errors) -> TokenStream {
    match &attribute.meta {
        Meta::List(list) => return list.tokens.clone(),
        Meta::NameValue(_) => {
            let name = attribute.path().to_token_stream();
            errors.add(
                attribute,
                format!("options go in parentheses, as in `#[{name}(option = value)]`"),
            )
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
        (Form::Flag | Form::Optional(_) | Form::Any, Meta::Path(_)) => return Ok(Vec::new()),
        (_, Meta::NameValue(pair)) if form.takes(&pair.value) => {
            return Ok(vec![ungrouped(&pair.value).clone()]);
        }
        (Form::List(_), Meta::List(list)) => {
            let items = list
                .parse_args_with(|input: ParseStream<'_>| input.parse_terminated(item, Token![,]));
            return Ok(items?.into_iter().collect());
        }
        (Form::Any, _) => format!("`{name}` or `{name} = value`"),
        (Form::Flag, _) => format!("`{name}`, without a value"),
        (Form::Optional(value), _) => format!("`{name}` or `{name} = {value}`"),
        (Form::Value(value) | Form::Text(value), _) => format!("`{name} = {value}`"),
        (Form::List(values), _) => format!("`{name}({values})`"),
    };
    Err(syn::Error::new_spanned(meta, format!("write this as {example}")))
}

/// An expression, or `"key" = {…}` with JSON that is no Rust expression.
fn item(input: ParseStream<'_>) -> syn::Result<Expr> {
    if !(input.peek(LitStr)
        && input.peek2(Token![=])
        && (input.peek3(Brace) || input.peek3(Bracket)))
    {
        return input.parse();
    }
    Ok(Expr::Assign(ExprAssign {
        attrs: Vec::new(),
        left: Box::new(Expr::Lit(input.parse()?)),
        eq_token: input.parse()?,
        right: Box::new(Expr::Verbatim(input.parse::<TokenTree>()?.into())),
    }))
}

fn unknown(attribute: &str, meta: &Meta, known: Vec<&str>) -> String {
    let written =
        meta.path().segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
    let look_up = |table: &[(&str, &'static str)]| {
        table.iter().find(|(other, _)| written == *other).map(|(_, ours)| *ours)
    };
    let plain = |name: &str| name.to_lowercase().replace('_', "");
    let likeness = |name: &str| strsim::jaro_winkler(&plain(&written), &plain(name));
    let nearest = known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let synonym = look_up(&SYNONYMS).filter(|ours| known.contains(ours));
    let advice = match (look_up(&ADVICE), synonym.or(nearest.filter(|best| likeness(best) > 0.84)))
    {
        (Some(advice), _) => advice.to_owned(),
        (None, Some(meant)) => format!("did you mean `{meant}`?"),
        (None, None) => format!("it takes {}", known.join(", ")),
    };
    format!("`#[{attribute}]` has no option `{written}`; {advice}")
}
