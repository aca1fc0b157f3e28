//! From a bearer token to a principal.

use std::fmt;

use mcp_server::Principal;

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
            Self::Invalid(reason) => write!(out, "the token is not valid: {reason}"),
            Self::Unavailable(cause) => write!(out, "the token could not be checked: {cause}"),
        }
    }
}

impl std::error::Error for VerifyError {}
