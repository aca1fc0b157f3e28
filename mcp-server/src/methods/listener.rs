//! The `subscriptions/listen` requests that are open, and what each is told.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
    time::SystemTime,
};

use mcp_types::{
    encode,
    jsonrpc::code,
    model::{ListKind, Notification, SubscriptionFilter},
};
use tokio::time::Instant;

use super::resource_lookup::may_hear_of;
use crate::{
    base::{ids::Owner, lock, principal::Principal, signal::Signal, uri},
    call::Ctx,
    proxy::Proxy,
    server::access::or_deny,
    tasks::{
        self,
        record::{TaskKey, TaskRecord},
    },
};

/// A resource that a listener was granted.
pub(super) struct Watched {
    /// As the client spelled it, which is how it is told.
    pub uri: String,
    pub scopes: Vec<String>,
    /// The proxy that has it, if one does.
    pub proxy: Option<Arc<dyn Proxy>>,
}

/// The last that a listener knows of a task.
#[derive(Clone, Copy)]
enum KnownState {
    /// The store could not be asked.
    Nothing,
    AsOf(SystemTime),
    Ended,
}

impl KnownState {
    fn of(task: &TaskRecord) -> Self {
        if task.has_ended() { Self::Ended } else { Self::AsOf(task.updated()) }
    }

    fn is_behind(self, task: &TaskRecord) -> bool {
        match self {
            Self::Nothing => true,
            Self::AsOf(updated) => task.has_ended() || updated < task.updated(),
            Self::Ended => false,
        }
    }
}

/// One open `subscriptions/listen` request.
pub(crate) struct Listener {
    ctx: Ctx,
    lists: Vec<ListKind>,
    /// By the normal forms of their URIs.
    resources: HashMap<String, Vec<Watched>>,
    tasks: HashSet<String>,
    /// Those of them that exist, or may.
    known_tasks: Mutex<HashMap<String, KnownState>>,
    token_expiry: Option<Instant>,
    /// It has missed something, and so is being ended.
    fell_behind: Signal,
}

impl Listener {
    /// Queues the acknowledgement before the listener can be found, so that it comes first.
    pub(super) fn new(ctx: Ctx, mut granted: SubscriptionFilter, watched: Vec<Watched>) -> Self {
        granted.resource_subscriptions = watched.iter().map(|one| one.uri.clone()).collect();
        let acknowledged = Notification::Acknowledged(&granted);
        ctx.send(encode::notification(ctx.revision(), acknowledged, Some(ctx.request_id())));

        let mut resources: HashMap<String, Vec<Watched>> = HashMap::new();
        for one in watched {
            let spellings = resources.entry(uri::key(&one.uri)).or_default();
            if spellings.iter().all(|other| other.uri != one.uri) {
                spellings.push(one);
            }
        }
        Self {
            lists: granted.lists().collect(),
            resources,
            tasks: granted.task_ids.into_iter().collect(),
            known_tasks: Mutex::default(),
            token_expiry: ctx.principal().and_then(Principal::deadline),
            fell_behind: Signal::default(),
            ctx,
        }
    }

    pub(super) async fn fell_behind(&self) {
        self.fell_behind.raised().await;
    }

    pub fn owner(&self) -> Owner {
        self.ctx.caller().owner()
    }

    pub fn list_changed(&self, kind: ListKind) {
        if self.lists.contains(&kind) {
            self.send(Notification::ListChanged(kind));
        }
    }

    /// Takes the normal form of the URI.
    pub fn resource_updated(&self, key: &str) {
        for Watched { uri, scopes, .. } in self.resources.get(key).into_iter().flatten() {
            if may_hear_of(self.ctx.access(), uri, scopes) {
                self.send(Notification::ResourceUpdated(uri));
            }
        }
    }

    pub fn watches(&self, task: &TaskKey) -> bool {
        task.owner == self.ctx.caller().owner() && self.tasks.contains(&task.id)
    }

    /// The tasks whose ends it waits for.
    pub fn unfinished_tasks(&self) -> Vec<TaskKey> {
        let known_tasks = lock(&self.known_tasks);
        let unfinished =
            known_tasks.iter().filter(|(_, known)| !matches!(known, KnownState::Ended));
        unfinished.map(|(id, _)| TaskKey::new(self.ctx.caller().owner(), id)).collect()
    }

    /// Tells of a task's state, unless it has heard of that or a later one.
    pub fn task_changed(&self, owner: Owner, task: &TaskRecord) {
        if owner != self.ctx.caller().owner() || !self.tasks.contains(&task.id) {
            return;
        }
        let may_hear = or_deny(|| tasks::admit(self.ctx.access(), task).is_ok());
        let mut known_tasks = lock(&self.known_tasks);
        let known = known_tasks.entry(task.id.clone()).or_insert(KnownState::Nothing);
        if known.is_behind(task) {
            *known = KnownState::of(task);
            if may_hear {
                self.send(Notification::Task(&task.to_task()));
            }
        }
    }

    /// Ends the subscription if it waits for a task that was lost with both its replica and the
    /// store's data. Its client then polls, and learns so. A task that could never be looked up
    /// may have been such a one.
    pub fn task_vanished(&self, task: &TaskKey) {
        if self.watches(task)
            && let Some(KnownState::AsOf(_) | KnownState::Nothing) =
                lock(&self.known_tasks).remove(&task.id)
        {
            self.ctx.hang_up();
        }
    }

    /// Tells of the tasks that have moved on from working.
    pub(super) async fn catch_up_on_tasks(&self) {
        let owner = self.ctx.caller().owner();
        for id in &self.tasks {
            match tasks::find_for(&self.ctx, id).await {
                Ok(task) if task.is_working() => {
                    lock(&self.known_tasks).entry(id.clone()).or_insert(KnownState::of(&task));
                }
                Ok(task) => self.task_changed(owner, &task),
                Err(error) if error.code == code::INTERNAL_ERROR => {
                    lock(&self.known_tasks).entry(id.clone()).or_insert(KnownState::Nothing);
                    self.ctx.server().live().task_watcher.note_change(TaskKey::new(owner, id));
                }
                Err(_) => {}
            }
            // Lets that go out first, since a result can be larger than the backlog may be.
            tokio::task::yield_now().await;
        }
    }

    /// Tells it to look again at the resources that it watches, since it may have missed changes.
    pub async fn tell_of_gap(&self) {
        for key in self.resources.keys() {
            self.resource_updated(key);
            tokio::task::consume_budget().await;
        }
    }

    fn send(&self, notification: Notification<'_>) {
        let has_expired = self.token_expiry.is_some_and(|expiry| expiry <= Instant::now());
        if has_expired || self.fell_behind.is_raised() {
            return;
        }
        let ctx = &self.ctx;
        let mut message =
            encode::notification(ctx.revision(), notification, Some(ctx.request_id()));
        message.shrink_to_fit();
        // Thousands of listeners may stall at once, so each gets less room than a stream of results.
        if !ctx.try_send(message, ctx.limits().replay_bytes) {
            self.fell_behind.raise();
        }
    }
}

#[derive(Default)]
pub(crate) struct Listeners(Mutex<HashMap<u64, Arc<Listener>>>);

/// Keeps a listener in the table until it is dropped.
pub(super) struct Registration<'a> {
    listeners: &'a Listeners,
    number: u64,
}

impl Listeners {
    pub(super) fn insert(&self, number: u64, listener: &Arc<Listener>) -> Registration<'_> {
        lock(&self.0).insert(number, Arc::clone(listener));
        Registration { listeners: self, number }
    }

    pub fn all(&self) -> Vec<Arc<Listener>> {
        lock(&self.0).values().cloned().collect()
    }

    /// The table is not locked meanwhile, since the author's filters run.
    pub fn for_each(&self, tell: impl Fn(&Listener)) {
        self.all().iter().for_each(|listener| tell(listener));
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        let removed = lock(&self.listeners.0).remove(&self.number);
        drop(removed);
    }
}
