//! The JSON-RPC frame that the older revisions leave out of their message types.

use serde::{Deserialize, Serialize};

use crate::{generated::RequestId, literal::JsonRpc2};

/// A request or a notification together with `jsonrpc` and `id`.
///
/// Up to 2025-06-18, a message type holds only `method` and `params`. From 2025-11-25 it holds its
/// own frame, and needs no `Framed`.
///
/// ```
/// use mcp_types::{exact::Framed, v2025_06_18::PingRequest};
///
/// let text = serde_json::to_string(&Framed::request(1, PingRequest::default()))?;
/// assert_eq!(text, r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Framed<M> {
    jsonrpc: JsonRpc2,
    /// The id of a request. A notification has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<RequestId>,
    /// The method and its parameters.
    #[serde(flatten)]
    pub message: M,
}

impl<M> Framed<M> {
    /// Frames a request.
    pub fn request(id: impl Into<RequestId>, message: M) -> Self {
        Self { id: Some(id.into()), ..Self::notification(message) }
    }

    /// Frames a notification.
    pub fn notification(message: M) -> Self {
        Self { jsonrpc: JsonRpc2, id: None, message }
    }
}
