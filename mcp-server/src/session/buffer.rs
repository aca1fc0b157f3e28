//! One stream of messages to a handshake client: numbered, bounded, and open to one reader at a time.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
    task::{Poll, Waker},
};

use bytes::Bytes;
use tokio::{
    sync::Notify,
    time::{Instant, timeout, timeout_at},
};

use super::{id::Session, streams::Desertion, subscriber::Subscriber};
use crate::{
    account::{Holder, Part, Permit, SMALL_BYTES},
    base::{
        caller::Caller,
        ids::{SessionKey, StreamId},
        lock,
        principal::Principal,
        seal::random,
    },
    server::{Server, access::Gate},
    transport::Outgoing,
};

/// Unread bytes above which writers that can wait do so.
const COMFORTABLE_BACKLOG: usize = 1 << 20;
/// What a message costs besides its bytes.
const ENTRY_BYTES: usize = 160;
/// So much of what was read any stream may keep. Beyond it, room is taken in steps of this size.
const HISTORY_STEP_BYTES: usize = 4096;
/// Headers up to this size are bounded by the number of streams that are kept.
const SMALL_HEAD_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The messages of one request.
    Call,
    /// A session's notifications.
    Changes,
    /// Everything for one client, as on HTTP+SSE.
    Everything,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EntryKind {
    /// A response. It is kept whatever the limits, since its call has had its effects.
    Reply,
    /// Anything else that a call sends.
    OfCall,
    /// A notification of a change, which only a good token may hear.
    Change,
}

struct Entry {
    /// It holds its share of `output_bytes` until it is both forgotten and written.
    message: Bytes,
    kind: EntryKind,
}

impl Entry {
    fn bytes(&self) -> usize {
        self.message.len() + ENTRY_BYTES
    }
}

pub(crate) struct ReplayBuffer {
    pub id: StreamId,
    pub key: SessionKey,
    pub holder: Holder,
    pub purpose: Purpose,
    pub can_resume: bool,
    pub server: Server,
    /// What a request must pass to resume it.
    pub gate: Option<Gate>,
    state: Mutex<State>,
    changed: Notify,
}

/// How far a stream is from its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Open,
    /// It ends once its writers are done and everything is read.
    Closing,
    /// The same, but it has missed something, so it cannot be resumed.
    Superseded,
    /// It has ended. Its calls may run on for `resume_window`.
    Aborted,
    /// It has ended, and so must its calls, for their memory is needed.
    Evicted,
}

struct State {
    session: Session,
    /// The session's id, once it is worth restoring. HTTP+SSE sends it as the id of each event.
    session_id: Option<Arc<str>>,
    subscriber: Option<Subscriber>,
    phase: Phase,
    entries: VecDeque<Entry>,
    /// How many messages have been dropped from the front, and how many have been read.
    forgotten: u64,
    read: u64,
    kept_bytes: usize,
    /// The room for those, which is taken apart from what is unread.
    history: Option<Permit>,
    unread_bytes: usize,
    /// The part of those that is not responses.
    unread_notification_bytes: usize,
    writers: usize,
    /// Counts readers, so that one that has been replaced knows it.
    reader: u64,
    reader_waker: Option<Waker>,
    deserted_at: Option<Instant>,
    desertion: Option<Desertion>,
    /// The room for its subscriber's headers, once no reader's place covers them.
    head_room: Option<Permit>,
}

impl ReplayBuffer {
    pub fn new(
        server: &Server,
        session: &Session,
        caller: &Caller,
        purpose: Purpose,
        gate: Option<Gate>,
    ) -> Self {
        let is_closing = purpose == Purpose::Call || server.is_shutting_down();
        let state = State {
            session: session.clone(),
            session_id: None,
            subscriber: (purpose != Purpose::Call).then(|| Subscriber::new(caller, session)),
            phase: if is_closing { Phase::Closing } else { Phase::Open },
            entries: VecDeque::new(),
            forgotten: 0,
            read: 0,
            kept_bytes: 0,
            history: None,
            unread_bytes: 0,
            unread_notification_bytes: 0,
            writers: 0,
            reader: 0,
            reader_waker: None,
            deserted_at: None,
            desertion: None,
            head_room: None,
        };
        // Without a handshake, a client has no session id to come back with.
        let can_resume = purpose != Purpose::Everything && !session.is_assumed;
        let lasts = can_resume || purpose == Purpose::Everything;
        let holder = Holder::of(caller, lasts.then_some(session.nonce));
        // Small messages are never refused, so this is where a holder's deserted streams give way.
        server.make_output_room(holder, 0);
        Self {
            id: StreamId(random()),
            key: session.key(caller),
            holder,
            purpose,
            can_resume,
            server: server.clone(),
            gate,
            state: Mutex::new(state),
            changed: Notify::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Changes the state, and wakes whoever waits on it.
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = self.update_for_reader(change);
        self.changed.notify_waiters();
        result
    }

    /// Makes a change that no writer waits for. There may be thousands of those.
    fn update_for_reader<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let result = change(&mut state);
        let reader = state.reader_waker.take();
        drop(state);
        if let Some(reader) = reader {
            reader.wake();
        }
        result
    }
}

/// Its session and its subscriber.
impl ReplayBuffer {
    pub fn session(&self) -> Session {
        self.state().session.clone()
    }

    pub fn session_id(&self) -> Option<Arc<str>> {
        self.state().session_id.clone()
    }

    /// Takes the session that a handshake has begun.
    pub fn set_session(&self, session: Session) {
        let id = session.encode(self.server.keys(), self.key.owner);
        let mut state = self.state();
        if let Some(subscriber) = &mut state.subscriber {
            subscriber.follow(&session);
        }
        state.session_id = Some(id.into());
        state.session = session;
    }

    /// Whom its notifications are for.
    pub fn subscriber(&self) -> Option<Arc<Caller>> {
        self.state().subscriber.as_mut().map(Subscriber::caller)
    }

    pub fn renew(&self, fresh: &Principal) {
        if let Some(subscriber) = &mut self.state().subscriber {
            subscriber.renew(fresh);
        }
    }

    pub fn has_expired(&self) -> bool {
        self.state().subscriber.as_mut().is_some_and(Subscriber::has_expired)
    }

    /// When its token expires.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.state().subscriber.as_ref()?.deadline()
    }
}

/// Writing.
impl ReplayBuffer {
    /// Adds a message. Without room for a notification the stream ends, rather than go on with a gap.
    pub fn push(&self, message: Outgoing, kind: EntryKind) {
        let bytes = message.as_bytes().len() + ENTRY_BYTES;
        if kind != EntryKind::Reply && !self.has_room_for_notification(kind, bytes) {
            return self.abort();
        }
        let room = self.server.budget(Part::Output).charge(self.holder, bytes);
        let message = message.into_kept_bytes(room);
        self.update_for_reader(|state| {
            if state.phase < Phase::Aborted {
                let entry = Entry { message, kind };
                state.count_unread(&entry, usize::saturating_add);
                state.entries.push_back(entry);
            }
        });
    }

    fn has_room_for_notification(&self, kind: EntryKind, bytes: usize) -> bool {
        let state = self.state();
        let backlog = state.unread_notification_bytes;
        let reply_backlog = state.unread_bytes - backlog;
        // A call waits for the reader after each message, so only their number makes a backlog.
        let is_paced = kind == EntryKind::OfCall && state.deserted_at.is_none();
        drop(state);
        if backlog > self.server.current_limits().unread_bytes && !is_paced {
            return false;
        }
        // Notifications queue up behind results, and must not cost a reader those.
        let is_negligible = backlog <= SMALL_BYTES.max(reply_backlog / 8);
        // A large message of a call has its room already, and its writer waits from here on.
        let has_waited = is_paced && backlog <= COMFORTABLE_BACKLOG && bytes > COMFORTABLE_BACKLOG;
        is_negligible || has_waited || self.server.make_output_room(self.holder, bytes)
    }

    /// Waits until the reader has caught up. One that reads nothing for too long loses the stream.
    pub async fn room(&self) {
        loop {
            let changed = self.changed.notified();
            let read = {
                let state = self.state();
                if state.deserted_at.is_some() || self.is_comfortable(state.unread_bytes) {
                    return;
                }
                state.read
            };
            let stall_timeout = self.server.current_limits().stall_timeout;
            if timeout(stall_timeout, changed).await.is_err() && self.state().read == read {
                return self.abort();
            }
        }
    }

    fn is_comfortable(&self, unread_bytes: usize) -> bool {
        unread_bytes <= SMALL_BYTES
            || (unread_bytes <= COMFORTABLE_BACKLOG && self.is_within_share())
    }

    fn is_within_share(&self) -> bool {
        self.server.budget(Part::Output).check(self.holder, SMALL_BYTES).is_ok()
    }

    /// Waits until the stream has had no reader for `resume_window`, or is evicted.
    pub async fn given_up(&self) {
        loop {
            let changed = self.changed.notified();
            let (phase, deserted_at) = {
                let state = self.state();
                (state.phase, state.deserted_at)
            };
            if phase == Phase::Evicted {
                return;
            }
            match deserted_at.map(|since| since + self.server.current_limits().resume_window) {
                None => changed.await,
                Some(deadline) if timeout_at(deadline, changed).await.is_err() => return,
                Some(_) => {}
            }
        }
    }
}

/// Ending.
impl ReplayBuffer {
    /// Lets it end once its calls have.
    pub fn close(&self) {
        self.update(|state| state.enter(Phase::Closing));
    }

    /// Ends a stream that no longer gets its session's notifications, since it would have a gap.
    pub fn supersede(&self) {
        self.update(|state| state.enter(Phase::Superseded));
    }

    /// Ends it at once, and frees what it holds.
    pub fn abort(&self) {
        self.update(|state| state.enter(Phase::Aborted));
    }

    /// Ends it at once, and its calls with it.
    pub(super) fn evict(&self) {
        self.update(|state| state.enter(Phase::Evicted));
    }

    pub fn is_closing(&self) -> bool {
        self.state().phase >= Phase::Closing
    }

    /// Whether everything has been written and read.
    pub fn is_exhausted(&self) -> bool {
        let state = self.state();
        state.phase >= Phase::Closing && state.writers == 0 && state.unread_bytes == 0
    }
}

/// Reading.
impl ReplayBuffer {
    /// The next message and its number, for the reader with this count.
    pub(super) fn poll_read(&self, reader: u64, waker: &Waker) -> Poll<Option<(u64, Bytes)>> {
        let state = &mut *self.state();
        if state.reader != reader || state.phase >= Phase::Aborted {
            return Poll::Ready(None);
        }
        let has_expired = state.subscriber.as_mut().is_some_and(Subscriber::has_expired);
        if has_expired && self.purpose == Purpose::Changes {
            return Poll::Ready(None);
        }
        let backlog = state.unread_bytes;
        while let Some((message, kind)) = state.advance() {
            self.forget_old(state);
            let has_fallen_to = |mark: usize| backlog > mark && state.unread_bytes <= mark;
            if has_fallen_to(COMFORTABLE_BACKLOG) || has_fallen_to(SMALL_BYTES) {
                self.changed.notify_waiters();
            }
            if !(has_expired && kind == EntryKind::Change) {
                return Poll::Ready(Some((state.read, message)));
            }
            state.enter(Phase::Superseded);
        }
        if (state.phase >= Phase::Closing || has_expired) && state.writers == 0 {
            if self.purpose == Purpose::Everything {
                // Nobody will read on, so no call may be accepted for it any more.
                state.enter(Phase::Aborted);
            }
            return Poll::Ready(None);
        }
        state.reader_waker = Some(waker.clone());
        Poll::Pending
    }

    /// Drops what has been read, as far as it is not kept for resuming.
    fn forget_old(&self, state: &mut State) {
        // The newest message stays whatever its size: it is the likeliest to have been lost.
        let (most_bytes, fewest_messages) =
            if self.can_resume { (self.room_for_history(state), 1) } else { (0, 0) };
        while state.kept_bytes > most_bytes && state.read - state.forgotten > fewest_messages {
            state.kept_bytes -= state.entries.pop_front().as_ref().map_or(0, Entry::bytes);
            state.forgotten += 1;
        }
    }

    /// How much of what was read it may keep. That depends on its own holder's share, so what others
    /// leave unread does not cost it a resume.
    fn room_for_history(&self, state: &mut State) -> usize {
        let wanted = state.kept_bytes.min(self.server.current_limits().replay_bytes);
        if wanted <= HISTORY_STEP_BYTES {
            return wanted;
        }
        let history = self.server.budget(Part::History);
        let room = state.history.get_or_insert_with(|| history.charge(self.holder, 0));
        if wanted > room.amount() && self.is_within_share() {
            history.resize(room, wanted.next_multiple_of(HISTORY_STEP_BYTES)).ok();
        }
        wanted.min(room.amount().max(HISTORY_STEP_BYTES))
    }

    /// Starts a new reader after the message with this number, unless that would leave a gap.
    /// Notifications that were kept for one token go only to one that is as good.
    pub(super) fn rewind(&self, after: u64, caller: Option<&Caller>) -> Option<u64> {
        let resume_window = self.server.current_limits().resume_window;
        self.update(|state| {
            let kept = usize::try_from(after.checked_sub(state.forgotten)?).ok()?;
            let is_stale = state.deserted_at.is_some_and(|since| since.elapsed() > resume_window);
            if kept > state.entries.len() || state.phase >= Phase::Superseded || is_stale {
                return None;
            }
            if let Some(subscriber) = &mut state.subscriber {
                let caller = caller?;
                let earlier = subscriber.caller();
                if !earlier.scopes().iter().all(|scope| caller.scopes().contains(scope)) {
                    return None;
                }
                *subscriber = Subscriber::new(caller, &state.session);
            }
            state.read = after;
            state.recount(kept);
            state.deserted_at = None;
            state.head_room = None;
            state.reader += 1;
            Some(state.reader)
        })
    }

    /// Notes that a reader has left, and says whether it was the current one.
    pub(super) fn leave(&self, reader: u64) -> bool {
        self.update(|state| {
            let is_current = state.reader == reader;
            if is_current {
                state.deserted_at = Some(Instant::now());
                let head_bytes =
                    state.subscriber.as_mut().map_or(0, |one| one.caller().head_bytes());
                if head_bytes > SMALL_HEAD_BYTES {
                    let output = self.server.budget(Part::Output);
                    state.head_room = Some(output.charge(self.holder, head_bytes));
                }
            }
            is_current
        })
    }

    pub(super) fn is_aborted(&self) -> bool {
        self.state().phase >= Phase::Aborted
    }

    pub(super) fn deserted_at(&self) -> Option<Instant> {
        self.state().deserted_at
    }

    /// Sets its place among the deserted streams, and returns the one that it had.
    pub(super) fn replace_desertion(&self, desertion: Option<Desertion>) -> Option<Desertion> {
        std::mem::replace(&mut self.state().desertion, desertion)
    }
}

impl State {
    /// A stream never goes back to an earlier phase.
    fn enter(&mut self, phase: Phase) {
        self.phase = self.phase.max(phase);
        if phase >= Phase::Aborted {
            self.entries = VecDeque::new();
            self.history = None;
            self.recount(0);
            self.deserted_at.get_or_insert_with(Instant::now);
        }
    }

    /// Marks the next unread message as read.
    fn advance(&mut self) -> Option<(Bytes, EntryKind)> {
        let next = self.entries.get((self.read - self.forgotten) as usize)?;
        let entry = Entry { message: next.message.clone(), kind: next.kind };
        self.read += 1;
        self.kept_bytes += entry.bytes();
        self.count_unread(&entry, usize::saturating_sub);
        Some((entry.message, entry.kind))
    }

    fn count_unread(&mut self, entry: &Entry, operation: fn(usize, usize) -> usize) {
        self.unread_bytes = operation(self.unread_bytes, entry.bytes());
        if entry.kind != EntryKind::Reply {
            self.unread_notification_bytes =
                operation(self.unread_notification_bytes, entry.bytes());
        }
    }

    /// Counts anew, when the first `kept` entries are the ones that have been read.
    fn recount(&mut self, kept: usize) {
        let unread = || self.entries.iter().skip(kept);
        self.kept_bytes = self.entries.iter().take(kept).map(Entry::bytes).sum();
        self.unread_bytes = unread().map(Entry::bytes).sum();
        let notifications = unread().filter(|entry| entry.kind != EntryKind::Reply);
        self.unread_notification_bytes = notifications.map(Entry::bytes).sum();
    }
}

/// Keeps a stream open until it is dropped.
pub(crate) struct Writer(Arc<ReplayBuffer>);

impl Writer {
    /// There is none for a stream that has ended.
    pub fn new(buffer: &Arc<ReplayBuffer>) -> Option<Self> {
        let mut state = buffer.state();
        if state.phase >= Phase::Aborted {
            return None;
        }
        state.writers += 1;
        Some(Self(Arc::clone(buffer)))
    }

    pub fn buffer(&self) -> &ReplayBuffer {
        &self.0
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.update_for_reader(|state| state.writers -= 1);
    }
}

/// A reader's place among the open streams, and the room for its caller's headers.
pub(crate) struct StreamPlace {
    pub _place: Permit,
    pub _head: Permit,
}
