//! The equality, size and identity of values, and copies that go by that identity.

use std::{borrow::Cow, collections::BTreeSet};

use mcp_types::json::{Member, Node};

use super::number::{Number, whole_digits};

/// The one spelling of all values that JSON Schema calls equal: the order of keys and the spelling
/// of numbers do not count.
pub(crate) fn canonical<'a>(value: &'a Node<'_>) -> Node<'a> {
    match value {
        Node::Null => Node::Null,
        Node::Bool(value) => Node::Bool(*value),
        Node::Number(digits) => {
            let digits = whole_digits(digits).unwrap_or_else(|| Number::parse(digits).to_string());
            Node::Number(digits.into())
        }
        Node::String(text) => Node::String(Cow::Borrowed(text)),
        Node::Array(items) => Node::Array(items.iter().map(canonical).collect()),
        Node::Object(members) => {
            let mut sorted: Vec<Member<'a>> = members
                .iter()
                .map(|(key, value)| (Cow::Borrowed(&**key), canonical(value)))
                .collect();
            sorted.sort_by(|left, right| left.0.cmp(&right.0));
            Node::Object(sorted)
        }
    }
}

/// How many values a value is made of. A long text counts as many as would take its memory.
pub(crate) fn size(value: &Node<'_>) -> usize {
    let of_text = |text: &str| text.len() / size_of::<Node<'_>>();
    let inside = match value {
        Node::Array(items) => items.iter().map(size).sum(),
        Node::Object(members) => {
            members.iter().map(|(key, value)| of_text(key) + size(value)).sum()
        }
        Node::String(text) | Node::Number(text) => of_text(text),
        Node::Null | Node::Bool(_) => 0,
    };
    1 + inside
}

#[inline]
pub(crate) fn is_container(value: &Node<'_>) -> bool {
    matches!(value, Node::Array(_) | Node::Object(_))
}

/// Tells a value from the others in a tree, for as long as none is added or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address(usize);

impl Address {
    pub fn of(value: &Node<'_>) -> Self {
        Self(std::ptr::from_ref(value).addr())
    }
}

/// A copy in which each chosen member's key comes again at the end of its object, with the value
/// that `second_value` makes of the first.
pub(crate) fn with_keys_twice<'a>(
    value: &Node<'a>,
    chosen: &BTreeSet<Address>,
    second_value: fn(&Node<'a>) -> Node<'a>,
) -> Node<'a> {
    let copy_of = |inner: &Node<'a>| with_keys_twice(inner, chosen, second_value);
    match value {
        Node::Array(items) => Node::Array(items.iter().map(copy_of).collect()),
        Node::Object(members) => {
            let mut copy = Vec::new();
            let mut again = Vec::new();
            for (key, member) in members {
                copy.push((key.clone(), copy_of(member)));
                if chosen.contains(&Address::of(member)) {
                    again.push((key.clone(), second_value(member)));
                }
            }
            copy.append(&mut again);
            Node::Object(copy)
        }
        scalar => scalar.clone(),
    }
}
