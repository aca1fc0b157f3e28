//! Sealed notes and records over a [`Store`].

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{Stream, StreamExt};
use mcp_types::jsonrpc::Error;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::mpsc;

use super::{note::Note, store::Store};
use crate::{
    base::{error::conceal, lock, quota::Budget, seal::digest},
    ctx::state::Settings,
};

/// The version of every key, channel and record in the store.
const FORMAT: u8 = 1;
const MOST_QUEUED_NOTES: usize = 16 * 1024;

type Addressed = (Option<u64>, Note);

pub(crate) struct Bus {
    store: Arc<dyn Store>,
    /// Whether other replicas may be listening.
    pub is_shared: bool,
    settings: Arc<Settings>,
    prefix: String,
    queue: mpsc::Sender<Addressed>,
    unsent: Mutex<Option<mpsc::Receiver<Addressed>>>,
    subscriptions: Budget,
}

/// The error for a request that needed the store while it was down.
pub(crate) fn unavailable(error: io::Error) -> Error {
    Error::internal(format!(
        "The shared store cannot be reached; retry later. {}",
        conceal(&error.to_string())
    ))
}

impl Bus {
    pub fn new(
        store: Arc<dyn Store>,
        is_shared: bool,
        server_name: &str,
        settings: Arc<Settings>,
    ) -> Self {
        let (queue, unsent) = mpsc::channel(MOST_QUEUED_NOTES);
        let prefix = format!("mcp:{FORMAT}:{server_name}:");
        let (unsent, subscriptions) = (Mutex::new(Some(unsent)), Budget::default());
        Self { store, is_shared, settings, prefix, queue, unsent, subscriptions }
    }

    fn channel(&self, replica: Option<u64>) -> String {
        match replica {
            Some(replica) => format!("{}replica:{replica:016x}", self.prefix),
            None => format!("{}all", self.prefix),
        }
    }

    fn seal(&self, purpose: &str, value: &impl Serialize) -> Vec<u8> {
        let json = serde_json::to_vec(value).expect("notes and records always serialize");
        self.settings.keys.seal(digest(&[b"store", purpose.as_bytes()]), &json)
    }

    fn open<T: DeserializeOwned>(&self, purpose: &str, sealed: &[u8]) -> Option<T> {
        let json = self.settings.keys.open(digest(&[b"store", purpose.as_bytes()]), sealed);
        let value = json.and_then(|json| serde_json::from_slice(&json).ok());
        if value.is_none() {
            tracing::warn!(
                "data in the shared store does not open; do all replicas have one secret?"
            );
        }
        value
    }

    /// Sends a note to one replica or to all, and says whether any is listening.
    pub async fn send(&self, to: Option<u64>, note: &Note) -> io::Result<bool> {
        if !self.is_shared {
            return Ok(false);
        }
        let sealed = self.seal("note", &(self.settings.instance, note));
        self.store.publish(&self.channel(to), sealed).await
    }

    /// Queues a note, for callers that cannot wait.
    pub fn post(&self, to: Option<u64>, note: impl FnOnce() -> Note) {
        if self.is_shared && self.queue.try_send((to, note())).is_err() {
            tracing::warn!("a note to other replicas was dropped: the shared store is too slow");
        }
    }

    /// The queue of [`post`](Self::post), for the one task that sends it.
    pub fn take_queue(&self) -> Option<mpsc::Receiver<Addressed>> {
        lock(&self.unsent).take()
    }

    pub fn is_queue_empty(&self) -> bool {
        self.queue.capacity() == MOST_QUEUED_NOTES
    }

    /// The notes of other replicas, each with its sender, until the connection is lost.
    pub async fn listen(&self) -> io::Result<impl Stream<Item = (u64, Note)> + '_> {
        let own = self.settings.instance;
        let messages = self.store.subscribe(&[self.channel(None), self.channel(Some(own))]).await?;
        let subscription = self.subscriptions.take(1, usize::MAX);
        let notes = messages.map(move |sealed| {
            let _held = &subscription;
            self.open("note", &sealed).filter(|(from, _)| *from != own)
        });
        Ok(notes.filter_map(std::future::ready))
    }

    /// Whether notes for this replica would be lost now.
    pub fn is_deaf(&self) -> bool {
        self.is_shared && self.subscriptions.used() == 0
    }

    pub async fn put(
        &self,
        table: &str,
        key: &str,
        value: &impl Serialize,
        lifetime: Duration,
    ) -> io::Result<()> {
        self.store.put(&self.key(table, key), self.seal(table, value), lifetime).await
    }

    pub async fn get<T: DeserializeOwned>(&self, table: &str, key: &str) -> io::Result<Option<T>> {
        Ok(self
            .store
            .get(&self.key(table, key))
            .await?
            .and_then(|sealed| self.open(table, &sealed)))
    }

    pub async fn remove(&self, table: &str, key: &str) -> io::Result<()> {
        self.store.remove(&self.key(table, key)).await
    }

    pub async fn list<T: DeserializeOwned>(&self, table: &str) -> io::Result<Vec<T>> {
        let records = self.store.list(&self.key(table, "")).await?;
        Ok(records.iter().filter_map(|sealed| self.open(table, sealed)).collect())
    }

    fn key(&self, table: &str, key: &str) -> String {
        format!("{}{table}:{key}", self.prefix)
    }
}
