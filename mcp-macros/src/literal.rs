//! What can be known of a value that is written out.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, ExprLit, ExprUnary, Lit, LitFloat, LitInt, UnOp};

/// A value without the invisible group that `macro_rules!` puts around an `$x:expr`.
pub fn ungrouped(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(group) => ungrouped(&group.expr),
        other => other,
    }
}

/// A literal, and the minus sign before it, if any.
fn signed(expression: &Expr) -> Option<(Option<&UnOp>, &Lit)> {
    match ungrouped(expression) {
        Expr::Lit(ExprLit { lit, .. }) => Some((None, lit)),
        Expr::Unary(ExprUnary { op: minus @ UnOp::Neg(_), expr, .. }) => {
            signed(expr).filter(|(sign, _)| sign.is_none()).map(|(_, lit)| (Some(minus), lit))
        }
        _ => None,
    }
}

pub fn text_literal(expression: &Expr) -> Option<String> {
    match signed(expression)? {
        (None, Lit::Str(text)) => Some(text.value()),
        _ => None,
    }
}

pub fn number_literal(expression: &Expr) -> Option<f64> {
    let (minus, literal) = signed(expression)?;
    let magnitude: f64 = match literal {
        Lit::Int(whole) => whole.base10_parse().ok()?,
        Lit::Float(float) => float.base10_parse().ok()?,
        _ => return None,
    };
    Some(if minus.is_some() { -magnitude } else { magnitude })
}

/// Whether a value is a literal of another kind than the example. Rust checks all other values.
pub fn contradicts(value: &Expr, example: &str) -> bool {
    match signed(value) {
        None => false,
        Some((_, Lit::Str(_))) => !example.starts_with('"'),
        Some((_, Lit::Int(_) | Lit::Float(_))) => example.parse::<f64>().is_err(),
        Some((_, Lit::Bool(_))) => example.parse::<bool>().is_err(),
        Some(_) => true,
    }
}

/// A bare integer as an `i128`, since it would otherwise be taken for an `i32` and overflow.
pub fn as_wide(value: &Expr) -> TokenStream {
    respell(value, |whole| LitInt::new(&format!("{}i128", whole.base10_digits()), whole.span()))
}

/// A bare integer as a float.
pub fn as_float(value: &Expr) -> TokenStream {
    respell(value, |whole| LitFloat::new(&format!("{}.0", whole.base10_digits()), whole.span()))
}

fn respell<L: ToTokens>(value: &Expr, spell: fn(&LitInt) -> L) -> TokenStream {
    match signed(value) {
        Some((minus, Lit::Int(whole))) if whole.suffix().is_empty() => {
            let magnitude = spell(whole);
            quote!(#minus #magnitude)
        }
        _ => value.to_token_stream(),
    }
}
