//! Authorization, as an OAuth 2.1 resource server (RFC 6750 and RFC 9728).

#[cfg(feature = "jwt")]
pub(crate) mod jwt;
mod verifier;

use http::{
    HeaderValue, Method, StatusCode, Uri,
    header::{AUTHORIZATION, HOST, WWW_AUTHENTICATE},
    request::Parts,
    uri::Authority,
};
use mcp_server::{BoxFuture, Principal, Revision, RpcError, code};
use serde_json::json;

pub use self::verifier::{Verifier, VerifyError};
use crate::{
    response::{self, NeededScopes, Response},
    settings::Settings,
};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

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
}

impl Auth {
    /// Requires a bearer token that this verifier accepts.
    pub fn new(verifier: impl Verifier) -> Self {
        let authorization_servers = verifier.issuer().map(str::to_owned).into_iter().collect();
        Self { verifier: Box::new(verifier), authorization_servers, scopes: Vec::new() }
    }

    /// Names an OAuth server that issues tokens, so that clients can log in by themselves.
    pub fn authorization_server(mut self, issuer: impl Into<String>) -> Self {
        self.authorization_servers.push(issuer.into());
        self
    }

    /// Requires these scopes of every request. Clients ask for them when they log in.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }
}

pub(crate) struct Gate {
    auth: Auth,
    public_url: Option<Uri>,
}

impl Gate {
    pub fn new(auth: Auth, public_url: Option<Uri>) -> Result<Self, String> {
        match auth
            .scopes
            .iter()
            .find(|scope| scope.is_empty() || quotable(scope) != **scope || scope.contains(' '))
        {
            Some(wrong) => Err(format!(
                "{wrong:?} is not a scope: give each on its own, without spaces or quotes"
            )),
            None => Ok(Self { auth, public_url }),
        }
    }

    /// The principal of a request, or the challenge for it.
    pub async fn admit(&self, request: &Parts) -> Result<Principal, Response> {
        let refuse = |status, error: Option<&str>, message: &str| {
            let code =
                if status == StatusCode::FORBIDDEN { code::FORBIDDEN } else { code::UNAUTHORIZED };
            let mut response = response::error(
                status,
                Some(Revision::LATEST),
                None,
                &RpcError::new(code, message),
            );
            self.challenge(request, &mut response, error.map(|error| (error, message)), &[]);
            response
        };
        let mut headers = request.headers.get_all(AUTHORIZATION).iter();
        let credentials =
            headers.next().and_then(|value| value.to_str().ok()?.trim().split_once(' '));
        if headers.next().is_some() {
            return Err(refuse(
                StatusCode::BAD_REQUEST,
                Some("invalid_request"),
                "the Authorization header is given twice",
            ));
        }
        let Some((_, token)) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(refuse(
                StatusCode::UNAUTHORIZED,
                None,
                "this server needs the header `Authorization: Bearer TOKEN`",
            ));
        };
        match self.auth.verifier.verify(token.trim_start()).await {
            Ok(principal) if self.auth.scopes.iter().all(|scope| principal.has_scope(scope)) => {
                Ok(principal)
            }
            Ok(_) => Err(refuse(
                StatusCode::FORBIDDEN,
                Some("insufficient_scope"),
                &format!("this needs the scopes: {}", self.auth.scopes.join(" ")),
            )),
            Err(VerifyError::Invalid(reason)) => {
                Err(refuse(StatusCode::UNAUTHORIZED, Some("invalid_token"), &reason))
            }
            Err(VerifyError::Unavailable(cause)) => {
                tracing::error!(cause, "a token could not be verified");
                let error = RpcError::internal("tokens cannot be verified right now; retry later");
                Err(response::retry_later(response::error(
                    StatusCode::SERVICE_UNAVAILABLE,
                    Some(Revision::LATEST),
                    None,
                    &error,
                )))
            }
        }
    }

    /// Adds the challenge to a response that refuses a call for its scopes.
    pub fn challenge_for_scopes(&self, request: &Parts, response: &mut Response) {
        if let Some(NeededScopes(scopes)) = response.extensions_mut().remove() {
            self.challenge(
                request,
                response,
                Some(("insufficient_scope", "the token lacks a scope")),
                &scopes,
            );
        }
    }

    fn challenge(
        &self,
        request: &Parts,
        response: &mut Response,
        error: Option<(&str, &str)>,
        more_scopes: &[String],
    ) {
        let more_scopes = more_scopes.iter().filter(|scope| !self.auth.scopes.contains(scope));
        let scopes: Vec<&str> =
            self.auth.scopes.iter().chain(more_scopes).map(String::as_str).collect();
        // Under the base rather than at the root, so that it is found wherever this is mounted.
        let metadata = format!(
            "{}{WELL_KNOWN}{}",
            self.base(request),
            request.uri.path().trim_end_matches('/')
        );
        let parameters = [
            ("error", error.map(|(name, _)| name.to_owned())),
            ("error_description", error.map(|(_, description)| description.to_owned())),
            ("scope", (!scopes.is_empty()).then(|| scopes.join(" "))),
            ("resource_metadata", Some(metadata)),
        ];
        let quoted = parameters
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name}=\"{}\"", quotable(&value?))));
        let challenge =
            HeaderValue::try_from(format!("Bearer {}", quoted.collect::<Vec<_>>().join(", ")));
        response
            .headers_mut()
            .extend(challenge.ok().map(|challenge| (WWW_AUTHENTICATE, challenge)));
    }

    /// The protected-resource metadata, if that is what a request asks for.
    pub fn metadata(&self, request: &Parts, settings: &Settings) -> Option<Response> {
        let path = request
            .uri
            .path()
            .trim_end_matches('/')
            .strip_prefix(WELL_KNOWN)
            .filter(|_| request.method == Method::GET)?;
        let prefix = self.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
        let is_for =
            |endpoint: &&String| path == **endpoint || path.strip_prefix(prefix) == Some(endpoint);
        let endpoint = [&settings.mcp_path, &settings.sse_path].into_iter().find(is_for);
        let endpoint = endpoint.or(path.is_empty().then_some(&settings.mcp_path))?;
        let mut metadata = json!({"resource": format!("{}{endpoint}", self.base(request)), "bearer_methods_supported": ["header"]});
        for (key, list) in [
            ("authorization_servers", &self.auth.authorization_servers),
            ("scopes_supported", &self.auth.scopes),
        ] {
            if !list.is_empty() {
                metadata[key] = json!(list);
            }
        }
        Some(response::json(StatusCode::OK, metadata.to_string()))
    }

    /// The URL in front of the paths. Without a public one, it is what the client itself used.
    fn base(&self, request: &Parts) -> String {
        if let Some(url) = &self.public_url {
            return url.to_string().trim_end_matches('/').to_owned();
        }
        let host =
            request.headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let host = host.as_ref().or(request.uri.authority()).map_or("localhost", Authority::as_str);
        let is_secure =
            request.headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        format!("{}://{host}", if is_secure { "https" } else { "http" })
    }
}

/// Text without what would end a quoted header value.
fn quotable(text: &str) -> String {
    text.chars().filter(|c| matches!(c, ' '..='~') && !matches!(c, '"' | '\\')).collect()
}
