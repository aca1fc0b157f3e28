//! HTTP+SSE of 2024: one event stream carries all answers, and messages come by POST.

use http::{StatusCode, request::Parts};
use http_body::Body;
use mcp_server::{
    Revision, RpcError, Transport, code,
    transport::{Handled, Peer, Session, SseError, Status},
};

use super::{
    Answer, EndpointRequest, LAST_EVENT_ID, PROTOCOL_VERSION, SESSION_ID, accept::Accept, mirror,
    read, responder::once_delivered,
};
use crate::{
    response::{self, Response},
    settings::{Generation, Settings},
};

const ADDRESS_KEY: &str = "sessionId=";

fn query(request: &Parts) -> impl Iterator<Item = &str> {
    request.uri.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty())
}

/// The stream that a POST is for, unless its headers show that it is Streamable HTTP.
pub(super) fn address<'a>(request: &'a Parts, settings: &Settings) -> Option<&'a str> {
    let mut pairs = request.uri.query()?.rsplit('&');
    let address = pairs.find_map(|pair| pair.strip_prefix(ADDRESS_KEY))?;
    let has_session = settings.has_session_ids
        && settings.serves(Generation::Streamable2025)
        && request.headers.contains_key(SESSION_ID);
    // A client of HTTP+SSE can negotiate 2026-07-28 too, and then names it. It mirrors no method.
    let is_streamable = has_session || request.headers.contains_key(mirror::METHOD);
    (!is_streamable).then_some(address)
}

/// The path in the `endpoint` event.
///
/// Without a public URL it is empty: by RFC 3986, a reference of only a query keeps whatever path
/// the client used, under any proxy. It is never a whole URL, which the Java client refuses unless
/// it lies under the base URL that it was given.
fn announced_path(settings: &Settings) -> String {
    match settings.public_url {
        Some(_) => format!("{}{}", settings.public_prefix(), settings.path(Generation::Sse)),
        None => String::new(),
    }
}

/// Whether a client can come to this path by following the `endpoint` event.
///
/// The Java client resolves a bare query against its base URL, and the Kotlin client against the
/// stream's folder, so both post to a folder above the endpoint. A client that went around the
/// proxy posts to the public path, with its prefix still on.
pub(super) fn is_alias(path: &str, settings: &Settings) -> bool {
    let path = path.trim_end_matches('/');
    let is_above = settings.sse_path.strip_prefix(path).is_some_and(|rest| rest.starts_with('/'));
    is_above || path.strip_prefix(settings.public_prefix()) == Some(&settings.sse_path)
}

pub(super) fn open(exchange: &mut EndpointRequest<'_>) -> Answer {
    exchange.require(Generation::Sse, StatusCode::GONE, None)?;
    Accept::of(&exchange.request.headers)?.require_events(&exchange.request.headers)?;
    exchange.caller.transport = Transport::HttpSse;
    let caller = &exchange.caller;

    // A client that reconnects does not shake hands again, so each event's id is its session's.
    let restored = exchange.header(&LAST_EVENT_ID).and_then(|id| exchange.session(id));
    let named = exchange.header(&PROTOCOL_VERSION).and_then(Revision::parse);
    let session =
        restored.unwrap_or_else(|| Session::assumed(named.unwrap_or(Revision::V2024_11_05)));
    let (address, stream) =
        exchange.sessions().open_sse(&session, caller).map_err(response::reply)?;

    let path = announced_path(exchange.settings);
    let kept: String = query(exchange.request)
        .filter(|pair| !pair.starts_with(ADDRESS_KEY))
        .flat_map(|pair| [pair, "&"])
        .collect();
    let id = stream.start_id().map(|id| format!("id: {id}\n")).unwrap_or_default();
    Ok(response::stream(
        format!("event: endpoint\n{id}data: {path}?{kept}{ADDRESS_KEY}{address}\n\n"),
        stream,
    ))
}

pub(super) async fn post(
    exchange: &mut EndpointRequest<'_>,
    address: &str,
    body: impl Body,
) -> Answer {
    exchange.require(Generation::Sse, StatusCode::GONE, None)?;
    exchange.caller.transport = Transport::HttpSse;
    let server = exchange.server();
    let named = exchange.header(&PROTOCOL_VERSION).and_then(Revision::parse);
    let (bytes, room) = read::body(exchange, body, named).await?;
    let sender = exchange.sessions().sse_sender(address, &exchange.caller).await;
    let sender = sender.map_err(|error| refuse_unreachable(exchange, named, error))?;
    let mut session = sender.session().clone();
    let incoming = server.parse_in_turn(&bytes, Some(session.revision())).await;
    let incoming = incoming.map_err(response::reply)?.in_buffer(&bytes);
    if sender.is_closing() && incoming.expects_reply() {
        let id = incoming.request().and_then(|request| request.id.as_ref());
        let message = "this stream is ending, since its server is shutting down or its token has \
                       expired; open a new one";
        let error = RpcError::new(code::OVERLOADED, message);
        return Err(response::unavailable(Some(session.revision()), id, &error));
    }
    sender.accept(&incoming).await.map_err(|error| refuse_unreachable(exchange, named, error))?;
    let has_no_request = incoming.has_no_request();
    // A stream that was opened without the header learns the revision from its messages.
    session.assume(named);
    let mut peer = Peer::new(exchange.take_caller(), Some(&session));
    peer.room = room;
    match server.dispatch(incoming, peer) {
        // A challenge is a matter of HTTP, so it cannot go down the stream.
        Handled::Reply(reply) if matches!(reply.status, Status::Forbidden(_)) => {
            Err(response::reply(reply))
        }
        Handled::Reply(reply) if has_no_request && reply.status == Status::Overloaded => {
            Err(response::reply(reply))
        }
        Handled::Events(events) if has_no_request => Ok(once_delivered(events).await),
        handled => {
            sender.deliver(handled);
            Ok(response::empty(StatusCode::ACCEPTED))
        }
    }
}

/// The refusal of a POST whose stream cannot be reached.
fn refuse_unreachable(
    exchange: &EndpointRequest<'_>,
    named: Option<Revision>,
    error: SseError,
) -> Response {
    let message = match error {
        SseError::Store(error) => return response::unavailable(named, None, &error),
        SseError::Elsewhere => {
            "this stream belongs to another replica or an earlier run; open a new one. Replicas \
             need a shared store (MCP_REDIS_URL) or sticky routing"
        }
        _ => "this stream is unknown or has closed; open a new one",
    };
    exchange.refuse(StatusCode::NOT_FOUND, message)
}
