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

use crate::{
    base::{
        lock,
        quota::{Permit, Seat},
        session::{Session, SessionKey},
    },
    ctx::state::Settings,
};

/// Unread bytes above which writers that can wait do so.
const COMFORTABLE_BACKLOG: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The messages of one request. It can be resumed.
    Call,
    /// A session's notifications. It can be resumed.
    Changes,
    /// Everything for one client, as on HTTP+SSE. It ends with its reader.
    Everything,
}

pub(crate) struct Log {
    pub id: u128,
    pub key: SessionKey,
    pub purpose: Purpose,
    pub settings: Arc<Settings>,
    state: Mutex<State>,
    changed: Notify,
}

pub(crate) struct State {
    pub session: Session,
    /// The session's id, once it is worth restoring. HTTP+SSE sends it as the id of each event.
    pub session_id: Option<Arc<str>>,
    /// Each message, with its share of `output_bytes`.
    entries: VecDeque<(Bytes, Permit)>,
    /// How many messages have been dropped from the front, and how many have been read.
    forgotten: u64,
    read: u64,
    kept_bytes: usize,
    unread_bytes: usize,
    pub writers: usize,
    /// It ends once its writers are done and everything is read.
    pub is_closing: bool,
    pub is_broken: bool,
    is_superseded: bool,
    /// Counts readers, so that one that has been replaced knows it.
    pub reader: u64,
    pub deserted_at: Option<Instant>,
    pub seat: Option<Seat>,
    waker: Option<Waker>,
}

impl Log {
    pub fn new(
        id: u128,
        key: SessionKey,
        purpose: Purpose,
        session: Session,
        settings: Arc<Settings>,
    ) -> Self {
        let state = State {
            session,
            session_id: None,
            entries: VecDeque::new(),
            forgotten: 0,
            read: 0,
            kept_bytes: 0,
            unread_bytes: 0,
            writers: 0,
            is_closing: purpose == Purpose::Call,
            is_broken: false,
            is_superseded: false,
            reader: 0,
            deserted_at: None,
            seat: None,
            waker: None,
        };
        Self { id, key, purpose, settings, state: Mutex::new(state), changed: Notify::new() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Changes the state, and wakes whoever waits on it.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let result = change(&mut state);
        let reader = state.waker.take();
        drop(state);
        reader.into_iter().for_each(Waker::wake);
        self.changed.notify_waiters();
        result
    }

    /// Adds a message. Without room for it the stream ends, rather than go on with a gap.
    pub fn push(&self, message: Bytes, room: Option<Permit>) {
        self.update(|state| match room {
            Some(room)
                if !state.is_broken && state.unread_bytes <= self.settings.limits.unread_bytes =>
            {
                state.unread_bytes += room.amount();
                state.entries.push_back((message, room));
            }
            _ => state.shatter(),
        });
    }

    /// Ends a stream that no longer gets its session's notifications, since it would have a gap.
    pub fn supersede(&self) {
        self.update(|state| (state.is_superseded, state.is_closing) = (true, true));
    }

    /// The next message and its number, for the reader with this count.
    pub fn poll_read(&self, reader: u64, waker: &Waker) -> Poll<Option<(u64, Bytes)>> {
        let mut state = self.state();
        if state.reader != reader || state.is_broken {
            return Poll::Ready(None);
        }
        let Some((message, room)) = state.entries.get((state.read - state.forgotten) as usize)
        else {
            if state.is_closing && state.writers == 0 {
                // Nobody will read on, so no call may be accepted for it any more.
                state.is_broken = self.purpose == Purpose::Everything;
                return Poll::Ready(None);
            }
            state.waker = Some(waker.clone());
            return Poll::Pending;
        };
        let (message, size) = (message.clone(), room.amount());
        let was_crowded = state.unread_bytes > COMFORTABLE_BACKLOG;
        state.read += 1;
        state.unread_bytes -= size;
        state.kept_bytes += size;
        // The newest message stays whatever its size: it is the likeliest to have been lost.
        let (most_bytes, fewest) = match self.purpose {
            Purpose::Everything => (0, 0),
            _ => (self.settings.limits.replay_bytes, 1),
        };
        while state.kept_bytes > most_bytes && state.read - state.forgotten > fewest {
            state.kept_bytes -= state.entries.pop_front().map_or(0, |(_, room)| room.amount());
            state.forgotten += 1;
        }
        if was_crowded {
            self.changed.notify_waiters();
        }
        Poll::Ready(Some((state.read, message)))
    }

    /// Waits until the reader has caught up. One that reads nothing for too long loses the stream.
    pub async fn room(&self) {
        loop {
            let changed = self.changed.notified();
            let read = match &*self.state() {
                state
                    if state.unread_bytes <= COMFORTABLE_BACKLOG || state.deserted_at.is_some() =>
                {
                    return;
                }
                state => state.read,
            };
            if timeout(self.settings.limits.stall_timeout, changed).await.is_err()
                && self.state().read == read
            {
                return self.update(State::shatter);
            }
        }
    }

    /// Waits until the stream has had no reader for `resume_window`.
    pub async fn deserted(&self) {
        loop {
            let changed = self.changed.notified();
            let since = self.state().deserted_at;
            match since.and_then(|since| since.checked_add(self.settings.limits.resume_window)) {
                None => changed.await,
                Some(deadline) if timeout_at(deadline, changed).await.is_err() => return,
                Some(_) => {}
            }
        }
    }
}

impl State {
    /// Ends the stream at once, and frees what it holds.
    pub fn shatter(&mut self) {
        self.is_broken = true;
        self.entries = VecDeque::new();
        (self.kept_bytes, self.unread_bytes, self.seat) = (0, 0, None);
        self.deserted_at.get_or_insert_with(Instant::now);
    }

    /// Whether everything has been written and read.
    pub fn is_exhausted(&self) -> bool {
        self.is_closing && self.writers == 0 && self.unread_bytes == 0
    }

    /// Starts a new reader after the message with this number, unless that would leave a gap.
    pub fn rewind(&mut self, after: u64) -> Option<u64> {
        let kept = usize::try_from(after.checked_sub(self.forgotten)?).ok();
        let kept = kept
            .filter(|kept| *kept <= self.entries.len() && !self.is_broken && !self.is_superseded)?;
        let total = self.kept_bytes + self.unread_bytes;
        self.kept_bytes = self.entries.iter().take(kept).map(|(_, room)| room.amount()).sum();
        self.unread_bytes = total - self.kept_bytes;
        (self.read, self.deserted_at) = (after, None);
        self.reader += 1;
        Some(self.reader)
    }
}

/// Keeps a stream open until it is dropped.
pub(crate) struct Writer(pub Arc<Log>);

impl Writer {
    pub fn new(log: Arc<Log>) -> Option<Self> {
        let mut state = log.state();
        state.writers += usize::from(!state.is_broken);
        let is_open = !state.is_broken;
        drop(state);
        is_open.then(|| Self(log))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.update(|state| state.writers -= 1);
    }
}
