//! The state of a serving process. All of it is capped, and filed by principal.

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
use mcp_types::{
    encode,
    jsonrpc::Id,
    model::{ListKind, Notification, SubscriptionFilter, Task},
};

use crate::{
    base::{
        caller::Owner,
        lock,
        quota::{Budget, Quota},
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

/// A `subscriptions/listen` request that is open.
pub(crate) struct Listener {
    pub id: Id,
    pub filter: SubscriptionFilter,
    pub ctx: Ctx,
}

#[derive(Default)]
pub(crate) struct Live {
    pub calls: Budget,
    /// Work that a shutdown waits for, besides calls.
    pub deliveries: Budget,
    pub input: Budget,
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
    pub listeners: Mutex<HashMap<u64, Listener>>,
    pub rates: rate::Rates,
    pub usage: usage::UsageTable,

    pub bus: OnceLock<Arc<Bus>>,
    pub relays: Arc<Relays>,
}

impl Live {
    /// Tells the subscribers of this replica and of the others.
    pub fn announce(&self, change: Change) {
        self.announce_here(&change);
        if let Some(bus) = self.bus.get() {
            bus.post(None, || Note::Change(change));
        }
    }

    pub fn announce_here(&self, change: &Change) {
        let task: Task;
        let notification = match change {
            Change::List(kind) => Notification::ListChanged(*kind),
            Change::Resource(uri) => Notification::ResourceUpdated(uri),
            Change::Task(_, record) => {
                task = record.clone().into();
                Notification::Task(&task)
            }
        };
        for Listener { id, filter, ctx } in lock(&self.listeners).values() {
            let is_wanted = match change {
                Change::List(ListKind::Tools) => filter.tools_list_changed,
                Change::List(ListKind::Prompts) => filter.prompts_list_changed,
                Change::List(_) => filter.resources_list_changed,
                Change::Resource(uri) => filter.resource_subscriptions.contains(uri),
                Change::Task(owner, task) => {
                    *owner == ctx.caller().owner() && filter.task_ids.contains(&task.id)
                }
            };
            if !is_wanted {
                continue;
            }
            // Thousands of listeners may stall at once, so each gets less room than a stream of results.
            if ctx.state().unsent_bytes() > ctx.limits().replay_bytes {
                ctx.abandon();
            } else {
                let mut message = encode::notification(ctx.revision(), notification, Some(id));
                message.shrink_to_fit();
                ctx.state().push(message);
            }
        }
        match change {
            Change::List(_) => self.logs.notify(notification, |_| true),
            Change::Resource(uri) => {
                let topic = sessions::topic(uri);
                self.logs
                    .notify(notification, |session| self.sessions.is_subscribed(session, topic));
            }
            Change::Task(..) => {}
        }
    }
}
