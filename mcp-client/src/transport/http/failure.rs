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
    has_request_id: bool,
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
        // The specification asks for 404. Servers on the TypeScript SDK say 400, and early rmcp 401.
        match self.status {
            _ if is_from_method => false,
            StatusCode::NOT_FOUND => true,
            _ if self.may_be_from_handler() => false,
            StatusCode::BAD_REQUEST => {
                self.says("valid session id") || self.says("server not initialized")
            }
            StatusCode::UNAUTHORIZED => self.hint.is_none() && self.says("session not found"),
            _ => false,
        }
    }

    /// Whether the request may have run, although the status says that it was refused.
    pub fn may_be_from_handler(&self) -> bool {
        // The codes with which the SDKs' transports refuse a request.
        let is_refusal =
            |error: &RpcError| matches!(error.code, code::INVALID_REQUEST | -32000 | -32001);
        let is_about_session = self.says("session") || self.says("not initialized");
        self.has_request_id && !(self.rpc.as_ref().is_some_and(is_refusal) && is_about_session)
    }

    fn says(&self, words: &str) -> bool {
        self.body.to_ascii_lowercase().contains(words)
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
    match (location.split_once("//"), location.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, from_host))) => format!("{scheme}//{from_host}"),
        _ => location.to_owned(),
    }
}

/// The error of a request that the server did not act on because it has forgotten the session.
pub(super) fn lost_session() -> Error {
    Error::new(ErrorKind::Disconnected, "the server has ended the session")
}
