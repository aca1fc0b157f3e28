//! Streamable HTTP from 2026-07-28: each request stands alone, and closing its response cancels it.

use futures_util::StreamExt;
use http::StatusCode;
use mcp_server::{
    Era,
    transport::{Events, Handled, Incoming, InputRoom, Peer, Reply},
};

use super::{
    Dispatched, EndpointRequest, mirror,
    responder::{FirstEvent, Responder},
};
use crate::{
    body::SseEvent,
    response::{self, Response},
    settings::Generation,
};

pub(super) fn dispatch<'a>(
    exchange: &mut EndpointRequest<'_>,
    incoming: Incoming<'_>,
    room: InputRoom,
    responder: Responder<'a>,
) -> Result<Dispatched<'a>, Response> {
    let (server, id) = (exchange.server(), responder.id.as_ref());
    // This is no error of the new era, so a client that speaks both falls back to `initialize`.
    exchange.require(Generation::Streamable2026, StatusCode::BAD_REQUEST, id)?;
    if let Some(request) = incoming.request().filter(|_| id.is_some()) {
        let agreed = mirror::check(&exchange.request.headers, request);
        agreed.map_err(|error| {
            response::reply(Reply::error(Some(exchange.revision()), id, &error))
        })?;
        if request.method == "subscriptions/listen" {
            responder.accept.require_events(&exchange.request.headers)?;
        }
    }
    let mut peer = Peer::new(exchange.take_caller(), None);
    peer.era = Some(Era::PerRequest);
    peer.can_stream = responder.accept.events;
    peer.room = room;
    peer.check_mirrored = Some(mirror::check_argument);
    Ok(match server.dispatch(incoming, peer) {
        Handled::Nothing => Dispatched::Answered(response::empty(StatusCode::ACCEPTED)),
        Handled::Reply(reply) => Dispatched::Answered(responder.reply(reply)),
        Handled::Events(events) => Dispatched::Pending(Box::pin(respond(events, responder))),
    })
}

async fn respond(mut events: Events, responder: Responder<'_>) -> Response {
    if let FirstEvent::Reply(reply) = responder.first_event(&mut events).await {
        return responder.reply(reply);
    }
    let events = events.map(|event| SseEvent { id: None, data: event.into_message().into_bytes() });
    response::events(String::new(), events)
}
