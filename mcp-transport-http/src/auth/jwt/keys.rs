//! An issuer's published keys, and the tokens that they have verified.

use std::{
    collections::HashMap,
    sync::{PoisonError, RwLock},
    time::SystemTime,
};

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey,
    jwk::{Jwk, PublicKeyUse},
};
use mcp_server::Principal;
use serde_json::Value;
use tokio::time::Instant;

const MOST_JWKS_BYTES: usize = 1 << 20;
/// The size of all remembered tokens. When it is reached, they are forgotten.
const MOST_CACHED_BYTES: usize = 8 << 20;

pub(super) struct Keys {
    keys: Vec<(Jwk, DecodingKey)>,
    pub fetched: Instant,
    verified: RwLock<Verified>,
}

#[derive(Default)]
struct Verified {
    tokens: HashMap<Box<str>, (Principal, SystemTime)>,
    bytes: usize,
}

impl Keys {
    /// Keys of a kind that is unknown, secret or for encryption are passed over.
    pub fn parse(jwks: &[u8]) -> Result<Self, String> {
        let mut set: Value = serde_json::from_slice(jwks)
            .map_err(|error| format!("the JWKS is not JSON: {error}"))?;
        let listed = set
            .get_mut("keys")
            .and_then(Value::as_array_mut)
            .map(std::mem::take)
            .unwrap_or_default();
        let usable = |jwk| {
            let jwk: Jwk = serde_json::from_value(jwk).ok()?;
            let key = DecodingKey::from_jwk(&jwk)
                .ok()
                .filter(|key| key.family() != AlgorithmFamily::Hmac)?;
            jwk.common
                .public_key_use
                .as_ref()
                .is_none_or(|purpose| *purpose == PublicKeyUse::Signature)
                .then_some((jwk, key))
        };
        let keys: Vec<_> = listed.into_iter().filter_map(usable).collect();
        if keys.is_empty() {
            return Err("the JWKS has no public key for signatures".into());
        }
        Ok(Self { keys, fetched: Instant::now(), verified: RwLock::default() })
    }

    pub fn named<'a>(
        &'a self,
        id: Option<&'a str>,
    ) -> impl Iterator<Item = &'a (Jwk, DecodingKey)> {
        self.keys.iter().filter(move |(jwk, _)| {
            id.zip(jwk.common.key_id.as_deref()).is_none_or(|(wanted, own)| wanted == own)
        })
    }

    pub fn recall(&self, token: &str) -> Option<Principal> {
        let verified = self.verified.read().unwrap_or_else(PoisonError::into_inner);
        verified
            .tokens
            .get(token)
            .filter(|(_, expiry)| SystemTime::now() < *expiry)
            .map(|(principal, _)| principal.clone())
    }

    pub fn remember(&self, token: &str, principal: &Principal, expiry: SystemTime) {
        let mut verified = self.verified.write().unwrap_or_else(PoisonError::into_inner);
        if verified.bytes > MOST_CACHED_BYTES {
            *verified = Verified::default();
        }
        verified.bytes += token.len();
        verified.tokens.insert(token.into(), (principal.clone(), expiry));
    }
}

pub(super) async fn fetch(client: &reqwest::Client, url: &reqwest::Url) -> Result<Keys, String> {
    let describe = |error: reqwest::Error| format!("{:?}", error.without_url());
    let mut response = client
        .get(url.clone())
        .send()
        .await
        .and_then(reqwest::Response::error_for_status)
        .map_err(describe)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        body.extend_from_slice(&chunk);
        if body.len() > MOST_JWKS_BYTES {
            return Err(format!("the JWKS is larger than {MOST_JWKS_BYTES} bytes"));
        }
    }
    Keys::parse(&body)
}
