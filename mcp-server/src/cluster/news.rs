//! Reads the log that every replica writes, and makes up for any gap in it.
//!
//! The reader keeps its position, so a broken connection loses nothing. A gap comes only from a
//! store that has lost data, a reader that fell far behind, or a writer that died. The facts about
//! sessions are then read anew, and subscribers are told to look again.

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use tokio::{
    task::consume_budget,
    time::{Instant, sleep},
};

use super::{
    broadcast::{Entry, LOG},
    bus::{Bus, RETRY_PAUSE},
    message::{Broadcast, Change},
};
use crate::{
    base::{ids::ReplicaId, seal::random},
    server::{
        follow_up,
        live::{LISTS, Live},
    },
    session::facts::{self, Fact},
};

/// The name of a record that holds a random value, and the purpose for which it is sealed. The value
/// changes only when the store has lost its data, which is how that loss is noticed.
const WITNESS: &str = "witness";
/// A replica that has said nothing for this long is forgotten once another joins.
const MEMORY_OF_SENDERS: Duration = Duration::from_secs(24 * 3600);

/// The last entry that was read of one replica.
struct LastEntry {
    number: u64,
    at: Instant,
}

pub(super) struct LogReader {
    bus: Arc<Bus>,
    position: Option<String>,
    last_entries: HashMap<ReplicaId, LastEntry>,
    /// Whether something may have been missed that subscribers have not been told of.
    has_gap: bool,
    witness: Option<Vec<u8>>,
}

impl LogReader {
    pub fn new(bus: &Arc<Bus>) -> Self {
        let bus = Arc::clone(bus);
        Self { bus, position: None, last_entries: HashMap::new(), has_gap: false, witness: None }
    }

    pub fn note_gap(&mut self) {
        self.has_gap = true;
    }

    /// Starts at the end of the log. That comes before the records are read, so that no fact falls
    /// between the two.
    pub async fn open(&mut self, live: &Live) -> io::Result<()> {
        let bus = &self.bus;
        let marker = Entry::<Broadcast> { from: bus.replica, number: 0, messages: Vec::new() };
        let position = bus.store.append(&bus.message_key(LOG), bus.seal(LOG, &marker)).await?;
        self.last_entries.clear();
        self.catch_up(live).await?;
        self.position = Some(position);
        Ok(())
    }

    pub async fn follow(mut self) {
        while self.bus.live().is_some() {
            if let Err(error) = self.step().await {
                tracing::debug!(%error, "the log of the replicas cannot be read");
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    async fn step(&mut self) -> io::Result<()> {
        let bus = Arc::clone(&self.bus);
        self.has_gap |= bus.lease.take_lost_peer();
        let Some(position) = self.position.as_deref().filter(|_| !self.has_gap) else {
            let Some(live) = bus.live() else { return Ok(()) };
            return match self.position {
                Some(_) => self.catch_up(&live).await,
                None => self.open(&live).await,
            };
        };
        let Some(entries) = bus.store.read(&bus.message_key(LOG), Some(position)).await? else {
            self.position = None;
            self.note_gap();
            return Ok(());
        };
        let Some(live) = bus.live() else { return Ok(()) };
        for entry in entries {
            self.position = Some(entry.position);
            let Some(entry) = bus.open(LOG, &entry.value).filter(|entry| self.is_news(entry))
            else {
                continue;
            };
            for message in entry.messages {
                self.hear(&live, message);
                consume_budget().await;
            }
        }
        Ok(())
    }

    /// Whether an entry is another replica's and no repeat. It also notes a gap before it.
    fn is_news(&mut self, entry: &Entry<Broadcast>) -> bool {
        if entry.from == self.bus.replica {
            self.bus.outbox.note_echo(entry.number);
            return false;
        }
        self.bus.lease.meet(entry.from);
        match self.last_entries.get(&entry.from) {
            _ if entry.number == 0 => return false,
            Some(last) if entry.number <= last.number => return false,
            Some(last) => self.has_gap |= entry.number > last.number + 1,
            None => self.last_entries.retain(|_, last| last.at.elapsed() < MEMORY_OF_SENDERS),
        }
        self.last_entries
            .insert(entry.from, LastEntry { number: entry.number, at: Instant::now() });
        true
    }

    fn hear(&mut self, live: &Live, message: Broadcast) {
        match message {
            Broadcast::Hello => {}
            Broadcast::LookAgain => self.note_gap(),
            Broadcast::Change(change) => live.announce_here(&change),
            Broadcast::TaskChanged(key) => live.task_watcher.note_change(key),
            Broadcast::Fact(session, fact) => {
                facts::learn_or_warn(live, &self.bus.limits, session, &fact);
                // The subscription was acknowledged before it got here, so a change that was made
                // here meanwhile has passed it by.
                if let Fact::SubscribedTo(_, subscription) = &fact
                    && self.bus.outbox.has_unechoed_change()
                {
                    live.streams.tell_of_resource(session, subscription);
                }
            }
            // Each notification may go out on only one of a session's streams.
            Broadcast::Listening(session) => {
                for stream in live.streams.stop_listening(session).iter() {
                    stream.supersede();
                }
            }
            Broadcast::Renewed(session, token) => live.streams.renew(session, &token.into()),
            Broadcast::Cancel(cancel) => drop(follow_up::cancel_for_peer(live, &cancel)),
        }
    }

    /// Reads what the log does not tell: who is there, and the facts about sessions.
    async fn catch_up(&mut self, live: &Live) -> io::Result<()> {
        let witness = self.read_witness().await?;
        self.bus.meet_peers().await?;
        facts::read_all(live, &self.bus).await?;
        let has_lost_data = self.witness.as_ref().is_some_and(|known| *known != witness);
        // A replica that joined after the loss has read too little.
        if has_lost_data && facts::restore_all(live, &self.bus).await? {
            self.bus.outbox.push_signal(Broadcast::LookAgain);
        }
        self.witness = Some(witness);
        if std::mem::take(&mut self.has_gap) {
            tell_of_gap(live).await;
        }
        Ok(())
    }

    async fn read_witness(&self) -> io::Result<Vec<u8>> {
        let store = &self.bus.store;
        let key = self.bus.message_key(WITNESS);
        let lifetime = self.bus.limits.session_lifetime;
        loop {
            let current = store.get(&key).await?;
            let witness = current.clone().unwrap_or_else(|| self.bus.seal(WITNESS, &random()));
            if store.put_if(&key, current.as_deref(), witness.clone(), lifetime).await? {
                return Ok(witness);
            }
        }
    }
}

/// Tells each subscriber to look again at all that it watches.
async fn tell_of_gap(live: &Live) {
    live.told_tokens.forget_all();
    live.task_watcher.note_gap();
    for kind in LISTS {
        live.announce_here(&Change::List(kind));
    }
    for listener in live.listeners.all() {
        listener.tell_of_gap().await;
    }
    live.streams.tell_of_resources(&live.sessions).await;
}
