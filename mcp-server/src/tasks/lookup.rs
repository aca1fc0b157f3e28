//! Finds a task wherever it runs, and ends it if its replica is gone.

use std::{io, sync::Arc, time::Duration};

use mcp_types::jsonrpc::Error;
use tokio::time::{sleep, timeout};

use super::{
    TaskCommand,
    record::{StoredState, TABLE, TaskKey, TaskRecord},
};
use crate::{
    account::{Holder, Part},
    base::ids::ReplicaId,
    cluster::{
        bus::{Bus, RETRY_PAUSE, out_of_touch, unavailable},
        message::{Broadcast, Receipt, RemoteRequest},
        relay::{NotSent, Relay},
    },
    server::live::Live,
};

/// What it costs to remember that another replica's task has failed.
const FAILURE_BYTES: usize = 1024;

/// A task as it stands, if there is one.
pub(super) async fn find(
    live: &Live,
    bus: &Arc<Bus>,
    holder: Holder,
    key: &TaskKey,
) -> Result<Option<TaskRecord>, Error> {
    if let Some(task) = live.tasks.get(key) {
        return task.record(bus).await.map(Some);
    }
    let Some(runner) = key.replica().filter(|runner| bus.is_shared && *runner != live.replica)
    else {
        return Ok(None);
    };
    if let Some(record) = read(live, bus, key, runner).await.map_err(unavailable)? {
        return Ok(Some(record));
    }
    // The store may have lost it, in which case its runner writes it again.
    let request = RemoteRequest::Task(key.clone(), TaskCommand::Get);
    match Relay::ask(bus, holder, runner, request).await {
        Ok(Receipt::Taken) => {
            let record = read(live, bus, key, runner).await.map_err(unavailable)?;
            record.ok_or_else(out_of_touch).map(Some)
        }
        Ok(_) | Err(NotSent::Left | NotSent::Lapsed) => Ok(None),
        Err(NotSent::Refused(error)) => Err(error),
    }
}

/// The stored record. If its runner is gone, it fails first.
async fn read(
    live: &Live,
    bus: &Arc<Bus>,
    key: &TaskKey,
    runner: ReplicaId,
) -> io::Result<Option<TaskRecord>> {
    let name = key.store_key();
    loop {
        // The record is read before the lease. A runner that comes back in between writes it anew,
        // so the update below then fails.
        let Some(version) = bus.version(TABLE, &name).await? else { return Ok(None) };
        let record: Option<TaskRecord> = bus.load(TABLE, &version).await?;
        let Some(mut record) = record.filter(|record| record.id == key.id) else { return Ok(None) };
        if record.has_ended() || !bus.presence(runner).await?.is_gone() {
            return Ok(Some(record));
        }
        record.set_state(StoredState::runner_stopped());
        let lifetime = record.time_left();
        if bus.replace(TABLE, &name, Some(&version), &record, lifetime).await?.is_some() {
            live.task_watcher.note_change(key.clone());
            bus.announce(live, || Broadcast::TaskChanged(key.clone()));
            keep_failure_stored(live, bus, name, record.clone(), lifetime);
            return Ok(Some(record));
        }
    }
}

/// Writes a failure again whenever the store may have lost it, since the runner may only have been
/// cut off, and would then go on.
fn keep_failure_stored(
    live: &Live,
    bus: &Arc<Bus>,
    name: String,
    failure: TaskRecord,
    lifetime: Duration,
) {
    let results = live.account.budget(Part::TaskResults, &bus.limits);
    let Ok(room) = results.take(Holder::Unknown, FAILURE_BYTES) else { return };
    let mut terms = bus.lease.terms();
    let bus = Arc::clone(bus);
    tokio::spawn(timeout(lifetime, async move {
        let _room = room;
        while terms.changed().await.is_ok() {
            while bus.replace(TABLE, &name, None, &failure, failure.time_left()).await.is_err() {
                sleep(RETRY_PAUSE).await;
            }
        }
    }));
}
