//! Starting to serve, and stopping.

use std::{io, time::Duration};

use super::replica;
use crate::{ctx::Ctx, server::Server};

/// For transports.
impl Server {
    /// Checks the configuration and joins the other replicas, if there is a shared store.
    ///
    /// A transport calls this before it serves; calling it again does no harm. A store that is
    /// down is no error, since plain calls do not need it.
    pub async fn start(&self) -> io::Result<()> {
        let lacks_secret = self.0.store.is_some() && !self.0.settings.keys.from_secret;
        let lacks_secret = lacks_secret.then_some(
            "a shared store needs a shared secret: set MCP_SECRET, or call `Server::secret`",
        );
        if let Some(problem) =
            self.0.problems.iter().flatten().map(String::as_str).chain(lacks_secret).next()
        {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        if let Some(has_tried) = self.bus().is_shared.then(|| replica::join(self)).flatten() {
            // It ends by dropping its sender.
            has_tried.await.ok();
        }
        Ok(())
    }

    /// Ends idle streams at once, and waits for running calls for up to `drain_timeout`.
    ///
    /// It returns whether all of them finished, and cancels the rest. A call without a session ends
    /// only when its transport drops it. Stop accepting requests at the same time.
    pub async fn shut_down(&self) -> bool {
        const PAUSE: Duration = Duration::from_millis(10);
        let (live, bus) = (self.live(), self.bus());
        live.draining.raise();
        live.logs.close_all();
        let drained = async {
            while live.calls.used() + live.deliveries.used() > 0 || !bus.is_queue_empty() {
                // Only another replica could still take an answer.
                if !bus.is_shared {
                    live.running.all().iter().for_each(Ctx::hang_up);
                    live.waiting.hang_up();
                    live.tasks.iter().for_each(|task| task.0.hang_up());
                }
                tokio::time::sleep(PAUSE).await;
            }
        };
        let drained = tokio::time::timeout(self.current_limits().drain_timeout, drained).await;
        if drained.is_err() {
            live.running.all().iter().for_each(Ctx::abandon);
            live.tasks.iter().for_each(|task| task.0.abandon());
        }
        drained.is_ok()
    }

    /// Whether [`shut_down`](Self::shut_down) has been called.
    pub fn is_shutting_down(&self) -> bool {
        self.live().draining.is_raised()
    }
}
