//! Starting to serve, and stopping.

use std::{io, time::Duration};

use super::Server;
use crate::{account::Part, call::Ctx};

/// How often a shutdown looks whether it can go on.
const PAUSE: Duration = Duration::from_millis(10);
/// How long a shutdown waits for the store to take the failures of the tasks that it has stopped.
const FLUSH_TIME: Duration = Duration::from_secs(1);

impl Server {
    /// Checks the configuration and joins the other replicas, if there is a shared store.
    ///
    /// A transport calls this before it serves; calling it again does no harm. A store that is
    /// down is no error, since plain calls do not need it. One that refuses this server is.
    pub async fn start(&self) -> io::Result<()> {
        if let Some(problem) = self.problem() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        self.bus().join(&self.0.live).await
    }

    fn problem(&self) -> Option<&str> {
        let lacks_secret = self.0.store.is_some() && !self.0.keys.from_secret;
        let lacks_secret = lacks_secret.then_some(
            "a shared store needs a shared secret: set MCP_SECRET, or call `Server::secret`",
        );
        self.0.secret_problem.as_deref().or(self.0.store_problem.as_deref()).or(lacks_secret)
    }

    /// Ends idle streams at once, and waits for running calls for up to `drain_timeout`.
    ///
    /// It returns whether all of them finished, and cancels the rest; a task then fails. A call
    /// without a session ends only when its transport drops it. Stop accepting requests at the same
    /// time.
    pub async fn shut_down(&self) -> bool {
        let live = self.live();
        live.draining.raise();
        live.streams.close_all();
        let drained = async {
            self.drain().await;
            // The calls that still wait will never be retried, and may have things to undo.
            live.waiting.stop_all();
            self.drain().await;
        };
        let drained = tokio::time::timeout(self.current_limits().drain_timeout, drained).await;
        if drained.is_err() {
            live.running.all().iter().for_each(Ctx::cancel);
            live.tasks.stopping.raise();
            tokio::time::timeout(FLUSH_TIME, self.flush_to_store()).await.ok();
        }
        self.bus().leave().await;
        drained.is_ok()
    }

    async fn flush_to_store(&self) {
        while !self.live().tasks.have_all_ended() || self.has_unsent_broadcasts() {
            tokio::time::sleep(PAUSE).await;
        }
    }

    fn has_unsent_broadcasts(&self) -> bool {
        self.bus().lease.is_in_touch() && !self.bus().outbox.is_empty()
    }

    async fn drain(&self) {
        let live = self.live();
        let bus = self.bus();
        let is_busy = || {
            self.budget(Part::Calls).used() + self.budget(Part::Deliveries).used() > 0
                || self.has_unsent_broadcasts()
        };
        while is_busy() {
            // Only another replica could still take an answer.
            if !bus.is_shared {
                live.running.all().iter().for_each(Ctx::hang_up);
                live.tasks.running().iter().for_each(Ctx::hang_up);
                live.waiting.stop_all();
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Whether [`shut_down`](Self::shut_down) has been called.
    pub fn is_shutting_down(&self) -> bool {
        self.live().draining.is_raised()
    }
}
