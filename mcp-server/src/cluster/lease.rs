//! Who is alive. Each replica keeps a record that expires unless it is renewed.
//!
//! A missing lease alone proves nothing, since the store may have been down or emptied. It counts
//! only for a replica whose own lease has been there without a break for a whole [`LEASE`].

use std::{
    collections::HashSet,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    bus::{Bus, RETRY_PAUSE},
    message::Broadcast,
};
use crate::base::{ids::ReplicaId, lock, signal::Signal};

/// How long a replica may be out of touch before the others take it for dead.
const LEASE: Duration = Duration::from_secs(8);
const RENEWAL_PAUSE: Duration = Duration::from_secs(1);
/// A longer time between two renewals may have been an outage for everyone.
const LONGEST_STEADY_GAP: Duration = Duration::from_secs(3);
/// How long the store remembers that a replica has left.
const FAREWELL_LIFETIME: Duration = Duration::from_secs(3600);
const PURPOSE: &str = "lease";

#[derive(Serialize, Deserialize)]
struct LeaseRecord {
    replica: ReplicaId,
    has_left: bool,
}

/// What is known of another replica.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Alive,
    /// It has no lease, but may not have had the chance to renew it.
    Unsure,
    /// Its lease has run out. It is dead, or cut off from the store.
    Lapsed,
    /// It has shut down.
    Left,
}

impl Presence {
    pub fn is_gone(self) -> bool {
        matches!(self, Self::Lapsed | Self::Left)
    }
}

/// Counts the times that this replica found its lease missing or run out. After each, the store
/// may have lost its records, and others may have ended its tasks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Term(u64);

#[derive(Default)]
struct Times {
    /// When the last renewal that succeeded was sent.
    renewed: Option<Instant>,
    steady_since: Option<Instant>,
    /// When it last came back after its lease had run out.
    regained: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Lease {
    times: Mutex<Times>,
    term: watch::Sender<Term>,
    /// The other replicas, as far as they are known.
    peers: Mutex<HashSet<ReplicaId>>,
    /// Whether the lease of one has run out, perhaps with changes that it had yet to send.
    has_lost_peer: AtomicBool,
    is_leaving: Signal,
    has_left: Signal,
}

impl Lease {
    /// Whether nobody can have taken this replica for dead in the present term.
    pub fn is_held(&self) -> bool {
        lock(&self.times).renewed.is_some_and(|renewed| renewed.elapsed() < LEASE)
    }

    /// Whether the last try to reach the store has worked.
    pub fn is_in_touch(&self) -> bool {
        lock(&self.times).steady_since.is_some()
    }

    pub fn term(&self) -> Term {
        *self.term.borrow()
    }

    pub fn terms(&self) -> watch::Receiver<Term> {
        self.term.subscribe()
    }

    /// Whether it has only just come back after its lease had run out. If the store was emptied,
    /// the others have yet to write again what they decided meanwhile.
    pub fn is_just_back(&self) -> bool {
        lock(&self.times).regained.is_some_and(|at| at.elapsed() < 2 * RENEWAL_PAUSE)
    }

    fn may_judge(&self) -> bool {
        let times = lock(&self.times);
        times.steady_since.is_some_and(|since| since.elapsed() >= LEASE)
            && times.renewed.is_some_and(|renewed| renewed.elapsed() < LONGEST_STEADY_GAP)
    }

    pub fn peers(&self) -> Vec<ReplicaId> {
        lock(&self.peers).iter().copied().collect()
    }

    /// Whether a replica has fallen silent since this was last asked.
    pub(super) fn take_lost_peer(&self) -> bool {
        self.has_lost_peer.swap(false, Ordering::AcqRel)
    }

    pub(super) fn meet(&self, peer: ReplicaId) {
        lock(&self.peers).insert(peer);
    }
}

impl Bus {
    fn lease_key(&self, replica: ReplicaId) -> String {
        self.message_key(&format!("lease:{replica}"))
    }

    pub async fn presence(&self, replica: ReplicaId) -> io::Result<Presence> {
        let could_judge = self.lease.may_judge();
        let presence = match self.store.get(&self.lease_key(replica)).await? {
            Some(sealed) => match self.open(PURPOSE, &sealed) {
                Some(LeaseRecord { has_left: true, .. }) => Presence::Left,
                _ => Presence::Alive,
            },
            None if !could_judge => Presence::Unsure,
            None => {
                // The store may have been emptied since our last renewal.
                let own = self.store.get(&self.lease_key(self.replica)).await?;
                let is_sure = own.is_some() && self.lease.may_judge();
                if is_sure { Presence::Lapsed } else { Presence::Unsure }
            }
        };
        let was_known = presence.is_gone() && lock(&self.lease.peers).remove(&replica);
        if was_known && presence == Presence::Lapsed {
            self.lease.has_lost_peer.store(true, Ordering::Release);
        }
        Ok(presence)
    }

    /// The same, after giving the replica a moment to renew a lease that the store has lost.
    pub async fn settled_presence(&self, replica: ReplicaId) -> io::Result<Presence> {
        let deadline = Instant::now() + 2 * RENEWAL_PAUSE;
        loop {
            let presence = self.presence(replica).await?;
            if presence != Presence::Unsure || Instant::now() >= deadline {
                return Ok(presence);
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Learns of the replicas that joined while this one was not listening.
    pub(super) async fn meet_peers(&self) -> io::Result<()> {
        for sealed in self.store.list(&self.message_key("lease:")).await? {
            if let Some(LeaseRecord { replica, has_left: false }) = self.open(PURPOSE, &sealed)
                && replica != self.replica
            {
                self.lease.meet(replica);
            }
        }
        Ok(())
    }

    /// Tells the others that this replica is gone, so that they need not wait for its lease to end.
    pub async fn leave(&self) {
        self.lease.is_leaving.raise();
        if self.lease.is_in_touch() && self.live().is_some() {
            timeout(RENEWAL_PAUSE, self.lease.has_left.raised()).await.ok();
        }
    }
}

/// Looks at the leases of the others now and then, for as long as the server lasts.
pub(super) async fn watch_peers(bus: Arc<Bus>) {
    while bus.live().is_some() {
        sleep(2 * RENEWAL_PAUSE).await;
        for peer in bus.lease.peers() {
            if bus.presence(peer).await.is_err() {
                break;
            }
        }
    }
}

/// Renews this replica's lease.
pub(super) struct Renewer {
    bus: Arc<Bus>,
    /// What the store should have. Finding anything else shows that it has lost data.
    written: Option<Vec<u8>>,
}

impl Renewer {
    pub fn new(bus: &Arc<Bus>) -> Self {
        Self { bus: Arc::clone(bus), written: None }
    }

    pub async fn keep(mut self) {
        let bus = Arc::clone(&self.bus);
        while bus.live().is_some() {
            let was_in_touch = bus.lease.is_in_touch();
            let pause = if was_in_touch { RENEWAL_PAUSE } else { RETRY_PAUSE };
            if timeout(pause, bus.lease.is_leaving.raised()).await.is_ok() {
                break;
            }
            match self.renew().await {
                Ok(()) if !was_in_touch => tracing::info!("the shared store is back"),
                Err(error) if was_in_touch => {
                    tracing::warn!(%error, "the shared store is down; plain calls go on");
                }
                _ => {}
            }
        }
        *lock(&bus.lease.times) = Times::default();
        let farewell = bus.seal(PURPOSE, &LeaseRecord { replica: bus.replica, has_left: true });
        // If this fails, the lease runs out by itself.
        bus.store.put(&bus.lease_key(bus.replica), farewell, FAREWELL_LIFETIME).await.ok();
        bus.lease.has_left.raise();
    }

    pub async fn renew(&mut self) -> io::Result<()> {
        let bus = &*self.bus;
        let lease = &self.bus.lease;
        let key = bus.lease_key(bus.replica);
        let record = bus.seal(PURPOSE, &LeaseRecord { replica: bus.replica, has_left: false });
        let sent = Instant::now();
        let renewal = bus.store.put_if(&key, self.written.as_deref(), record.clone(), LEASE).await;
        if !matches!(renewal, Ok(true)) {
            lock(&lease.times).steady_since = None;
        }
        let was_kept = renewal?;
        if !was_kept {
            bus.store.put(&key, record.clone(), LEASE).await?;
        }
        self.written = Some(record);

        let had_run_out = !lease.is_held();
        let mut times = lock(&lease.times);
        if had_run_out && times.renewed.is_some() {
            times.regained = Some(Instant::now());
        }
        // The term changes before the lease counts as held again.
        if had_run_out || !was_kept {
            lease.term.send_modify(|term| term.0 += 1);
        }
        if times.renewed.is_none_or(|renewed| renewed.elapsed() >= LONGEST_STEADY_GAP) {
            times.steady_since = None;
        }
        times.renewed = Some(sent);
        if times.steady_since.is_none() {
            times.steady_since = Some(Instant::now());
            // This entry also shows the others whether the store has lost earlier ones of ours.
            bus.outbox.push_signal(Broadcast::Hello);
        }
        Ok(())
    }
}
