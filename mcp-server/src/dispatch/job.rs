//! One request, on its way through the dispatcher.

use std::{
    borrow::Cow,
    sync::{Arc, Mutex},
};

use mcp_types::{
    Era,
    json::Node,
    jsonrpc::{Error, Id},
    model::ServerResult,
};
use tracing::Span;

use super::{
    call::Handled,
    exchange::Exchange,
    message::Peer,
    reply::{Reply, Status},
    terms::Terms,
};
use crate::{
    base::{caller::Caller, limits::reached, quota::Permit},
    ctx::{
        Ctx,
        state::{Call, State},
    },
    define::{handler::Handler, outcome::Done},
    live::running::Running,
    server::Server,
};

/// An error, with a status other than the one that its code implies.
pub(super) struct Refusal(pub Error, pub Option<Status>);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error, None)
    }
}

pub(super) type Answered = Result<Handled, Refusal>;

pub(super) struct Job<'a> {
    pub server: &'a Server,
    pub id: &'a Id,
    pub terms: Terms,
    pub peer: Peer<'a>,
    pub params: Node<'a>,
    /// The size of the message.
    pub bytes: usize,
    pub span: &'a Span,
}

impl<'a> Job<'a> {
    pub fn is_per_request(&self) -> bool {
        self.terms.revision.era() == Era::PerRequest
    }

    pub fn answer(&mut self, result: ServerResult<'_>) -> Answered {
        let body = self.server.0.encoder.response(self.terms.revision, self.id, result);
        let mut reply = Reply::new(body, None, None);
        reply.session = self.terms.handshake.take();
        Ok(Handled::Reply(reply))
    }

    pub fn optional_text(&mut self, key: &str) -> Result<Option<Cow<'a, str>>, Error> {
        match self.params.take(key) {
            Some(Node::String(text)) => Ok(Some(text)),
            Some(_) => Err(Error::invalid_params(format!("`{key}` must be a string"))),
            None => Ok(None),
        }
    }

    pub fn text(&mut self, key: &str) -> Result<Cow<'a, str>, Error> {
        self.optional_text(key)?
            .ok_or_else(|| Error::invalid_params(format!("`params` needs `{key}`, a string")))
    }

    /// Takes a place among the concurrent calls, and one call from the caller's rate.
    pub fn admit(&self) -> Result<Permit, Error> {
        let (live, limits) = (self.server.live(), self.server.current_limits());
        if let Some(rate) = limits.rate.filter(|rate| !live.rates.allow(&self.peer.caller, *rate)) {
            return Err(reached("rate", rate));
        }
        live.calls
            .take(1, limits.concurrent_calls)
            .ok_or_else(|| reached("concurrent_calls", limits.concurrent_calls))
    }

    /// Whether anything in a call of this handler may ask or log. A hook may, around any handler.
    pub fn uses_ctx(&self, handler: &Handler) -> bool {
        handler.uses_ctx || self.server.0.hook.is_some()
    }

    /// Applies the level that a handshake client has set for its session.
    pub fn adopt_log_level(&mut self) {
        let session = self.peer.key().filter(|_| !self.is_per_request() && self.peer.can_stream);
        let level = session.and_then(|session| self.server.live().sessions.log_level(session));
        self.terms.round.log_level = level.or(self.terms.round.log_level);
    }

    /// The context for a function that lists or completes. Its method cannot carry a question.
    pub fn ctx_without_questions(
        &mut self,
        method: &'static str,
        name: &str,
    ) -> Result<Ctx, Error> {
        self.adopt_log_level();
        self.terms.round.capabilities = Default::default();
        Ok(self.ctx(method, name, Some(self.admit()?)))
    }

    /// The context for a handler. It takes the caller's extensions and the round with it.
    pub fn ctx(&mut self, method: &'static str, name: &str, place: Option<Permit>) -> Ctx {
        let own = &mut self.peer.caller;
        let caller = Caller {
            extensions: std::mem::take(&mut own.extensions),
            principal: own.principal.clone(),
            ..*own
        };
        let state =
            State::new(std::mem::take(&mut self.terms.round), [place, self.peer.room.take()]);
        Ctx(Arc::new(Call {
            settings: Arc::clone(&self.server.0.settings),
            revision: self.terms.revision,
            client: std::mem::take(&mut self.terms.client),
            caller,
            method,
            name: name.into(),
            cancelled: Default::default(),
            state: Mutex::new(state),
        }))
    }

    pub fn run(&self, running: Running) -> Answered {
        Ok(Exchange::begin(self.server, self.id.clone(), running, self.peer.key()))
    }

    /// Answers with work of the server's own that may have to wait, as for the shared store.
    pub fn run_own(
        &mut self,
        method: &'static str,
        work: impl Future<Output = Result<Done, Error>> + Send + 'static,
    ) -> Answered {
        let ctx = self.ctx(method, "", Some(self.admit()?));
        self.run(Running::new(ctx, self.span.clone(), Box::pin(async move { work.await.into() })))
    }
}
