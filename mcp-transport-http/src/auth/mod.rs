//! Authorization, as an OAuth 2.1 resource server (RFC 6750 and RFC 9728).

mod gate;
#[cfg(feature = "jwt")]
pub(crate) mod jwt;
mod metadata;
mod verifier;

use mcp_server::{BoxFuture, Principal};

pub(crate) use self::gate::Gate;
pub use self::verifier::{Verifier, VerifyError};

/// [`Verifier`] in a form that can be boxed.
trait BoxedVerifier: Send + Sync {
    fn verify<'a>(&'a self, token: &'a str) -> BoxFuture<'a, Result<Principal, VerifyError>>;
}

impl<V: Verifier> BoxedVerifier for V {
    fn verify<'a>(&'a self, token: &'a str) -> BoxFuture<'a, Result<Principal, VerifyError>> {
        Box::pin(Verifier::verify(self, token))
    }
}

/// Who may call, and where clients get their tokens.
///
/// ```
/// use mcp_server::Principal;
/// use mcp_transport_http::{Auth, VerifyError};
///
/// # async fn look_up(_key: &str) -> Option<String> { None }
/// let auth = Auth::new(|key: String| async move {
///     let user = look_up(&key).await.ok_or(VerifyError::invalid("the key is not known"))?;
///     Ok(Principal::new("api-keys", user))
/// });
/// ```
pub struct Auth {
    verifier: Box<dyn BoxedVerifier>,
    authorization_servers: Vec<String>,
    scopes: Vec<String>,
    /// Pairs of a broader scope and a narrower one.
    implications: Vec<(String, String)>,
}

impl Auth {
    /// Requires a bearer token that this verifier accepts.
    pub fn new(verifier: impl Verifier) -> Self {
        let authorization_servers = verifier.issuer().map(str::to_owned).into_iter().collect();
        Self {
            verifier: Box::new(verifier),
            authorization_servers,
            scopes: Vec::new(),
            implications: Vec::new(),
        }
    }

    /// Names an OAuth server that issues tokens, so that clients can log in by themselves.
    ///
    /// Without one, as with API keys, no OAuth metadata is served.
    pub fn authorization_server(mut self, issuer: impl Into<String>) -> Self {
        self.authorization_servers.push(issuer.into());
        self
    }

    /// Requires these scopes of every request. Clients ask for them when they log in.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Lets a token with the `broader` scope pass wherever one of the `narrower` ones is needed.
    pub fn scope_implies(
        mut self,
        broader: &str,
        narrower: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.implications.extend(narrower.into_iter().map(|scope| (broader.into(), scope.into())));
        self
    }

    /// Adds the scopes that a principal's own imply, at any remove.
    fn with_implied_scopes(&self, mut principal: Principal) -> Principal {
        while let Some((_, implied)) = self.implications.iter().find(|(broader, narrower)| {
            principal.has_scope(broader) && !principal.has_scope(narrower)
        }) {
            let scopes = [principal.scopes(), std::slice::from_ref(implied)].concat();
            principal = principal.with_scopes(scopes);
        }
        principal
    }
}
