//! From a bearer token to a principal.

use std::{fmt, io};

use mcp_server::{BoxFuture, Principal};
use serde_json::Value;

/// Checks tokens: opaque ones, API keys, or any other kind.
///
/// An async closure that takes the token as a `String` is a verifier too. One for OAuth tokens must
/// check that each was issued for this server.
pub trait Verifier: Send + Sync + 'static {
    /// Whom a token stands for. It is called for every request.
    fn verify(&self, token: &str) -> impl Future<Output = Result<Principal, VerifyError>> + Send;

    /// The OAuth server whose tokens it takes, which clients are then told of.
    fn issuer(&self) -> Option<&str> {
        None
    }

    /// Whether a token looks like one of its own. Of several verifiers, only those are asked.
    fn recognizes(&self, token: &str) -> bool {
        let _ = token;
        true
    }

    /// Called once before serving, with the URLs that a token for this server may name as its
    /// audience. There are none if the server does not know its URL. An error stops the start.
    fn start(&mut self, endpoint_urls: &[String]) -> impl Future<Output = io::Result<()>> + Send {
        let _ = endpoint_urls;
        async { Ok(()) }
    }

    /// Its issuer's authorization-server metadata (RFC 8414), which clients of 2025-03-26 ask this
    /// server for. Without it, they are redirected to the issuer.
    fn issuer_metadata(&self) -> impl Future<Output = Option<Value>> + Send {
        async { None }
    }
}

/// [`Verifier`] in a form that can be boxed.
pub(super) trait DynVerifier: Send + Sync {
    fn verify<'a>(&'a self, token: &'a str) -> BoxFuture<'a, Result<Principal, VerifyError>>;
    fn issuer(&self) -> Option<&str>;
    fn recognizes(&self, token: &str) -> bool;
    fn start<'a>(&'a mut self, endpoint_urls: &'a [String]) -> BoxFuture<'a, io::Result<()>>;
    fn issuer_metadata(&self) -> BoxFuture<'_, Option<Value>>;
}

impl<V: Verifier> DynVerifier for V {
    fn verify<'a>(&'a self, token: &'a str) -> BoxFuture<'a, Result<Principal, VerifyError>> {
        Box::pin(Verifier::verify(self, token))
    }

    fn issuer(&self) -> Option<&str> {
        Verifier::issuer(self)
    }

    fn recognizes(&self, token: &str) -> bool {
        Verifier::recognizes(self, token)
    }

    fn start<'a>(&'a mut self, endpoint_urls: &'a [String]) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(Verifier::start(self, endpoint_urls))
    }

    fn issuer_metadata(&self) -> BoxFuture<'_, Option<Value>> {
        Box::pin(Verifier::issuer_metadata(self))
    }
}

impl<F, Fut> Verifier for F
where
    F: Fn(String) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<Principal, VerifyError>> + Send,
{
    fn verify(&self, token: &str) -> impl Future<Output = Result<Principal, VerifyError>> + Send {
        self(token.to_owned())
    }
}

/// Why a token gives no principal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VerifyError {
    /// It is not good. The client gets 401 and this reason.
    Invalid(String),
    /// It could not be checked. The client gets 503, and the log gets this cause.
    Unavailable(String),
}

impl VerifyError {
    /// The token is not good, for a reason that the client may read.
    pub fn invalid(reason: impl fmt::Display) -> Self {
        Self::Invalid(reason.to_string())
    }

    /// The token could not be checked, for a cause that only the log gets.
    pub fn unavailable(cause: impl fmt::Display) -> Self {
        Self::Unavailable(cause.to_string())
    }
}

impl fmt::Display for VerifyError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(reason) => write!(out, "refused: {reason}"),
            Self::Unavailable(cause) => write!(out, "the token could not be checked: {cause}"),
        }
    }
}

impl std::error::Error for VerifyError {}
