//! The little about a session that its id cannot carry: a log level, subscriptions, deletion.

use std::{
    collections::{HashSet, VecDeque},
    sync::Mutex,
};

use mcp_types::{jsonrpc::Error, model::LogLevel};
use tokio::time::Instant;

use super::Table;
use crate::{
    base::{
        limits::{Limits, reached},
        lock,
        seal::digest,
        session::SessionKey,
    },
    cluster::note::Fact,
};

/// Stands for a URI, so that a subscription's size does not depend on the client.
pub(crate) fn topic(uri: &str) -> u128 {
    digest(&[uri.as_bytes()])
}

#[derive(Default)]
struct Record {
    log_level: Option<LogLevel>,
    topics: HashSet<u128>,
}

/// Oldest first, for eviction. Writers hold this lock and readers do not.
#[derive(Default)]
struct Ages {
    deleted: VecDeque<(Instant, SessionKey)>,
    records: VecDeque<(Instant, SessionKey)>,
    topics: usize,
    /// What the fact that is being recorded has displaced.
    forgotten: Forgotten,
}

/// Facts that no longer hold, which a shared store need not keep either.
pub(crate) type Forgotten = Vec<(SessionKey, Fact)>;

#[derive(Default)]
pub(crate) struct Sessions {
    deleted: Table<SessionKey, ()>,
    records: Table<SessionKey, Record>,
    ages: Mutex<Ages>,
}

impl Sessions {
    pub fn is_deleted(&self, session: SessionKey) -> bool {
        self.deleted.contains_key(&session)
    }

    pub fn log_level(&self, session: SessionKey) -> Option<LogLevel> {
        self.records.get(&session)?.log_level
    }

    pub fn is_subscribed(&self, session: SessionKey, topic: u128) -> bool {
        self.records.get(&session).is_some_and(|record| record.topics.contains(&topic))
    }

    /// Records a fact. Room is made by forgetting the oldest sessions that are not `is_listening`.
    pub fn apply(
        &self,
        session: SessionKey,
        fact: &Fact,
        limits: &Limits,
        is_listening: impl Fn(SessionKey) -> bool,
    ) -> Result<Forgotten, Error> {
        let mut ages = lock(&self.ages);
        match *fact {
            Fact::Deleted => self.delete(&mut ages, session, limits),
            Fact::Unsubscribed(topic) => {
                let removed = self
                    .records
                    .get_mut(&session)
                    .is_some_and(|mut record| record.topics.remove(&topic));
                ages.topics -= usize::from(removed);
            }
            Fact::LogLevel(_) | Fact::Subscribed(_) => {
                self.make_room(&mut ages, limits, is_listening)?;
                let mut record = self.records.entry(session).or_insert_with(|| {
                    ages.records.push_back((Instant::now(), session));
                    Record::default()
                });
                match *fact {
                    Fact::LogLevel(level) => record.log_level = Some(level),
                    Fact::Subscribed(topic) if !record.topics.contains(&topic) => {
                        if record.topics.len() >= limits.subscriptions {
                            return Err(reached("subscriptions", limits.subscriptions));
                        }
                        record.topics.insert(topic);
                        ages.topics += 1;
                    }
                    _ => {}
                }
            }
        }
        Ok(std::mem::take(&mut ages.forgotten))
    }

    fn delete(&self, ages: &mut Ages, session: SessionKey, limits: &Limits) {
        if self.deleted.insert(session, ()).is_none() {
            ages.deleted.push_back((Instant::now(), session));
        }
        while let Some(&(since, oldest)) = ages.deleted.front()
            && (ages.deleted.len() > limits.session_records
                || since.elapsed() > limits.session_lifetime)
        {
            ages.deleted.pop_front();
            self.deleted.remove(&oldest);
            ages.forgotten.push((oldest, Fact::Deleted));
        }
        self.forget(ages, session);
    }

    fn forget(&self, ages: &mut Ages, session: SessionKey) {
        if let Some((_, Record { log_level, topics })) = self.records.remove(&session) {
            ages.topics -= topics.len();
            let facts =
                topics.into_iter().map(Fact::Subscribed).chain(log_level.map(Fact::LogLevel));
            ages.forgotten.extend(facts.map(|fact| (session, fact)));
        }
    }

    fn make_room(
        &self,
        ages: &mut Ages,
        limits: &Limits,
        is_listening: impl Fn(SessionKey) -> bool,
    ) -> Result<(), Error> {
        const MOST_TRIES: usize = 256;
        for _ in 0..MOST_TRIES {
            let is_full = ages.records.len() + ages.topics >= limits.session_records;
            match ages.records.front() {
                Some(&(since, oldest)) if is_full || since.elapsed() > limits.session_lifetime => {
                    ages.records.pop_front();
                    if is_listening(oldest) {
                        ages.records.push_back((Instant::now(), oldest));
                    } else {
                        self.forget(ages, oldest);
                    }
                }
                _ => return Ok(()),
            }
        }
        let has_room = ages.records.len() + ages.topics < limits.session_records;
        has_room.then_some(()).ok_or_else(|| reached("session_records", limits.session_records))
    }
}
