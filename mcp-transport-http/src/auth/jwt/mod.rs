//! JSON Web Tokens, checked against an issuer's published keys.

mod keys;

use std::{
    sync::{Arc, PoisonError, RwLock},
    time::{Duration, UNIX_EPOCH},
};

use jsonwebtoken::{Validation, errors::ErrorKind, jwk::Jwk};
use mcp_server::Principal;
use serde_json::{Map, Value};
use tokio::{sync::Mutex, time::Instant};

use self::keys::{Keys, fetch};
use super::verifier::{Verifier, VerifyError};

const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

/// Verifies JWTs: the signature, the issuer, the audience and the time.
///
/// Keys are fetched at the first request, kept, and fetched again when they are old or a token names
/// an unknown one. A verified token is remembered until it expires or the keys are fetched again.
/// Only public-key algorithms are taken.
///
/// ```
/// use mcp_transport_http::{Auth, JwtVerifier};
///
/// let verifier = JwtVerifier::new(
///     "https://login.example.com",
///     "https://mcp.example.com/mcp",
///     "https://login.example.com/.well-known/jwks.json",
/// )?;
/// let auth = Auth::new(verifier);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct JwtVerifier {
    issuer: String,
    audiences: Vec<String>,
    leeway: Duration,
    source: Option<(reqwest::Client, reqwest::Url)>,
    key_lifetime: Duration,
    refetch_pause: Duration,
    keys: RwLock<Option<Arc<Keys>>>,
    /// When the keys were last asked for, and how that failed. Holding it is the right to fetch.
    last_fetch: Mutex<Option<(Instant, Option<String>)>>,
}

fn invalid_setting(message: impl ToString) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidInput, message.to_string())
}

impl JwtVerifier {
    /// Takes tokens of this issuer for this audience, which is normally the server's own URL.
    ///
    /// The keys are at `jwks_url`, which must be HTTPS unless it is on loopback.
    pub fn new(
        issuer: impl Into<String>,
        audience: impl Into<String>,
        jwks_url: &str,
    ) -> std::io::Result<Self> {
        let url = reqwest::Url::parse(jwks_url).map_err(invalid_setting)?;
        let is_local = url.host_str().is_some_and(crate::guard::is_loopback);
        if url.scheme() != "https" && !is_local {
            return Err(invalid_setting("the URL of the JWKS must be HTTPS"));
        }
        let mut client = reqwest::Client::builder().timeout(FETCH_TIMEOUT).https_only(!is_local);
        if is_local {
            client = client.no_proxy();
        }
        let source = Some((client.build().map_err(invalid_setting)?, url));
        Ok(Self { source, ..Self::without_keys(issuer.into(), audience.into()) })
    }

    /// The same with keys that never change, given as the JSON of a JWKS.
    pub fn with_keys(
        issuer: impl Into<String>,
        audience: impl Into<String>,
        jwks: &str,
    ) -> std::io::Result<Self> {
        let keys =
            RwLock::new(Some(Arc::new(Keys::parse(jwks.as_bytes()).map_err(invalid_setting)?)));
        Ok(Self { keys, ..Self::without_keys(issuer.into(), audience.into()) })
    }

    fn without_keys(issuer: String, audience: String) -> Self {
        Self {
            issuer,
            audiences: vec![audience],
            leeway: Duration::from_secs(5),
            source: None,
            key_lifetime: Duration::from_secs(600),
            refetch_pause: Duration::from_secs(5),
            keys: RwLock::default(),
            last_fetch: Mutex::default(),
        }
    }

    /// Also takes tokens for this audience, such as the URL of `/sse`.
    pub fn audience(mut self, audience: impl Into<String>) -> Self {
        self.audiences.push(audience.into());
        self
    }

    /// Sets how far the issuer's clock may be off. The default is five seconds.
    pub fn leeway(mut self, leeway: Duration) -> Self {
        self.leeway = leeway;
        self
    }

    /// Sets how long keys are kept (ten minutes), and the least time between fetches (five seconds).
    pub fn refresh(mut self, key_lifetime: Duration, pause: Duration) -> Self {
        (self.key_lifetime, self.refetch_pause) = (key_lifetime, pause);
        self
    }

    fn current_keys(&self) -> Option<Arc<Keys>> {
        self.keys.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Fetches the keys, unless that was tried a moment ago. If it fails, the old ones go on.
    async fn refreshed_keys(&self, can_do_without: bool) -> Result<Arc<Keys>, VerifyError> {
        let last_fetch = match self.last_fetch.try_lock() {
            Err(_) if !can_do_without => Some(self.last_fetch.lock().await),
            free => free.ok(),
        };
        let mut failure = None;
        if let Some((mut last_fetch, (client, url))) = last_fetch.zip(self.source.as_ref()) {
            if last_fetch.as_ref().is_none_or(|(at, _)| at.elapsed() >= self.refetch_pause) {
                let fetched = fetch(client, url)
                    .await
                    .inspect_err(|cause| tracing::warn!(cause, "the JWKS could not be fetched"));
                let stored = fetched.map(|keys| {
                    *self.keys.write().unwrap_or_else(PoisonError::into_inner) =
                        Some(Arc::new(keys))
                });
                *last_fetch = Some((Instant::now(), stored.err()));
            }
            failure = last_fetch.as_ref().and_then(|(_, failure)| failure.clone());
        }
        match (self.current_keys(), failure) {
            (Some(keys), failure) if can_do_without || failure.is_none() => Ok(keys),
            (_, failure) => Err(VerifyError::Unavailable(failure.unwrap_or_default())),
        }
    }

    fn check(
        &self,
        token: &str,
        header: &jsonwebtoken::Header,
        keys: &Keys,
    ) -> Result<Principal, VerifyError> {
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&self.audiences);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.leeway, validation.validate_nbf) = (self.leeway.as_secs(), true);

        let mut reason = "it is not signed with a key of the issuer's".to_owned();
        let allows = |jwk: &Jwk| {
            jwk.common
                .key_algorithm
                .is_none_or(|only| only.to_string().parse().ok() == Some(header.alg))
        };
        for (_, key) in keys.named(header.kid.as_deref()).filter(|(jwk, _)| allows(jwk)) {
            match jsonwebtoken::decode::<Map<String, Value>>(token, key, &validation)
                .map_err(|error| error.into_kind())
            {
                Ok(data) => {
                    let expiry = data
                        .claims
                        .get("exp")
                        .and_then(Value::as_f64)
                        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                    let principal = self.principal(data.claims)?;
                    keys.remember(
                        token,
                        &principal,
                        expiry
                            .and_then(|expiry| UNIX_EPOCH.checked_add(expiry))
                            .unwrap_or(UNIX_EPOCH),
                    );
                    return Ok(principal);
                }
                Err(ErrorKind::ExpiredSignature) => reason = "it has expired".into(),
                Err(ErrorKind::ImmatureSignature) => reason = "it is not valid yet".into(),
                Err(ErrorKind::InvalidIssuer) => reason = "it is from another issuer".into(),
                Err(ErrorKind::InvalidAudience) => reason = "it is for another audience".into(),
                Err(ErrorKind::MissingRequiredClaim(claim)) => {
                    reason = format!("it lacks the claim {claim}")
                }
                Err(ErrorKind::InvalidClaimFormat(claim)) => {
                    reason = format!("its claim {claim} is malformed")
                }
                Err(_) => {}
            }
        }
        Err(VerifyError::invalid(format!("the token is not valid: {reason}")))
    }

    fn principal(&self, claims: Map<String, Value>) -> Result<Principal, VerifyError> {
        let subject =
            claims.get("sub").and_then(Value::as_str).filter(|subject| !subject.is_empty());
        let subject = subject.ok_or_else(|| VerifyError::invalid("the token names no subject"))?;
        // RFC 9068 says `scope`; Microsoft and Okta write `scp`, the latter as a list.
        let granted = claims.get("scope").or(claims.get("scp")).into_iter();
        let granted = granted.flat_map(|scopes| {
            scopes.as_array().map_or(std::slice::from_ref(scopes), Vec::as_slice)
        });
        let principal = Principal::new(&self.issuer, subject)
            .with_scopes(granted.filter_map(Value::as_str).flat_map(str::split_whitespace));
        Ok(principal.with_claims(claims))
    }
}

impl Verifier for JwtVerifier {
    async fn verify(&self, token: &str) -> Result<Principal, VerifyError> {
        let is_fresh =
            |keys: &Arc<Keys>| self.source.is_none() || keys.fetched.elapsed() < self.key_lifetime;
        let kept = self.current_keys();
        if let Some(principal) =
            kept.as_ref().filter(|keys| is_fresh(keys)).and_then(|keys| keys.recall(token))
        {
            return Ok(principal);
        }
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| VerifyError::invalid("the token is not a JWT"))?;
        let keys = match kept.filter(|keys| keys.named(header.kid.as_deref()).next().is_some()) {
            Some(keys) if is_fresh(&keys) => keys,
            usable => Box::pin(self.refreshed_keys(usable.is_some())).await?,
        };
        self.check(token, &header, &keys)
    }

    fn issuer(&self) -> Option<&str> {
        Some(&self.issuer)
    }
}
