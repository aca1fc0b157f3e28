//! Keeps a message on one line, whatever its reader takes for the end of a line.
//!
//! JSON lets a string hold U+0085, U+2028 and U+2029 as they are. Python's `str.splitlines` ends a
//! line at each of them, so an event stream reader that is built on it cuts the message in two.
//! Its other line ends are control characters, which JSON escapes anyway.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use memchr::{memchr2, memchr2_iter};

use super::blocks::{self, BLOCK_BYTES};

/// Each character that is escaped, and its escape.
const LINE_ENDS: [(&str, &str); 3] =
    [("\u{85}", r"\u0085"), ("\u{2028}", r"\u2028"), ("\u{2029}", r"\u2029")];

/// The bytes that those characters start with in UTF-8.
const LEADS: (u8, u8) = (0xC2, 0xE2);

/// Escapes the line ends in `json[start..]`.
///
/// In valid JSON they can only be inside strings, so there is no need to know where those are.
#[inline]
pub(crate) fn escape_line_ends(json: &mut Vec<u8>, start: usize) {
    if let Some(offset) = memchr2(LEADS.0, LEADS.1, &json[start..]) {
        escape_from(json, start + offset);
    }
}

#[inline(never)]
fn escape_from(json: &mut Vec<u8>, start: usize) {
    if !dispatch!(Level::new(), simd => may_have_line_end(simd, &json[start..])) {
        return;
    }
    let rest = json.split_off(start);
    let mut copied = 0;
    for at in memchr2_iter(LEADS.0, LEADS.1, &rest) {
        let found = LINE_ENDS.iter().find(|(end, _)| rest[at..].starts_with(end.as_bytes()));
        if let Some((character, escape)) = found {
            json.extend_from_slice(&rest[copied..at]);
            json.extend_from_slice(escape.as_bytes());
            copied = at + character.len();
        }
    }
    json.extend_from_slice(&rest[copied..]);
}

/// Looks for the last two bytes of each. Dashes, curly quotes and box drawings start with the same
/// bytes, so a search for the start would stop at every one of them.
#[inline(always)]
fn may_have_line_end(simd: impl Simd, json: &[u8]) -> bool {
    let mut spare = [0; _];
    for start in (0..json.len()).step_by(BLOCK_BYTES) {
        let window = blocks::window(&json[start..], &mut spare, b' ');
        let bytes = u8x64::from_slice(simd, &window[..BLOCK_BYTES]);
        let next_bytes = u8x64::from_slice(simd, &window[1..=BLOCK_BYTES]);
        let is_next_line = bytes.simd_eq(0xC2) & next_bytes.simd_eq(0x85);
        let is_separator = bytes.simd_eq(0x80) & (next_bytes | 1).simd_eq(0xA9);
        if (is_next_line | is_separator).any_true() {
            return true;
        }
    }
    false
}

#[test]
fn a_line_end_is_escaped_wherever_it_falls_in_a_block() {
    for (character, escape) in LINE_ENDS {
        for before in 0..3 * BLOCK_BYTES {
            for after in [0, 1, 2 * BLOCK_BYTES] {
                let around =
                    |middle| format!("—{}{middle}{}", "x".repeat(before), "é".repeat(after));
                let mut json = around(character).into_bytes();
                escape_line_ends(&mut json, 0);
                assert_eq!(String::from_utf8(json).unwrap(), around(escape));
            }
        }
    }
}
