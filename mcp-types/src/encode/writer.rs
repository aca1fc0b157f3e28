//! Appends JSON to a buffer.

use base64::Engine;
use serde::Serialize;

use crate::{
    Revision,
    blob::BASE64,
    heap,
    json::{JsonText, escape_line_ends, write_string},
    model::Extra,
};

/// From this length on, it is quicker to step over text that needs no escaping than to scan it.
const WORTH_SKIPPING: usize = 512;

/// A buffer of JSON for one revision.
pub(super) struct Writer {
    out: Vec<u8>,
    /// Up to here, `out` is known to hold no unescaped line end.
    scanned: usize,
    pub(super) revision: Revision,
    /// Whether this is for serde, which gets all that a value holds and nothing besides.
    pub(super) is_lossless: bool,
}

impl Writer {
    #[inline]
    pub(super) fn new(revision: Revision) -> Self {
        // Most messages fit.
        Self { out: Vec::with_capacity(512), scanned: 0, revision, is_lossless: false }
    }

    pub(super) fn lossless() -> Self {
        Self { is_lossless: true, ..Self::new(Revision::LATEST) }
    }

    /// The JSON. This is the only way to it, so no part of a message can miss the escaping.
    #[inline]
    pub(super) fn finish(mut self) -> Vec<u8> {
        escape_line_ends(&mut self.out, self.scanned);
        heap::note_message(self.out.len());
        self.out
    }

    /// Runs `write`, which writes about `length` bytes that are known to hold no line end.
    #[inline]
    pub(super) fn already_escaped(&mut self, length: usize, write: impl FnOnce(&mut Self)) {
        if length < WORTH_SKIPPING {
            return write(self);
        }
        escape_line_ends(&mut self.out, self.scanned);
        self.out.reserve(length + WORTH_SKIPPING);
        write(self);
        self.scanned = self.out.len();
    }

    /// Whether results say which kind they are, in `resultType`.
    #[inline]
    pub(super) fn has_result_type(&self) -> bool {
        self.since(Revision::V2026_07_28)
    }

    #[inline]
    pub(super) fn since(&self, revision: Revision) -> bool {
        self.revision >= revision
    }

    #[inline]
    pub(super) fn raw(&mut self, json: impl AsRef<[u8]>) {
        self.out.extend_from_slice(json.as_ref());
    }

    #[inline]
    fn comma(&mut self) {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
    }

    /// Starts a member. The key is ours, and needs no escaping.
    #[inline]
    pub(super) fn key(&mut self, key: &'static str) -> &mut Self {
        self.comma();
        self.out.push(b'"');
        self.raw(key);
        self.raw("\":");
        self
    }

    /// Starts a member whose key may hold anything.
    pub(super) fn any_key(&mut self, key: &str) -> &mut Self {
        self.comma();
        self.string(key);
        self.out.push(b':');
        self
    }

    #[inline]
    pub(super) fn string(&mut self, text: &str) {
        write_string(text, &mut self.out);
    }

    #[inline]
    pub(super) fn json(&mut self, json: &JsonText) {
        self.already_escaped(json.as_bytes().len(), |w| w.raw(json.as_bytes()));
    }

    pub(super) fn base64(&mut self, data: &[u8]) {
        let length = data.len().div_ceil(3) * 4;
        self.already_escaped(length, |w| {
            w.out.push(b'"');
            let start = w.out.len();
            w.out.resize(start + length, 0);
            BASE64.encode_slice(data, &mut w.out[start..]).expect("the room was just made");
            w.out.push(b'"');
        });
    }

    /// Writes an object of values that are encoded already.
    pub(super) fn keyed(&mut self, members: &[(String, JsonText)]) {
        self.object(|w| {
            for (key, value) in members {
                w.any_key(key).json(value);
            }
        });
    }

    /// Writes the members that the model has no field for.
    #[inline]
    pub(super) fn extra(&mut self, extra: &Extra) {
        self.extra_except(extra, &[]);
    }

    #[inline]
    pub(super) fn extra_except(&mut self, extra: &Extra, left_out: &[&str]) {
        for (key, value) in extra.iter().filter(|(key, _)| !left_out.contains(key)) {
            self.any_key(key).json(value);
        }
    }

    /// Writes a member that is `true`, and leaves out one that is `false`.
    #[inline]
    pub(super) fn flag(&mut self, key: &'static str, is_set: bool) {
        if is_set {
            self.key(key).raw("true");
        }
    }

    pub(super) fn value(&mut self, value: &(impl Serialize + ?Sized)) {
        serde_json::to_writer(&mut self.out, value).expect("model values always serialize");
    }

    /// Writes a member, unless it has no value.
    pub(super) fn optional<T: Serialize>(&mut self, key: &'static str, value: &Option<T>) {
        if let Some(value) = value {
            self.key(key).value(value);
        }
    }

    /// Writes a member, unless it has no value or this revision predates it.
    pub(super) fn optional_since<T: Serialize>(
        &mut self,
        since: Revision,
        key: &'static str,
        value: &Option<T>,
    ) {
        if self.since(since) {
            self.optional(key, value);
        }
    }

    /// Writes a share from 0 to 1, which is all that the schemas allow.
    pub(super) fn share(&mut self, key: &'static str, share: Option<f64>) {
        self.optional(key, &share.filter(|share| !share.is_nan()).map(|s| s.clamp(0.0, 1.0)));
    }

    #[inline]
    pub(super) fn object(&mut self, members: impl FnOnce(&mut Self)) {
        self.out.push(b'{');
        members(self);
        self.out.push(b'}');
    }

    #[inline]
    pub(super) fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.out.push(b'[');
        for item in items {
            self.item();
            write(self, item);
        }
        self.out.push(b']');
    }

    /// Starts an item of an array.
    #[inline]
    pub(super) fn item(&mut self) -> &mut Self {
        self.comma();
        self
    }
}
