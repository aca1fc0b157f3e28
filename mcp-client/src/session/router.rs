//! What the two directions of a connection share: requests in flight, subscribers, and its end.
//!
//! `receive.rs` and `questions.rs` have what the router does with the server's messages.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use bytes::Bytes;
use mcp_types::{Revision, model::ListKind};
use tokio::{
    runtime::Handle,
    sync::{Notify, Semaphore, oneshot},
    time::{Instant, timeout},
};

use super::{
    Change, Inbox, Settings,
    deadline::Interactions,
    in_flight::{InFlight, Role, Waiter},
    questions::OpenQuestions,
};
use crate::{
    Error, Limits,
    handlers::{Audience, Handlers},
    lock,
    transport::Link,
};

/// The most messages that nobody waits for, such as cancellations, that may be on their way.
const BACKGROUND_MESSAGES: u32 = 4096;

pub(crate) struct Router {
    settings: Arc<Settings>,
    /// Destructors send cancellations, and may run on any thread.
    runtime: Handle,
    link: OnceLock<Weak<dyn Link>>,
    /// Set once negotiation is over.
    revision: OnceLock<Revision>,
    pub(super) state: Mutex<State>,
    /// Logins, and questions that belong to no known call. They stop the clock of every request.
    interactions: Interactions,
    is_lost: Notify,
    has_stray_output: Notify,
    background_room: Arc<Semaphore>,
}

#[derive(Default)]
pub(super) struct State {
    pub in_flight: InFlight,
    pub questions: OpenQuestions,
    last_id: u64,
    /// Why the connection takes no more requests.
    lost: Option<Error>,
    /// The subscriptions before 2026-07-28, whose notifications name no request.
    subscribers: Vec<Weak<Inbox>>,
    list_changes: ListChanges,
}

/// How often each list has changed.
#[derive(Default)]
struct ListChanges {
    tools: u64,
    prompts: u64,
    resources: u64,
}

impl ListChanges {
    fn of(&mut self, list: ListKind) -> &mut u64 {
        match list {
            ListKind::Tools => &mut self.tools,
            ListKind::Prompts => &mut self.prompts,
            _ => &mut self.resources,
        }
    }
}

impl Router {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            runtime: Handle::current(),
            link: OnceLock::new(),
            revision: OnceLock::new(),
            state: Mutex::default(),
            interactions: Interactions::default(),
            is_lost: Notify::new(),
            has_stray_output: Notify::new(),
            background_room: Arc::new(Semaphore::new(BACKGROUND_MESSAGES as usize)),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    pub fn runtime(&self) -> &Handle {
        &self.runtime
    }

    pub fn interactions(&self) -> &Interactions {
        &self.interactions
    }

    pub fn revision(&self) -> Option<Revision> {
        self.revision.get().copied()
    }

    pub(super) fn set_revision(&self, revision: Revision) {
        self.revision.get_or_init(|| revision);
    }

    pub(super) fn set_link(&self, link: &Arc<dyn Link>) {
        self.link.get_or_init(|| Arc::downgrade(link));
    }

    /// Hears that the server wrote a line that is no message.
    pub fn note_stray_output(&self) {
        self.has_stray_output.notify_one();
    }

    pub(super) async fn stray_output(&self) {
        self.has_stray_output.notified().await;
    }

    pub(super) fn audience<'a>(&'a self, call: &'a Option<Arc<Handlers>>) -> Audience<'a> {
        Audience { call: call.as_deref(), client: &self.settings.handlers }
    }
}

/// Requests.
impl Router {
    /// Gives a request its id, and the place where its response will arrive.
    pub(super) fn register(
        &self,
        role: Role,
    ) -> Result<(u64, oneshot::Receiver<Result<Bytes, Error>>), Error> {
        let mut state = lock(&self.state);
        if let Some(error) = &state.lost {
            return Err(error.clone());
        }
        state.last_id += 1;
        let id = state.last_id;
        let (response, receiver) = oneshot::channel();
        state.in_flight.waiters.insert(id, Waiter { response, role, interactions: None });
        Ok((id, receiver))
    }

    /// The last time that the server made progress on a request, or was waiting for the client.
    pub(super) fn last_activity(&self, id: u64) -> Option<Instant> {
        let state = lock(&self.state);
        let own = state.in_flight.waiters.get(&id).and_then(|waiter| waiter.interactions.as_ref());
        own.and_then(|own| own.last_activity()).max(self.interactions.last_activity())
    }

    pub(super) fn complete(&self, id: u64, outcome: Result<Bytes, Error>) {
        let waiter = lock(&self.state).in_flight.answered(id);
        if let Some(waiter) = waiter {
            // The call may have been dropped just now.
            let _ = waiter.response.send(outcome);
        }
    }

    /// Sends a message that nobody waits for.
    pub(super) fn send_later(&self, message: Vec<u8>) {
        if let Some(link) = self.link.get().and_then(Weak::upgrade) {
            self.in_background(async move { link.send(message).await });
        }
    }

    /// Runs a short task that nobody waits for, but which closing gives time to finish.
    pub fn in_background(&self, work: impl Future<Output = Result<(), Error>> + Send + 'static) {
        let Ok(room) = self.background_room.clone().try_acquire_owned() else {
            return tracing::warn!("the server takes in nothing, so a message to it was dropped");
        };
        let limit = self.limits().silence;
        self.runtime.spawn(async move {
            if let Ok(Err(error)) = timeout(limit, work).await {
                tracing::debug!(%error, "a message did not reach the server");
            }
            drop(room);
        });
    }

    pub(super) async fn background_work_done(&self) {
        let _all = self.background_room.acquire_many(BACKGROUND_MESSAGES).await;
    }
}

/// The end of the connection.
impl Router {
    /// Refuses new requests. Those in flight may still be answered.
    pub fn retire(&self, reason: Error) {
        lock(&self.state).lost.get_or_insert(reason.before_sending());
        self.is_lost.notify_waiters();
    }

    /// Refuses new requests, and fails those in flight.
    pub fn disconnect(&self, reason: Error) {
        self.retire(reason.clone());
        lock(&self.state).questions.stop_all();
        self.fail_all(&reason);
    }

    /// Why the connection takes no more requests, if it does not.
    pub fn lost(&self) -> Option<Error> {
        lock(&self.state).lost.clone()
    }

    /// Waits until the connection is lost, and says why.
    pub async fn disconnected(&self) -> Error {
        loop {
            let is_lost = self.is_lost.notified();
            if let Some(reason) = self.lost() {
                return reason;
            }
            is_lost.await;
        }
    }

    pub(super) fn fail_all(&self, reason: &Error) {
        let waiters = std::mem::take(&mut lock(&self.state).in_flight.waiters);
        for waiter in waiters.into_values() {
            let _ = waiter.response.send(Err(reason.clone().after_sending()));
        }
    }
}

/// Changes.
impl Router {
    /// A number that differs whenever a copy of this list is out of date. What a list holds can
    /// depend on who asks, so a login counts as a change.
    pub fn list_version(&self, list: ListKind) -> u64 {
        *lock(&self.state).list_changes.of(list) + self.interactions.logins()
    }

    pub fn forget_list(&self, list: ListKind) {
        *lock(&self.state).list_changes.of(list) += 1;
    }

    pub fn forget_lists(&self) {
        for list in [ListKind::Tools, ListKind::Prompts, ListKind::Resources] {
            self.forget_list(list);
        }
    }

    /// Passes on the changes that name no subscription, for as long as the inbox lives.
    pub fn add_subscriber(&self, inbox: &Arc<Inbox>) {
        let mut state = lock(&self.state);
        let inbox = Arc::downgrade(inbox);
        state.subscribers.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&inbox));
        state.subscribers.push(inbox);
    }

    /// Hears that the stream of notifications was broken, and cannot be replayed.
    #[cfg(feature = "http")]
    pub fn note_missed_changes(&self) {
        self.forget_lists();
        for inbox in self.subscribers() {
            inbox.note_gap();
        }
    }

    fn subscribers(&self) -> Vec<Arc<Inbox>> {
        lock(&self.state).subscribers.iter().filter_map(Weak::upgrade).collect()
    }

    pub(super) fn inbox_of(&self, request: Option<u64>) -> Option<Arc<Inbox>> {
        match &lock(&self.state).in_flight.waiters.get(&request?)?.role {
            Role::Subscription(inbox) => Some(inbox.clone()),
            _ => None,
        }
    }

    pub(super) fn take_change(&self, change: Change, request: Option<u64>) {
        if let Some(inbox) = self.inbox_of(request) {
            return inbox.push(change);
        }
        for inbox in self.subscribers().iter().filter(|inbox| inbox.wants(&change)) {
            inbox.push(change.clone());
        }
    }
}
