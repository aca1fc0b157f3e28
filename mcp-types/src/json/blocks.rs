//! Goes through the text of a string in blocks, for reading and for writing.
//!
//! A *special* byte is a quote, a backslash or a control character. One search finds all those of a
//! block, so text with many escapes, such as source code or JSON, does not cost a search for each.
//!
//! A loop over blocks is compiled for each width of vectors, and `dispatch!` picks the processor's.
//! That works only if all that the loop calls with vectors is inlined into it.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x64};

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
fn specials_of<S: Simd, V: SimdInt<S, Element = u8>>(simd: S, bytes: V) -> u64 {
    let splat = |byte| V::splat(simd, byte);
    let is_control = bytes.simd_le(splat(0x1f));
    (bytes.simd_eq(splat(b'"')) | bytes.simd_eq(splat(b'\\')) | is_control).to_bitmask()
}

/// The same for a window's block.
#[inline(always)]
pub(super) fn specials_in<S: Simd>(simd: S, window: &Window) -> u64 {
    specials_of(simd, u8x64::from_slice(simd, &window[..BLOCK_BYTES]))
}

/// The same for a few bytes, which are not worth asking what the processor can do.
#[inline(always)]
fn specials_among(bytes: &[u8; 16]) -> u64 {
    dispatch!(Level::baseline(), simd => specials_of(simd, u8x16::load_array_ref(simd, bytes)))
}

/// How many bytes come before the first special one.
#[inline(always)]
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let Some(part) = bytes[length..].first_chunk() {
        match specials_among(part) {
            0 => length += part.len(),
            found => return length + found.trailing_zeros() as usize,
        }
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..0x20);
    length + bytes[length..].iter().take_while(is_plain).count()
}
