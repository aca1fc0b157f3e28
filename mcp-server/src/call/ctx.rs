//! What a handler knows about its call, and its way back to the client.

use std::{
    borrow::Cow,
    fmt,
    future::poll_fn,
    sync::{Arc, Mutex},
    task::Poll,
    time::Duration,
};

use compact_str::CompactString;
use mcp_types::{
    Revision, encode,
    json::{JsonText, Node},
    jsonrpc::{Id, meta_key},
    model::{ClientCapabilities, LogLevel, Notification, client_extension},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    ClientInfo, RequestInfo, TraceContext,
    state::{State, TaskMode},
    target::Target,
};
use crate::{
    base::{
        caller::Caller,
        principal::Principal,
        seal::{SealError, digest},
        signal::Signal,
        tool_error::ToolError,
    },
    session::SessionId,
};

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
pub struct Ctx {
    pub(super) call: Arc<Shared>,
    pub(super) view: Option<Arc<View>>,
}

/// Keep it under 1 KiB, above which glibc allocates several times more slowly.
pub(super) struct Shared {
    pub info: RequestInfo,
    pub cancelled: Signal,
    /// No answer can arrive any more.
    pub hung_up: Signal,
    pub state: Mutex<State>,
}

/// What one piece of code in a call sees differently from the rest.
pub(super) struct View {
    pub name: CompactString,
    pub target: Option<Arc<dyn Target>>,
    /// A timeout ends one run of a handler. A hook may still start another.
    pub timed_out: Signal,
}

impl fmt::Debug for Ctx {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = out.debug_struct("Ctx");
        shown.field("method", &self.method()).field("name", &self.name()).finish_non_exhaustive()
    }
}

/// The request. In a call that has waited for a retry, this is still the first one.
impl Ctx {
    /// The revision that the client speaks.
    pub fn revision(&self) -> Revision {
        self.info().revision
    }

    /// What the client calls itself.
    pub fn client(&self) -> &ClientInfo {
        &self.info().client
    }

    /// What the client can be asked.
    pub fn capabilities(&self) -> ClientCapabilities {
        self.state().round.capabilities
    }

    /// The settings that the client declared for an extension.
    ///
    /// A session keeps only those of the extensions that this server has.
    pub fn client_extension(&self, id: &str) -> Option<Value> {
        if let Some(settings) = self.caller().client_extension(id) {
            return Some(settings.clone());
        }
        let capabilities = self.info().meta().get(meta_key::CLIENT_CAPABILITIES)?;
        to_value(client_extension(capabilities, id, self.revision())?)
    }

    /// The method, such as `tools/call`.
    pub fn method(&self) -> &str {
        &self.info().method
    }

    /// The name of the tool, prompt or custom method, or the URI of the resource in one spelling.
    /// A listing function has its template, and a source its name.
    pub fn name(&self) -> &str {
        self.view.as_ref().map_or(&self.info().name, |view| &view.name)
    }

    /// The JSON-RPC id of the request.
    pub fn request_id(&self) -> &Id {
        &self.info().id
    }

    /// One member of the request's `_meta`.
    pub fn meta(&self, key: &str) -> Option<Value> {
        to_value(self.info().meta().get(key)?)
    }

    /// The value of an HTTP header of the request. See [`Caller::header`].
    pub fn header(&self, name: &str) -> Option<&str> {
        self.caller().header(name)
    }

    /// The value of a parameter in the query of the request's URL. See [`Caller::query`].
    pub fn query(&self, name: &str) -> Option<Cow<'_, str>> {
        self.caller().query(name)
    }

    /// The trace that the request belongs to, from its `_meta` or else from its HTTP headers.
    pub fn trace_context(&self) -> Option<TraceContext<'_>> {
        let meta = self.info().meta();
        let is_in_meta = meta.get("traceparent").is_some();
        let field = |key| if is_in_meta { meta.get(key)?.as_str() } else { self.header(key) };
        Some(TraceContext {
            traceparent: field("traceparent")?,
            tracestate: field("tracestate"),
            baggage: field("baggage"),
        })
    }

    /// The client's session. There is none from 2026-07-28 on.
    pub fn session_id(&self) -> Option<SessionId> {
        self.info().session().map(SessionId::of)
    }

    /// What the transport knows about the sender.
    pub fn caller(&self) -> &Caller {
        &self.info().caller
    }

    /// Who is calling, if that was verified.
    pub fn principal(&self) -> Option<&Principal> {
        self.caller().principal.as_ref()
    }

    /// A value that HTTP middleware put in the request's extensions.
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.caller().extensions.get()
    }
}

fn to_value(node: &Node<'_>) -> Option<Value> {
    node.clone().into_value().ok()
}

/// The course of the call.
impl Ctx {
    /// Whether the call was cancelled or has timed out.
    ///
    /// An `async fn` is simply dropped then. A plain `fn` should look here now and again.
    pub fn is_cancelled(&self) -> bool {
        self.is_given_up() || self.view.as_ref().is_some_and(|view| view.timed_out.is_raised())
    }

    /// Waits until the call is cancelled, for work that it has spawned.
    pub async fn cancelled(&self) {
        let Some(view) = &self.view else { return self.call.cancelled.raised().await };
        tokio::select! {
            () = self.call.cancelled.raised() => {}
            () = view.timed_out.raised() => {}
        }
    }

    /// Reports how much is done, and of how much. It goes out only if the client sent a progress
    /// token and `done` has grown.
    pub fn progress(&self, done: f64, total: impl Into<Option<f64>>) {
        self.report(done, total.into(), None);
    }

    /// Reports progress with a word on what is going on, which a task shows as its status.
    pub fn progress_with(
        &self,
        done: f64,
        total: impl Into<Option<f64>>,
        message: impl fmt::Display,
    ) {
        // The message is the author's code, so it is not formatted under the lock.
        if self.has_progress_listener() {
            self.report(done, total.into(), Some(&message.to_string()));
        }
    }

    fn has_progress_listener(&self) -> bool {
        let state = self.state();
        matches!(state.task, TaskMode::Running { .. }) || state.round.progress_token.is_some()
    }

    fn report(&self, progress: f64, total: Option<f64>, message: Option<&str>) {
        let mut state = self.state();
        if let (TaskMode::Running { new_status }, Some(message)) = (&mut state.task, message) {
            *new_status = Some(message.to_owned());
            state.wake_driver();
        }
        let Some(token) = &state.round.progress_token else { return };
        if state.is_running() && state.outbox.is_further(progress) {
            let report = Notification::Progress { token, progress, total, message };
            let report = encode::notification(self.revision(), report, None);
            state.outbox.push_progress(self.info(), progress, report);
            state.wake_driver();
        }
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
        let least = self.state().round.log_level;
        if least.is_none_or(|least| level < least) {
            return;
        }
        let data = match JsonText::new(data) {
            Ok(data) => data,
            Err(error) => return tracing::warn!(%error, "a log message is not JSON"),
        };
        let log = Notification::Log { level, logger, data: &data };
        let mut message = encode::notification(self.revision(), log, None);
        message.shrink_to_fit();
        let mut state = self.state();
        if state.is_running() {
            state.outbox.push_log(self.info(), least, message);
            state.wake_driver();
        }
    }

    /// Turns the call of a tool marked `defer_task` into a task, now that it has asked what it
    /// needs. For a client without tasks it does nothing, and the call goes on.
    pub async fn start_task(&self) {
        poll_fn(|task| {
            let mut state = self.state();
            match &mut state.task {
                TaskMode::Impossible | TaskMode::Running { .. } => return Poll::Ready(()),
                TaskMode::Possible => {
                    state.task = TaskMode::Requested(vec![task.waker().clone()]);
                    state.wake_driver();
                }
                TaskMode::Requested(waiters) | TaskMode::Starting(waiters) => {
                    if !waiters.iter().any(|waiter| waiter.will_wake(task.waker())) {
                        waiters.push(task.waker().clone());
                    }
                }
            }
            Poll::Pending
        })
        .await;
    }
}

/// State between calls.
impl Ctx {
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
        Ok(self.server().keys().seal_token(self.handle_binding(purpose), value, lifetime)?)
    }

    /// Opens a handle that [`seal`](Self::seal) made.
    pub fn unseal<T: DeserializeOwned>(&self, purpose: &str, handle: &str) -> Result<T, SealError> {
        self.server().keys().open_token(self.handle_binding(purpose), handle)
    }

    fn handle_binding(&self, purpose: &str) -> u128 {
        digest(&[b"handle", purpose.as_bytes(), &self.caller().owner().0.to_le_bytes()])
    }
}
