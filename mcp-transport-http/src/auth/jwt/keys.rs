//! An issuer's published keys (a JWKS), and the tokens that they have verified.
//!
//! Signatures are checked with `aws-lc-rs` directly, because `jsonwebtoken` lacks ES512.

use std::{
    collections::HashMap,
    sync::{PoisonError, RwLock},
    time::SystemTime,
};

use aws_lc_rs::signature::{self, ParsedPublicKey, RsaParameters, RsaPublicKeyComponents};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use mcp_server::Principal;
use serde::Deserialize;
use serde_json::Value;

use super::token::Token;

/// The size of all remembered tokens. When it is reached, they are forgotten.
const MAX_REMEMBERED_BYTES: usize = 8 << 20;

const RSA_ALGORITHMS: [(&str, &RsaParameters); 6] = [
    ("RS256", &signature::RSA_PKCS1_2048_8192_SHA256),
    ("RS384", &signature::RSA_PKCS1_2048_8192_SHA384),
    ("RS512", &signature::RSA_PKCS1_2048_8192_SHA512),
    ("PS256", &signature::RSA_PSS_2048_8192_SHA256),
    ("PS384", &signature::RSA_PSS_2048_8192_SHA384),
    ("PS512", &signature::RSA_PSS_2048_8192_SHA512),
];

const OTHER_ALGORITHMS: [&str; 4] = ["ES256", "ES384", "ES512", "EdDSA"];

/// A key as it is published (RFC 7517).
#[derive(Deserialize)]
struct Jwk {
    kid: Option<String>,
    alg: Option<String>,
    #[serde(rename = "use")]
    purpose: Option<String>,
    key_ops: Option<Vec<String>>,
    #[serde(flatten)]
    material: Material,
}

#[derive(Deserialize)]
#[serde(tag = "kty")]
enum Material {
    #[serde(rename = "RSA")]
    Rsa { n: String, e: String },
    #[serde(rename = "EC")]
    EllipticCurve { crv: String, x: String, y: String },
    #[serde(rename = "OKP")]
    Edwards { crv: String, x: String },
}

impl Jwk {
    fn is_for_signatures(&self) -> bool {
        let can_verify = |operations: &Vec<String>| operations.iter().any(|one| one == "verify");
        self.purpose.as_deref().is_none_or(|purpose| purpose == "sig")
            && self.key_ops.as_ref().is_none_or(can_verify)
    }

    /// This key for use with an algorithm, unless it is not made or not meant for that.
    fn public_key(&self, algorithm: &str) -> Option<ParsedPublicKey> {
        if self.alg.as_deref().is_some_and(|only| usual_name(only) != algorithm) {
            return None;
        }
        match &self.material {
            Material::Rsa { n, e } => {
                let (_, parameters) = RSA_ALGORITHMS.iter().find(|(name, _)| *name == algorithm)?;
                let components = RsaPublicKeyComponents { n: integer(n)?, e: integer(e)? };
                components.to_parsed_public_key(parameters).ok()
            }
            Material::EllipticCurve { crv, x, y } => {
                let (curve, width) = match (crv.as_str(), algorithm) {
                    ("P-256", "ES256") => (&signature::ECDSA_P256_SHA256_FIXED, 32),
                    ("P-384", "ES384") => (&signature::ECDSA_P384_SHA384_FIXED, 48),
                    ("P-521", "ES512") => (&signature::ECDSA_P521_SHA512_FIXED, 66),
                    _ => return None,
                };
                const UNCOMPRESSED: u8 = 4;
                let point = [vec![UNCOMPRESSED], coordinate(x, width)?, coordinate(y, width)?];
                ParsedPublicKey::new(curve, point.concat()).ok()
            }
            Material::Edwards { crv, x } if crv == "Ed25519" && algorithm == "EdDSA" => {
                ParsedPublicKey::new(&signature::ED25519, decode(x)?).ok()
            }
            Material::Edwards { .. } => None,
        }
    }
}

/// RFC 9864 gave one algorithm a second name.
fn usual_name(algorithm: &str) -> &str {
    if algorithm == "Ed25519" { "EdDSA" } else { algorithm }
}

/// A key that is ready for each algorithm that it takes. Readying an RSA key costs about as much
/// as checking a signature with it.
struct Key {
    id: Option<String>,
    by_algorithm: HashMap<&'static str, ParsedPublicKey>,
}

impl From<Jwk> for Key {
    fn from(jwk: Jwk) -> Self {
        let algorithms = RSA_ALGORITHMS.map(|(name, _)| name).into_iter().chain(OTHER_ALGORITHMS);
        let by_algorithm = algorithms.filter_map(|name| Some((name, jwk.public_key(name)?)));
        Self { by_algorithm: by_algorithm.collect(), id: jwk.kid }
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}

/// A big-endian integer without leading zeros, which some issuers add and others leave out.
fn integer(text: &str) -> Option<Vec<u8>> {
    Some(decode(text)?.into_iter().skip_while(|byte| *byte == 0).collect())
}

fn coordinate(text: &str, width: usize) -> Option<Vec<u8>> {
    let digits = integer(text)?;
    let padding = vec![0; width.checked_sub(digits.len())?];
    Some([padding, digits].concat())
}

/// One version of an issuer's keys. What it verified is forgotten with it, so that a token does not
/// outlive its key.
pub(super) struct KeySet {
    keys: Vec<Key>,
    remembered: RwLock<Remembered>,
}

#[derive(Default)]
struct Remembered {
    tokens: HashMap<Box<str>, Principal>,
    bytes: usize,
}

impl KeySet {
    /// Keys that are of an unknown kind, secret or for encryption are passed over. None may be
    /// left: that is how an issuer withdraws all of its keys.
    pub fn parse(jwks: &Value) -> Result<Self, String> {
        let listed = jwks["keys"].as_array().ok_or("the JWKS has no array `keys`")?;
        let known = listed.iter().filter_map(|key| Jwk::deserialize(key).ok());
        let keys = known.filter(Jwk::is_for_signatures).map(Key::from).collect();
        Ok(Self { keys, remembered: RwLock::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Whether the token names a key, and that key is here.
    pub fn has_key_named_by(&self, token: &Token<'_>) -> bool {
        token.header.key_id.is_some() && self.keys.iter().any(|key| key.id == token.header.key_id)
    }

    pub fn has_signed(&self, token: &Token<'_>) -> bool {
        let may_be_meant = |key: &&Key| match (&token.header.key_id, &key.id) {
            (Some(wanted), Some(own)) => wanted == own,
            _ => true,
        };
        self.keys
            .iter()
            .filter(may_be_meant)
            .filter_map(|key| key.by_algorithm.get(usual_name(&token.header.algorithm)))
            .any(|key| key.verify_sig(token.signed.as_bytes(), &token.signature).is_ok())
    }

    pub fn recall(&self, token: &str) -> Option<Principal> {
        let remembered = self.remembered.read().unwrap_or_else(PoisonError::into_inner);
        let principal = remembered.tokens.get(token)?;
        (SystemTime::now() < principal.expiry()?).then(|| principal.clone())
    }

    pub fn remember(&self, token: &str, principal: &Principal) {
        let mut remembered = self.remembered.write().unwrap_or_else(PoisonError::into_inner);
        if remembered.bytes > MAX_REMEMBERED_BYTES {
            *remembered = Remembered::default();
        }
        remembered.bytes += token.len();
        remembered.tokens.insert(token.into(), principal.clone());
    }
}
