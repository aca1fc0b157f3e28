//! JSON as it arrives and as it leaves.
//!
//! A message is scanned once, into a [`Node`] that borrows from its bytes. Unlike
//! `serde_json::Value`, a node keeps the digits of each number and any repeated key, which a
//! server needs in order to refuse what it cannot read exactly.

mod blocks;
mod deserializer;
mod line_ends;
mod node;
mod parse;
mod serializer;
mod strict;
mod string;
mod text;

pub use deserializer::DecodeError;
pub(crate) use line_ends::escape_line_ends;
pub use node::{Member, Node};
pub use parse::ParseError;
pub(crate) use string::write_string;
pub use text::JsonText;
