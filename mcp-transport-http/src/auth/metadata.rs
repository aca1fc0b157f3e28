//! Protected-resource metadata (RFC 9728), which tells clients where to get a token.

use http::{Method, StatusCode, header::HOST, request::Parts, uri::Authority};
use serde_json::json;

use super::Auth;
use crate::{
    response::{self, Response},
    settings::Settings,
};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// Where the metadata of a request's endpoint is. It must name an issuer, so without one there is none.
pub(super) fn url(auth: &Auth, request: &Parts, settings: &Settings) -> Option<String> {
    auth.authorization_servers.first()?;
    // Under the base rather than at the root, so that it is found wherever this is mounted.
    let endpoint = request.uri.path().trim_end_matches('/');
    Some(format!("{}{WELL_KNOWN}{endpoint}", base(request, settings)))
}

/// The metadata, if that is what a request asks for.
pub(super) fn document(auth: &Auth, request: &Parts, settings: &Settings) -> Option<Response> {
    auth.authorization_servers.first().filter(|_| request.method == Method::GET)?;
    let path = request.uri.path().trim_end_matches('/').strip_prefix(WELL_KNOWN)?;
    let prefix = settings.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
    let is_for =
        |endpoint: &&String| path == **endpoint || path.strip_prefix(prefix) == Some(endpoint);
    let endpoint = [&settings.mcp_path, &settings.sse_path].into_iter().find(is_for);
    let endpoint = endpoint.or(path.is_empty().then_some(&settings.mcp_path))?;
    let mut metadata = json!({
        "resource": format!("{}{endpoint}", base(request, settings)),
        "authorization_servers": auth.authorization_servers,
        "bearer_methods_supported": ["header"],
    });
    if !auth.scopes.is_empty() {
        metadata["scopes_supported"] = json!(auth.scopes);
    }
    Some(response::json(StatusCode::OK, metadata.to_string()))
}

/// The URL in front of the paths. Without a public one, it is what the client itself used.
fn base(request: &Parts, settings: &Settings) -> String {
    settings.public_base().unwrap_or_else(|| {
        let headers = &request.headers;
        let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let host = host.as_ref().or(request.uri.authority()).map_or("localhost", Authority::as_str);
        // In a chain of proxies, the one that the client reached comes first.
        let forwarded = headers.get("x-forwarded-proto");
        let is_secure = forwarded.is_some_and(|schemes| schemes.as_bytes().starts_with(b"https"));
        format!("{}://{host}", if is_secure { "https" } else { "http" })
    })
}
