//! How messages reach a server. A transport knows bytes and request ids, not what methods mean.

#[cfg(feature = "http")]
pub(crate) mod http;
pub(crate) mod lines;
mod noise;
#[cfg(feature = "process")]
pub(crate) mod process;

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use mcp_types::Revision;
use tokio::task::JoinHandle;

use crate::{Error, session::Router};

/// A way to open connections to one server.
pub(crate) trait Connector: Send + Sync {
    /// Opens a connection that hands all it receives to `router`.
    fn open(&self, router: Arc<Router>) -> BoxFuture<'_, Result<Arc<dyn Link>, Error>>;

    /// Whether [`open`](Self::open) works more than once.
    fn can_reopen(&self) -> bool {
        true
    }

    /// Whether the transport is older than `server/discover`, so that no probe is needed.
    fn has_only_handshake(&self) -> bool {
        false
    }

    /// Whether each connection is a new process. Some of those exit on a request that they do not
    /// know.
    fn starts_process(&self) -> bool {
        false
    }
}

/// One open connection.
pub(crate) trait Link: Send + Sync {
    /// Sends a request. It returns the response if that came on a stream of the request's own.
    /// Otherwise the response will reach the router.
    fn request<'a>(
        &'a self,
        head: &'a RequestHead<'a>,
        body: Vec<u8>,
    ) -> BoxFuture<'a, Result<Option<Bytes>, Error>>;

    /// Sends a notification or a response.
    fn send(&self, body: Vec<u8>) -> BoxFuture<'_, Result<(), Error>>;

    /// Starts to listen for what the server says unasked, once the handshake is done.
    fn listen(self: Arc<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }

    /// Ends the connection in good order.
    fn close(&self) -> BoxFuture<'_, ()>;

    /// Whether this is Streamable HTTP, where 2026-07-28 mirrors arguments into headers and
    /// cancels a request by closing its stream.
    fn is_streamable_http(&self) -> bool {
        false
    }

    /// The end of what the server has written to standard error.
    fn stderr(&self) -> Option<String> {
        None
    }
}

/// What a transport may need to know of a request without reading its body.
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP has headers"))]
pub(crate) struct RequestHead<'a> {
    pub id: u64,
    pub revision: Revision,
    pub method: &'a str,
    /// The tool, prompt, resource or task that the request is about.
    pub target: Option<&'a str>,
    pub mirrored: &'a [MirroredArgument],
    /// Whether other requests are in flight, so that more are likely to follow at once.
    pub has_company: bool,
}

/// An argument that its schema marks with `x-mcp-header`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MirroredArgument {
    /// The part of the header's name after `Mcp-Param-`.
    pub name: String,
    pub value: String,
}

/// A spawned task that ends when this is dropped.
pub(crate) struct OwnedTask(JoinHandle<()>);

impl OwnedTask {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }

    pub fn abort(&self) {
        self.0.abort();
    }
}

impl Drop for OwnedTask {
    fn drop(&mut self) {
        self.abort();
    }
}
