//! The little about a session that its id cannot carry: a log level, subscriptions, deletion.

use std::{collections::HashMap, sync::Mutex};

use mcp_types::{jsonrpc::Error, model::LogLevel};
use serde::{Deserialize, Serialize};

use super::facts::Fact;
use crate::{
    account::{
        Holder,
        fair_queue::{FairQueue, Ticket},
    },
    base::{
        Table,
        ids::{SessionKey, Topic},
        limits::{Limits, reached},
        lock,
    },
};

/// A subscription counts as one more record for each time that it holds this much text.
const BYTES_PER_RECORD: usize = 128;

/// A session's subscription to a resource. Its JSON is part of a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Subscription {
    /// How the client spelled the URI. A subscription of version 1 lacks it.
    pub spelling: Option<String>,
    /// The scopes that the resource had then.
    pub scopes: Vec<String>,
}

impl Subscription {
    fn weight(&self) -> usize {
        let texts = self.spelling.iter().chain(&self.scopes);
        1 + texts.map(String::len).sum::<usize>() / BYTES_PER_RECORD
    }
}

#[derive(Default)]
struct Record {
    log_level: Option<LogLevel>,
    subscriptions: HashMap<Topic, Subscription>,
    /// The weight of those.
    subscribed_weight: usize,
    ticket: Option<Ticket>,
}

/// The order of eviction. Writers hold this lock and readers do not.
#[derive(Default)]
struct Queues {
    deleted: FairQueue<SessionKey>,
    records: FairQueue<SessionKey>,
}

/// Facts that no longer hold, which a shared store need not keep either.
pub(crate) type Forgotten = Vec<(SessionKey, Fact)>;

#[derive(Default)]
pub(crate) struct SessionRecords {
    deleted: Table<SessionKey, ()>,
    records: Table<SessionKey, Record>,
    queues: Mutex<Queues>,
}

/// Sessions are free to make, so those of callers without a principal all count as one holder's.
fn holder(session: SessionKey) -> Holder {
    Holder::of_owner(session.owner)
}

impl SessionRecords {
    pub fn is_deleted(&self, session: SessionKey) -> bool {
        self.deleted.contains_key(&session)
    }

    pub fn log_level(&self, session: SessionKey) -> Option<LogLevel> {
        self.records.get(&session)?.log_level
    }

    pub fn subscription(&self, session: SessionKey, topic: Topic) -> Option<Subscription> {
        self.records.get(&session)?.subscriptions.get(&topic).cloned()
    }

    pub fn subscriptions_of(&self, session: SessionKey) -> Vec<Subscription> {
        let record = self.records.get(&session);
        record.map(|record| record.subscriptions.values().cloned().collect()).unwrap_or_default()
    }

    /// The sessions of which anything is known.
    pub fn sessions(&self) -> Vec<SessionKey> {
        let deleted = self.deleted.iter().map(|entry| *entry.key());
        deleted.chain(self.records.iter().map(|entry| *entry.key())).collect()
    }

    /// All that is known of a session.
    pub fn facts_of(&self, session: SessionKey) -> Vec<Fact> {
        if self.is_deleted(session) {
            return vec![Fact::Deleted];
        }
        let Some(record) = self.records.get(&session) else { return Vec::new() };
        let subscriptions = record.subscriptions.iter();
        let facts = subscriptions.map(|(topic, one)| Fact::SubscribedTo(*topic, one.clone()));
        facts.chain(record.log_level.map(Fact::LogLevel)).collect()
    }

    /// Records a fact. Room is made by forgetting sessions that are not `is_listening`.
    pub fn apply(
        &self,
        session: SessionKey,
        fact: &Fact,
        limits: &Limits,
        is_listening: impl Fn(SessionKey) -> bool,
    ) -> Result<Forgotten, Error> {
        let queues = &mut *lock(&self.queues);
        let mut forgotten = Forgotten::new();
        let (topic, subscription) = match fact {
            Fact::Deleted => {
                self.delete(queues, session, limits, &mut forgotten);
                return Ok(forgotten);
            }
            Fact::Unsubscribed(topic) => {
                if self.records.contains_key(&session) {
                    self.change(queues, session, |record| record.unsubscribe(*topic));
                }
                return Ok(forgotten);
            }
            Fact::LogLevel(level) => {
                if !self.records.contains_key(&session) {
                    self.make_room(queues, session, limits, is_listening, &mut forgotten)?;
                }
                self.change(queues, session, |record| record.log_level = Some(*level));
                return Ok(forgotten);
            }
            Fact::Subscribed(topic) => (*topic, Subscription::default()),
            Fact::SubscribedTo(topic, subscription) => (*topic, subscription.clone()),
        };
        let is_full = self.records.get(&session).is_some_and(|record| {
            record.subscriptions.len() >= limits.subscriptions
                && !record.subscriptions.contains_key(&topic)
        });
        if is_full || limits.subscriptions == 0 {
            return Err(reached("subscriptions", limits.subscriptions));
        }
        self.make_room(queues, session, limits, is_listening, &mut forgotten)?;
        self.change(queues, session, |record| {
            record.unsubscribe(topic);
            record.subscribed_weight += subscription.weight();
            record.subscriptions.insert(topic, subscription);
        });
        Ok(forgotten)
    }

    /// Changes a session's record, which becomes its owner's newest.
    fn change(&self, queues: &mut Queues, session: SessionKey, change: impl FnOnce(&mut Record)) {
        let mut record = self.records.entry(session).or_default();
        change(&mut record);
        if let Some(ticket) = record.ticket {
            queues.records.remove(ticket);
        }
        let weight = 1 + record.subscribed_weight;
        record.ticket = Some(queues.records.push(holder(session), session, weight));
    }

    fn delete(
        &self,
        queues: &mut Queues,
        session: SessionKey,
        limits: &Limits,
        forgotten: &mut Forgotten,
    ) {
        if self.deleted.insert(session, ()).is_none() {
            queues.deleted.push(holder(session), session, 1);
        }
        while queues.deleted.weight() > limits.session_records {
            let first = queues.deleted.in_order_of_eviction().next().map(|(ticket, _)| ticket);
            let Some(oldest) = first.and_then(|ticket| queues.deleted.remove(ticket)) else {
                break;
            };
            self.deleted.remove(&oldest);
            forgotten.push((oldest, Fact::Deleted));
        }
        self.forget(queues, session, forgotten);
    }

    fn forget(&self, queues: &mut Queues, session: SessionKey, forgotten: &mut Forgotten) {
        let Some((_, record)) = self.records.remove(&session) else { return };
        if let Some(ticket) = record.ticket {
            queues.records.remove(ticket);
        }
        let subscriptions = record.subscriptions.into_keys().map(Fact::Subscribed);
        let facts = subscriptions.chain(record.log_level.map(Fact::LogLevel));
        forgotten.extend(facts.map(|fact| (session, fact)));
    }

    /// Makes room for one more record of this session's owner.
    fn make_room(
        &self,
        queues: &mut Queues,
        session: SessionKey,
        limits: &Limits,
        is_listening: impl Fn(SessionKey) -> bool,
        forgotten: &mut Forgotten,
    ) -> Result<(), Error> {
        const MOST_TRIES: usize = 256;
        let own = holder(session);
        // One owner cannot fill the table with listening sessions, which nobody could evict.
        let own_share = limits.session_records - limits.session_records / 8;
        for _ in 0..MOST_TRIES {
            let records = &queues.records;
            let candidate = if records.weight_of(own) >= own_share {
                records.items_of(own).next()
            } else if records.weight() >= limits.session_records {
                records.in_order_of_eviction().next()
            } else {
                return Ok(());
            };
            let Some((_, &oldest)) = candidate else { break };
            if oldest == session || is_listening(oldest) {
                self.change(queues, oldest, |_| {});
            } else {
                self.forget(queues, oldest, forgotten);
            }
        }
        Err(reached("session_records", limits.session_records))
    }
}

impl Record {
    fn unsubscribe(&mut self, topic: Topic) {
        if let Some(subscription) = self.subscriptions.remove(&topic) {
            self.subscribed_weight -= subscription.weight();
        }
    }
}
