//! Keeps the store's copy of a task that runs here, and tells listeners what the store has.

use std::{io, sync::Arc};

use tokio::time::{Instant, sleep};

use super::{
    local::LocalTask,
    record::{TABLE, TaskKey, TaskRecord},
};
use crate::{
    cluster::{bus::RETRY_PAUSE, message::Broadcast, records::Version},
    server::Server,
};

/// Writes one task's record to the store.
pub(super) struct Keeper {
    pub server: Server,
    pub key: TaskKey,
    pub expiry: Instant,
    /// What the store had when it was last seen.
    pub version: Option<Version>,
}

impl Keeper {
    /// Stores each change, and stores the task again whenever the store may have lost it.
    pub async fn keep(&mut self, task: &LocalTask) -> std::convert::Infallible {
        let bus = Arc::clone(self.server.bus());
        let mut changes = task.standing.subscribe();
        let mut terms = bus.lease.terms();
        loop {
            if changes.borrow_and_update().is_stored(&bus) {
                tokio::select! {
                    _ = changes.changed() => {}
                    _ = terms.changed() => {}
                }
                continue;
            }
            let term = bus.lease.term();
            let (latest, before) = {
                let standing = task.standing.borrow();
                (Arc::clone(&standing.latest), Arc::clone(&standing.stored))
            };
            let wanted = if before.has_ended() { Arc::clone(&before) } else { latest };
            let Ok(stored) = self.store(wanted, before.has_ended()).await else {
                sleep(RETRY_PAUSE).await;
                continue;
            };
            task.standing.send_modify(|standing| {
                if stored.has_ended() {
                    standing.latest = Arc::clone(&stored);
                }
                standing.stored = Arc::clone(&stored);
                standing.term = term;
            });
            let live = self.server.live();
            live.listeners.for_each(|listener| listener.task_changed(self.key.owner, &stored));
            bus.announce(live, || Broadcast::TaskChanged(self.key.clone()));
        }
    }

    /// Writes a record, and returns it or else the end that the store already has. An end that was
    /// stored before needs writing only if the store has lost it.
    pub async fn store(
        &mut self,
        record: Arc<TaskRecord>,
        was_stored: bool,
    ) -> io::Result<Arc<TaskRecord>> {
        let bus = self.server.bus();
        if !bus.is_shared {
            return Ok(record);
        }
        let name = self.key.store_key();
        let mut is_version_current = !was_stored;
        loop {
            if is_version_current {
                let lifetime = self.expiry.saturating_duration_since(Instant::now());
                let written = bus.replace(TABLE, &name, self.version.as_ref(), &*record, lifetime);
                if let Some(version) = written.await? {
                    self.version = Some(version);
                    return Ok(record);
                }
            }
            let found = bus.version(TABLE, &name).await?;
            match &found {
                Some(_) if was_stored && found == self.version => return Ok(record),
                Some(version) => {
                    let other: Option<TaskRecord> = bus.load(TABLE, version).await?;
                    if let Some(end) = other.filter(TaskRecord::has_ended) {
                        self.version = found;
                        return Ok(if was_stored { record } else { Arc::new(end) });
                    }
                }
                // A replica that took this one for dead must have the chance to say so again.
                None if !was_stored && (!bus.lease.is_held() || bus.lease.is_just_back()) => {
                    return Err(io::Error::other("this replica has lost its lease"));
                }
                None => {}
            }
            self.version = found;
            is_version_current = true;
        }
    }
}
