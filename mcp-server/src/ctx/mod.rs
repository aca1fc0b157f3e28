//! What a handler knows about its call, and its way back to the client.

mod ask;
pub(crate) mod questions;
pub(crate) mod state;

use std::{fmt, sync::Arc, time::Duration};

pub use ask::UrlVisit;

use compact_str::CompactString;
use mcp_types::{
    Revision,
    json::JsonText,
    model::{ClientCapabilities, LogLevel, Notification},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::base::{
    caller::{Caller, Principal},
    error::ToolError,
    seal::{SealError, digest},
};

/// The name and version that a client gives itself. They are not verified.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClientInfo {
    pub(crate) name: CompactString,
    pub(crate) version: CompactString,
}

impl ClientInfo {
    /// Its name, cut to 32 bytes. It is empty if the client gave none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its version. A session does not keep it, so it is empty before 2026-07-28.
    pub fn version(&self) -> &str {
        &self.version
    }
}

/// One call, the same in every revision and on every transport.
///
/// A handler gets it by taking a parameter of type `&Ctx`. Clones are cheap.
///
/// ```
/// use mcp_server::{Ctx, ToolError, tool};
///
/// /// Empty the trash.
/// #[tool(destructive)]
/// async fn empty_trash(ctx: &Ctx) -> Result<&'static str, ToolError> {
///     if !ctx.confirm("sure", "Empty the trash?").await? {
///         return Ok("Nothing was deleted.");
///     }
///     ctx.progress(1.0, 1.0);
///     Ok("The trash is empty.")
/// }
/// ```
#[derive(Clone)]
pub struct Ctx(pub(crate) Arc<state::Call>);

impl fmt::Debug for Ctx {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = out.debug_struct("Ctx");
        shown.field("method", &self.method()).field("name", &self.name()).finish_non_exhaustive()
    }
}

impl Ctx {
    /// The revision that the client speaks.
    pub fn revision(&self) -> Revision {
        self.0.revision
    }

    /// What the client calls itself.
    pub fn client(&self) -> &ClientInfo {
        &self.0.client
    }

    /// What the client can be asked.
    pub fn capabilities(&self) -> ClientCapabilities {
        self.state().round.capabilities
    }

    /// The method, such as `tools/call`.
    pub fn method(&self) -> &str {
        self.0.method
    }

    /// The name of the tool or prompt, or the URI of the resource.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What the transport knows about the sender.
    pub fn caller(&self) -> &Caller {
        &self.0.caller
    }

    /// Who is calling, if that was verified.
    pub fn principal(&self) -> Option<&Principal> {
        self.0.caller.principal.as_ref()
    }

    /// A value that HTTP middleware put in the request's extensions.
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.0.caller.extensions.get()
    }

    /// Whether the call was cancelled or has timed out.
    ///
    /// An `async fn` is simply dropped then. A plain `fn` should look here now and again.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.is_raised()
    }

    /// Waits until the call is cancelled, for work that it has spawned.
    pub async fn cancelled(&self) {
        self.0.cancelled.raised().await;
    }

    /// Reports how much is done, and of how much. It goes out only if the client asked for
    /// progress and `done` has grown.
    pub fn progress(&self, done: f64, total: impl Into<Option<f64>>) {
        self.report(done, total.into(), None);
    }

    /// Reports progress with a word on what is going on, which a task shows as its status.
    pub fn progress_with(&self, done: f64, total: impl Into<Option<f64>>, message: &str) {
        self.report(done, total.into(), Some(message));
    }

    /// Sends the client a log message, if it wants this level.
    pub fn log(&self, level: LogLevel, data: impl Serialize) {
        self.log_from(None, level, &data);
    }

    /// Sends a log message under the name of a logger.
    pub fn log_as(&self, logger: &str, level: LogLevel, data: impl Serialize) {
        self.log_from(Some(logger), level, &data);
    }

    fn log_from(&self, logger: Option<&str>, level: LogLevel, data: &impl Serialize) {
        if self.state().round.log_level.is_none_or(|least| level < least) {
            return;
        }
        match JsonText::new(data) {
            Ok(data) => self.send_log(Notification::Log { level, logger, data: &data }),
            Err(error) => tracing::warn!(%error, "a log message is not JSON"),
        }
    }

    /// Turns a value into a handle that the model can pass to a later call.
    ///
    /// The handle is encrypted, and opens only for the same `purpose` and principal, until
    /// `lifetime` is up. Other processes open it if they have the same secret.
    pub fn seal<T: Serialize + ?Sized>(
        &self,
        purpose: &str,
        value: &T,
        lifetime: Duration,
    ) -> Result<String, ToolError> {
        Ok(self.0.settings.keys.seal_token(self.handle_binding(purpose), value, lifetime)?)
    }

    /// Opens a handle that [`seal`](Self::seal) made.
    pub fn unseal<T: DeserializeOwned>(&self, purpose: &str, handle: &str) -> Result<T, SealError> {
        self.0.settings.keys.open_token(self.handle_binding(purpose), handle)
    }

    fn handle_binding(&self, purpose: &str) -> u128 {
        digest(&[b"handle", purpose.as_bytes(), &self.0.caller.owner().to_le_bytes()])
    }

    /// Turns the call of a tool marked `defer_task` into a task, now that it has asked what it
    /// needs. For a client without tasks it does nothing, and the call goes on.
    pub async fn start_task(&self) {
        self.state().wants_task = true;
        self.wake_driver();
        tokio::task::yield_now().await;
    }

    /// Runs blocking code on tokio's blocking pool, as a plain `fn` handler is run.
    ///
    /// The call counts against `concurrent_calls` until the code returns, even if it is cancelled.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let permits = std::mem::take(&mut self.state().permits);
        let (ctx, span) = (self.clone(), tracing::Span::current());
        let task = tokio::task::spawn_blocking(move || {
            (!ctx.is_cancelled()).then(|| (span.in_scope(work), permits))
        });
        match task.await {
            Ok(Some((value, permits))) => {
                // Of two that overlap, only the first has the permits.
                for (place, permit) in self.state().permits.iter_mut().zip(permits) {
                    *place = place.take().or(permit);
                }
                value
            }
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The call or the runtime is ending, and this future is about to be dropped.
            _ => std::future::pending().await,
        }
    }
}
