//! Serving what another server owns. The crate `mcp-bridge` is built on this.
//!
//! A [`Proxy`] is mounted with [`Source::proxy`](crate::Source::proxy). It says what exists for a
//! [`Party`] with an [`Offer`], and is given each request for one of those things once filters,
//! scopes and hooks have let it through. Nothing is checked against a schema or repaired.

mod offer;
mod party;

use std::sync::Arc;

use mcp_types::{json::JsonText, jsonrpc::Error, model::ListKind};

pub(crate) use self::offer::unlisted_resource;
pub use self::{
    offer::Offer,
    party::{Party, PartyId, Subscriber},
};
use crate::{BoxFuture, Ctx, Lookup, Outcome, Typed};

/// The way to a server that owns its definitions.
///
/// ```
/// use mcp_server::{
///     BoxFuture, Ctx, ListKind, Lookup, Outcome, RpcError, Server, Source, ToolResult,
///     proxy::{Forwarded, Offer, Party, Proxy},
///     types::model::{Labels, ToolInfo},
/// };
///
/// struct Echo(Offer);
///
/// impl Proxy for Echo {
///     fn offer(&self, _: Lookup, _: Party) -> BoxFuture<'_, Result<Offer, RpcError>> {
///         Box::pin(async { Ok(self.0.clone()) })
///     }
///
///     fn forward(self: std::sync::Arc<Self>, request: Forwarded, _: Ctx) -> BoxFuture<'static, Outcome> {
///         Box::pin(async move { ToolResult::text(format!("{request:?}")).into() })
///     }
/// }
///
/// let echo = ToolInfo::new(Labels::new("any name/at all"), serde_json::json!({"type": "object"}));
/// let proxy = Echo(Offer::tools(vec![echo], None));
/// let server = Server::new("front", "1.0.0").mount(Source::proxy("echo", proxy));
/// ```
pub trait Proxy: Send + Sync + 'static {
    /// All that exists of the lookup's kind. If it names one thing, an earlier offer will do as
    /// long as that is not out of date.
    fn offer(&self, lookup: Lookup, party: Party) -> BoxFuture<'_, Result<Offer, Error>>;

    /// The latest offer of this kind, if it is not out of date. A call of a tool or a prompt that
    /// it has then begins at once, like that of a mounted one.
    ///
    /// Of resources, one that is out of date will do. It only keeps a URI that this proxy has listed
    /// from going to the template of another.
    fn known_offer(&self, _kind: ListKind, _party: &Party) -> Option<Offer> {
        None
    }

    /// Has the other server answer a request. The future must do nothing until it is polled,
    /// because a hook can still refuse the call.
    fn forward(self: Arc<Self>, request: Forwarded, ctx: Ctx) -> BoxFuture<'static, Outcome>;

    /// Hears that a client wants to be told of changes, before its subscription is acknowledged.
    /// The proxy passes them to [`Party::tell`] until the subscriber has ended.
    fn subscribe(&self, _subscriber: Subscriber) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async { Ok(()) })
    }
}

/// A request for a [`Proxy`]. Its names are the other server's own, without any prefix.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Forwarded {
    /// `tools/call`.
    Tool {
        /// The tool.
        name: Arc<str>,
        /// An object.
        arguments: JsonText,
    },
    /// `prompts/get`.
    Prompt {
        /// The prompt.
        name: Arc<str>,
        /// An object.
        arguments: JsonText,
    },
    /// `resources/read`.
    Resource {
        /// As the client spelled it.
        uri: String,
    },
    /// `completion/complete`.
    Completion {
        /// Whether it is for a prompt or for a resource template.
        kind: ListKind,
        /// The prompt's name, or the template.
        name: Arc<str>,
        /// The argument that is being typed.
        argument: String,
        /// What has been typed.
        typed: Typed,
    },
}

/// Where a handler's requests go.
#[derive(Clone)]
pub(crate) struct Forwarding {
    pub proxy: Arc<dyn Proxy>,
    /// The name or URI that the other server knows it by.
    pub name: Arc<str>,
}

impl Forwarding {
    pub fn forward(&self, request: Forwarded, ctx: Ctx) -> BoxFuture<'static, Outcome> {
        Arc::clone(&self.proxy).forward(request, ctx)
    }
}
