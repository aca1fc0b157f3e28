//! The state of a serving process. All of it is capped, and filed by principal.

pub(crate) mod listener;
pub(crate) mod log;
pub(crate) mod logs;
pub(crate) mod rate;
pub(crate) mod running;
pub(crate) mod sessions;
pub(crate) mod usage;
pub(crate) mod waiting;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use mcp_types::jsonrpc::Error;
use mcp_types::model::Notification;

use crate::{
    base::{
        caller::Owner,
        limits::reached,
        lock,
        quota::{Budget, Permit, Quota},
        signal::Signal,
    },
    cluster::{
        bus::Bus,
        note::{Change, Note, TaskRecord},
        relay::Relays,
    },
    ctx::Ctx,
};

/// A map with many locks, so that calls do not wait for each other.
pub(crate) type Table<K, V> = DashMap<K, V, RandomState>;

#[derive(Default)]
pub(crate) struct Live {
    pub calls: Budget,
    /// Work that a shutdown waits for, besides calls.
    pub deliveries: Budget,
    pub input: Budget,
    /// The requests of listeners, waiting calls and tasks.
    kept_input: Budget,
    pub task_bytes: Budget,
    pub streams: Quota,
    pub waiting_seats: Quota,
    pub task_seats: Quota,
    pub draining: Signal,

    pub running: running::RunningCalls,
    pub waiting: waiting::WaitingCalls,
    /// The tasks that run here. Finished ones are in the store.
    pub tasks: Table<(Owner, String), (Ctx, TaskRecord)>,
    pub sessions: sessions::Sessions,
    pub logs: logs::Logs,
    pub listeners: Mutex<HashMap<u64, listener::Listener>>,
    pub rates: rate::Rates,
    pub usage: usage::UsageTable,

    pub bus: OnceLock<Arc<Bus>>,
    pub relays: Arc<Relays>,
}

impl Live {
    /// Makes a shutdown wait until the permit is dropped.
    pub fn hold_up_shutdown(&self) -> Option<Permit> {
        self.deliveries.take(1, usize::MAX)
    }

    /// Readies a call for a long stay, in which it must not crowd out ordinary requests: it gives
    /// up its place among the concurrent calls, and its bytes move to a budget of their own.
    pub fn keep_for_long(&self, ctx: &Ctx) -> Result<(), Error> {
        let most = ctx.limits().input_budget();
        let [_place, room] = std::mem::take(&mut ctx.state().permits);
        if let Some(bytes) = room.map(|room| room.amount()) {
            let kept =
                self.kept_input.take(bytes, most).ok_or_else(|| reached("input_bytes", most))?;
            ctx.state().permits[1] = Some(kept);
        }
        Ok(())
    }

    /// Tells the subscribers of this replica and of the others.
    pub fn announce(&self, change: Change) {
        self.announce_here(&change);
        if let Some(bus) = self.bus.get() {
            bus.post(None, || Note::Change(change));
        }
    }

    pub fn announce_here(&self, change: &Change) {
        lock(&self.listeners).values_mut().for_each(|listener| listener.tell(change));
        match change {
            Change::List(kind) => self.logs.notify(Notification::ListChanged(*kind), |_| true),
            Change::Resource(uri) => {
                let (topic, notification) =
                    (sessions::topic(uri), Notification::ResourceUpdated(uri));
                self.logs
                    .notify(notification, |session| self.sessions.is_subscribed(session, topic));
            }
            Change::Task(..) => {}
        }
    }
}
