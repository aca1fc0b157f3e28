//! The streams of all handshake clients, and the memory that they share.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use mcp_types::{encode, model::Notification};
use tokio::time::Instant;

use super::{
    Table,
    log::{Log, Purpose, State},
};
use crate::base::{
    caller::Owner,
    limits::Limits,
    lock,
    quota::{Budget, Permit},
    session::SessionKey,
};

/// What a message costs besides its bytes.
const ENTRY_BYTES: usize = 96;
const SMALL_EVENT_BYTES: usize = 64 * 1024;

/// Streams whose reader left, oldest first, each with the count of that reader.
#[derive(Default)]
struct Deserted {
    /// These were sent to their end, so they are the least likely to be missed.
    finished: VecDeque<(Instant, u128, u64)>,
    interrupted: VecDeque<(Instant, u128, u64)>,
}

#[derive(Default)]
pub(crate) struct Logs {
    all: Table<u128, Arc<Log>>,
    /// The streams that take each session's notifications, oldest first.
    listening: Table<SessionKey, Vec<Arc<Log>>>,
    deserted: Mutex<Deserted>,
    output: Budget,
}

impl Logs {
    pub fn insert(&self, log: &Arc<Log>) {
        self.all.insert(log.id, Arc::clone(log));
        self.listen(log);
    }

    /// Makes a stream the one that gets its session's notifications.
    pub fn listen(&self, log: &Arc<Log>) {
        if log.purpose != Purpose::Call {
            let mut logs = self.listening.entry(log.key).or_default();
            logs.retain(|other| other.id != log.id && other.state().deserted_at.is_none());
            logs.push(Arc::clone(log));
        }
    }

    pub fn get(&self, owner: Owner, id: u128) -> Option<Arc<Log>> {
        self.all.get(&id).filter(|log| log.key.owner == owner).map(|log| Arc::clone(&log))
    }

    pub fn is_listening(&self, session: SessionKey) -> bool {
        self.listening.contains_key(&session)
    }

    fn remove(&self, log: &Log) {
        self.all.remove(&log.id);
        self.listening.remove_if_mut(&log.key, |_, logs| {
            logs.retain(|other| other.id != log.id);
            logs.is_empty()
        });
        log.update(State::shatter);
    }

    /// Notes that a reader has left. A stream that can be resumed is kept for a while.
    pub fn desert(&self, log: &Log, reader: u64) {
        let can_resume = log.update(|state| {
            let is_current = state.reader == reader;
            if is_current {
                (state.deserted_at, state.seat) = (Some(Instant::now()), None);
            }
            is_current.then_some(log.purpose != Purpose::Everything && !state.is_broken)
        });
        match can_resume {
            Some(true) => {
                let is_finished = log.state().is_exhausted();
                let Deserted { finished, interrupted } = &mut *lock(&self.deserted);
                let queue = if is_finished { finished } else { interrupted };
                queue.push_back((Instant::now(), log.id, reader));
            }
            Some(false) => self.remove(log),
            None => {}
        }
        self.evict(&log.settings.limits);
    }

    /// Forgets deserted streams that are too old or too many, or that take room which live ones need.
    pub fn evict(&self, limits: &Limits) {
        loop {
            let mut deserted = lock(&self.deserted);
            let Deserted { finished, interrupted } = &mut *deserted;
            let is_crowded = finished.len() + interrupted.len() > limits.replay_streams
                || self.output.used() > limits.output_bytes / 4;
            let oldest = [finished, interrupted].into_iter().find_map(|queue| {
                queue.pop_front_if(|(since, ..)| {
                    is_crowded || since.elapsed() > limits.resume_window
                })
            });
            drop(deserted);
            let Some((_, id, reader)) = oldest else { return };
            let log = self.all.get(&id).map(|log| Arc::clone(&log));
            if let Some(log) = log.filter(|log| log.state().reader == reader) {
                self.remove(&log);
            }
        }
    }

    /// Takes a share of `output_bytes`.
    pub fn reserve(&self, bytes: usize, limits: &Limits) -> Option<Permit> {
        if self.output.used() > limits.output_bytes / 4 {
            self.evict(limits);
        }
        // Large answers that nobody reads must leave room for everyone else's small events.
        let spared = if bytes > SMALL_EVENT_BYTES { limits.output_bytes / 8 } else { 0 };
        self.output.take(bytes + ENTRY_BYTES, limits.output_bytes - spared)
    }

    pub fn push(&self, log: &Log, mut message: Vec<u8>) {
        message.shrink_to_fit();
        let room = self.reserve(message.len(), &log.settings.limits);
        log.push(message.into(), room);
    }

    /// Sends a notification on one stream of each session that `wants` it.
    pub fn notify(&self, notification: Notification<'_>, wants: impl Fn(SessionKey) -> bool) {
        let choose = |logs: &[Arc<Log>]| {
            logs.iter().rfind(|log| log.state().deserted_at.is_none()).or(logs.last()).cloned()
        };
        let logs: Vec<Arc<Log>> = self.listening.iter().filter_map(|logs| choose(&logs)).collect();
        for log in logs.iter().filter(|log| wants(log.key)) {
            let revision = log.state().session.revision;
            self.push(log, encode::notification(revision, notification, None));
        }
    }

    /// Stops sending a session's notifications from here, and returns the streams that had them.
    pub fn stop_listening(&self, session: SessionKey) -> Vec<Arc<Log>> {
        self.listening.remove(&session).map(|(_, logs)| logs).unwrap_or_default()
    }

    /// Lets every stream end once its calls have.
    pub fn close_all(&self) {
        self.all.iter().for_each(|log| log.update(|state| state.is_closing = true));
    }
}
