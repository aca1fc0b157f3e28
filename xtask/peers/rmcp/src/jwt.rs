//! rmcp does not verify tokens, so this is the middleware that its users write.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header::AUTHORIZATION};
use axum::middleware::map_request_with_state;
use jsonwebtoken::{Algorithm, DecodingKey, Validation, jwk::JwkSet};

struct Verifier {
    key: DecodingKey,
    validation: Validation,
}

#[derive(Clone, serde::Deserialize)]
struct Claims {
    #[expect(dead_code, reason = "for handlers, and these have no use for it")]
    sub: String,
}

async fn verify(
    State(verifier): State<Arc<Verifier>>,
    mut request: Request,
) -> Result<Request, StatusCode> {
    let header = request.headers().get(AUTHORIZATION);
    let token = header.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let token = token.ok_or(StatusCode::UNAUTHORIZED)?;
    let verified = jsonwebtoken::decode::<Claims>(token, &verifier.key, &verifier.validation);
    let claims = verified.map_err(|_| StatusCode::UNAUTHORIZED)?.claims;
    request.extensions_mut().insert(claims);
    Ok(request)
}

/// Refuses requests without a token signed by the first key of `jwks`.
pub fn protect(router: Router, jwks: &Path) -> Result<Router, Box<dyn Error>> {
    let set: JwkSet = serde_json::from_slice(&std::fs::read(jwks)?)?;
    let key = DecodingKey::from_jwk(set.keys.first().ok_or("no key")?)?;
    let mut validation = Validation::new(Algorithm::RS256);
    validation.set_issuer(&[workloads::ISSUER]);
    validation.set_audience(&[workloads::AUDIENCE]);
    let verifier = Arc::new(Verifier { key, validation });
    Ok(router.layer(map_request_with_state(verifier, verify)))
}
