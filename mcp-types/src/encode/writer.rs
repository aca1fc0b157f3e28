//! Appends JSON to a buffer.

use std::sync::LazyLock;

use base64::{Engine, engine};
use serde::Serialize;

use crate::Revision;

#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")))]
static BASE64: LazyLock<engine::Simd> =
    LazyLock::new(|| engine::Simd::standard(engine::general_purpose::PAD));
#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon"))))]
static BASE64: LazyLock<engine::GeneralPurpose> =
    LazyLock::new(|| engine::general_purpose::STANDARD);

/// A buffer of JSON for one revision.
pub(super) struct Writer {
    pub(super) out: Vec<u8>,
    pub(super) revision: Revision,
}

impl Writer {
    pub(super) fn new(revision: Revision) -> Self {
        // Most messages fit, with the room that the string escaper asks for.
        Self { out: Vec::with_capacity(512), revision }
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
        json_escape_simd::escape_into(text, &mut self.out);
    }

    pub(super) fn base64(&mut self, data: &[u8]) {
        let length = data.len().div_ceil(3) * 4;
        self.out.reserve(length + 256);
        self.out.push(b'"');
        let start = self.out.len();
        self.out.resize(start + length, 0);
        BASE64.encode_slice(data, &mut self.out[start..]).expect("the room was just made");
        self.out.push(b'"');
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
