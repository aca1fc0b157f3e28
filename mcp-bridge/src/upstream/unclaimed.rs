//! What a connection declares, and what becomes of questions and log messages that name no call.
//!
//! Before 2026-07-28 these say nothing of their cause on stdio and HTTP+SSE. They reach a caller
//! only where the connection has no other.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use mcp_client::{Answer, ClientBuilder, Extension, Log, Question};
use mcp_server::{
    ClientCapabilities, Ctx, LogLevel, QuestionError, RpcError,
    types::model::{Notification, ServerNotification},
};
use tokio::time::timeout;

use super::Upstream;
use crate::{APPS, apps, forward::questions};

/// Servers ask for the roots as soon as they start, and a client can be asked only within a call.
const ROOTS_PATIENCE: Duration = Duration::from_secs(10 * 60);
/// A request that has gone unanswered for this long meanwhile is taken to wait for them.
const HELD_UP_TIME: Duration = Duration::from_secs(4);

impl Upstream {
    /// One client's connection declares what that client did. A shared one declares everything.
    pub(super) fn introduce(self: &Arc<Self>, mut client: ClientBuilder) -> ClientBuilder {
        if !self.has_one_client() {
            client = client.extension(apps());
            return client
                .on_question(questions::all_kinds(), |_| async { Err(no_known_caller()) });
        }
        for (id, settings) in self.party.extensions().into_iter().flatten() {
            if id == APPS || self.settings.extensions.iter().any(|passed| passed.id == *id) {
                client = client.extension(Extension::new(id, settings));
            }
        }
        let kinds = self.party.capabilities() & questions::all_kinds();
        if kinds != ClientCapabilities::NONE {
            let upstream = Arc::downgrade(self);
            client = client.on_question(kinds, move |question| ask(upstream.clone(), question));
        }
        let party = self.party.clone();
        client = client.on_notification(move |notification| {
            if let ServerNotification::UrlCompleted(id) = notification {
                party.tell(Notification::UrlCompleted(&id));
            }
        });
        let upstream = Arc::downgrade(self);
        client.on_log(LogLevel::Info, move |log| {
            if let Some(upstream) = upstream.upgrade() {
                upstream.pass_log(&log);
            }
        })
    }

    /// The newest call whose lease has a lower number than this, with its own.
    fn newest_call_before(&self, number: u64) -> Option<(u64, Ctx)> {
        let state = self.state();
        state.calls.range(..number).next_back().map(|(number, ctx)| (*number, ctx.clone()))
    }

    /// Waits for a call, unless another request seems to be held up by the question: a server that
    /// needs the roots for its list of tools would never be called.
    async fn until_called(&self) {
        let mut waited_before = None;
        loop {
            let began = self.call_began.notified();
            let waiting = {
                let state = self.state();
                if !state.calls.is_empty() {
                    return;
                }
                (state.leases > 0).then_some(state.last_number)
            };
            if waiting.is_some() && waiting == waited_before {
                return;
            }
            waited_before = waiting;
            let _ = timeout(HELD_UP_TIME, began).await;
        }
    }

    fn pass_log(&self, log: &Log) {
        match self.newest_call_before(u64::MAX) {
            Some((_, ctx)) => questions::pass_log(&ctx, log),
            None => self.party.tell(Notification::Log {
                level: log.level,
                logger: log.logger.as_deref(),
                data: &log.data,
            }),
        }
    }
}

/// Puts a question to the connection's one client, through the newest of its calls.
///
/// The call that caused it waits for the answer. So if the one that carries it is answered
/// first, it is put again through the next. One that the client cancels takes the question with it.
async fn ask(upstream: Weak<Upstream>, question: Question) -> Result<Answer, RpcError> {
    let upstream = upstream.upgrade().ok_or_else(no_known_caller)?;
    if let Question::Roots = question {
        let _ = timeout(ROOTS_PATIENCE, upstream.until_called()).await;
    }
    let mut older_than = u64::MAX;
    while let Some((number, call)) = upstream.newest_call_before(older_than) {
        match questions::try_ask(call.clone(), None, question.clone()).await {
            Err(QuestionError::Disconnected) if !call.is_cancelled() => older_than = number,
            outcome => return outcome.map_err(questions::unanswered)?,
        }
    }
    Err(no_known_caller())
}

fn no_known_caller() -> RpcError {
    RpcError::internal("the bridge cannot tell whose call this question belongs to")
}
