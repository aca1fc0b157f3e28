//! Which party has which upstream, and how many there may be.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_server::{
    Ctx, ListKind, RpcError, code,
    proxy::{Offer, Party, PartyId},
};
use tokio::sync::{Semaphore, watch};

use super::{Lease, Upstream, supervisor};
use crate::{Sharing, lock, remote::Settings};

/// Clients often leave without a word. One that has been silent this long can lose its place.
const ABANDONED_TIME: Duration = Duration::from_secs(30);

pub(crate) struct Pool {
    pub settings: Arc<Settings>,
    /// An upstream is leased and removed only under this lock, so none is ended under a call.
    upstreams: Mutex<Upstreams>,
    /// One for each of `max_connections`. A supervisor holds its permit until its child has exited,
    /// so that a successor waits for that.
    permits: Semaphore,
    /// Each supervisor holds a receiver.
    supervisors: watch::Sender<()>,
}

#[derive(Default)]
struct Upstreams {
    by_party: HashMap<PartyId, Arc<Upstream>>,
    is_closed: bool,
}

impl Pool {
    pub fn new(settings: Settings) -> Self {
        Self {
            permits: Semaphore::new(settings.max_connections.min(Semaphore::MAX_PERMITS)),
            settings: Arc::new(settings),
            upstreams: Mutex::default(),
            supervisors: watch::Sender::new(()),
        }
    }

    pub fn count(&self) -> usize {
        lock(&self.upstreams).by_party.len()
    }

    fn widened(&self, party: Party) -> Party {
        match self.settings.sharing {
            Sharing::PerCaller => party,
            Sharing::Shared | Sharing::OneClient => party.with_everyone(),
        }
    }

    pub fn known_offer(&self, kind: ListKind, party: &Party) -> Option<Offer> {
        let id = self.widened(party.clone()).id();
        let upstreams = lock(&self.upstreams);
        let upstream = upstreams.by_party.get(&id)?;
        match kind {
            ListKind::Resources => upstream.latest_offer(kind),
            _ => upstream.known_offer(kind),
        }
    }

    /// The party's upstream, which is made if there is none. `call` is the call that it is for.
    pub fn lease(self: &Arc<Self>, party: Party, call: Option<&Ctx>) -> Result<Lease, RpcError> {
        let party = self.widened(party);
        let mut upstreams = lock(&self.upstreams);
        if let Some(upstream) = upstreams.by_party.get(&party.id()) {
            return Ok(Lease::new(upstream, call));
        }
        if upstreams.is_closed {
            return Err(RpcError::internal("The bridge is shutting down."));
        }
        if upstreams.by_party.len() >= self.most_for(&party, &upstreams) {
            self.make_room(&mut upstreams)?;
        }
        let id = party.id();
        let upstream = Arc::new(Upstream::new(Arc::clone(&self.settings), party));
        upstreams.by_party.insert(id, Arc::clone(&upstream));
        let lease = Lease::new(&upstream, call);
        let pool = Arc::clone(self);
        let presence = self.supervisors.subscribe();
        tokio::spawn(async move {
            let _permit = pool.permits.acquire().await;
            supervisor::run(&pool, &upstream).await;
            drop(presence);
        });
        Ok(lease)
    }

    /// How full the pool may be for a party to join. As with the server's own limits, a principal
    /// leaves free twice what it has, or else an eighth.
    fn most_for(&self, party: &Party, upstreams: &Upstreams) -> usize {
        let all = upstreams.by_party.values();
        let own = all.filter(|other| other.party.shares_principal_with(party)).count();
        let most = self.settings.max_connections;
        most - (2 * own).min(most / 8)
    }

    fn make_room(&self, upstreams: &mut Upstreams) -> Result<(), RpcError> {
        let abandoned = upstreams.by_party.iter().filter_map(|(id, upstream)| {
            let unused = upstream.unused_time()?;
            let is_abandoned = unused >= ABANDONED_TIME && !upstream.party.is_listening();
            (is_abandoned || upstream.party.has_left()).then_some((unused, *id))
        });
        let longest = abandoned.max_by_key(|(unused, _)| *unused);
        let Some(upstream) = longest.and_then(|(_, id)| upstreams.by_party.remove(&id)) else {
            let Settings { name, max_connections, .. } = &*self.settings;
            let message = format!(
                "The limit on connections to `{name}` ({max_connections}) is reached. Try again later."
            );
            return Err(RpcError::new(code::OVERLOADED, message));
        };
        upstream.end();
        Ok(())
    }

    /// Ends an upstream if it is idle, or its party has left.
    pub(super) fn end_if_idle(&self, upstream: &Arc<Upstream>) {
        let mut upstreams = lock(&self.upstreams);
        let is_idle = |unused| unused >= self.settings.idle_time || upstream.party.has_left();
        if upstream.unused_time().is_some_and(is_idle) {
            upstreams.by_party.retain(|_, other| !Arc::ptr_eq(other, upstream));
            upstream.end();
        }
    }

    pub async fn close(&self) {
        {
            let mut upstreams = lock(&self.upstreams);
            upstreams.is_closed = true;
            for (_, upstream) in upstreams.by_party.drain() {
                upstream.end();
            }
        }
        self.supervisors.closed().await;
    }
}

impl Upstream {
    /// How long it has had neither a call nor a subscriber, if it has none now.
    fn unused_time(&self) -> Option<Duration> {
        let state = self.state();
        (state.leases == 0 && !state.watches.has_listeners()).then(|| state.last_used.elapsed())
    }
}
