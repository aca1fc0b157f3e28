//! The connections to one remote server: one [`Upstream`] for each party, kept in a [`Pool`].
//!
//! Each has a [`supervisor`] task, which starts it, starts it again, and ends it. Requests only
//! take a [`Lease`] on it.

mod changes;
mod lists;
mod pool;
mod supervisor;
mod unclaimed;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use mcp_client::Client;
use mcp_server::{Ctx, RpcError, proxy::Party};
use tokio::{sync::Notify, time::Instant};

pub(crate) use self::pool::Pool;
use self::{changes::Watches, lists::Lists};
use crate::{Sharing, lock, remote::Settings};

/// A request waits for a new start that is due within this time. Otherwise it fails at once.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// One party's connection to the remote server, through all its restarts.
pub(crate) struct Upstream {
    pub settings: Arc<Settings>,
    party: Party,
    state: Mutex<State>,
    /// Wakes the supervisor.
    supervisor_wake: Notify,
    /// Wakes those who wait for the link to change.
    link_changed: Notify,
    /// Wakes a question that waits for a call to be asked in.
    call_began: Notify,
    /// Held while the list of resources is fetched for a read.
    resource_fetch: Arc<tokio::sync::Mutex<()>>,
}

struct State {
    link: Link,
    /// Whether somebody waits for it to be started.
    is_wanted: bool,
    /// How many starts have failed, so that a waiter can tell whether its own has.
    failed_starts: u64,
    leases: usize,
    last_used: Instant,
    /// The calls under way by the numbers of their leases, where the party is one client.
    calls: BTreeMap<u64, Ctx>,
    last_number: u64,
    lists: Lists,
    watches: Watches,
}

enum Link {
    /// It has not been started, or has failed and is not started again before this time.
    Down {
        next_start: Instant,
    },
    Starting,
    Up(Client),
    Ended,
}

impl Upstream {
    fn new(settings: Arc<Settings>, party: Party) -> Self {
        let now = Instant::now();
        let state = State {
            link: Link::Down { next_start: now },
            is_wanted: false,
            failed_starts: 0,
            leases: 0,
            last_used: now,
            calls: BTreeMap::new(),
            last_number: 0,
            lists: Lists::default(),
            watches: Watches::default(),
        };
        Self {
            settings,
            party,
            state: Mutex::new(state),
            supervisor_wake: Notify::new(),
            link_changed: Notify::new(),
            call_began: Notify::new(),
            resource_fetch: Arc::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Whether all that the remote server says on this connection is for the same client.
    pub fn has_one_client(&self) -> bool {
        self.party.is_session() || self.settings.sharing == Sharing::OneClient
    }

    /// The connected client. This starts the remote server if need be.
    pub async fn client(&self) -> Result<Client, RpcError> {
        let mut failed_before = None;
        loop {
            let link_changed = self.link_changed.notified();
            {
                let mut state = self.state();
                let has_failed =
                    *failed_before.get_or_insert(state.failed_starts) < state.failed_starts;
                match &state.link {
                    Link::Up(client) if client.is_connected() => return Ok(client.clone()),
                    Link::Ended => return Err(self.unavailable()),
                    _ if has_failed => return Err(self.unavailable()),
                    Link::Down { next_start } if *next_start > Instant::now() + LONGEST_WAIT => {
                        return Err(self.unavailable());
                    }
                    _ => state.is_wanted = true,
                }
            }
            self.supervisor_wake.notify_one();
            link_changed.await;
        }
    }

    /// The cause may hold a URL or what a child wrote, so only the log has it.
    fn unavailable(&self) -> RpcError {
        let name = &self.settings.name;
        RpcError::internal(format!(
            "The server `{name}` is not available now, and nothing has run. The bridge's log has the cause."
        ))
    }

    /// Ends it for good. Its supervisor closes the connection.
    fn end(&self) {
        self.state().link = Link::Ended;
        self.supervisor_wake.notify_one();
        self.link_changed.notify_waiters();
    }
}

/// Keeps an upstream from being ended as idle.
pub(crate) struct Lease {
    upstream: Arc<Upstream>,
    number: u64,
}

impl Lease {
    fn new(upstream: &Arc<Upstream>, call: Option<&Ctx>) -> Self {
        let mut state = upstream.state();
        state.leases += 1;
        state.last_number += 1;
        let number = state.last_number;
        if let Some(ctx) = call.filter(|_| upstream.has_one_client()) {
            state.calls.insert(number, ctx.clone());
            upstream.call_began.notify_waiters();
        }
        Self { upstream: Arc::clone(upstream), number }
    }
}

impl std::ops::Deref for Lease {
    type Target = Arc<Upstream>;

    fn deref(&self) -> &Arc<Upstream> {
        &self.upstream
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.upstream.state();
        state.leases -= 1;
        state.last_used = Instant::now();
        let call = state.calls.remove(&self.number);
        drop(state);
        drop(call);
    }
}
