//! One parameter or field, and the `Arg` that describes it.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Attribute, Expr, ExprLit, ExprUnary, GenericArgument, Lit, PathArguments, Type, UnOp,
    ext::IdentExt,
    parse_quote_spanned,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

use crate::{
    docs,
    errors::Errors,
    options::{self, Form, Options, Setting, Table, text_literal},
    paths::Private,
};

const OPTIONS: &Table = &[
    ("default", Form::Optional("10")),
    ("min", Form::Value("1")),
    ("max", Form::Value("100")),
    ("min_length", Form::Value("1")),
    ("max_length", Form::Value("100")),
    ("min_items", Form::Value("1")),
    ("max_items", Form::Value("100")),
    ("pattern", Form::Value("\"^[a-z]+$\"")),
    ("rename", Form::Text("\"otherName\"")),
    ("flatten", Form::Flag),
];
pub const TOOL_OPTIONS: &Table = &[("header", Form::Optional("\"Region\""))];
pub const COMPLETION_OPTIONS: &Table = &[("complete", Form::Value("suggest"))];

/// How the value that was read becomes what the function takes.
#[derive(Clone, Copy)]
enum Passing {
    Owned,
    Borrowed,
    OptionalDeref,
    OptionalRef,
}

pub struct Param {
    /// Its name on the wire. A flattened parameter has none.
    pub name: Option<String>,
    pub token: TokenStream,
    pub options: Options,
    description: Option<TokenStream>,
    /// The type that is read, which owns its data.
    ty: Type,
    passing: Passing,
}

/// Whether an attribute means something only to these macros when it stands on a parameter.
pub fn is_ours(attribute: &Attribute) -> bool {
    attribute.path().is_ident("arg") || attribute.path().is_ident("doc")
}

/// A type without the invisible or visible parentheses that a macro may have put around it.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(parenthesized) => bare(&parenthesized.elem),
        other => other,
    }
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    matches!(bare(ty), Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

fn inside_option(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = bare(ty) else { return None };
    match &path.path.segments.last().filter(|last| last.ident == "Option")?.arguments {
        PathArguments::AngleBracketed(arguments) => match arguments.args.first()? {
            GenericArgument::Type(inner) => Some(bare(inner)),
            _ => None,
        },
        _ => None,
    }
}

impl Param {
    /// `ident` is absent for a pattern, and `token` is what errors about the name point at.
    pub fn parse(
        (ident, token): (Option<&Ident>, &dyn ToTokens),
        ty: &Type,
        attributes: &[Attribute],
        own_options: &Table,
        private: &Private,
        errors: &mut Errors,
    ) -> Self {
        let mut options = Options::default();
        for attribute in attributes {
            if attribute.path().is_ident("arg") {
                options.parse(
                    "arg",
                    options::arguments(attribute, errors),
                    &[OPTIONS, own_options],
                    errors,
                );
            } else if ["serde", "schemars"].iter().any(|other| attribute.path().is_ident(other)) {
                errors.add(attribute, "this has no effect on an argument; use `#[arg(..)]`, as in `#[arg(rename = \"id\", min = 1)]`");
            }
        }
        let written =
            ident.map(|ident| ident.unraw().to_string().trim_start_matches('_').to_owned());
        let name = options.get("rename").and_then(Setting::text).or(written);
        let is_flattened = options.get("flatten").is_some();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        let name_token = options
            .get("rename")
            .map_or(token.to_token_stream(), |rename| rename.values[0].to_token_stream());
        match &name {
            _ if is_flattened => {
                for other in options.0.iter().filter(|setting| setting.name != "flatten") {
                    errors.add(&other.name, format!("`{}` does not go with `flatten`; put it on a field of the type", other.name));
                }
            }
            None => errors.add(token, "an argument needs a name; use a plain one, or add `#[arg(rename = \"…\")]` or `#[arg(flatten)]`"),
            Some(name) if !(1..=64).contains(&name.len()) || !name.chars().all(is_allowed) => {
                errors.add(&name_token, "model APIs take only argument names of 1 to 64 letters, digits, `_`, `.` and `-`; choose one with `#[arg(rename = \"…\")]`");
            }
            Some(_) => {}
        }
        check_values(&options, errors);
        let (mut ty, passing) = owned(ty, private);
        Unowned(errors).visit_type_mut(&mut ty);
        let description = docs::description(attributes).filter(|_| !is_flattened);
        Self {
            name: name.filter(|_| !is_flattened),
            token: name_token,
            options,
            description,
            ty,
            passing,
        }
    }

    /// The expression that builds its `Arg`.
    pub fn arg(&self, private: &Private) -> TokenStream {
        let (ty, span) = (&self.ty, self.ty.span());
        let path = private.at(span);
        let mut arg = match &self.name {
            Some(name) => quote_spanned!(span=> #path::Arg::<#ty>::new(#name)),
            None => quote_spanned!(span=> #path::Arg::<#ty>::flattened()),
        };
        arg.extend(self.description.iter().map(|text| quote!(.description(#text))));
        for Setting { name: method, values } in &self.options.0 {
            let value = match (method.to_string().as_str(), values.first()) {
                ("rename" | "flatten" | "complete", _) => continue,
                ("default", None) => {
                    let path = private.at(method.span());
                    quote_spanned!(method.span()=> <#ty as #path::Default>::default())
                }
                ("default", Some(value)) => self.default(value, private),
                ("header", None) => self.name.to_token_stream(),
                ("min" | "max", Some(bound)) => widened(bound),
                (_, value) => value.to_token_stream(),
            };
            arg.extend(quote_spanned!(method.span()=> .#method(#value)));
        }
        arg
    }

    /// A default as a value of the type: text becomes a `String`, and an `Option` gets its `Some`.
    fn default(&self, value: &Expr, private: &Private) -> TokenStream {
        let (span, inner) = (value.span(), inside_option(&self.ty));
        let path = private.at(span);
        let target = inner.unwrap_or(&self.ty);
        let is_text =
            ["String", "PathBuf", "Box", "Arc", "Cow"].iter().any(|name| is_named(target, name));
        let plain = match value {
            _ if is_text && text_literal(value).is_some() => {
                quote_spanned!(span=> #path::From::from(#value))
            }
            Expr::Lit(ExprLit { lit: Lit::Int(whole), .. })
                if is_named(target, "f64") || is_named(target, "f32") =>
            {
                syn::LitFloat::new(&format!("{}.0", whole.base10_digits()), span).to_token_stream()
            }
            _ => value.to_token_stream(),
        };
        let first = value.to_token_stream().into_iter().next().map(|token| token.to_string());
        let is_option = matches!(first.as_deref(), Some("Some" | "None"));
        if inner.is_some() && !is_option {
            quote_spanned!(span=> #path::Some(#plain))
        } else {
            plain
        }
    }

    /// The expression that passes the value in `variable` to the function.
    pub fn pass(&self, variable: &Ident) -> TokenStream {
        match self.passing {
            Passing::Owned => quote!(#variable),
            Passing::Borrowed => quote!(&#variable),
            Passing::OptionalDeref => quote!(#variable.as_deref()),
            Passing::OptionalRef => quote!(#variable.as_ref()),
        }
    }

    pub fn is_borrowed(&self) -> bool {
        !matches!(self.passing, Passing::Owned)
    }
}

/// The type to read for a parameter that borrows.
fn owned(ty: &Type, private: &Private) -> (Type, Passing) {
    let (span, inner) = (ty.span(), inside_option(ty));
    let path = private.at(span);
    let referent = match inner.unwrap_or(bare(ty)) {
        Type::Reference(reference)
            if reference.mutability.is_none()
                && reference
                    .lifetime
                    .as_ref()
                    .is_none_or(|lifetime| lifetime.ident != "static") =>
        {
            bare(&reference.elem)
        }
        _ => return (ty.clone(), Passing::Owned),
    };
    let (holder, derefs): (Type, bool) = match referent {
        Type::Slice(slice) => {
            let item = &slice.elem;
            (parse_quote_spanned!(span=> #path::Vec<#item>), true)
        }
        text if is_named(text, "str") => (parse_quote_spanned!(span=> #path::String), true),
        file if is_named(file, "Path") => (parse_quote_spanned!(span=> #path::PathBuf), true),
        sized => (sized.clone(), false),
    };
    match (inner, derefs) {
        (None, _) => (holder, Passing::Borrowed),
        (Some(_), true) => {
            (parse_quote_spanned!(span=> ::core::option::Option<#holder>), Passing::OptionalDeref)
        }
        (Some(_), false) => {
            (parse_quote_spanned!(span=> ::core::option::Option<#holder>), Passing::OptionalRef)
        }
    }
}

/// Reports the parts of a type that cannot be read from JSON and kept.
struct Unowned<'e>(&'e mut Errors);

impl VisitMut for Unowned<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Reference(_) => self.0.add(ty, "an argument can be `&str`, `&[T]` or `&T`, but not borrow in this way; use an owned type such as `String`"),
            Type::ImplTrait(_) => self.0.add(ty, "an argument needs one concrete type for its schema; name it, such as `String`"),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// The value of a literal number, with or without a minus sign.
fn number(expression: &Expr) -> Option<f64> {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Int(whole), .. }) => whole.base10_parse().ok(),
        Expr::Lit(ExprLit { lit: Lit::Float(float), .. }) => float.base10_parse().ok(),
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => Some(-number(expr)?),
        _ => None,
    }
}

/// A bare integer would be taken for an `i32`, and so overflow.
fn widened(bound: &Expr) -> TokenStream {
    match bound {
        Expr::Lit(ExprLit { lit: Lit::Int(whole), .. }) if whole.suffix().is_empty() => {
            syn::LitInt::new(&format!("{}i128", whole.base10_digits()), whole.span())
                .to_token_stream()
        }
        Expr::Unary(ExprUnary { op: minus @ UnOp::Neg(_), expr, .. }) => {
            let magnitude = widened(expr);
            quote!(#minus #magnitude)
        }
        other => other.to_token_stream(),
    }
}

/// Catches what can be known of literal values now. Mounting checks the rest.
fn check_values(options: &Options, errors: &mut Errors) {
    let value = |name: &str| options.get(name)?.values.first();
    for (lower, upper) in [
        ("min", "max"),
        ("min_length", "max_length"),
        ("min_items", "max_items"),
        ("min", "default"),
        ("default", "max"),
    ] {
        if let Some((least, most)) = value(lower).zip(value(upper))
            && number(least).zip(number(most)).is_some_and(|(least, most)| least > most)
        {
            let wrong = if upper == "default" { most } else { least };
            errors.add(wrong, format!("`{lower}` is greater than `{upper}`; change one of them"));
        }
    }
    if let Some(pattern) = value("pattern")
        && let Some(Err(error)) =
            text_literal(pattern).map(|pattern| regex_lite::Regex::new(&pattern))
    {
        errors.add(pattern, format!("this pattern cannot be used: {error}"));
    }
    let is_token = |name: String| {
        !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
    };
    if let Some(header) =
        value("header").filter(|header| text_literal(header).is_some_and(|name| !is_token(name)))
    {
        errors.add(
            header,
            "the name of a header has letters, digits and `-`, as in `header = \"Tenant-Id\"`",
        );
    }
}
