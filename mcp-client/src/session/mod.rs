//! One connection to a server, from finding its revision to its end.
//!
//! A client has one session at a time, and starts another when that is lost.

mod changes;
mod connection;
mod deadline;
mod in_flight;
mod negotiate;
mod questions;
mod receive;
mod router;

use std::{collections::HashMap, sync::Arc};

use mcp_types::{
    Era, Revision,
    encode::ClientEncoder,
    model::{ClientCapabilities, ClientRequest, LogLevel, ServerDescription},
};
use tokio::sync::Mutex;

pub use self::changes::Change;
#[cfg(feature = "http")]
pub(crate) use self::deadline::Interactions;
pub(crate) use self::{
    changes::Inbox,
    connection::{Connection, Exchange},
    deadline::Deadline,
    negotiate::open,
    receive::Received,
    router::Router,
};
use crate::{Error, ErrorKind, Limits, client::ListCaches, handlers::Handlers, protocol};

/// What the builder settled, which all sessions of a client share.
pub(crate) struct Settings {
    pub capabilities: ClientCapabilities,
    /// Has the two above, and the extensions, already written.
    pub encoder: ClientEncoder,
    pub pinned: Option<Revision>,
    pub limits: Limits,
    pub handlers: Handlers,
    pub keeps_property_order: bool,
}

pub(crate) struct Session {
    pub connection: Connection,
    pub revision: Revision,
    pub server: Arc<ServerDescription>,
    pub lists: ListCaches,
    /// What `logging/setLevel` last set.
    log_level: Mutex<Option<LogLevel>>,
    /// How many subscriptions want each resource, before 2026-07-28. The lock is held across the
    /// requests, so that an `unsubscribe` cannot overtake a later `subscribe`.
    pub subscribed: Mutex<HashMap<String, usize>>,
}

impl Session {
    fn new(connection: Connection, revision: Revision, server: ServerDescription) -> Self {
        Self {
            connection,
            revision,
            server: Arc::new(server),
            lists: ListCaches::default(),
            log_level: Mutex::default(),
            subscribed: Mutex::default(),
        }
    }

    pub fn router(&self) -> &Arc<Router> {
        &self.connection.router
    }

    /// Whether requests repeat parts of their body in HTTP headers.
    pub fn mirrors_arguments(&self) -> bool {
        self.revision.era() == Era::PerRequest && self.connection.link.is_streamable_http()
    }

    /// Sends a request whose result says nothing.
    pub async fn command(&self, request: ClientRequest<'_>) -> Result<(), Error> {
        let settings = self.router().settings();
        let exchange = Exchange::new(request, Deadline::of(&settings.limits));
        let response = self.connection.exchange(self.revision, &exchange).await?;
        protocol::read_result(&response, &settings.limits).map(drop)
    }

    /// Makes sure that the server sends log messages of this level. From 2026-07-28 each request
    /// says that itself.
    pub async fn ask_for_logs(&self, level: LogLevel) -> Result<(), Error> {
        if self.revision.era() != Era::Handshake || !self.server.capabilities.logging {
            return Ok(());
        }
        let mut current = self.log_level.lock().await;
        if current.is_none_or(|current| level < current) {
            match self.command(ClientRequest::SetLogLevel(level)).await {
                // Many servers declare logging and lack the method. They log all the same.
                Err(error) if error.kind() != ErrorKind::Rpc => return Err(error.before_sending()),
                _ => *current = Some(level),
            }
        }
        Ok(())
    }
}
