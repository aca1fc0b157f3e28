//! Who is calling.

use std::{fmt, net::IpAddr, sync::Arc};

use serde_json::{Map, Value};

use super::seal::digest;

/// Whom state belongs to: a digest of a principal, or zero for callers without one.
pub(crate) type Owner = u128;

/// An authenticated party: an issuer and a subject, so it outlives any one token.
///
/// ```
/// use mcp_server::Principal;
///
/// let ada = Principal::new("https://login.example", "ada").with_scopes(["notes:read"]);
/// assert!(ada.has_scope("notes:read"));
/// ```
#[derive(Clone)]
pub struct Principal(Arc<Identity>);

#[derive(Clone)]
struct Identity {
    issuer: String,
    subject: String,
    scopes: Vec<String>,
    claims: Map<String, Value>,
    owner: Owner,
}

impl Principal {
    /// The party that `issuer` knows as `subject`.
    pub fn new(issuer: impl Into<String>, subject: impl Into<String>) -> Self {
        let (issuer, subject) = (issuer.into(), subject.into());
        let owner = digest(&[issuer.as_bytes(), subject.as_bytes()]);
        Self(Arc::new(Identity { issuer, subject, scopes: Vec::new(), claims: Map::new(), owner }))
    }

    /// Sets what its token allows.
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Arc::make_mut(&mut self.0).scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// Sets what else its token says.
    pub fn with_claims(mut self, claims: Map<String, Value>) -> Self {
        Arc::make_mut(&mut self.0).claims = claims;
        self
    }

    /// Who vouches for it.
    pub fn issuer(&self) -> &str {
        &self.0.issuer
    }

    /// Its name at the issuer.
    pub fn subject(&self) -> &str {
        &self.0.subject
    }

    /// What its token allows.
    pub fn scopes(&self) -> &[String] {
        &self.0.scopes
    }

    /// Whether its token allows this.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.0.scopes.iter().any(|granted| granted == scope)
    }

    /// What else its token says.
    pub fn claims(&self) -> &Map<String, Value> {
        &self.0.claims
    }
}

/// Leaves out the claims, which may be personal.
impl fmt::Debug for Principal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = out.debug_struct("Principal");
        shown.field("issuer", &self.issuer()).field("subject", &self.subject());
        shown.finish_non_exhaustive()
    }
}

/// How a message arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Transport {
    /// HTTP+SSE, from 2024.
    HttpSse,
    /// Streamable HTTP, of either era.
    StreamableHttp,
    /// Lines on standard input and output, or on any other pair of streams.
    Stdio,
    /// Anything else.
    Custom,
}

impl Transport {
    /// Its name in metrics and traces.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::HttpSse => "http+sse",
            Self::StreamableHttp => "streamable-http",
            Self::Stdio => "stdio",
            Self::Custom => "custom",
        }
    }
}

/// What a transport knows about the sender of a message, as opposed to what the message claims.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Caller {
    /// How the message arrived.
    pub transport: Transport,
    /// Who sent it, if that was verified.
    pub principal: Option<Principal>,
    /// Where it came from, which tells callers without a principal apart for rate limits.
    pub address: Option<IpAddr>,
    /// Values that middleware attached, by type.
    pub extensions: http::Extensions,
}

impl Caller {
    /// An unknown caller on this transport.
    pub fn new(transport: Transport) -> Self {
        Self { transport, principal: None, address: None, extensions: http::Extensions::new() }
    }

    /// Sets who it is.
    pub fn with_principal(mut self, principal: Principal) -> Self {
        self.principal = Some(principal);
        self
    }

    pub(crate) fn owner(&self) -> Owner {
        self.principal.as_ref().map_or(0, |principal| principal.0.owner)
    }
}
