//! Sessions of the handshake era, which live in their ids and so cost no memory.
//!
//! An id is URL-safe Base64 of: a format version (1 byte), a random number (16), the issue time in
//! seconds (8), the revision's place in order (1), capability flags (2), the client's name (up to
//! 32) and a check value (16). Numbers are little-endian.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use compact_str::CompactString;
use hmac::{Hmac, Mac};
use mcp_types::{Era, Revision, model::ClientCapabilities};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::{
    caller::{Caller, Owner},
    seal::{Keys, random, since_epoch},
};

const FORMAT: u8 = 1;
const NAME_BYTES: usize = 32;
const CHECK_BYTES: usize = 16;
const MOST_BYTES: usize = 28 + NAME_BYTES + CHECK_BYTES;

/// What live state is filed under, so that an id alone opens nothing of another principal's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SessionKey {
    pub owner: Owner,
    pub nonce: u128,
}

/// What a handshake settled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub(crate) nonce: u128,
    pub(crate) issued: u64,
    pub(crate) revision: Revision,
    pub(crate) capabilities: ClientCapabilities,
    pub(crate) client: CompactString,
    /// Whether there was no handshake, so that the revision is a guess.
    pub(crate) is_assumed: bool,
}

/// A client's name, cut to what a session id and a usage table hold.
pub(crate) fn short_name(name: &str) -> CompactString {
    let name = &name[..name.floor_char_boundary(NAME_BYTES)];
    if name.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return name.into();
    }
    name.chars().filter(|character| !character.is_control()).collect()
}

impl Session {
    /// A session for a client that is served without a handshake, and so can be asked nothing.
    pub fn assumed(revision: Revision) -> Self {
        Self {
            nonce: random(),
            issued: since_epoch().as_secs(),
            revision: revision.min(Revision::LATEST_HANDSHAKE),
            capabilities: ClientCapabilities::NONE,
            client: CompactString::default(),
            is_assumed: true,
        }
    }

    /// Improves the guess of an [`assumed`](Self::assumed) session. Any other stays as it is.
    pub fn assume(&mut self, revision: Option<Revision>) {
        if let Some(revision) = revision.filter(|_| self.is_assumed) {
            self.revision = revision.min(Revision::LATEST_HANDSHAKE);
        }
    }

    /// The revision that was agreed on.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub(crate) fn key(&self, caller: &Caller) -> SessionKey {
        SessionKey { owner: caller.owner(), nonce: self.nonce }
    }

    pub(crate) fn encode(&self, keys: &Keys, owner: Owner) -> String {
        let mut bytes = [
            &[FORMAT][..],
            &self.nonce.to_le_bytes(),
            &self.issued.to_le_bytes(),
            &[self.revision as u8],
            &self.capabilities.bits().to_le_bytes(),
            self.client.as_bytes(),
        ]
        .concat();
        let check = check(keys, owner, &bytes).finalize().into_bytes();
        bytes.extend_from_slice(&check[..CHECK_BYTES]);
        URL_SAFE_NO_PAD.encode(bytes)
    }

    pub(crate) fn decode(id: &str, keys: &Keys, owner: Owner, lifetime: Duration) -> Option<Self> {
        let mut buffer = [0; MOST_BYTES + 2];
        let length = URL_SAFE_NO_PAD.decode_slice(id, &mut buffer).ok()?;
        let (body, tag) = buffer[..length].split_last_chunk::<CHECK_BYTES>()?;
        check(keys, owner, body).verify_truncated_left(tag).ok()?;

        let (nonce, rest) = body.strip_prefix(&[FORMAT])?.split_first_chunk()?;
        let (issued, rest) = rest.split_first_chunk()?;
        let (revision, rest) = rest.split_first()?;
        let (capabilities, client) = rest.split_first_chunk()?;
        let session = Self {
            nonce: u128::from_le_bytes(*nonce),
            issued: u64::from_le_bytes(*issued),
            revision: *Revision::ALL.get(usize::from(*revision))?,
            capabilities: ClientCapabilities::from_bits(u16::from_le_bytes(*capabilities)),
            client: short_name(str::from_utf8(client).ok()?),
            is_assumed: false,
        };
        let age = since_epoch().saturating_sub(Duration::from_secs(session.issued));
        (session.revision.era() == Era::Handshake && age < lifetime).then_some(session)
    }
}

/// Without a secret anyone can compute the check, so it must then say nothing about the principal.
fn check(keys: &Keys, owner: Owner, body: &[u8]) -> Hmac<Sha256> {
    let check = keys.session_check.clone().chain_update(body);
    if keys.from_secret { check.chain_update(owner.to_le_bytes()) } else { check }
}
