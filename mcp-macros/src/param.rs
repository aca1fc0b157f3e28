//! One parameter or field, and the `Arg` that describes it.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, Expr, Type, ext::IdentExt, spanned::Spanned};

use crate::{
    docs,
    errors::Errors,
    literal::{as_float, as_wide, number_literal, text_literal},
    options::{self, Form, Options, Setting, Table},
    paths::{Private, local},
    types::{self, Passing, inside_option, is_named},
};

const OPTIONS: &Table = &[
    ("default", Form::Any),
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

/// Whether an attribute belongs to a derive, which never sees the arguments.
pub fn is_for_derives(attribute: &Attribute) -> bool {
    attribute.path().is_ident("serde") || attribute.path().is_ident("schemars")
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
            } else if is_for_derives(attribute) {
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
        let (ty, passing) = types::argument(ty, private, errors);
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
        let ty = &self.ty;
        let span = self.ty.span();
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
                    arg = quote_spanned!(span=> <#ty as #path::OwnDefault>::own(#arg));
                    continue;
                }
                ("default", Some(value)) => {
                    let value = self.default(value, private);
                    arg = quote_spanned!(span=> <#ty as #path::GivenDefault>::given(#arg, #value));
                    continue;
                }
                ("header", None) => self.name.to_token_stream(),
                ("min" | "max", Some(bound)) => as_wide(bound),
                (_, value) => value.to_token_stream(),
            };
            arg.extend(quote_spanned!(method.span()=> .#method(#value)));
        }
        arg
    }

    /// A default as a value of the type: text becomes a `String`, and an `Option` gets its `Some`.
    fn default(&self, value: &Expr, private: &Private) -> TokenStream {
        let path = private.at(value.span());
        let variable = local("default");
        let first = value.to_token_stream().into_iter().next().map(|token| token.to_string());
        let is_option = matches!(first.as_deref(), Some("Some" | "None"));
        let inner = inside_option(&self.ty).filter(|_| !is_option);
        let target = inner.unwrap_or(&self.ty);
        let is = |names: &[&str]| names.iter().any(|name| is_named(target, name));
        let may_be_text = text_literal(value).is_some() || matches!(value, Expr::Path(_));
        let value = if may_be_text && is(&["String", "PathBuf", "Box", "Arc", "Cow"]) {
            quote_spanned!(value.span()=> #path::From::from(#value))
        } else if is(&["f64", "f32"]) {
            as_float(value)
        } else {
            value.to_token_stream()
        };
        // With a `let`, a mismatch names only the user's value and the user's type.
        let value = quote!({ let #variable: #target = #value; #variable });
        if inner.is_some() { quote!(#path::Some(#value)) } else { value }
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
            && number_literal(least)
                .zip(number_literal(most))
                .is_some_and(|(least, most)| least > most)
        {
            let wrong = if upper == "default" { most } else { least };
            errors.add(wrong, format!("`{lower}` is greater than `{upper}`; change one of them"));
        }
    }
    for name in ["min_length", "max_length", "min_items", "max_items"] {
        let is_count = |number: f64| number >= 0.0 && number.fract() == 0.0;
        if let Some(count) = value(name).filter(|count| !number_literal(count).is_none_or(is_count))
        {
            errors.add(count, format!("this is a count; write a whole number, as in `{name} = 1`"));
        }
    }
    if let Some(pattern) = value("pattern")
        && let Some(Err(error)) =
            text_literal(pattern).map(|pattern| regex_lite::Regex::new(&pattern))
    {
        errors.add(pattern, format!("this is not a usable regular expression: {error}; mend it, or escape the character with `\\`"));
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
