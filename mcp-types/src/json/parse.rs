//! Bytes to [`Node`].
//!
//! This is our own because serde's parsers hide a number's digits, and because every parser that
//! was tried took at least twice as long over a long string with escapes.

use std::{borrow::Cow, cmp::Ordering, fmt};

use fearless_simd::{Level, Simd, dispatch};

use super::{
    Node,
    blocks::{self, BLOCK_BYTES},
};
use crate::heap;

const USUAL_LENGTH: usize = 4;
/// A string with escapes that has become this long grows in larger steps than a doubling.
const LONG_TEXT_BYTES: usize = 1024;
const LONG_TEXT_GROWTH: usize = 8;

/// What a backslash and a letter stand for, or zero if that letter alone is no escape.
static SHORT_ESCAPES: [u8; 256] = {
    let (letters, meanings) = (b"\"\\/ntrbf", b"\"\\/\n\t\r\x08\x0c");
    let mut table = [0; 256];
    let mut at = 0;
    while at < letters.len() {
        table[letters[at] as usize] = meanings[at];
        at += 1;
    }
    table
};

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
        heap::note_message(bytes.len());
        let text = simdutf8::basic::from_utf8(bytes)
            .map_err(|_| ParseError::Syntax("the bytes are not UTF-8".into()))?;
        // Windows tools put a byte order mark in front of UTF-8.
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let (mut reader, mut node) =
            (Reader { text, at: 0, values_left: *values_left }, Self::Null);
        let read = reader.fill(&mut node, max_depth);
        *values_left = reader.values_left;
        match read.and_then(|()| reader.peek().map_or(Ok(()), |_| Err(Stop::End))) {
            Ok(()) => Ok(node),
            Err(stop) => Err(stop.at(reader.at)),
        }
    }
}

/// What was expected where reading stopped.
#[derive(Clone, Copy)]
enum Stop {
    Value,
    Key,
    Colon,
    Comma,
    Digit,
    Quote,
    Escape,
    Surrogate,
    End,
    LessDepth,
    FewerValues,
}

impl Stop {
    #[cold]
    fn at(self, position: usize) -> ParseError {
        let expected = match self {
            Self::Value => "a value",
            Self::Key => "a key in double quotes",
            Self::Colon => "a colon",
            Self::Comma => "a comma or a closing bracket",
            Self::Digit => "a digit",
            Self::Quote => "a closing quote, or an escape for this control character",
            Self::Escape => "a valid escape",
            Self::Surrogate => "both halves of a surrogate pair",
            Self::End => "the end",
            Self::LessDepth => return ParseError::TooDeep,
            Self::FewerValues => return ParseError::TooMany,
        };
        ParseError::Syntax(format!("expected {expected} at byte {position}"))
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    values_left: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.byte() {
            self.at += 1;
        }
        self.byte()
    }

    /// Steps over this byte if it is next.
    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.byte() == Some(byte) || self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    fn expect(&mut self, byte: u8, stop: Stop) -> Result<(), Stop> {
        self.eat(byte).then_some(()).ok_or(stop)
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let is_next = self.text.as_bytes()[self.at..].starts_with(word.as_bytes());
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    /// Writes a value where it will stay. Returning it and moving it there takes twice as long.
    #[inline(always)]
    fn fill(&mut self, place: &mut Node<'a>, depth_left: usize) -> Result<(), Stop> {
        self.values_left = self.values_left.checked_sub(1).ok_or(Stop::FewerValues)?;
        match self.peek() {
            Some(b'"') => {
                self.at += 1;
                settle(place, Node::String(self.string()?));
            }
            Some(b'{' | b'[') if depth_left == 0 => return Err(Stop::LessDepth),
            Some(b'{') => self.fill_object(place, depth_left - 1)?,
            Some(b'[') => self.fill_array(place, depth_left - 1)?,
            Some(b'-' | b'0'..=b'9') => settle(place, Node::Number(self.number()?.into())),
            _ if self.eat_word("true") => settle(place, Node::Bool(true)),
            _ if self.eat_word("false") => settle(place, Node::Bool(false)),
            _ if self.eat_word("null") => {}
            _ => return Err(Stop::Value),
        }
        Ok(())
    }

    fn fill_array(&mut self, place: &mut Node<'a>, depth_left: usize) -> Result<(), Stop> {
        self.at += 1;
        let mut has_more = !self.eat(b']');
        let mut items = Vec::with_capacity(if has_more { USUAL_LENGTH } else { 0 });
        while has_more {
            self.fill(items.push_mut(Node::Null), depth_left)?;
            has_more = self.goes_on(b']')?;
        }
        settle(place, Node::Array(items));
        Ok(())
    }

    fn fill_object(&mut self, place: &mut Node<'a>, depth_left: usize) -> Result<(), Stop> {
        self.at += 1;
        let mut has_more = !self.eat(b'}');
        let mut members = Vec::with_capacity(if has_more { USUAL_LENGTH } else { 0 });
        while has_more {
            let (key, value) = members.push_mut(const { (Cow::Borrowed(""), Node::Null) });
            self.expect(b'"', Stop::Key)?;
            settle(key, self.string()?);
            self.expect(b':', Stop::Colon)?;
            self.fill(value, depth_left)?;
            has_more = self.goes_on(b'}')?;
        }
        settle(place, Node::Object(members));
        Ok(())
    }

    #[inline]
    fn goes_on(&mut self, closing: u8) -> Result<bool, Stop> {
        if self.eat(b',') { Ok(true) } else { self.expect(closing, Stop::Comma).map(|()| false) }
    }

    #[inline]
    fn number(&mut self) -> Result<&'a str, Stop> {
        let start = self.at;
        self.eat_word("-");
        if !self.eat_word("0") {
            self.digits()?;
        }
        if self.eat_word(".") {
            self.digits()?;
        }
        if let Some(b'e' | b'E') = self.byte() {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), Some(b'+' | b'-')));
            self.digits()?;
        }
        Ok(&self.text[start..self.at])
    }

    #[inline]
    fn digits(&mut self) -> Result<(), Stop> {
        let start = self.at;
        while let Some(b'0'..=b'9') = self.byte() {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(Stop::Digit) }
    }

    /// A string from just after its opening quote. One without escapes is borrowed.
    #[inline(always)]
    fn string(&mut self) -> Result<Cow<'a, str>, Stop> {
        let plain = self.plain_text();
        if self.byte() != Some(b'"') {
            return self.unescaped(plain).map(Cow::Owned);
        }
        self.at += 1;
        Ok(Cow::Borrowed(plain))
    }

    /// The text up to the next quote, backslash or control character.
    #[inline(always)]
    fn plain_text(&mut self) -> &'a str {
        let start = self.at;
        self.at += blocks::plain_length(&self.text.as_bytes()[start..]);
        &self.text[start..self.at]
    }

    #[inline(never)]
    fn unescaped(&mut self, start: &str) -> Result<String, Stop> {
        dispatch!(Level::new(), simd => self.unescape_blocks(simd, start))
    }

    #[inline(always)]
    fn unescape_blocks(&mut self, simd: impl Simd, start: &str) -> Result<String, Stop> {
        let mut text = String::with_capacity(start.len() + BLOCK_BYTES);
        text.push_str(start);
        let bytes = self.text.as_bytes();
        let mut spare = [0; _];
        let mut block = self.at;
        let mut copied = self.at;
        loop {
            // A zero is a control character, so a string that is not closed stops at the padding.
            let window = blocks::window(&bytes[block..], &mut spare, 0);
            let mut specials = blocks::specials_in(simd, window);
            while specials != 0 {
                let at = block + specials.trailing_zeros() as usize;
                specials &= specials - 1;
                // Clients that escape all that is not ASCII send long runs of escapes.
                match at.cmp(&copied) {
                    Ordering::Less => continue,
                    Ordering::Equal => {}
                    Ordering::Greater => {
                        if at - copied >= text.capacity() - text.len() {
                            grow(&mut text, bytes.len() - copied);
                        }
                        text.push_str(&self.text[copied..at]);
                    }
                }
                let letter = match bytes[at..] {
                    [b'\\', letter, ..] => letter,
                    _ => {
                        self.at = at;
                        text.shrink_to(2 * text.len().max(BLOCK_BYTES));
                        return self.eat_word("\"").then_some(text).ok_or(Stop::Quote);
                    }
                };
                copied = at + 2;
                match SHORT_ESCAPES[usize::from(letter)] {
                    // The remainder changes nothing, and tells the compiler that this is one byte.
                    byte @ 1.. => text.push(char::from(byte % 128)),
                    0 => {
                        self.at = at + 1;
                        text.push(self.character()?);
                        copied = self.at;
                    }
                }
            }
            block += BLOCK_BYTES;
        }
    }

    /// The character of a `\u` escape, or of two that make a surrogate pair, from just after the
    /// backslash.
    fn character(&mut self) -> Result<char, Stop> {
        if !self.eat_word("u") {
            return Err(Stop::Escape);
        }
        let first = self.code_unit()?;
        if let Some(character) = char::from_u32(first.into()) {
            return Ok(character);
        }
        let second = if self.eat_word("\\u") { self.code_unit()? } else { 0 };
        char::decode_utf16([first, second]).next().and_then(Result::ok).ok_or(Stop::Surrogate)
    }

    fn code_unit(&mut self) -> Result<u16, Stop> {
        let digits = self.text.as_bytes()[self.at..].first_chunk::<4>().ok_or(Stop::Escape)?;
        let add = |unit: u16, digit: &u8| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16);
        let unit = digits.iter().try_fold(0, add).ok_or(Stop::Escape)?;
        self.at += 4;
        Ok(unit)
    }
}

/// Makes room in a long text, which each doubling would copy again. At most `most_bytes` can follow.
#[cold]
fn grow(text: &mut String, most_bytes: usize) {
    if text.len() >= LONG_TEXT_BYTES {
        text.reserve_exact(most_bytes.min(LONG_TEXT_GROWTH * text.len()));
    }
}

/// Puts a value in place of an empty one, which needs no dropping.
#[inline(always)]
fn settle<T>(place: &mut T, value: T) {
    std::mem::forget(std::mem::replace(place, value));
}
