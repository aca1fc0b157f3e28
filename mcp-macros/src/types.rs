//! What the macros read from the way a type is written, and the types they write in its place.

use quote::{ToTokens, quote_spanned};
use syn::{
    GenericArgument, Lifetime, PathArguments, Type, parse_quote_spanned,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

use crate::{errors::Errors, paths::Private};

/// How the value that was read becomes what the function takes.
#[derive(Clone, Copy)]
pub enum Passing {
    Owned,
    Borrowed,
    OptionalDeref,
    OptionalRef,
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

pub fn inside_option(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = bare(ty) else { return None };
    match &path.path.segments.last().filter(|last| last.ident == "Option")?.arguments {
        PathArguments::AngleBracketed(arguments) => match arguments.args.first()? {
            GenericArgument::Type(inner) => Some(bare(inner)),
            _ => None,
        },
        _ => None,
    }
}

/// The type to read for a parameter, which owns its data.
pub fn argument(ty: &Type, private: &Private, errors: &mut Errors) -> (Type, Passing) {
    let (mut ty, passing) = owned(ty, private);
    Nameable { is_argument: true, errors }.visit_type_mut(&mut ty);
    (ty, passing)
}

/// A return type, in a form that can be written outside its function.
pub fn output(mut ty: Type, errors: &mut Errors) -> Type {
    Nameable { is_argument: false, errors }.visit_type_mut(&mut ty);
    ty
}

fn owned(ty: &Type, private: &Private) -> (Type, Passing) {
    let span = ty.span();
    let inner = inside_option(ty);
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
    // An error covers a type from its first token to its last.
    let end = ty.to_token_stream().into_iter().last().map_or(span, |last| last.span());
    let path = private.at(span);
    let close = quote_spanned!(end=> >);
    let (holder, derefs): (Type, bool) = match referent {
        Type::Slice(slice) => {
            let item = &slice.elem;
            (parse_quote_spanned!(span=> #path::Vec<#item #close), true)
        }
        text if is_named(text, "str") => (parse_quote_spanned!(end=> #path::String), true),
        file if is_named(file, "Path") => (parse_quote_spanned!(end=> #path::PathBuf), true),
        sized => (sized.clone(), false),
    };
    if inner.is_none() {
        return (holder, Passing::Borrowed);
    }
    let passing = if derefs { Passing::OptionalDeref } else { Passing::OptionalRef };
    (parse_quote_spanned!(span=> #path::Option<#holder #close), passing)
}

/// Drops the function's own lifetimes from a type, and reports the parts that cannot be served.
struct Nameable<'e> {
    is_argument: bool,
    errors: &'e mut Errors,
}

impl VisitMut for Nameable<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident != "static" {
            *lifetime = Lifetime::new("'_", lifetime.span());
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        let mistake = match (&ty, self.is_argument) {
            (Type::Reference(_), true) => {
                "an argument can be `&str`, `&[T]` or `&T`, but not borrow in this way; use an \
                 owned type such as `String`"
            }
            (Type::ImplTrait(_), true) => {
                "an argument needs one concrete type for its schema; name it, such as `String`"
            }
            (Type::ImplTrait(_), false) => {
                "name the return type, since the definition comes from it; for a future, write \
                 `async fn`"
            }
            _ => return visit_mut::visit_type_mut(self, ty),
        };
        self.errors.add(ty, mistake);
    }
}
