//! Keeps glibc's allocator from returning memory to the kernel after each large message.
//!
//! It does that once 128 KiB are free, and the next message then pays for a page fault every 4 KiB,
//! which can cost more than reading and writing it. It raises that mark by itself, to twice the
//! largest block that it has seen freed (mallopt(3), `M_MMAP_THRESHOLD`). Other allocators only see
//! one block come and go.

use std::{hint::black_box, sync::Once};

/// From this size on, a message and what is made of it can reach the allocator's first mark.
const LARGE_MESSAGE_BYTES: usize = 8 * 1024;
/// The block is never written to, so it takes no memory.
const BLOCK_BYTES: usize = 8 << 20;

/// Notes that a message of this size is being read or written.
#[inline]
pub(crate) fn note_message(bytes: usize) {
    static RAISE_MARK: Once = Once::new();
    if bytes >= LARGE_MESSAGE_BYTES {
        RAISE_MARK.call_once(|| drop(black_box(Vec::<u8>::with_capacity(BLOCK_BYTES))));
    }
}
