//! Batches, which only 2025-03-26 has.

use std::{
    collections::VecDeque,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures_util::{Stream, StreamExt, stream::SelectAll};
use mcp_types::{
    Era, Revision,
    json::Node,
    jsonrpc::{Error, Invalid, Message},
};

use super::{Server, access::Gate, dispatch::serve_message, negotiate::revision_of_peer};
use crate::{
    account::{Part, Permit, SMALL_BYTES},
    base::limits::too_large,
    transport::{Event, Events, Handled, InputRoom, Outgoing, Peer, RawMessage, Reply, Status},
};

const BATCH_REVISION: Revision = Revision::V2025_03_26;

pub(super) fn serve(server: &Server, members: Vec<Node<'_>>, mut peer: Peer<'_>) -> Handled {
    let revision = revision_of_peer(&peer);
    if let Err(error) = check(server, revision, members.len()) {
        return Handled::Reply(Reply::error(revision, None, &error));
    }
    let output = server.budget(Part::Output);
    // A small reply is not charged by itself, but here it waits for the slowest member.
    let has_room = server.make_output_room(peer.holder(), members.len() * SMALL_BYTES);
    let mut batch = Batch {
        replies: Vec::new(),
        room: output.charge(peer.holder(), 0),
        longest_array: if peer.can_stream { 2 * output.newcomers_share() } else { usize::MAX },
        full_arrays: VecDeque::new(),
        needed_scopes: Some(Vec::new()),
        running: SelectAll::new(),
        _input: peer.room.take(),
    };
    for member in members {
        match serve_member(server, member, &peer, has_room) {
            Handled::Nothing => {}
            Handled::Reply(reply) => batch.add(reply),
            Handled::Events(mut events) => {
                events.run_in_background();
                batch.running.push(events);
            }
        }
    }
    batch.update_charge();
    Handled::from_stream(batch.boxed(), Gate::like(server, &peer.caller))
}

fn check(server: &Server, revision: Option<Revision>, length: usize) -> Result<(), Error> {
    let most = server.current_limits().batch_length;
    if revision != Some(BATCH_REVISION) {
        return Err(Error::invalid_request(format!(
            "batches exist only in sessions at {BATCH_REVISION}; send each message on its own"
        )));
    }
    match length {
        0 => Err(Error::invalid_request("a batch needs at least one message")),
        _ if length > most => Err(too_large("batch_length", most)),
        _ => Ok(()),
    }
}

fn serve_member(server: &Server, member: Node<'_>, peer: &Peer<'_>, has_room: bool) -> Handled {
    // A member is charged, and checked, by its own size and not by the batch's.
    let text = member.to_string();
    let raw = RawMessage::borrowed(text.as_bytes(), count_values(&member));
    let invalid = match Message::from_node(member) {
        Ok(Message::Request(request)) if request.method == "initialize" => Invalid {
            id: request.id,
            error: Error::invalid_request("`initialize` cannot be part of a batch"),
        },
        Ok(Message::Request(request)) if request.id.is_some() && !has_room => {
            Invalid { id: request.id, error: server.budget(Part::Output).exhausted() }
        }
        Ok(message) => {
            let peer = Peer {
                caller: peer.caller.clone(),
                era: Some(Era::Handshake),
                room: InputRoom::default(),
                ..*peer
            };
            return serve_message(server, message, raw, peer);
        }
        Err(invalid) => invalid,
    };
    Handled::Reply(Reply::error(Some(BATCH_REVISION), invalid.id.as_ref(), &invalid.error))
}

fn count_values(node: &Node<'_>) -> usize {
    1 + match node {
        Node::Array(items) => items.iter().map(count_values).sum(),
        other => other.members().iter().map(|(_, value)| count_values(value)).sum::<usize>(),
    }
}

/// Passes on the messages of a batch's calls, and gathers their replies into one.
struct Batch {
    /// The JSON array so far, without its `]`.
    replies: Vec<u8>,
    room: Permit,
    /// Beyond this, the replies go out in several arrays. One array could fill its caller's share,
    /// and the remaining members would then wait for room that only their own end can free.
    longest_array: usize,
    full_arrays: VecDeque<Outgoing>,
    /// Present while every member was refused for its scopes. Nothing has run then, so the client
    /// can be challenged to log in and send the whole batch again.
    needed_scopes: Option<Vec<String>>,
    running: SelectAll<Events>,
    _input: Option<Permit>,
}

impl Batch {
    fn add(&mut self, reply: Reply) {
        match (&mut self.needed_scopes, reply.status) {
            (Some(needed), Status::Forbidden(scopes)) => needed.extend(scopes),
            _ => self.needed_scopes = None,
        }
        if self.replies.len() > self.longest_array {
            let array = self.end_array();
            self.full_arrays.push_back(array);
        }
        self.replies.push(if self.replies.is_empty() { b'[' } else { b',' });
        self.replies.extend_from_slice(reply.message.as_bytes());
        self.update_charge();
    }

    fn update_charge(&mut self) {
        self.room.set(self.replies.capacity() + self.running.len() * SMALL_BYTES);
    }

    fn end_array(&mut self) -> Outgoing {
        let mut json = std::mem::take(&mut self.replies);
        json.reserve_exact(1);
        json.push(b']');
        json.shrink_to_fit();
        self.room.set(json.len());
        Outgoing::with_room(json, self.room.split_off())
    }

    fn reply(&mut self) -> Reply {
        let status = self.needed_scopes.take().map_or(Status::Ok, |mut scopes| {
            scopes.sort_unstable();
            scopes.dedup();
            Status::Forbidden(scopes)
        });
        Reply::new(self.end_array(), status)
    }
}

impl Stream for Batch {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Event>> {
        loop {
            if let Some(array) = self.full_arrays.pop_front() {
                return Poll::Ready(Some(Event::Message(array)));
            }
            match ready!(self.running.poll_next_unpin(task)) {
                Some(Event::Reply(reply)) => self.add(reply),
                Some(message) => return Poll::Ready(Some(message)),
                None if self.replies.is_empty() => return Poll::Ready(None),
                None => return Poll::Ready(Some(Event::Reply(self.reply()))),
            }
        }
    }
}
