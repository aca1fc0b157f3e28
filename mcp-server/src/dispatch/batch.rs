//! Batches, which only 2025-03-26 has.

use std::task::Poll;

use futures_util::stream::{self, SelectAll, StreamExt};
use mcp_types::{
    Era, Revision,
    json::Node,
    jsonrpc::{Error, Invalid, Message},
};

use super::{
    call::{Event, Handled},
    message::Peer,
    reply::Reply,
};
use crate::{base::limits::too_large, server::Server};

const BATCH_REVISION: Revision = Revision::V2025_03_26;

pub(super) fn serve<'a>(
    server: &Server,
    messages: Vec<Node<'a>>,
    mut peer: Peer<'a>,
    serve_one: impl Fn(Message<'a>, Peer<'a>, usize) -> Handled,
) -> Handled {
    let revision = match peer.era {
        Some(Era::PerRequest) => Some(Revision::LATEST),
        _ => peer.session.map(|session| session.revision),
    };
    let most = server.current_limits().batch_length;
    let refusal = if revision != Some(BATCH_REVISION) {
        Some(Error::invalid_request(format!(
            "batches exist only in sessions at {BATCH_REVISION}; send each message on its own"
        )))
    } else if messages.is_empty() {
        Some(Error::invalid_request("a batch needs at least one message"))
    } else {
        (messages.len() > most).then(|| too_large("batch_length", most))
    };
    if let Some(error) = refusal {
        return Handled::Reply(Reply::error(revision, None, &error));
    }

    let mut room = peer.room.take();
    let (mut replies, mut calls) = (Vec::new(), SelectAll::new());
    for node in messages {
        // The work on a member is bounded by its own size, not by the batch's.
        let bytes = node.to_string().len();
        let message = Message::from_node(node).and_then(|message| match message {
            Message::Request(request) if request.method == "initialize" => Err(Invalid {
                id: request.id,
                error: Error::invalid_request("`initialize` cannot be part of a batch"),
            }),
            message => Ok(message),
        });
        let peer =
            Peer { caller: peer.caller.clone(), era: Some(Era::Handshake), room: None, ..peer };
        match message.map(|message| serve_one(message, peer, bytes)) {
            Ok(Handled::Nothing) => {}
            Ok(Handled::Reply(reply)) => append(&mut replies, reply),
            Ok(Handled::Call(call)) => calls.push(call),
            Err(Invalid { id, error }) => {
                append(&mut replies, Reply::error(revision, id.as_ref(), &error))
            }
        }
    }
    let events = stream::poll_fn(move |task| {
        loop {
            match std::task::ready!(calls.poll_next_unpin(task)) {
                Some(Event::Reply(reply)) => append(&mut replies, reply),
                Some(message) => return Poll::Ready(Some(message)),
                None if replies.is_empty() => return Poll::Ready(None),
                None => {
                    room.take();
                    replies.push(b']');
                    let reply = Reply::new(std::mem::take(&mut replies), None, None);
                    return Poll::Ready(Some(Event::Reply(reply)));
                }
            }
        }
    });
    Handled::begin(events, |_| {})
}

fn append(array: &mut Vec<u8>, reply: Reply) {
    array.push(if array.is_empty() { b'[' } else { b',' });
    array.extend(reply.body);
}
