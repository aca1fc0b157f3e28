//! What a call knows of the request that began it. None of it changes.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use compact_str::CompactString;
use mcp_types::{
    Revision,
    json::Node,
    jsonrpc::{Id, Message},
};

use super::target::Target;
use crate::{
    account::Holder,
    base::{
        caller::Caller,
        ids::{SessionKey, SessionNonce},
    },
    server::Server,
};

/// The name and version that a client gives itself. They are not verified.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClientInfo {
    pub(crate) name: CompactString,
    pub(crate) version: CompactString,
}

impl ClientInfo {
    /// Its name, cut to 32 bytes. It is empty if the client gave none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its version. A session does not keep it, so it is empty before 2026-07-28.
    pub fn version(&self) -> &str {
        &self.version
    }
}

/// The W3C Trace Context of a request, to pass on to the services that a handler calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceContext<'a> {
    /// The trace and the span that the request belongs to.
    pub traceparent: &'a str,
    /// What tracing vendors add to that.
    pub tracestate: Option<&'a str>,
    /// W3C Baggage.
    pub baggage: Option<&'a str>,
}

pub(crate) struct RequestInfo {
    pub server: Server,
    pub id: Id,
    pub revision: Revision,
    pub client: ClientInfo,
    pub caller: Caller,
    pub holder: Holder,
    pub session_nonce: Option<SessionNonce>,
    pub method: CompactString,
    pub name: CompactString,
    /// What the call runs, unless it is work of the server's own.
    pub target: Option<Arc<dyn Target>>,
    /// Whether the handler starts again after each round of questions, instead of waiting.
    pub is_replayable: bool,
    /// The message, if anything may look at it again. It is parsed again only when that happens.
    pub message: Option<Bytes>,
    pub message_bytes: usize,
    pub meta: OnceLock<Node<'static>>,
}

impl RequestInfo {
    pub fn session(&self) -> Option<SessionKey> {
        Some(SessionKey { owner: self.caller.owner(), nonce: self.session_nonce? })
    }

    /// The request's `params`, as the dispatcher read them.
    pub fn params(&self) -> Node<'_> {
        let nesting = self.server.current_limits().nesting;
        let message = self.message.as_ref().and_then(|message| Node::parse(message, nesting).ok());
        match message.map(Message::from_node) {
            Some(Ok(Message::Request(request))) => request.params,
            _ => Node::Null,
        }
    }

    pub fn meta(&self) -> &Node<'static> {
        self.meta.get_or_init(|| self.params().take("_meta").unwrap_or_default().into_owned())
    }
}
