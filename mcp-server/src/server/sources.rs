//! Asks the sources for what a request needs, and then serves that request again with what they gave.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use mcp_types::{
    json::Node,
    jsonrpc::{Error, Id, Message},
    model::ListKind,
};
use tracing::Span;

use super::{
    Server,
    access::Gate,
    contents::Contents,
    dispatch::serve_scope,
    negotiate::Negotiated,
    request::{CallSetup, RequestScope},
    search::Search,
};
use crate::{
    base::lock,
    define::{
        outcome::{Outcome, Payload},
        source::Lookup,
    },
    session::id::Session,
    transport::{Event, Handled, Peer, RawMessage},
};

impl RequestScope<'_> {
    pub fn has_sources(&self) -> bool {
        !self.server.contents().sources.is_empty()
    }

    /// Whether there are sources that this request has not asked yet.
    pub fn can_ask_sources(&self) -> bool {
        self.sourced.is_none() && self.has_sources()
    }

    /// Asks the sources for one thing that is not mounted, or else fails with `unknown`.
    pub fn ask_sources_or(
        &mut self,
        kind: ListKind,
        name: &str,
        unknown: Error,
    ) -> Result<Handled, Error> {
        if !self.can_ask_sources() {
            return Err(unknown);
        }
        if kind != ListKind::Resources
            && let Some(offered) = self.known_offer(kind, name)
        {
            self.take_from_rate()?;
            self.sourced = Some(offered);
            return Ok(serve_scope(self));
        }
        self.ask_sources(vec![Lookup { kind, name: Some(name.to_owned()) }])
    }

    pub fn ask_sources(&mut self, lookups: Vec<Lookup>) -> Result<Handled, Error> {
        let holdings = self.admit()?;
        let gate = Gate::like(self.server, &self.peer.caller);
        let mut request = Some(KeptRequest::of(self));
        let party = self.party();
        let is_retry = self.params.get("requestState").is_some();
        let ctx = self.take_ctx(CallSetup::for_author(""), holdings);
        let found = Arc::new(Mutex::new(None));
        let own_ctx = ctx.clone();
        let own_found = Arc::clone(&found);
        let asking = async move {
            let mut search = Search::new(own_ctx, party);
            // A retry goes on with the read that has asked, whichever proxy that was.
            search.keeps_alternatives &= !is_retry;
            match search.run(&lookups).await {
                Ok(findings) => *lock(&own_found) = Some(findings),
                Err(error) => return error.into(),
            }
            Outcome::from(Payload::Empty)
        };
        // The search runs as a call of its own, so that it can log and be cancelled. If it succeeds,
        // the answer to the request itself takes the place of its empty reply.
        let events = self.run(ctx, Box::pin(asking)).into_events().flat_map(move |event| {
            let findings = matches!(event, Event::Reply(_)).then(|| lock(&found).take()).flatten();
            match findings.and_then(|findings| Some(request.take()?.serve_first_of(findings))) {
                Some(events) => events,
                None => stream::iter([event]).boxed(),
            }
        });
        Ok(Handled::from_stream(events.boxed(), gate))
    }
}

/// A request that borrows nothing, so that it can wait for the sources.
struct KeptRequest {
    server: Server,
    id: Id,
    message: Bytes,
    values: usize,
    peer: Peer<'static>,
    session: Option<Session>,
    negotiated: Negotiated,
    span: Span,
}

impl KeptRequest {
    fn of(scope: &RequestScope<'_>) -> Self {
        Self {
            server: scope.server.clone(),
            id: scope.id.clone(),
            message: scope.message.keep(),
            values: scope.message.values,
            peer: scope.peer.without_session(),
            session: scope.peer.session.cloned(),
            negotiated: scope.negotiated.clone(),
            span: scope.span.clone(),
        }
    }

    /// Serves it with each of these in turn, until one does not end in an error.
    fn serve_first_of(self, mut findings: VecDeque<Contents>) -> BoxStream<'static, Event> {
        let events = self.serve(findings.pop_front().unwrap_or_default()).into_events();
        if findings.is_empty() {
            return events;
        }
        let mut rest = Some((self, findings));
        let tried = events.flat_map(move |event| match rest.take_if(|_| is_error(&event)) {
            Some((request, findings)) => request.serve_first_of(findings),
            None => stream::iter([event]).boxed(),
        });
        tried.boxed()
    }

    fn serve(&self, sourced: Contents) -> Handled {
        let nesting = self.server.current_limits().nesting;
        let parsed = Node::parse(&self.message, nesting).map(Message::from_node);
        let Ok(Ok(Message::Request(request))) = parsed else {
            unreachable!("this message was a request before");
        };
        serve_scope(&mut RequestScope {
            server: &self.server,
            id: &self.id,
            method: &request.method,
            params: request.params,
            message: RawMessage::shared(&self.message, self.values),
            peer: Peer { session: self.session.as_ref(), ..self.peer.without_session() },
            negotiated: self.negotiated.clone(),
            span: &self.span,
            sourced: Some(Arc::new(sourced)),
        })
    }
}

fn is_error(event: &Event) -> bool {
    let Event::Reply(reply) = event else { return false };
    let response = Node::parse(reply.message.as_bytes(), usize::MAX);
    response.is_ok_and(|response| response.get("error").is_some())
}
