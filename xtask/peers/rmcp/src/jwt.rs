//! rmcp does not verify tokens, so this is the check that its users put in front of it.

use std::error::Error;
use std::path::PathBuf;

use hyper::Request;
use hyper::header::AUTHORIZATION;
use jsonwebtoken::{Algorithm, DecodingKey, Validation, jwk::JwkSet};

pub struct Verifier {
    key: DecodingKey,
    validation: Validation,
}

#[derive(Clone, serde::Deserialize)]
struct Claims {
    #[expect(dead_code, reason = "for handlers, and these have no use for it")]
    sub: String,
}

impl Verifier {
    /// Trusts the first key in the file.
    pub fn new(jwks: PathBuf) -> Result<Self, Box<dyn Error>> {
        let set: JwkSet = serde_json::from_slice(&std::fs::read(jwks)?)?;
        let key = DecodingKey::from_jwk(set.keys.first().ok_or("no key")?)?;
        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_issuer(&[workloads::ISSUER]);
        validation.set_audience(&[workloads::AUDIENCE]);
        Ok(Self { key, validation })
    }

    /// Attaches the claims of the request's token, if it has a valid one.
    pub fn admit<B>(&self, request: &mut Request<B>) -> Option<()> {
        let header = request.headers().get(AUTHORIZATION)?;
        let token = header.to_str().ok()?.strip_prefix("Bearer ")?;
        let verified = jsonwebtoken::decode::<Claims>(token, &self.key, &self.validation).ok()?;
        request.extensions_mut().insert(verified.claims);
        Some(())
    }
}
