//! One replica's end of the shared store: its names and seals, and its joining.

use std::{
    io,
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use mcp_types::jsonrpc::Error;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::Semaphore;

use super::{
    broadcast::{self, Outbox},
    lease::{self, Lease},
    link::{self, Links},
    news,
    store::Store,
};
use crate::{
    base::{
        error::conceal,
        ids::ReplicaId,
        limits::Limits,
        seal::{Keys, digest},
    },
    server::live::Live,
    tasks::watcher,
};

/// The version in the keys of sessions and tasks, which outlive a release.
const RECORD_FORMAT: u8 = 1;
/// The version in the keys of what running replicas say to each other.
const MESSAGE_FORMAT: u8 = 2;
/// How many records that are kept in parts are read at once.
const LARGE_READS: usize = 2;
/// How long to wait before the store is tried again.
pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// A server's access to the store, and through it to the other replicas.
pub(crate) struct Bus {
    pub(super) store: Arc<dyn Store>,
    /// Whether there may be other replicas. If not, the store is never used.
    pub is_shared: bool,
    pub keys: Keys,
    pub limits: Limits,
    pub replica: ReplicaId,
    pub lease: Lease,
    pub outbox: Outbox,
    pub(super) links: Links,
    pub(super) large_reads: Semaphore,
    server_name: String,
    /// It is set by joining. The tasks of a replica end once its server is dropped.
    live: OnceLock<Weak<Live>>,
}

/// The error for a request that needed the store while it was down.
pub(crate) fn unavailable(error: io::Error) -> Error {
    Error::internal(format!(
        "The shared store cannot be reached; retry later. {}",
        conceal(&error.to_string())
    ))
}

/// The error for a request that needed a replica which gives no sign of life.
pub(crate) fn out_of_touch() -> Error {
    Error::internal("Another replica cannot be reached through the shared store; retry later.")
}

pub(super) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("messages and records always serialize")
}

impl Bus {
    pub fn new(
        store: Arc<dyn Store>,
        is_shared: bool,
        server_name: &str,
        replica: ReplicaId,
        keys: &Keys,
        limits: &Limits,
    ) -> Self {
        Self {
            store,
            is_shared,
            keys: keys.clone(),
            limits: limits.clone(),
            replica,
            lease: Lease::default(),
            outbox: Outbox::default(),
            links: Links::default(),
            large_reads: Semaphore::new(LARGE_READS),
            server_name: server_name.to_owned(),
            live: OnceLock::new(),
        }
    }

    /// Starts the tasks of a replica, once, after a first try to reach the store. It fails only if
    /// that will never work.
    pub async fn join(self: &Arc<Self>, live: &Arc<Live>) -> io::Result<()> {
        if !self.is_shared || self.live.get().is_some() {
            return Ok(());
        }
        let mut reader = news::LogReader::new(self);
        let mut renewer = lease::Renewer::new(self);
        let first_try = async {
            renewer.renew().await?;
            reader.open(live).await
        };
        if let Err(error) = first_try.await {
            if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported)
            {
                return Err(error);
            }
            tracing::warn!(%error, "the shared store is down; plain calls go on");
            reader.note_gap();
        }
        if self.live.set(Arc::downgrade(live)).is_ok() {
            tokio::spawn(renewer.keep());
            tokio::spawn(lease::watch_peers(Arc::clone(self)));
            tokio::spawn(reader.follow());
            tokio::spawn(broadcast::send_all(Arc::clone(self)));
            tokio::spawn(link::read_inbox(Arc::clone(self)));
            tokio::spawn(watcher::run(Arc::clone(self)));
        }
        Ok(())
    }

    /// The server's state, from when it has joined until it is dropped.
    pub fn live(&self) -> Option<Arc<Live>> {
        self.live.get()?.upgrade()
    }

    /// The key of a record that outlives a release.
    pub(super) fn record_key(&self, table: &str, name: &str) -> String {
        format!("mcp:{RECORD_FORMAT}:{}:{table}:{name}", self.server_name)
    }

    /// The key of a lease or a log.
    pub(super) fn message_key(&self, name: &str) -> String {
        format!("mcp:{MESSAGE_FORMAT}:{}:{name}", self.server_name)
    }

    pub(super) fn seal_bytes(&self, purpose: &str, plain: &[u8]) -> Vec<u8> {
        self.keys.seal(binding(purpose), plain)
    }

    pub(super) fn open_bytes(&self, purpose: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        self.keys.open(binding(purpose), sealed)
    }

    pub(super) fn seal(&self, purpose: &str, value: &impl Serialize) -> Vec<u8> {
        self.seal_bytes(purpose, &to_json(value))
    }

    pub(super) fn open<T: DeserializeOwned>(&self, purpose: &str, sealed: &[u8]) -> Option<T> {
        let json = self.open_bytes(purpose, sealed);
        let value = json.and_then(|json| serde_json::from_slice(&json).ok());
        if value.is_none() {
            tracing::warn!(
                "data in the shared store does not open; do all replicas have one secret?"
            );
        }
        value
    }
}

fn binding(purpose: &str) -> u128 {
    digest(&[b"store", purpose.as_bytes()])
}
