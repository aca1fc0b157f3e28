//! The JSON-RPC envelope, read without copying.

mod empty_objects;

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Node;

/// The error codes of JSON-RPC and of MCP.
pub mod code {
    /// The bytes are not JSON.
    pub const PARSE_ERROR: i32 = -32700;
    /// The JSON is not a JSON-RPC message.
    pub const INVALID_REQUEST: i32 = -32600;
    /// There is no such method.
    pub const METHOD_NOT_FOUND: i32 = -32601;
    /// The method cannot take these parameters.
    pub const INVALID_PARAMS: i32 = -32602;
    /// The receiver failed.
    pub const INTERNAL_ERROR: i32 = -32603;
    /// There is no such resource. The encoder sends [`INVALID_PARAMS`] from 2026-07-28.
    pub const RESOURCE_NOT_FOUND: i32 = -32002;
    /// An HTTP header is missing or disagrees with the body.
    pub const HEADER_MISMATCH: i32 = -32020;
    /// The request needs a capability that the client did not declare.
    pub const MISSING_CAPABILITY: i32 = -32021;
    /// The request names a protocol version that the server does not speak.
    pub const UNSUPPORTED_VERSION: i32 = -32022;
}

/// Keys of `_meta` that the protocol reserves.
pub mod meta_key {
    /// The revision of a request.
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    /// What the client can do for this request.
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    /// The client's name and version.
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    /// The least severe log messages that the client wants for this request.
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    /// The server's name and version.
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    /// The `subscriptions/listen` request that a message belongs to.
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
}

/// A request id or a progress token.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Id {
    /// An integer.
    Number(i64),
    /// An integer above `i64::MAX`.
    Large(u64),
    /// A string.
    String(String),
}

impl Id {
    /// The id that a value holds, if it is a string or an integer of up to 64 bits.
    pub fn from_node(node: &Node<'_>) -> Option<Self> {
        match node {
            Node::String(text) => Some(Self::String(text.to_string())),
            Node::Number(digits) => {
                // Clients whose only number is a float write `1.0`.
                let digits = digits.strip_suffix(".0").unwrap_or(digits);
                let large = || digits.parse().ok().map(Self::Large);
                digits.parse().ok().map(Self::Number).or_else(large)
            }
            _ => None,
        }
    }
}

/// The id of a request that [`Node::parse`] refused, if a reader that only skips values finds one.
///
/// That works where the fault is deep nesting or half a surrogate pair. Without the id, a client
/// on a shared stream would wait for its answer for ever.
pub fn salvage_id(bytes: &[u8]) -> Option<Id> {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        #[serde(borrow)]
        id: &'a serde_json::value::RawValue,
        #[serde(rename = "method")]
        _method: serde::de::IgnoredAny,
    }
    let envelope: Envelope<'_> = serde_json::from_slice(bytes)
        .ok()
        .filter(|_| bytes.trim_ascii_start().starts_with(b"{"))?;
    Id::from_node(&Node::parse(envelope.id.get().as_bytes(), 0).ok()?)
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Large(number) => number.fmt(out),
            Self::String(text) => text.fmt(out),
        }
    }
}

/// The `error` member of a response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Error {
    /// One of [`code`], or an application's own.
    pub code: i32,
    /// What went wrong.
    pub message: String,
    /// Details for programs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

impl Error {
    /// An error without data.
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    /// An error with the code [`code::INVALID_REQUEST`].
    pub fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(code::INVALID_REQUEST, message)
    }

    /// An error with the code [`code::INVALID_PARAMS`].
    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(code::INVALID_PARAMS, message)
    }

    /// An error with the code [`code::INTERNAL_ERROR`].
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(code::INTERNAL_ERROR, message)
    }

    /// Adds details for programs.
    pub fn with_data(mut self, data: Value) -> Self {
        self.data = Some(data);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for Error {}

/// A request, or without an id a notification.
#[derive(Clone, Debug, PartialEq)]
pub struct Request<'a> {
    /// What the response will repeat. A notification has none.
    pub id: Option<Id>,
    /// The method's name.
    pub method: Cow<'a, str>,
    /// An object, or `null` where there are no parameters.
    pub params: Node<'a>,
}

impl<'a> Request<'a> {
    /// One member of `params._meta`.
    #[inline]
    pub fn meta(&self, key: &str) -> Option<&Node<'a>> {
        self.params.get("_meta")?.get(key)
    }

    /// Which parameter says what the request is about, for the methods that have one.
    fn target_key(&self) -> Option<&'static str> {
        match &*self.method {
            "tools/call" | "prompts/get" => Some("name"),
            "resources/read" => Some("uri"),
            "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
            _ => None,
        }
    }

    /// The tool, prompt, resource or task that the request is about.
    pub fn target(&self) -> Option<&str> {
        self.params.get(self.target_key()?)?.as_str()
    }
}

/// One JSON-RPC message.
///
/// ```
/// use mcp_types::{json::Node, jsonrpc::Message};
///
/// let node = Node::parse(br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#, 8)?;
/// assert!(matches!(Message::from_node(node), Ok(Message::Request(ping)) if ping.method == "ping"));
/// # Ok::<(), mcp_types::json::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Message<'a> {
    /// A request or a notification.
    Request(Request<'a>),
    /// The answer to a request.
    Response {
        /// The request's id, unless the other side could not read it.
        id: Option<Id>,
        /// The result or the error.
        outcome: Result<Node<'a>, Error>,
    },
}

/// A value that is not a JSON-RPC message.
#[derive(Clone, Debug, PartialEq)]
pub struct Invalid {
    /// Its id, where one could be read.
    pub id: Option<Id>,
    /// The error to answer with.
    pub error: Error,
}

impl<'a> Message<'a> {
    /// Reads the envelope.
    ///
    /// Where the protocol has an object, `[]` is read as `{}`, since PHP writes it that way.
    pub fn from_node(mut node: Node<'a>) -> Result<Self, Invalid> {
        let id = node.get("id").and_then(Id::from_node);
        let has = |key: &str| node.members().iter().any(|(name, _)| name == key);
        let has_id = has("id");
        let has_result = has("result");
        let has_method = has("method");
        let invalid = |id, reason: &str| Err(Invalid { id, error: Error::invalid_request(reason) });

        if !node.is_object() {
            return invalid(id, "a JSON-RPC message is an object");
        }
        // A proxy that reads the other copy of a key would let a different request through.
        let params = node.get("params");
        let objects = [Some(&node), params, params.and_then(|params| params.get("_meta"))];
        if let Some(key) = objects.into_iter().flatten().find_map(Node::repeated_key) {
            return invalid(id, &format!("the key `{key:.64}` is given twice"));
        }
        if node.get("jsonrpc").and_then(Node::as_str) != Some("2.0") {
            return invalid(id, "`jsonrpc` must be \"2.0\"");
        }
        if !has_method {
            let outcome = match node.take("error").map(Error::deserialize) {
                Some(Ok(error)) => Err(error),
                Some(Err(reason)) => return invalid(None, &format!("in `error`: {reason:.200}")),
                None if has_result => {
                    let mut result = node.take("result").unwrap_or_default();
                    empty_objects::restore_in_result(&mut result);
                    Ok(result)
                }
                None => return invalid(id, "a message needs `method`, `result` or `error`"),
            };
            return Ok(Self::Response { id, outcome });
        }
        if has_id && id.is_none() {
            return invalid(id, "`id` must be a string or an integer");
        }
        let Some(Node::String(method)) = node.take("method") else {
            return invalid(id, "`method` must be a string");
        };
        let mut params = node.take("params").unwrap_or_default();
        empty_objects::restore_in_params(&method, &mut params);
        match params {
            Node::Null | Node::Object(_) => Ok(Self::Request(Request { id, method, params })),
            _ => invalid(id, "`params` must be an object"),
        }
    }
}
