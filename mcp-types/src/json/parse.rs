//! Bytes to [`Node`], on the `jiter` tokenizer.

use std::{borrow::Cow, fmt};

use jiter::{Jiter, JiterError, Peek};

use super::Node;

/// Why bytes are not a [`Node`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParseError {
    /// They are not JSON, for this reason.
    Syntax(String),
    /// Arrays and objects are nested deeper than allowed.
    TooDeep,
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(reason) => write!(out, "not valid JSON: {reason}"),
            Self::TooDeep => out.write_str("nested too deeply"),
        }
    }
}

impl std::error::Error for ParseError {}

impl From<JiterError> for ParseError {
    #[cold]
    fn from(error: JiterError) -> Self {
        Self::Syntax(error.to_string())
    }
}

impl<'a> Node<'a> {
    /// Reads one JSON value with at most `max_depth` levels of arrays and objects.
    pub fn parse(bytes: &'a [u8], max_depth: usize) -> Result<Self, ParseError> {
        let text = utf8(bytes)?;
        // Windows tools put a byte order mark in front of UTF-8.
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut tokens = Jiter::new(text.as_bytes());
        let first = tokens.peek()?;
        let node = value(text, &mut tokens, first, max_depth)?;
        tokens.finish()?;
        Ok(node)
    }
}

fn utf8(bytes: &[u8]) -> Result<&str, ParseError> {
    simdutf8::basic::from_utf8(bytes).map_err(|error| ParseError::Syntax(error.to_string()))
}

fn value<'a>(
    text: &'a str,
    tokens: &mut Jiter<'a>,
    first: Peek,
    depth_left: usize,
) -> Result<Node<'a>, ParseError> {
    Ok(match first {
        Peek::Null => tokens.known_null().map(|()| Node::Null)?,
        Peek::True | Peek::False => Node::Bool(tokens.known_bool(first)?),
        Peek::String => Node::String(keep(text, tokens.known_str()?)),
        Peek::Array | Peek::Object if depth_left == 0 => return Err(ParseError::TooDeep),
        Peek::Array => {
            let mut items = Vec::new();
            let mut next = tokens.known_array()?;
            while let Some(first) = next {
                items.push(value(text, tokens, first, depth_left - 1)?);
                next = tokens.array_step()?;
            }
            Node::Array(items)
        }
        Peek::Object => {
            let mut members = Vec::new();
            let mut next = tokens.known_object()?;
            while let Some(key) = next {
                let key = keep(text, key);
                let first = tokens.peek()?;
                members.push((key, value(text, tokens, first, depth_left - 1)?));
                next = tokens.next_key()?;
            }
            Node::Object(members)
        }
        _ => {
            let length = tokens.known_number_bytes(first)?.len();
            Node::Number(text[tokens.current_index() - length..][..length].into())
        }
    })
}

/// Borrows a token that lies in `text`, and copies one that the tokenizer had to unescape.
#[inline]
fn keep<'a>(text: &'a str, token: &str) -> Cow<'a, str> {
    let start = token.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    let borrowed = text.get(start..start.wrapping_add(token.len()));
    borrowed.map_or_else(|| Cow::Owned(token.to_owned()), Cow::Borrowed)
}
