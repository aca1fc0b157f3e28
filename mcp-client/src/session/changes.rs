//! The change notifications that wait for one subscriber.

use std::{
    collections::VecDeque,
    sync::Mutex,
    task::{Context, Poll, Waker},
};

use mcp_types::model::{ListKind, SubscriptionFilter, Task};
use tokio::sync::Notify;

use crate::{Error, lock};

/// Past this many unread changes, the subscriber is told instead that everything has changed.
const UNREAD_CHANGES: usize = 1024;

/// Something that has changed on the server.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Change {
    /// A list has changed.
    List(ListKind),
    /// The resource with this URI has changed.
    Resource(String),
    /// A task has a new state.
    Task(Box<Task>),
}

/// A change says only "look again", so one that is already waiting is not queued twice.
pub(crate) struct Inbox {
    pub wanted: SubscriptionFilter,
    state: Mutex<State>,
    acknowledged: Notify,
}

#[derive(Default)]
struct State {
    unread: VecDeque<Change>,
    granted: SubscriptionFilter,
    has_ended: bool,
    /// Why it ended, until the subscriber has been told.
    error: Option<Error>,
    subscriber: Option<Waker>,
}

impl Inbox {
    pub fn new(wanted: SubscriptionFilter) -> Self {
        Self { wanted, state: Mutex::default(), acknowledged: Notify::new() }
    }

    pub fn granted(&self) -> SubscriptionFilter {
        lock(&self.state).granted.clone()
    }

    pub fn set_granted(&self, granted: SubscriptionFilter) {
        lock(&self.state).granted = granted;
    }

    pub fn acknowledge(&self, granted: SubscriptionFilter) {
        self.set_granted(granted);
        self.acknowledged.notify_one();
    }

    pub async fn acknowledgement(&self) {
        self.acknowledged.notified().await;
    }

    /// Whether a notification that names no subscription is for this one.
    pub fn wants(&self, change: &Change) -> bool {
        match change {
            Change::List(list) => self.wanted.lists().any(|wanted| wanted == *list),
            Change::Resource(uri) => {
                self.wanted.resource_subscriptions.iter().any(|wanted| is_within(uri, wanted))
            }
            Change::Task(task) => self.wanted.task_ids.contains(&task.id),
        }
    }

    pub fn push(&self, change: Change) {
        let mut state = lock(&self.state);
        if let Change::Task(newer) = &change {
            state.unread.retain(|old| !matches!(old, Change::Task(old) if old.id == newer.id));
        }
        if state.unread.contains(&change) {
            return;
        }
        if state.unread.len() >= UNREAD_CHANGES + self.wanted.resource_subscriptions.len() {
            drop(state);
            return self.note_gap();
        }
        state.unread.push_back(change);
        state.wake();
    }

    /// Reports every list and resource as changed, because changes may have been missed.
    pub fn note_gap(&self) {
        let mut state = lock(&self.state);
        let lists = state.granted.lists().map(Change::List);
        let resources = state.granted.resource_subscriptions.iter().cloned().map(Change::Resource);
        let everything: Vec<Change> = lists.chain(resources).collect();
        let is_wanted_task = |old: &Change| matches!(old, Change::Task(_)) && self.wants(old);
        state.unread.retain(is_wanted_task);
        state.unread.extend(everything);
        state.wake();
    }

    pub fn end(&self, error: Option<Error>) {
        let mut state = lock(&self.state);
        state.has_ended = true;
        state.error = error;
        state.wake();
    }

    pub fn poll_next(&self, task: &mut Context<'_>) -> Poll<Option<Result<Change, Error>>> {
        let mut state = lock(&self.state);
        if let Some(change) = state.unread.pop_front() {
            return Poll::Ready(Some(Ok(change)));
        }
        if state.has_ended {
            return Poll::Ready(state.error.take().map(Err));
        }
        state.subscriber = Some(task.waker().clone());
        Poll::Pending
    }
}

impl State {
    fn wake(&mut self) {
        if let Some(subscriber) = self.subscriber.take() {
            subscriber.wake();
        }
    }
}

/// An update may name a part of the resource that was subscribed to.
fn is_within(uri: &str, subscribed: &str) -> bool {
    uri.strip_prefix(subscribed).is_some_and(|rest| {
        rest.is_empty() || subscribed.ends_with('/') || rest.starts_with(['/', '#', '?'])
    })
}
