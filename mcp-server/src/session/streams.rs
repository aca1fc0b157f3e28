//! The streams of all handshake clients: who hears of a change, and which are kept for resuming.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_types::{
    encode,
    model::{ListKind, Notification},
};

use super::{
    buffer::{EntryKind, Purpose, ReplayBuffer, StreamPlace},
    reader::Reader,
    records::{SessionRecords, Subscription},
};
use crate::{
    account::{
        Budget, Holder,
        fair_queue::{FairQueue, Ticket},
    },
    base::{
        Table,
        caller::Caller,
        ids::{Owner, SessionKey, StreamId, Topic},
        lock,
        principal::Principal,
    },
    methods::resource_lookup::may_hear_of,
    server::{Server, access::Access, live::LISTS},
    transport::Outgoing,
};

/// A stream's place among those whose reader has left.
#[derive(Clone, Copy)]
pub(super) enum Desertion {
    Finished(Ticket),
    Interrupted(Ticket),
}

#[derive(Default)]
struct Deserted {
    /// These were sent to their end, so they are the least likely to be missed.
    finished: FairQueue<Arc<ReplayBuffer>>,
    interrupted: FairQueue<Arc<ReplayBuffer>>,
    has_sweeper: bool,
}

impl Deserted {
    fn len(&self) -> usize {
        self.finished.weight() + self.interrupted.weight()
    }

    fn remove(&mut self, buffer: &ReplayBuffer) {
        match buffer.replace_desertion(None) {
            Some(Desertion::Finished(ticket)) => drop(self.finished.remove(ticket)),
            Some(Desertion::Interrupted(ticket)) => drop(self.interrupted.remove(ticket)),
            None => {}
        }
    }

    fn first_of(&self, holder: Holder) -> Option<Arc<ReplayBuffer>> {
        let mut streams = self.finished.items_of(holder).chain(self.interrupted.items_of(holder));
        streams.next().map(|(_, buffer)| Arc::clone(buffer))
    }

    /// The stream that goes when there are too many: one of the holder that has most.
    fn first_in_excess(&self) -> Option<Arc<ReplayBuffer>> {
        let heaviest = [self.interrupted.holders().next(), self.finished.holders().next()];
        let (holder, _) = heaviest.into_iter().flatten().max_by_key(|(_, count)| *count)?;
        self.first_of(holder)
    }
}

#[derive(Default)]
pub(crate) struct Streams {
    all: Table<StreamId, Arc<ReplayBuffer>>,
    /// The streams that take each session's notifications, oldest first.
    listening: Table<SessionKey, Vec<Arc<ReplayBuffer>>>,
    deserted: Mutex<Deserted>,
}

/// Opening and finding.
impl Streams {
    /// Adds a new stream, and returns its first reader.
    pub fn open(&self, buffer: ReplayBuffer, place: Option<StreamPlace>) -> Reader {
        let buffer = Arc::new(buffer);
        self.all.insert(buffer.id, Arc::clone(&buffer));
        self.listen(&buffer);
        // A shutdown that began just now has not seen it.
        if buffer.server.is_shutting_down() {
            buffer.close();
        }
        Reader::new(buffer, 0, place)
    }

    /// Makes a stream the one that gets its session's notifications.
    fn listen(&self, buffer: &Arc<ReplayBuffer>) {
        if buffer.purpose != Purpose::Call {
            let mut streams = self.listening.entry(buffer.key).or_default();
            streams.retain(|other| other.id != buffer.id && other.deserted_at().is_none());
            streams.push(Arc::clone(buffer));
        }
    }

    pub fn get(&self, owner: Owner, id: StreamId) -> Option<Arc<ReplayBuffer>> {
        let buffer = self.all.get(&id)?;
        (buffer.key.owner == owner).then(|| Arc::clone(&buffer))
    }

    /// A stream of this session's that can be resumed.
    pub fn resumable(&self, session: SessionKey, id: StreamId) -> Option<Arc<ReplayBuffer>> {
        self.get(session.owner, id).filter(|buffer| buffer.key == session && buffer.can_resume)
    }

    /// Reads a stream from after the message with this number, unless that would leave a gap.
    /// A stream of notifications needs the caller whom they are for.
    pub fn resume(
        &self,
        buffer: Arc<ReplayBuffer>,
        after: u64,
        caller: Option<&Caller>,
        place: &mut Option<StreamPlace>,
    ) -> Option<Reader> {
        let mut deserted = lock(&self.deserted);
        let count = buffer.rewind(after, caller)?;
        deserted.remove(&buffer);
        drop(deserted);
        self.listen(&buffer);
        Some(Reader::new(buffer, count, place.take()))
    }

    pub fn is_listening(&self, session: SessionKey) -> bool {
        self.listening.contains_key(&session)
    }

    /// Lets a session's streams go on under a token that a request has brought.
    pub fn renew(&self, session: SessionKey, fresh: &Principal) {
        if let Some(streams) = self.listening.get(&session) {
            streams.iter().for_each(|buffer| buffer.renew(fresh));
        }
    }
}

/// Ending.
impl Streams {
    /// Notes that a reader has left. A stream that can be resumed is kept for a while.
    pub(super) fn disconnect(&self, buffer: &Arc<ReplayBuffer>, reader: u64) {
        if !buffer.can_resume {
            return self.remove(buffer);
        }
        let mut deserted = lock(&self.deserted);
        if !buffer.leave(reader) {
            return;
        }
        if buffer.is_aborted() {
            drop(deserted);
            return self.remove(buffer);
        }
        let kept = Arc::clone(buffer);
        buffer.replace_desertion(Some(match buffer.is_exhausted() {
            true => Desertion::Finished(deserted.finished.push(buffer.holder, kept, 1)),
            false => Desertion::Interrupted(deserted.interrupted.push(buffer.holder, kept, 1)),
        }));
        let is_crowded = deserted.len() > buffer.server.current_limits().replay_streams;
        let excess = is_crowded.then(|| deserted.first_in_excess()).flatten();
        let runtime = tokio::runtime::Handle::try_current().ok().filter(|_| !deserted.has_sweeper);
        deserted.has_sweeper |= runtime.is_some();
        drop(deserted);
        if let Some(runtime) = runtime {
            runtime.spawn(sweep(buffer.server.clone()));
        }
        if let Some(excess) = excess {
            self.remove(&excess);
        }
    }

    fn remove(&self, buffer: &ReplayBuffer) {
        buffer.abort();
        if buffer.can_resume {
            lock(&self.deserted).remove(buffer);
        }
        self.all.remove(&buffer.id);
        self.listening.remove_if_mut(&buffer.key, |_, streams| {
            streams.retain(|other| other.id != buffer.id);
            streams.is_empty()
        });
    }

    /// Ends one deserted stream so that `holder` may have `bytes` more, and says whether there was
    /// one. It is that of the heaviest holder, who must be `holder` itself or have more than it would.
    pub fn evict_for(&self, holder: Holder, bytes: usize, output: Budget<'_>) -> bool {
        let wanted = output.held_by(holder) + bytes;
        let deserted = lock(&self.deserted);
        let others = deserted.finished.holders().chain(deserted.interrupted.holders());
        let heaviest = others.map(|(other, _)| (output.held_by(other), other)).max();
        let victim = heaviest.filter(|(held, _)| *held > wanted).map_or(holder, |(_, other)| other);
        let Some(buffer) = deserted.first_of(victim) else { return false };
        drop(deserted);
        buffer.evict();
        self.remove(&buffer);
        true
    }

    /// Stops sending a session's notifications from here, and returns the streams that had them.
    pub fn stop_listening(&self, session: SessionKey) -> Vec<Arc<ReplayBuffer>> {
        self.listening.remove(&session).map(|(_, streams)| streams).unwrap_or_default()
    }

    /// Lets every stream end once its calls have.
    pub fn close_all(&self) {
        self.all.iter().for_each(|buffer| buffer.close());
    }
}

/// Forgets the deserted streams whose `resume_window` has passed, for as long as there are any.
async fn sweep(server: Server) {
    const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
    let streams = &server.live().streams;
    let is_stale = |buffer: &ReplayBuffer| {
        let window = buffer.server.current_limits().resume_window;
        buffer.deserted_at().is_some_and(|since| since.elapsed() > window)
    };
    loop {
        tokio::time::sleep(SHORTEST_PAUSE.max(server.current_limits().resume_window / 8)).await;
        let stale: Vec<Arc<ReplayBuffer>> = {
            let mut deserted = lock(&streams.deserted);
            if deserted.len() == 0 {
                deserted.has_sweeper = false;
                return;
            }
            let all = deserted
                .finished
                .in_order_of_eviction()
                .chain(deserted.interrupted.in_order_of_eviction());
            all.map(|(_, buffer)| buffer).filter(|buffer| is_stale(buffer)).cloned().collect()
        };
        stale.iter().for_each(|buffer| streams.remove(buffer));
    }
}

/// Of a session's streams, the newest that has a reader, or else the newest.
fn choose(streams: &[Arc<ReplayBuffer>]) -> Option<Arc<ReplayBuffer>> {
    let with_reader = streams.iter().rfind(|buffer| buffer.deserted_at().is_none());
    with_reader.or(streams.last()).cloned()
}

/// Notifications.
impl Streams {
    /// The stream that takes a session's notifications.
    pub fn one_of(&self, session: SessionKey) -> Option<Arc<ReplayBuffer>> {
        choose(&self.listening.get(&session)?)
    }

    pub fn one_of_each_session(&self) -> Vec<Arc<ReplayBuffer>> {
        self.listening.iter().filter_map(|streams| choose(&streams)).collect()
    }

    pub fn list_changed(&self, kind: ListKind) {
        for buffer in self.one_of_each_session() {
            buffer.list_changed(kind);
        }
    }

    /// Takes the URI as the author spelled it, and its normal form.
    pub fn resource_updated(&self, updated: &str, key: &str, sessions: &SessionRecords) {
        let topics = topics(updated, key);
        for buffer in self.one_of_each_session() {
            buffer.tell_subscriber(topics, sessions);
        }
    }

    /// Tells each session to look again at the resources that it has subscribed to.
    pub async fn tell_of_resources(&self, sessions: &SessionRecords) {
        for buffer in self.one_of_each_session() {
            for subscription in sessions.subscriptions_of(buffer.key) {
                buffer.tell_of_resource(&subscription);
                tokio::task::consume_budget().await;
            }
        }
    }

    /// Tells a session to look again at one resource.
    pub fn tell_of_resource(&self, session: SessionKey, subscription: &Subscription) {
        let newest = self.listening.get(&session).and_then(|streams| streams.last().cloned());
        if let Some(buffer) = newest {
            buffer.tell_of_resource(subscription);
        }
    }
}

/// A subscription of version 1 stands under the URI as it was spelled.
fn topics<'a>(updated: &'a str, key: &'a str) -> [(Topic, &'a str); 2] {
    [(Topic::of(key), key), (Topic::of(updated), updated)]
}

impl ReplayBuffer {
    /// Like [`Streams::resource_updated`], for this stream alone.
    pub fn resource_updated(&self, updated: &str, key: &str, sessions: &SessionRecords) {
        self.tell_subscriber(topics(updated, key), sessions);
    }

    fn tell_subscriber(&self, topics: [(Topic, &str); 2], sessions: &SessionRecords) {
        let subscribed = |(topic, uri)| Some((sessions.subscription(self.key, topic)?, uri));
        let Some((subscription, uri)) = topics.into_iter().find_map(subscribed) else { return };
        self.tell_of_uri(subscription.spelling.as_deref().unwrap_or(uri), &subscription);
    }

    fn tell_of_resource(&self, subscription: &Subscription) {
        if let Some(uri) = &subscription.spelling {
            self.tell_of_uri(uri, subscription);
        }
    }

    fn tell_of_uri(&self, uri: &str, subscription: &Subscription) {
        let Some(caller) = self.subscriber() else { return };
        let access =
            Access { server: &self.server, caller: &caller, method: "resources/subscribe" };
        if may_hear_of(access, uri, &subscription.scopes) {
            self.notify(Notification::ResourceUpdated(uri));
        }
    }

    pub fn notify(&self, notification: Notification<'_>) {
        let message = encode::notification(self.session().revision, notification, None);
        self.push(Outgoing::small(message), EntryKind::Change);
    }

    /// Another clone of the server may have changed, while this one has declared that it never does.
    pub fn list_changed(&self, kind: ListKind) {
        if self.server.config().registry.may_change() {
            self.notify(Notification::ListChanged(kind));
        }
    }

    /// Tells its client to look again at every list and at its resources, since it may have missed changes.
    pub fn tell_of_gap(&self) {
        LISTS.into_iter().for_each(|kind| self.list_changed(kind));
        for subscription in self.server.live().sessions.subscriptions_of(self.key) {
            self.tell_of_resource(&subscription);
        }
    }
}
