//! What an HTTP error response means.

use http::{
    StatusCode,
    header::{LOCATION, WWW_AUTHENTICATE},
};
use mcp_types::jsonrpc::{Error as RpcError, code};
use serde::Deserialize;
use serde_json::Value;

use super::pool::Response;
use crate::{Error, ErrorKind};

const ERROR_BODY_BYTES: usize = 1 << 20;

/// A response whose status is not a success, with its body read.
pub(super) struct Failure {
    status: StatusCode,
    /// The `WWW-Authenticate` or `Location` header.
    hint: Option<String>,
    body: String,
    rpc: Option<RpcError>,
    /// Whether that error names a request of ours, so that a handler can have given it.
    pub has_request_id: bool,
}

impl Failure {
    pub async fn read(mut response: Response) -> Self {
        #[derive(Deserialize)]
        struct ErrorResponse {
            #[serde(default)]
            id: Value,
            error: RpcError,
        }
        // The status says enough where the body cannot be had.
        let body = response.bytes(ERROR_BODY_BYTES).await.ok().flatten().unwrap_or_default();
        let hint = [WWW_AUTHENTICATE, LOCATION].into_iter().find_map(|name| {
            let value = response.headers.get(&name)?.to_str().ok()?;
            let shown = if name == LOCATION { without_secrets(value) } else { value.to_owned() };
            Some(format!("{name}: {shown:.300}"))
        });
        let parsed: Option<ErrorResponse> = serde_json::from_slice(&body).ok();
        Self {
            status: response.status,
            hint,
            body: String::from_utf8_lossy(body.trim_ascii()).into_owned(),
            has_request_id: parsed.as_ref().is_some_and(|parsed| parsed.id.is_number()),
            rpc: parsed.map(|parsed| parsed.error),
        }
    }

    /// Whether this says that the server no longer knows the session that the request named.
    pub fn is_lost_session(&self) -> bool {
        let code = self.rpc.as_ref().map(|error| error.code);
        // Some servers give the status of a method's own error to the whole response.
        let is_from_method = matches!(
            code,
            Some(code::METHOD_NOT_FOUND | code::INVALID_PARAMS | code::RESOURCE_NOT_FOUND)
        );
        let says = |words| self.body.to_ascii_lowercase().contains(words);
        // The specification asks for 404. Servers on the TypeScript SDK say 400, and early rmcp 401.
        match self.status {
            _ if is_from_method => false,
            StatusCode::NOT_FOUND => true,
            StatusCode::BAD_REQUEST => says("valid session id") || says("server not initialized"),
            StatusCode::UNAUTHORIZED => self.hint.is_none() && says("session not found"),
            _ => false,
        }
    }

    pub fn into_error(self) -> Error {
        let Self { status, hint, body, rpc, .. } = self;
        let is_unauthorized = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        if let Some(rpc) = rpc.filter(|_| !is_unauthorized) {
            return Error::from(rpc).with_status(status.as_u16());
        }
        let mut message = format!("the server answered {status}");
        if let Some(hint) = hint {
            message += &format!(" ({hint})");
        }
        if !body.is_empty() {
            message += &format!(": {:?}", format!("{body:.300}"));
        }
        let kind = if is_unauthorized { ErrorKind::Unauthorized } else { ErrorKind::Http };
        let error = Error::new(kind, message).with_status(status.as_u16());
        if status.is_client_error() { error } else { error.after_sending() }
    }
}

/// A redirect repeats the URL, whose query or user may be a key.
fn without_secrets(location: &str) -> String {
    let location = location.split(['?', '#']).next().unwrap_or_default();
    let Some((scheme, rest)) = location.split_once("//") else { return location.to_owned() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    format!("{scheme}//{host}{path}")
}

/// The error of a request that the server did not act on because it has forgotten the session.
pub(super) fn lost_session() -> Error {
    Error::new(ErrorKind::Disconnected, "the server has ended the session")
}
