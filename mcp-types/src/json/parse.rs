//! Bytes to [`Node`], on the `jiter` tokenizer.

use std::{borrow::Cow, fmt};

use jiter::{Jiter, JiterError, Peek};

use super::Node;

const LONG_TEXT: usize = 8 * 1024;
const USUAL_LENGTH: usize = 4;

type Parsed = Result<(), ParseError>;

/// Why bytes are not a [`Node`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParseError {
    /// They are not JSON, for this reason.
    Syntax(String),
    /// Arrays and objects are nested deeper than allowed.
    TooDeep,
    /// They hold more values than allowed.
    TooMany,
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(reason) => write!(out, "not valid JSON: {reason}"),
            Self::TooDeep => out.write_str("nested too deeply"),
            Self::TooMany => out.write_str("too many values"),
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
        Self::parse_within(bytes, max_depth, &mut { usize::MAX })
    }

    /// Like [`parse`](Self::parse), but each value, at any depth, is taken from `values_left`.
    ///
    /// Size alone does not bound memory well: the tree of `[[0],[0],…]` is forty times its text.
    pub fn parse_within(
        bytes: &'a [u8],
        max_depth: usize,
        values_left: &mut usize,
    ) -> Result<Self, ParseError> {
        let text = simdutf8::basic::from_utf8(bytes)
            .map_err(|error| ParseError::Syntax(error.to_string()))?;
        // Windows tools put a byte order mark in front of UTF-8.
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        // Room to unescape a long string in, which is touched only if one needs it.
        let scratch = Vec::with_capacity(if text.len() > LONG_TEXT { text.len() + 64 } else { 0 });
        let tokens = Jiter::with_tape(text.as_bytes(), scratch);
        let mut reader = Reader { text, tokens, values_left: *values_left };
        let (first, mut node) = (reader.tokens.peek()?, Self::Null);
        reader.fill(&mut node, first, max_depth)?;
        reader.tokens.finish()?;
        *values_left = reader.values_left;
        Ok(node)
    }
}

struct Reader<'a> {
    text: &'a str,
    tokens: Jiter<'a>,
    values_left: usize,
}

/// Each value is written where it will stay. Returning it and moving it there took twice as long.
impl<'a> Reader<'a> {
    #[inline(always)]
    fn fill(&mut self, place: &mut Node<'a>, first: Peek, depth_left: usize) -> Parsed {
        self.values_left = self.values_left.checked_sub(1).ok_or(ParseError::TooMany)?;
        let node = match first {
            Peek::String => Node::String(keep(self.text, self.tokens.known_str()?)),
            Peek::Array | Peek::Object if depth_left == 0 => return Err(ParseError::TooDeep),
            Peek::Array => return self.fill_array(place, depth_left - 1),
            Peek::Object => return self.fill_object(place, depth_left - 1),
            Peek::Null => self.tokens.known_null().map(|()| Node::Null)?,
            Peek::True | Peek::False => Node::Bool(self.tokens.known_bool(first)?),
            _ => {
                let length = self.tokens.known_number_bytes(first)?.len();
                let end = self.tokens.current_index();
                Node::Number(self.text[end - length..end].into())
            }
        };
        settle(place, node);
        Ok(())
    }

    fn fill_array(&mut self, place: &mut Node<'a>, depth_left: usize) -> Parsed {
        let mut next = self.tokens.known_array()?;
        let mut items = Vec::with_capacity(if next.is_some() { USUAL_LENGTH } else { 0 });
        while let Some(first) = next {
            self.fill(items.push_mut(Node::Null), first, depth_left)?;
            next = self.tokens.array_step()?;
        }
        settle(place, Node::Array(items));
        Ok(())
    }

    fn fill_object(&mut self, place: &mut Node<'a>, depth_left: usize) -> Parsed {
        let mut next = self.tokens.known_object()?;
        let mut members = Vec::with_capacity(if next.is_some() { USUAL_LENGTH } else { 0 });
        while let Some(key) = next {
            let (_, value) = members.push_mut((keep(self.text, key), Node::Null));
            let first = self.tokens.peek()?;
            self.fill(value, first, depth_left)?;
            next = self.tokens.next_key()?;
        }
        settle(place, Node::Object(members));
        Ok(())
    }
}

/// Puts a value in place of a `null`, which needs no dropping.
#[inline(always)]
fn settle<'a>(place: &mut Node<'a>, node: Node<'a>) {
    std::mem::forget(std::mem::replace(place, node));
}

/// Borrows a token that lies in `text`, and copies one that the tokenizer had to unescape.
#[inline]
fn keep<'a>(text: &'a str, token: &str) -> Cow<'a, str> {
    let start = token.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    let borrowed = text.get(start..start.wrapping_add(token.len()));
    borrowed.map_or_else(|| Cow::Owned(token.to_owned()), Cow::Borrowed)
}
