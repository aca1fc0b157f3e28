//! Streamable HTTP of 2025: a handshake, a session id, and streams that can be resumed.

use futures_util::StreamExt;
use http::StatusCode;
use mcp_server::{
    Caller, Era, Revision, RpcError, Server, Transport,
    transport::{
        EventStream, Events, Handled, Incoming, InputRoom, Peer, Resumed, Session, Sessions,
    },
    types::{encode, jsonrpc::Id},
};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{
    Answer, Dispatched, EndpointRequest, LAST_EVENT_ID, PROTOCOL_VERSION, SESSION_ID,
    accept::Accept,
    responder::{FirstEvent, Responder, once_delivered},
};
use crate::{
    response::{self, Response},
    settings::Generation,
};

/// How long a client waits before it resumes a stream.
const RETRY_MILLISECONDS: u32 = 1000;

/// A call that did not end at once, with what its answer still needs.
struct Started {
    events: Events,
    session: Session,
    /// The caller without its extensions, which the handler has.
    owner: Caller,
    /// Whether the client is given an id with which to come back to its session.
    has_id: bool,
}

fn session(
    exchange: &EndpointRequest<'_>,
    request: Option<&Id>,
) -> Result<Option<Session>, Response> {
    exchange.require(Generation::Streamable2025, StatusCode::BAD_REQUEST, request)?;
    let named = exchange.named_revision(request)?;
    if !exchange.settings.has_session_ids {
        // The version header came with 2025-06-18, so the specification says to assume this one.
        return Ok(Some(Session::assumed(named.unwrap_or(Revision::V2025_03_26))));
    }
    let unknown = || {
        let error = RpcError::invalid_request(
            "this session is unknown, expired or deleted; start a new one with `initialize`",
        );
        response::error(StatusCode::NOT_FOUND, named, request, &error)
    };
    exchange.session_id().map(|id| exchange.session(id).ok_or_else(unknown)).transpose()
}

pub(super) fn dispatch<'a>(
    exchange: &mut EndpointRequest<'_>,
    incoming: Incoming<'_>,
    room: InputRoom,
    responder: Responder<'a>,
) -> Result<Dispatched<'a>, Response> {
    let (server, id) = (exchange.server(), responder.id.as_ref());
    let handshake = incoming.request().filter(|request| request.method == "initialize");
    let requested = handshake.and_then(|request| request.params.get("protocolVersion")?.as_str());
    if !exchange.settings.serves(Generation::Streamable2025)
        && exchange.settings.serves(Generation::Streamable2026)
    {
        let mut error =
            encode::unsupported_version(requested.unwrap_or(Revision::LATEST_HANDSHAKE.as_str()));
        error.message = format!(
            "{} is switched off. {}",
            Generation::Streamable2025.name(),
            exchange.settings.directions()
        );
        return Err(response::error(StatusCode::BAD_REQUEST, None, id, &error));
    }
    // A client that starts over may still send its old id.
    let session = if handshake.is_some() {
        // This status is the one on which every client that can falls back to HTTP+SSE.
        exchange
            .require(Generation::Streamable2025, StatusCode::METHOD_NOT_ALLOWED, id)
            .map_err(|refusal| response::allowing("GET", refusal))?;
        // A header that repeats the offer is part of the negotiation, so it may name any version.
        if exchange.header(&PROTOCOL_VERSION) != requested {
            exchange.named_revision(id)?;
        }
        None
    } else {
        session(exchange, id)?
    };
    if session.is_none() && !incoming.expects_reply() {
        let message = "this message has no session: start with `initialize` and send its \
                       Mcp-Session-Id header, or speak 2026-07-28 with `_meta` and the \
                       MCP-Protocol-Version header";
        return Err(exchange.refuse(StatusCode::BAD_REQUEST, message));
    }
    let mut owner = Caller::new(Transport::StreamableHttp);
    owner.principal.clone_from(&exchange.caller.principal);
    owner.connection = exchange.caller.connection;
    let has_id = exchange.settings.has_session_ids;
    let mut peer = Peer::new(exchange.take_caller(), session.as_ref());
    peer.era = Some(Era::Handshake);
    peer.can_stream = responder.accept.events;
    peer.has_no_session_id = !has_id;
    peer.room = room;
    let has_no_request = incoming.has_no_request();
    Ok(match (server.dispatch(incoming, peer), session) {
        (Handled::Events(events), _) if has_no_request => {
            Dispatched::Pending(Box::pin(once_delivered(events)))
        }
        (Handled::Events(events), Some(session)) => {
            let started = Started { events, session, owner, has_id };
            Dispatched::Pending(Box::pin(respond(started, responder)))
        }
        (Handled::Reply(mut reply), _) => {
            let begun = reply.session.take().filter(|_| has_id);
            let mut response = responder.reply(reply);
            if let Some(session) = begun {
                let id = Sessions::of(server).id(&session, &owner);
                response.headers_mut().insert(SESSION_ID, id.try_into().expect("it is Base64"));
            }
            Dispatched::Answered(response)
        }
        _ => Dispatched::Answered(response::empty(StatusCode::ACCEPTED)),
    })
}

async fn respond(started: Started, responder: Responder<'_>) -> Response {
    let Started { events, session, owner, has_id } = started;
    let sessions = Sessions::of(responder.server);
    let cutoff = cutoff(responder.server, &session).filter(|_| has_id && responder.accept.events);
    let mut attended =
        Attended { events: Some(events), sessions, session: &session, owner: &owner };
    let first = responder.first_event(attended.events.as_mut().expect("it was just set"));
    let first = match cutoff {
        Some(cutoff) => {
            Box::pin(timeout_at(cutoff, first)).await.unwrap_or(FirstEvent::NeedsStream)
        }
        None => first.await,
    };
    let events = attended.events.take().expect("nothing else takes it");
    match first {
        FirstEvent::Reply(reply) => responder.reply(reply),
        FirstEvent::None if responder.accept.events => no_events(),
        FirstEvent::None => response::empty(StatusCode::ACCEPTED),
        FirstEvent::NeedsStream => {
            stream(sessions.detach(events, &session, &owner), &session, cutoff)
        }
    }
}

/// A call whose client is waiting. A disconnect drops this, and in this era that is no cancellation.
struct Attended<'a> {
    events: Option<Events>,
    sessions: Sessions<'a>,
    session: &'a Session,
    owner: &'a Caller,
}

impl Drop for Attended<'_> {
    fn drop(&mut self) {
        if let Some(events) = self.events.take() {
            drop(self.sessions.detach(events, self.session, self.owner));
        }
    }
}

fn no_events() -> Response {
    response::events(String::new(), futures_util::stream::empty())
}

/// Earlier clients take an event without data for a broken message, so only 2025-11-25 is primed.
fn stream(events: EventStream, session: &Session, cutoff: Option<Instant>) -> Response {
    let start = events.start_id().filter(|_| session.revision() >= Revision::V2025_11_25);
    let priming = start.map(|id| format!("id: {id}\nretry: {RETRY_MILLISECONDS}\ndata: \n\n"));
    let priming = priming.unwrap_or_default();
    match cutoff {
        Some(cutoff) => response::stream(priming, events.take_until(sleep_until(cutoff))),
        None => response::stream(priming, events),
    }
}

/// When a response that begins now leaves its stream to the next. Only a primed client comes back.
fn cutoff(server: &Server, session: &Session) -> Option<Instant> {
    let length = server.current_limits().poll_after?;
    Instant::now().checked_add(length).filter(|_| session.revision() >= Revision::V2025_11_25)
}

fn required_session(exchange: &EndpointRequest<'_>) -> Result<Session, Response> {
    session(exchange, None)?.ok_or_else(|| {
        exchange.refuse(StatusCode::BAD_REQUEST, "the Mcp-Session-Id header is missing")
    })
}

pub(super) async fn get(exchange: &EndpointRequest<'_>) -> Answer {
    let server = exchange.server();
    let caller = &exchange.caller;
    let session = required_session(exchange)?;
    Accept::of(&exchange.request.headers)?.require_events(&exchange.request.headers)?;
    let Some(last) = exchange.header(&LAST_EVENT_ID).filter(|id| !id.is_empty()) else {
        let changes =
            exchange.sessions().open_changes(&session, caller).map_err(response::reply)?;
        return Ok(stream(changes, &session, cutoff(server, &session)));
    };
    match exchange.sessions().resume(last, &session, caller).await.map_err(response::reply)? {
        Resumed::Stream(events) => Ok(stream(events, &session, cutoff(server, &session))),
        // This is how server-sent events say "do not reconnect".
        Resumed::Finished => {
            let mut response = no_events();
            *response.status_mut() = StatusCode::NO_CONTENT;
            Ok(response)
        }
        Resumed::Lost => Err(exchange.refuse(
            StatusCode::BAD_REQUEST,
            "the stream of this Last-Event-ID cannot be resumed: it is unknown, expired, or on \
             another replica without a shared store",
        )),
    }
}

pub(super) async fn delete(exchange: &EndpointRequest<'_>) -> Answer {
    let session = required_session(exchange)?;
    match exchange.sessions().end(&session, &exchange.caller).await {
        Ok(()) => Ok(response::empty(StatusCode::OK)),
        Err(error) => Err(response::unavailable(Some(session.revision()), None, &error)),
    }
}
