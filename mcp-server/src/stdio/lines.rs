//! Splits input into lines of bounded length.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, ReadBuf};

const READ_BYTES: usize = 64 * 1024;

pub(super) struct Lines {
    buffer: Vec<u8>,
    /// The current line begins at `start`, has no break before `searched`, and is read up to `filled`.
    start: usize,
    searched: usize,
    filled: usize,
    longest: usize,
    /// Whether the rest of a line that is too long is being thrown away.
    is_skipping: bool,
    pub has_ended: bool,
}

impl Lines {
    pub fn new(longest: usize) -> Self {
        Self {
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            filled: 0,
            longest,
            is_skipping: false,
            has_ended: false,
        }
    }

    /// The next line that is not blank. One that is too long is given, cut, as soon as that is known.
    pub fn next(&mut self) -> Option<&[u8]> {
        loop {
            let found = memchr::memchr(b'\n', &self.buffer[self.searched..self.filled]);
            let end = found.map_or(self.filled, |at| self.searched + at);
            self.searched = (end + 1).min(self.filled);
            let is_over = self.is_skipping || self.has_ended || end - self.start > self.longest;
            if found.is_none() && (!is_over || self.start == end) {
                return None;
            }
            let line = std::mem::replace(&mut self.start, self.searched)..end;
            let was_skipping = std::mem::replace(&mut self.is_skipping, found.is_none());
            if !was_skipping
                && (line.len() > self.longest || !self.buffer[line.clone()].trim_ascii().is_empty())
            {
                return Some(&self.buffer[line]);
            }
        }
    }

    pub fn poll_fill(
        &mut self,
        task: &mut Context<'_>,
        reader: Pin<&mut dyn AsyncRead>,
    ) -> Poll<io::Result<()>> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.filled, 0);
            (self.searched, self.filled, self.start) =
                (self.searched - self.start, self.filled - self.start, 0);
        }
        if self.buffer.len() < self.filled + READ_BYTES {
            self.buffer.resize(self.filled + READ_BYTES, 0);
        }
        let mut room = ReadBuf::new(&mut self.buffer[self.filled..]);
        ready!(reader.poll_read(task, &mut room))?;
        self.has_ended = room.filled().is_empty();
        self.filled += room.filled().len();
        Poll::Ready(Ok(()))
    }
}
