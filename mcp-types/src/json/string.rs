//! Writes text as a JSON string.

use std::{
    io::{self, Write},
    ops::Range,
};

use fearless_simd::{Level, Simd, dispatch};

use super::blocks::{self, BLOCK_BYTES, Window};

/// A power of two, so that a remainder by it spares the checks of bounds.
const GATHERED_BYTES: usize = 2048;
/// The most that one block can become: every byte as `\u00XX`.
const LONGEST_OUTPUT: usize = 6 * BLOCK_BYTES;

/// The escape of one byte, padded to a length that is quick to copy.
#[derive(Clone, Copy)]
struct Escape {
    bytes: [u8; 8],
    length: u8,
}

/// By the special byte that each stands for.
static ESCAPES: [Escape; 128] = {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    const fn short(letter: u8) -> Escape {
        Escape { bytes: [b'\\', letter, 0, 0, 0, 0, 0, 0], length: 2 }
    }
    let mut escapes = [short(0); 128];
    let mut byte = 0;
    while byte < escapes.len() {
        escapes[byte] = match byte as u8 {
            itself @ (b'"' | b'\\') => short(itself),
            b'\n' => short(b'n'),
            b'\r' => short(b'r'),
            b'\t' => short(b't'),
            0x08 => short(b'b'),
            0x0c => short(b'f'),
            _ => {
                let (high, low) = (DIGITS[byte / 16], DIGITS[byte % 16]);
                Escape { bytes: [b'\\', b'u', b'0', b'0', high, low, 0, 0], length: 6 }
            }
        };
        byte += 1;
    }
    escapes
};

/// Appends `text` in quotes. Escaping line ends is left to the caller.
#[inline]
pub(crate) fn write_string(text: &str, out: &mut Vec<u8>) {
    // Enough for the escapes of ordinary text, and for what follows a long one.
    out.reserve(text.len() + text.len() / 8 + 2);
    write_quoted(text.as_bytes(), out).expect("a vector takes all");
}

/// Writes UTF-8 as a JSON string.
#[inline]
pub(super) fn write_quoted(text: &[u8], out: &mut (impl Write + ?Sized)) -> io::Result<()> {
    let (plain, rest) = text.split_at(blocks::plain_length(text));
    out.write_all(b"\"")?;
    out.write_all(plain)?;
    if !rest.is_empty() {
        write_escaped(rest, out)?;
    }
    out.write_all(b"\"")
}

#[inline(never)]
fn write_escaped(text: &[u8], out: &mut (impl Write + ?Sized)) -> io::Result<()> {
    dispatch!(Level::new(), simd => write_blocks(simd, text, out))
}

#[inline(always)]
fn write_blocks(simd: impl Simd, text: &[u8], out: &mut (impl Write + ?Sized)) -> io::Result<()> {
    let mut gathered = Gathered::new();
    let mut spare = [0; _];
    for start in (0..text.len()).step_by(BLOCK_BYTES) {
        let window = blocks::window(&text[start..], &mut spare, b' ');
        let mut specials = blocks::specials_in(simd, window);
        let mut copied = 0;
        while specials != 0 {
            let at = specials.trailing_zeros() as usize;
            let escape = &ESCAPES[usize::from(window[at]) % ESCAPES.len()];
            gathered.push_run(window, copied..at);
            gathered.push(&escape.bytes, escape.length.into());
            copied = at + 1;
            specials &= specials - 1;
        }
        gathered.push_run(window, copied..BLOCK_BYTES.min(text.len() - start));
        if gathered.is_full() {
            out.write_all(gathered.take())?;
        }
    }
    out.write_all(gathered.take())
}

/// The output of several blocks. Runs are copied into it with a fixed length, which spares a call
/// of `memcpy` for each. It must be taken whenever it [is full](Self::is_full) after one.
struct Gathered {
    bytes: [u8; GATHERED_BYTES + BLOCK_BYTES],
    length: usize,
}

impl Gathered {
    #[inline(always)]
    fn new() -> Self {
        Self { bytes: [0; _], length: 0 }
    }

    /// Adds the first `length` of these bytes. The others are copied too, and later overwritten.
    #[inline(always)]
    fn push<const N: usize>(&mut self, bytes: &[u8; N], length: usize) {
        self.bytes[self.length % GATHERED_BYTES..][..N].copy_from_slice(bytes);
        self.length += length;
    }

    /// Adds a part of a window's block.
    #[inline(always)]
    fn push_run(&mut self, window: &Window, run: Range<usize>) {
        let rest = &window[run.start.min(BLOCK_BYTES)..];
        let bytes: &[u8; BLOCK_BYTES] = rest.first_chunk().expect("a window has two blocks");
        self.push(bytes, run.len());
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.length >= GATHERED_BYTES - LONGEST_OUTPUT
    }

    #[inline(always)]
    fn take(&mut self) -> &[u8] {
        &self.bytes[..std::mem::take(&mut self.length)]
    }
}

#[test]
fn text_is_written_as_serde_json_writes_it_and_reads_back() {
    let mut random = fastrand::Rng::with_seed(1);
    let specials: Vec<char> = ('\0'..' ').chain(['"', '\\']).collect();
    for length in (0..300).chain((300..6000).step_by(97)) {
        for specials_in_100 in [0, 2, 30, 100] {
            let character = |_| match random.u8(..100) < specials_in_100 {
                true => specials[random.usize(..specials.len())],
                false => ['a', 'u', '/', '\u{7f}', 'é', '東', '🦊'][random.usize(..7)],
            };
            let text: String = (0..length).map(character).collect();
            let mut json = Vec::new();
            write_string(&text, &mut json);
            assert!(json == serde_json::to_vec(&text).unwrap(), "{text:?}");
            assert!(super::Node::parse(&json, 0).unwrap().as_str() == Some(&text), "{text:?}");
        }
    }
}

#[test]
fn long_text_reserves_little_more_than_it_needs() {
    let text = "x".repeat(4 << 20);
    let mut out = Vec::new();
    write_string(&text, &mut out);
    assert!(out.capacity() < text.len() * 5 / 4);
}
