//! One request, on its way from the dispatcher to its answer or its call.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use mcp_types::{
    Era,
    json::Node,
    jsonrpc::{Error, Id},
    model::{ClientCapabilities, ServerResult},
};
use tracing::Span;

use super::{
    Server,
    access::Access,
    contents::{Contents, Shelf},
    negotiate::Negotiated,
};
use crate::{
    account::{Holder, Part, SMALL_BYTES},
    base::{caller::Caller, ids::SessionKey, limits::reached},
    call::{Call, Ctx, Holdings, RequestInfo, exchange::Exchange, target::Target},
    define::{handler::Work, outcome::Payload},
    transport::{Handled, Outgoing, Peer, RawMessage, Reply},
};

/// What a JSON value costs once it is decoded, besides its text.
pub(crate) const VALUE_BYTES: usize = 64;
/// A call's tables and its transport each keep its id, and so does a message that waits to go out.
const ID_COPIES: usize = 3;
/// More calls than this are never in their first poll at once, since each needs a thread.
const MOST_INLINE_CALLS: usize = 256;

/// All that is known of one request while its method runs.
pub(crate) struct RequestScope<'a> {
    pub server: &'a Server,
    pub id: &'a Id,
    pub method: &'a str,
    pub params: Node<'a>,
    pub message: RawMessage<'a>,
    pub peer: Peer<'a>,
    pub negotiated: Negotiated,
    pub span: &'a Span,
    /// What the sources have given for this request, once they have been asked.
    pub sourced: Option<Arc<Contents>>,
}

/// What a call is given of its request.
pub(crate) struct CallSetup<'a> {
    pub name: &'a str,
    pub target: Option<Arc<dyn Target>>,
    /// Whether any code in it may ask or log.
    pub uses_ctx: bool,
    /// Whether its method's result can carry a question.
    pub can_ask: bool,
    pub is_replayable: bool,
    pub keeps_message: bool,
}

impl<'a> CallSetup<'a> {
    /// For the author's code in a method that cannot ask.
    pub fn for_author(name: &'a str) -> Self {
        Self { name, uses_ctx: true, keeps_message: true, ..Self::for_server() }
    }

    /// For work of the server's own.
    pub fn for_server() -> Self {
        Self {
            name: "",
            target: None,
            uses_ctx: false,
            can_ask: false,
            is_replayable: false,
            keeps_message: false,
        }
    }
}

impl<'a> RequestScope<'a> {
    pub fn is_per_request(&self) -> bool {
        self.negotiated.revision.era() == Era::PerRequest
    }

    pub fn holder(&self) -> Holder {
        self.peer.holder()
    }

    pub fn access(&self) -> Access<'_> {
        Access { server: self.server, caller: &self.peer.caller, method: self.method }
    }

    /// The session that the request belongs to.
    pub fn session(&self) -> Option<SessionKey> {
        self.peer.key().filter(|_| !self.is_per_request() && self.peer.session.is_some())
    }

    pub fn optional_text(&self, key: &str) -> Result<Option<Cow<'a, str>>, Error> {
        match self.params.get(key) {
            Some(Node::String(text)) => Ok(Some(text.clone())),
            Some(_) => Err(Error::invalid_params(format!("`{key}` must be a string"))),
            None => Ok(None),
        }
    }

    pub fn text(&self, key: &str) -> Result<Cow<'a, str>, Error> {
        self.optional_text(key)?
            .ok_or_else(|| Error::invalid_params(format!("`params` needs `{key}`, a string")))
    }

    /// The entry with this name that is mounted, or else that a source has given.
    pub fn find<T>(&self, shelf: fn(&Contents) -> &Shelf<T>, name: &str) -> Option<Arc<T>> {
        let mounted = shelf(&self.server.contents()).get(name).cloned();
        mounted.or_else(|| shelf(self.sourced.as_deref()?).get(name).cloned())
    }

    /// Answers from memory. Such an answer has no effects, so without room it is simply refused.
    pub fn answer(&mut self, result: ServerResult<'_>) -> Result<Handled, Error> {
        let json = self.server.encoder().response(self.negotiated.revision, self.id, result);
        if json.len() > SMALL_BYTES && !self.server.make_output_room(self.holder(), json.len()) {
            return Err(self.server.budget(Part::Output).exhausted());
        }
        let mut reply = Reply::of_call(Outgoing::charged(self.server, self.holder(), json), None);
        reply.session = self.negotiated.handshake.take();
        Ok(Handled::Reply(reply))
    }

    /// Takes one call from the caller's rate, a place among the concurrent calls, and room for what
    /// the call will keep.
    pub fn admit(&mut self) -> Result<Holdings, Error> {
        self.take_from_rate()?;
        let mut holdings = self.admit_bytes()?;
        let calls = self.server.budget(Part::Calls);
        holdings.owes_slot = calls.used() + MOST_INLINE_CALLS < calls.total() / 2;
        if !holdings.owes_slot {
            holdings.slot = Some(calls.take(self.holder(), 1)?);
        }
        Ok(holdings)
    }

    /// Takes one call from the caller's rate. A request whose sources have been asked has paid.
    pub(super) fn take_from_rate(&self) -> Result<(), Error> {
        let rate = self.server.current_limits().rate.filter(|_| self.sourced.is_none());
        match rate {
            Some(rate) if !self.server.live().rates.allow(&self.peer.caller, rate) => {
                Err(reached("rate", rate))
            }
            _ => Ok(()),
        }
    }

    /// Takes room for the request's message, its decoded form and its headers.
    pub fn admit_bytes(&mut self) -> Result<Holdings, Error> {
        let arguments = self.server.budget(Part::Arguments);
        let id_bytes = if let Id::String(text) = self.id { text.len() } else { 0 };
        let bytes = 2 * self.message.bytes().len()
            + VALUE_BYTES * self.message.values
            + ID_COPIES * id_bytes
            + self.peer.caller.head_bytes();
        // A message that is within the limits of size can at least run alone.
        let bytes = bytes.min(arguments.largest_share());
        let mut holdings = Holdings::for_request(arguments, self.holder(), bytes)?;
        holdings.input = self.peer.room.take();
        Ok(holdings)
    }

    /// The context for a call. It takes the caller and the round with it.
    pub fn take_ctx(&mut self, setup: CallSetup<'_>, holdings: Holdings) -> Ctx {
        let mut round = std::mem::take(&mut self.negotiated.round);
        let session = self.session();
        if !setup.uses_ctx {
            // The server has not declared `logging` for such a handler.
            round.log_level = None;
        } else if let Some(session) = session.filter(|_| self.peer.can_stream) {
            round.log_level = self.server.live().sessions.log_level(session).or(round.log_level);
        }
        if !setup.uses_ctx || !setup.can_ask {
            round.capabilities = ClientCapabilities::NONE;
        }
        let holder = self.holder();
        let mut stand_in = Caller::new(self.peer.caller.transport);
        stand_in.principal.clone_from(&self.peer.caller.principal);
        let info = RequestInfo {
            server: self.server.clone(),
            id: self.id.clone(),
            revision: self.negotiated.revision,
            client: std::mem::take(&mut self.negotiated.client),
            caller: std::mem::replace(&mut self.peer.caller, stand_in),
            holder,
            session_nonce: session.filter(|_| !self.peer.has_no_session_id).map(|key| key.nonce),
            method: self.method.into(),
            name: setup.name.into(),
            target: setup.target,
            is_replayable: setup.is_replayable,
            message: setup.keeps_message.then(|| self.message.keep()),
            message_bytes: self.message.bytes().len(),
            meta: self.meta_if_cheaper_now(setup.keeps_message),
        };
        Ctx::new(info, round, holdings)
    }

    /// A call reads `_meta` by parsing its message again, which is a waste if the message is long
    /// or has none.
    fn meta_if_cheaper_now(&self, may_be_read: bool) -> OnceLock<Node<'static>> {
        match self.params.get("_meta") {
            _ if !may_be_read => OnceLock::new(),
            None => Node::Null.into(),
            Some(meta) if self.message.bytes().len() > SMALL_BYTES => {
                meta.clone().into_owned().into()
            }
            Some(_) => OnceLock::new(),
        }
    }

    /// Begins a call, which answers this request.
    pub fn run(&self, ctx: Ctx, work: Work) -> Handled {
        let call = Call::new(ctx, self.span.clone(), work);
        Exchange::begin(call, self.id.clone(), self.peer.key(), self.span.clone())
    }

    /// Answers with work of the server's own that may have to wait, as for the shared store.
    pub fn run_own<F>(&mut self, work: impl FnOnce(Ctx) -> F) -> Result<Handled, Error>
    where
        F: Future<Output = Result<Payload, Error>> + Send + 'static,
    {
        let holdings = self.admit()?;
        let ctx = self.take_ctx(CallSetup::for_server(), holdings);
        let work = work(ctx.clone());
        Ok(self.run(ctx, Box::pin(async move { work.await.into() })))
    }
}
