//! JSON Web Tokens, checked against an issuer's published keys.

mod cache;
mod claims;
mod issuer;
mod keys;
mod token;

use std::{fmt, io, sync::Arc, time::Duration};

use mcp_server::Principal;
use serde_json::Value;

use self::{
    cache::Schedule,
    claims::Rules,
    issuer::{RemoteIssuer, describe, is_same_issuer},
    keys::KeySet,
    token::Token,
};
use super::verifier::{Verifier, VerifyError};
use crate::settings::invalid_setting;

/// How long the start of a server waits for its issuer's metadata.
const START_PATIENCE: Duration = Duration::from_secs(3);

/// Verifies the JWT access tokens of one issuer: the signature, the audience and the time.
///
/// Keys are fetched at the first request, and again when they are old or none of them has signed a
/// token. A verified token is remembered until it expires or the keys are fetched again. Only
/// public-key algorithms are taken. For several issuers, see [`Auth::or`](super::Auth::or).
///
/// ```
/// use mcp_transport_http::{Auth, JwtVerifier};
///
/// let auth = Auth::new(JwtVerifier::discover("https://login.example.com")?);
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
pub struct JwtVerifier {
    issuer: String,
    rules: Rules,
    source: KeySource,
}

enum KeySource {
    Fixed(Arc<KeySet>),
    Remote(Box<RemoteIssuer>),
}

impl JwtVerifier {
    /// Takes the tokens that the issuer at this URL made for this server.
    ///
    /// Its keys are found by OAuth and OpenID Connect discovery. The audience is the URL of either
    /// endpoint, under [`Http::public_url`](crate::Http::public_url) or else on loopback. A server
    /// with neither needs an [`audience`](Self::audience), and does not start without.
    pub fn discover(issuer: impl Into<String>) -> io::Result<Self> {
        // One that was read from a file often ends with a line break.
        let issuer = issuer.into().trim().to_owned();
        let remote = RemoteIssuer::new(&issuer, None).map_err(invalid_setting)?;
        Ok(Self::of(issuer, KeySource::Remote(Box::new(remote))))
    }

    /// Takes tokens of this issuer for this audience, which is normally the server's own URL.
    ///
    /// The keys are at `jwks_url`, which must be HTTPS unless it is on loopback.
    pub fn new(
        issuer: impl Into<String>,
        audience: impl Into<String>,
        jwks_url: &str,
    ) -> io::Result<Self> {
        let issuer = issuer.into();
        let remote = RemoteIssuer::new(&issuer, Some(jwks_url)).map_err(invalid_setting)?;
        Ok(Self::of(issuer, KeySource::Remote(Box::new(remote))).audience(audience))
    }

    /// The same with keys that never change, given as the JSON of a JWKS.
    pub fn with_keys(
        issuer: impl Into<String>,
        audience: impl Into<String>,
        jwks: &str,
    ) -> io::Result<Self> {
        let jwks = serde_json::from_str(jwks)
            .map_err(|error| invalid_setting(format!("the JWKS is not JSON: {error}")))?;
        let keys = KeySet::parse(&jwks).map_err(invalid_setting)?;
        if keys.is_empty() {
            return Err(invalid_setting("the JWKS has no public key for signatures"));
        }
        Ok(Self::of(issuer.into(), KeySource::Fixed(Arc::new(keys))).audience(audience))
    }

    fn of(issuer: String, source: KeySource) -> Self {
        let rules = Rules {
            audiences: Vec::new(),
            clients_without_audience: Vec::new(),
            scope_claims: Vec::new(),
            leeway: Duration::from_secs(5),
        };
        Self { issuer, rules, source }
    }

    /// Also takes tokens for this audience, such as an API's identifier at the issuer.
    pub fn audience(mut self, audience: impl Into<String>) -> Self {
        self.rules.audiences.push(audience.into());
        self
    }

    /// Also takes tokens that have no `aud`, as Cognito's, if they were issued to this client.
    ///
    /// This loosens the audience check: any other service that gets such a token can use it here.
    /// So name a client that calls this server only, or require a scope that only this server has.
    pub fn allow_client_without_audience(mut self, client_id: impl Into<String>) -> Self {
        self.rules.clients_without_audience.push(client_id.into());
        self
    }

    /// Also reads scopes from this claim, such as `roles` or `permissions`. A claim inside another
    /// is named by a JSON pointer, such as `/realm_access/roles`.
    ///
    /// Roles belong to the user, so every client of that user gets them without asking.
    pub fn scopes_from(mut self, claim: impl Into<String>) -> Self {
        self.rules.scope_claims.push(claim.into());
        self
    }

    /// Sets how far the issuer's clock may be off. The default is five seconds.
    pub fn leeway(mut self, leeway: Duration) -> Self {
        self.rules.leeway = leeway;
        self
    }

    /// Sets how long keys are kept (ten minutes), and the least time between fetches (five seconds).
    pub fn refresh(mut self, key_lifetime: Duration, pause: Duration) -> Self {
        if let KeySource::Remote(remote) = &mut self.source {
            remote.schedule = Schedule { lifetime: key_lifetime, pause };
        }
        self
    }

    /// Reaches the issuer with this client, for a proxy or a client certificate of your own.
    pub fn http_client(mut self, client: reqwest::Client) -> Self {
        if let KeySource::Remote(remote) = &mut self.source {
            remote.set_client(client);
        }
        self
    }

    /// Reaches the issuer with a client that trusts only these certificate authorities, in PEM form.
    pub fn root_certificates(self, pem: impl AsRef<[u8]>) -> io::Result<Self> {
        let invalid = |error| invalid_setting(describe(error));
        let certificates = reqwest::Certificate::from_pem_bundle(pem.as_ref()).map_err(invalid)?;
        if certificates.is_empty() {
            return Err(invalid_setting("the root certificates hold no `BEGIN CERTIFICATE`"));
        }
        let Some(remote) = self.remote() else { return Ok(self) };
        let client = remote.client_builder().tls_certs_only(certificates).build();
        Ok(self.http_client(client.map_err(invalid)?))
    }

    fn remote(&self) -> Option<&RemoteIssuer> {
        match &self.source {
            KeySource::Remote(remote) => Some(remote),
            KeySource::Fixed(_) => None,
        }
    }

    /// The issuer's name, exactly as its tokens have it.
    fn issuer_name(&self) -> &str {
        self.remote().and_then(RemoteIssuer::own_name).unwrap_or(&self.issuer)
    }

    fn recall(&self, token: &str) -> Option<Principal> {
        match &self.source {
            KeySource::Fixed(keys) => keys.recall(token),
            KeySource::Remote(remote) => remote.fresh_keys()?.recall(token),
        }
    }

    async fn verify_anew(&self, text: &str) -> Result<Principal, VerifyError> {
        let token = Token::parse(text).ok_or(VerifyError::invalid("the token is not a JWT"))?;
        let named = token.text("iss").ok_or_else(|| not_valid("it lacks the claim iss"))?;
        // This comes first, so that the tokens of other issuers cause no fetch.
        if !is_same_issuer(named, &self.issuer) {
            return Err(not_valid("it is from another issuer"));
        }
        let keys = self.keys_that_signed(&token).await?;
        if named != self.issuer_name() {
            return Err(not_valid("it is from another issuer, whose name differs by a last slash"));
        }
        let principal = self.rules.apply(token, self.issuer_name()).map_err(not_valid)?;
        keys.remember(text, &principal);
        Ok(principal)
    }

    async fn keys_that_signed(&self, token: &Token<'_>) -> Result<Arc<KeySet>, VerifyError> {
        let kept = match &self.source {
            KeySource::Fixed(keys) => Arc::clone(keys),
            KeySource::Remote(remote) => remote.keys().await.map_err(VerifyError::Unavailable)?,
        };
        if kept.has_signed(token) {
            return Ok(kept);
        }
        // The issuer may have a new key, even under the same id or under none.
        if let Some(remote) = self.remote() {
            match remote.newest_keys().await {
                Ok(newest) if !Arc::ptr_eq(&newest, &kept) && newest.has_signed(token) => {
                    return Ok(newest);
                }
                Err(cause) if !kept.has_key_named_by(token) => {
                    return Err(VerifyError::Unavailable(cause));
                }
                _ => {}
            }
        }
        Err(not_valid("it is not signed with a key of the issuer's"))
    }
}

fn not_valid(reason: impl fmt::Display) -> VerifyError {
    VerifyError::invalid(format!("the token is not valid: {reason}"))
}

impl Verifier for JwtVerifier {
    async fn verify(&self, token: &str) -> Result<Principal, VerifyError> {
        match self.recall(token) {
            Some(principal) => Ok(principal),
            // Boxed, to keep the future of the usual case small.
            None => Box::pin(self.verify_anew(token)).await,
        }
    }

    fn issuer(&self) -> Option<&str> {
        Some(self.issuer_name())
    }

    fn recognizes(&self, token: &str) -> bool {
        let is_ours = |token: Token<'_>| {
            token.text("iss").is_some_and(|named| is_same_issuer(named, &self.issuer))
        };
        self.recall(token).is_some() || Token::parse(token).is_some_and(is_ours)
    }

    async fn start(&mut self, endpoint_urls: &[String]) -> io::Result<()> {
        let KeySource::Remote(remote) = &self.source else { return Ok(()) };
        remote.client().map_err(invalid_setting)?;
        if !remote.is_discovered() {
            return Ok(());
        }
        self.rules.audiences.extend_from_slice(endpoint_urls);
        if self.rules.audiences.is_empty() && self.rules.clients_without_audience.is_empty() {
            return Err(invalid_setting(
                "tokens must name this server as their audience, but its URL is not known: set \
                 MCP_PUBLIC_URL or `Http::public_url`, or name one with `JwtVerifier::audience`",
            ));
        }
        // A failure is logged and tried again later: an issuer that is down must not stop a start.
        drop(tokio::time::timeout(START_PATIENCE, remote.metadata()).await);
        Ok(())
    }

    async fn issuer_metadata(&self) -> Option<Value> {
        self.remote()?.metadata().await.ok().map(Arc::unwrap_or_clone)
    }
}

impl fmt::Debug for JwtVerifier {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("JwtVerifier")
            .field("issuer", &self.issuer)
            .field("rules", &self.rules)
            .finish_non_exhaustive()
    }
}
