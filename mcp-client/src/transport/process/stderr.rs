//! A child's standard error: always read, so that the child never blocks on it, and its end kept.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use crate::{handlers::shielded, lock};

/// How much is kept for error messages.
const TAIL_BYTES: usize = 4 << 10;
/// A longer line is passed on in pieces.
const LINE_BYTES: usize = 64 << 10;

pub(super) type LineCallback = Arc<dyn Fn(&str) + Send + Sync>;

pub(super) struct StderrTail {
    tail: Mutex<VecDeque<u8>>,
    on_line: Option<LineCallback>,
}

impl StderrTail {
    pub fn new(on_line: Option<LineCallback>) -> Self {
        Self { tail: Mutex::default(), on_line }
    }

    pub async fn read_from(&self, stderr: impl AsyncRead + Unpin) {
        let mut stderr = BufReader::new(stderr);
        let mut line = Vec::new();
        // A prompt has no line break, and may be all that says why the child is silent.
        while let Ok(arrived @ [_, ..]) = stderr.fill_buf().await {
            self.keep(arrived);
            for piece in arrived.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") || line.len() >= LINE_BYTES {
                    self.report(&std::mem::take(&mut line));
                }
            }
            let length = arrived.len();
            stderr.consume(length);
        }
        if !line.is_empty() {
            self.report(&line);
        }
    }

    /// Takes text from standard output that is no message, as if it had been written here.
    pub fn add_stray_output(&self, text: &[u8]) {
        self.keep(b"[on standard output] ");
        self.keep(text);
        self.keep(b"\n");
        self.report(text);
    }

    pub fn text(&self) -> Option<String> {
        let mut tail = lock(&self.tail);
        let text = String::from_utf8_lossy(tail.make_contiguous().trim_ascii());
        (!text.is_empty()).then(|| text.into_owned())
    }

    fn keep(&self, text: &[u8]) {
        let mut tail = lock(&self.tail);
        tail.extend(&text[text.len().saturating_sub(TAIL_BYTES)..]);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }

    fn report(&self, line: &[u8]) {
        let line = String::from_utf8_lossy(line.trim_ascii_end());
        match &self.on_line {
            Some(callback) => shielded(|| callback(&line)),
            None => tracing::debug!(?line, "the server's standard error"),
        }
    }
}
