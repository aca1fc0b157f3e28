//! Goes through the text of a string in blocks, for reading and for writing.
//!
//! A *special* byte is a quote, a backslash or a control character. One search finds all those of a
//! block, so text with many escapes, such as source code or JSON, does not cost a search for each.

use wide::u8x16;

pub(super) const BLOCK_BYTES: usize = 64;

/// A block, and as much again behind it, so that a copy of a block's length can start anywhere in it.
pub(super) type Window = [u8; 2 * BLOCK_BYTES];

/// The window at the start of `bytes`. Near their end it is a copy in `spare`, padded with `filler`.
#[inline(always)]
pub(super) fn window<'a>(bytes: &'a [u8], spare: &'a mut Window, filler: u8) -> &'a Window {
    bytes.first_chunk().unwrap_or_else(|| {
        spare.fill(filler);
        spare[..bytes.len()].copy_from_slice(bytes);
        spare
    })
}

/// A bit for each special byte, the lowest for the first.
#[inline(always)]
fn specials_of(bytes: &[u8; 16]) -> u32 {
    let bytes = u8x16::from(*bytes);
    let is = |byte| bytes.simd_eq(u8x16::splat(byte));
    let is_control = bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
    (is(b'"') | is(b'\\') | is_control).to_bitmask()
}

/// The same for a window's block.
#[inline(always)]
pub(super) fn specials_in(window: &Window) -> u64 {
    let (parts, _) = window[..BLOCK_BYTES].as_chunks();
    parts.iter().rev().fold(0, |found, part| found << 16 | u64::from(specials_of(part)))
}

/// How many bytes come before the first special one.
#[inline(always)]
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let Some(part) = bytes[length..].first_chunk() {
        match specials_of(part) {
            0 => length += part.len(),
            found => return length + found.trailing_zeros() as usize,
        }
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..0x20);
    length + bytes[length..].iter().take_while(is_plain).count()
}
