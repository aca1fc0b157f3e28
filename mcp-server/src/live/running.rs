//! A handler under way, and the table through which a client's later messages find it.

use std::{
    any::Any,
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicU64, Ordering},
    task::{Context, Poll},
};

use mcp_types::{
    Era, encode,
    jsonrpc::{Error, Id},
    model::ClientCapabilities,
};
use tracing::Span;

use super::Table;
use crate::{
    base::{BoxFuture, error::conceal, session::SessionKey},
    ctx::{Ctx, questions::Answer},
    define::outcome::Done,
};

/// How a handler's questions reach a 2026 client.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Asking {
    /// What its state is bound to: the principal, the handler and the arguments.
    pub binding: u128,
    /// For a replayed handler, how many rounds have gone before.
    pub replayed_rounds: Option<u32>,
}

/// A handler's future. Dropping it before it ends cancels the call.
pub(crate) struct Running {
    pub ctx: Ctx,
    pub span: Span,
    pub asking: Asking,
    /// Whether the tool's output schema allows values other than objects.
    pub loose_output: bool,
    /// Whether the handler may turn the call into a task.
    pub may_become_task: bool,
    /// Whether the handler begins before that.
    pub defers_task: bool,
    future: Option<BoxFuture<'static, Done>>,
}

/// The error that a client gets for a panic.
pub(crate) fn panicked(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Error::internal(conceal(&format!("panic: {text}")))
}

impl Running {
    pub fn new(ctx: Ctx, span: Span, future: BoxFuture<'static, Done>) -> Self {
        let asking = Asking::default();
        Self {
            ctx,
            span,
            asking,
            loose_output: false,
            may_become_task: false,
            defers_task: false,
            future: Some(future),
        }
    }

    /// Makes the next poll give a result that was taken while no client was there for it.
    pub fn put_back(&mut self, done: Done) {
        self.future = Some(Box::pin(std::future::ready(done)));
    }

    pub fn poll(&mut self, task: &mut Context<'_>) -> Poll<Done> {
        let Some(future) = &mut self.future else {
            return Poll::Pending;
        };
        let _entered = self.span.enter();
        let done = match catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(task))) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(done)) => done,
            Err(payload) => Done::Error(panicked(&*payload)),
        };
        self.future = None;
        if done.is_failure() && self.ctx.revision().era() == Era::PerRequest {
            let missing = self.ctx.state().questions.as_ref().map(|questions| questions.missing);
            if let Some(missing) = missing.filter(|missing| *missing != ClientCapabilities::NONE) {
                return Poll::Ready(Done::Error(encode::missing_capabilities(missing)));
            }
        }
        Poll::Ready(done)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(unfinished) = self.future.take() {
            self.ctx.abandon();
            // A panic in a handler's destructor must not take a whole connection with it.
            drop(catch_unwind(AssertUnwindSafe(|| drop(unfinished))));
        }
        // A clone of the `Ctx` may live on, but it holds no permit and reaches no client.
        let mut state = self.ctx.state();
        state.permits = Default::default();
        (state.abandoned, state.hung_up) = (true, true);
        state.questions.iter_mut().for_each(|questions| questions.wake_all());
    }
}

/// The calls of each session or connection that did not end at their first poll.
#[derive(Default)]
pub(crate) struct RunningCalls {
    next: AtomicU64,
    /// Clients do reuse ids, so calls are told apart by a number of ours.
    table: Table<SessionKey, HashMap<u64, (Id, Ctx)>>,
}

impl RunningCalls {
    pub fn next_number(&self) -> u64 {
        self.next.fetch_add(1, Ordering::Relaxed)
    }

    pub fn insert(&self, session: SessionKey, id: Id, ctx: Ctx) -> u64 {
        let number = self.next_number();
        self.table.entry(session).or_default().insert(number, (id, ctx));
        number
    }

    pub fn remove(&self, session: SessionKey, number: u64) {
        self.table.remove_if_mut(&session, |_, calls| {
            calls.remove(&number);
            calls.is_empty()
        });
    }

    /// The calls of a session: those with this id, or all.
    pub fn of(&self, session: SessionKey, id: Option<&Id>) -> Vec<Ctx> {
        let calls = self.table.get(&session);
        let calls = calls.iter().flat_map(|calls| calls.values());
        calls.filter(|(own, _)| id.is_none_or(|id| id == own)).map(|(_, ctx)| ctx.clone()).collect()
    }

    pub fn all(&self) -> Vec<Ctx> {
        let of_session = |calls: &HashMap<u64, (Id, Ctx)>| {
            calls.values().map(|(_, ctx)| ctx.clone()).collect::<Vec<_>>()
        };
        self.table.iter().flat_map(|calls| of_session(&calls)).collect()
    }

    /// Passes on the answer to a request of ours. A stale or second answer finds nothing.
    pub fn answer(&self, session: SessionKey, request: &Id, answer: Answer) {
        for ctx in self.of(session, None) {
            let mut state = ctx.state();
            let mut open = state.questions.iter_mut().flat_map(|questions| questions.unanswered());
            if let Some(open) = open.find(|open| open.request.as_ref() == Some(request)) {
                return open.settle(answer);
            }
        }
    }
}
