//! Steps over pieces of a text that is known to be JSON.

use fearless_simd::{Level, dispatch, prelude::*, u8x16};

/// Every integer of this many digits is an `i64`.
const SAFE_DIGITS: usize = 18;

/// The bytes after what has been read, or `None` if that does not fit, or might not.
pub(super) type Rest<'j> = Option<&'j [u8]>;

/// A text that is often expected, and is compared in one step if it is short.
#[derive(Debug)]
pub(super) struct Prefix {
    text: Box<[u8]>,
    /// Its first bytes, and a bit for each that it has.
    head: [u8; 16],
    head_bits: u64,
}

impl Prefix {
    pub fn new(text: &[u8]) -> Self {
        let length = text.len().min(16);
        let mut head = [0; 16];
        head[..length].copy_from_slice(&text[..length]);
        Self { text: text.into(), head, head_bits: (1 << length) - 1 }
    }

    #[inline(always)]
    pub fn strip_from<'j>(&self, json: &'j [u8]) -> Rest<'j> {
        match json.first_chunk::<16>() {
            Some(block) if self.text.len() <= 16 => {
                let equal = equal_bytes(block, &self.head);
                (equal & self.head_bits == self.head_bits).then(|| &json[self.text.len()..])
            }
            _ => json.strip_prefix(&*self.text),
        }
    }
}

/// A bit for each place at which both have the same byte, the lowest for the first.
#[inline(always)]
fn equal_bytes(left: &[u8; 16], right: &[u8; 16]) -> u64 {
    dispatch!(Level::baseline(), simd => {
        u8x16::load_array_ref(simd, left).simd_eq(u8x16::load_array_ref(simd, right)).to_bitmask()
    })
}

/// The bytes from the first one that is `wanted`, or none at all.
#[inline(always)]
fn skip_to<const N: usize>(wanted: [u8; N], mut json: &[u8]) -> &[u8] {
    while let Some((block, rest)) = json.split_first_chunk::<16>() {
        let mut found = 0;
        for byte in wanted {
            found |= equal_bytes(block, &[byte; 16]);
        }
        match found {
            0 => json = rest,
            bits => return &json[bits.trailing_zeros() as usize..],
        }
    }
    &json[json.iter().take_while(|byte| !wanted.contains(byte)).count()..]
}

/// Steps over this punctuation, if it is next.
#[inline(always)]
pub(super) fn after(punctuation: u8, json: &[u8]) -> Rest<'_> {
    match json {
        [first, rest @ ..] if *first == punctuation => Some(rest),
        [..=b' ', ..] => json.trim_ascii_start().strip_prefix(&[punctuation]),
        _ => None,
    }
}

/// A number that is written as a short integer.
#[inline(always)]
pub(super) fn read_integer(json: &[u8]) -> Option<(i64, &[u8])> {
    let (sign, digits) = json.strip_prefix(b"-").map_or((1, json), |digits| (-1, digits));
    let mut integer = 0_i64;
    for (count, byte) in digits.iter().enumerate() {
        let digit = byte.wrapping_sub(b'0');
        if digit > 9 {
            let is_short_integer = count <= SAFE_DIGITS && !matches!(byte, b'.' | b'e' | b'E');
            return is_short_integer.then(|| (sign * integer, &digits[count..]));
        }
        integer = integer.wrapping_mul(10).wrapping_add(digit.into());
    }
    None
}

/// Steps over the rest of a number, and any space after it.
#[inline(always)]
pub(super) fn skip_number(json: &[u8]) -> &[u8] {
    skip_to(*b",}]", json)
}

/// Steps over a string from just after its opening quote.
#[inline(always)]
pub(super) fn skip_string(mut json: &[u8]) -> Rest<'_> {
    loop {
        match skip_to(*b"\"\\", json) {
            [b'"', rest @ ..] => return Some(rest),
            [_backslash, _escaped, rest @ ..] => json = rest,
            _ => return None,
        }
    }
}

/// Steps over any value, however deep.
pub(super) fn skip_value(mut json: &[u8]) -> Rest<'_> {
    let mut depth = 0_usize;
    loop {
        let (first, rest) = json.split_first()?;
        json = match first {
            b'"' => skip_string(rest)?,
            b'0'..=b'9' | b'-' => skip_number(rest),
            b't' | b'n' => json.get("true".len()..)?,
            b'f' => json.get("false".len()..)?,
            _ => rest,
        };
        match first {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return Some(json);
        }
    }
}
