//! The outcome of a login: a token, and all that it takes to renew it.

use http::{HeaderMap, HeaderValue, Method, header::AUTHORIZATION};
use oauth2::{AccessToken, RefreshToken};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    BoxError, dpop, failure,
    keys::unix_seconds,
    quoted,
    registration::Registration,
    token::{TokenEndpoint, TokenResponse},
};
use crate::Error;

/// The version of the stored form of [`LoginSession`] and of the types in it.
const FORMAT_VERSION: u64 = 1;

/// A token is renewed this long before it expires, or after nine tenths of its life if that is later.
const EARLY_SECONDS: u64 = 30;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LoginSession {
    pub terms: TokenTerms,
    access_token: AccessToken,
    /// Whether the access token is bound to the endpoint's DPoP key.
    pub is_bound: bool,
    pub refresh_token: Option<RefreshToken>,
    /// In seconds since 1970, as is `expires_at`.
    pub issued_at: u64,
    expires_at: Option<u64>,
    /// Whether the token came from a refresh, and not from a login.
    pub was_refreshed: bool,
    /// Whether this process made the login. A scope that an earlier one was denied may be had now.
    #[serde(skip)]
    pub is_from_this_run: bool,
}

/// What a token was asked for, where, and by which client.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TokenTerms {
    pub endpoint: TokenEndpoint,
    pub resource: String,
    pub scopes: Vec<String>,
    /// The client's identity, unless the program has credentials of its own.
    pub registration: Option<Registration>,
}

#[derive(Serialize)]
struct Record<'a> {
    version: u64,
    #[serde(flatten)]
    session: &'a LoginSession,
}

impl LoginSession {
    pub fn new(terms: TokenTerms, response: TokenResponse) -> Result<Self, Error> {
        let token_type = response.token_type.as_deref().unwrap_or("bearer");
        let is_bound = match token_type.to_ascii_lowercase().as_str() {
            "bearer" => false,
            "dpop" if terms.endpoint.dpop_key.is_some() => true,
            _ => return Err(failure(format!("the token's type is {}", quoted(token_type)))),
        };
        let issued_at = unix_seconds();
        let session = Self {
            terms,
            is_bound,
            issued_at,
            expires_at: response.lifetime().map(|seconds| issued_at.saturating_add(seconds)),
            access_token: response.access_token,
            // Go writes an empty string for none.
            refresh_token: response.refresh_token.filter(|token| !token.secret().is_empty()),
            was_refreshed: false,
            is_from_this_run: true,
        };
        session.authorization()?;
        Ok(session)
    }

    /// The session after a refresh. An issuer that sends no new refresh token keeps the old one good.
    pub fn refreshed(&self, response: TokenResponse) -> Result<Self, Error> {
        let mut session = Self::new(self.terms.clone(), response)?;
        session.refresh_token = session.refresh_token.or_else(|| self.refresh_token.clone());
        session.was_refreshed = true;
        session.is_from_this_run = self.is_from_this_run;
        Ok(session)
    }

    /// Whether the access token has expired, or is about to.
    pub fn is_due(&self) -> bool {
        self.expires_at.is_some_and(|expiry| {
            let early = EARLY_SECONDS.min(expiry.saturating_sub(self.issued_at) / 10);
            unix_seconds() >= expiry - early
        })
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|expiry| unix_seconds() >= expiry)
    }

    pub fn has_same_access_token(&self, other: &Self) -> bool {
        self.access_token.secret() == other.access_token.secret()
    }

    pub fn has_same_tokens(&self, other: &Self) -> bool {
        let refresh_tokens =
            [self, other].map(|it| it.refresh_token.as_ref().map(RefreshToken::secret));
        self.has_same_access_token(other) && refresh_tokens[0] == refresh_tokens[1]
    }

    /// Whether a request with these headers carried this session's token.
    pub fn is_in(&self, headers: &HeaderMap) -> bool {
        self.authorization().is_ok_and(|value| headers.get(AUTHORIZATION) == Some(&value))
    }

    /// The headers that authorize one request.
    pub fn headers(
        &self,
        method: &Method,
        url: &Url,
        nonce: Option<&str>,
    ) -> Result<HeaderMap, Error> {
        let mut headers = HeaderMap::new();
        headers.insert(AUTHORIZATION, self.authorization()?);
        if let Some(key) = self.terms.endpoint.dpop_key.as_ref().filter(|_| self.is_bound) {
            let proof = key.proof(method, url, Some(self.access_token.secret()), nonce)?;
            headers.insert(dpop::PROOF_HEADER, proof);
        }
        Ok(headers)
    }

    fn authorization(&self) -> Result<HeaderValue, Error> {
        let scheme = if self.is_bound { "DPoP" } else { "Bearer" };
        let mut value =
            HeaderValue::try_from(format!("{scheme} {}", self.access_token.secret()))
                .map_err(|_| failure("the access token has characters that HTTP does not allow"))?;
        value.set_sensitive(true);
        Ok(value)
    }

    pub fn to_record(&self) -> String {
        let record = Record { version: FORMAT_VERSION, session: self };
        serde_json::to_string(&record).expect("a session is strings and numbers")
    }

    pub fn from_record(record: &str) -> Result<Self, BoxError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        // The parser's own message may quote the record, and with it a token.
        let damaged = |error: serde_json::Error| {
            format!("it is damaged at line {}, column {}", error.line(), error.column())
        };
        let Versioned { version } = serde_json::from_str(record).map_err(damaged)?;
        if version != FORMAT_VERSION {
            return Err(format!("it has format version {version}, from a later release").into());
        }
        Ok(serde_json::from_str(record).map_err(damaged)?)
    }
}
