//! A stream that carries everything for one client, whose messages arrive apart from it and
//! perhaps at another replica. This is how HTTP+SSE works.

use std::fmt;

use mcp_types::jsonrpc::{Error, Id};

use super::{
    Content, Event, EventStream, Handled, Incoming, Reply, Session, Sessions,
    sessions::{copy_events, run_detached},
};
use crate::{
    account::{Holder, Part, Permit},
    base::{
        caller::Caller,
        ids::{HexId, Owner, ReplicaId, StreamId},
    },
    cluster::{
        bus::out_of_touch,
        message::{Frame, RemoteRequest},
        relay::{LinkEnd, NotSent, Relay},
        remote::forward,
    },
    server::live::Live,
    session::buffer::{EntryKind, Purpose, ReplayBuffer, Writer},
};

/// The version with which a stream's address begins.
const ADDRESS_FORMAT: char = '1';

/// Why an HTTP+SSE stream cannot be written to.
#[derive(Debug)]
#[non_exhaustive]
pub enum SseError {
    /// It has closed, or never was this caller's.
    Unknown,
    /// Another process opened it, and there is no shared store to reach that.
    Elsewhere,
    /// The shared store cannot be reached.
    Store(Error),
}

impl SseError {
    fn of(end: LinkEnd) -> Self {
        match end {
            LinkEnd::Closed => Self::Unknown,
            LinkEnd::Broken => Self::Store(out_of_touch()),
        }
    }
}

/// The writing end of an HTTP+SSE stream, for one message and its answer. The stream stays open
/// meanwhile.
pub struct SseSender {
    session: Session,
    is_closing: bool,
    end: End,
}

enum End {
    Here(Writer),
    Elsewhere(RemoteEnd),
}

struct RemoteEnd {
    owner: Owner,
    /// Keeps the stream open, and closes when that has been deserted.
    relay: Relay,
    _delivery: Permit,
}

impl Sessions<'_> {
    /// Opens an HTTP+SSE stream, and returns its address and its messages.
    pub fn open_sse(
        self,
        session: &Session,
        caller: &Caller,
    ) -> Result<(String, EventStream), Reply> {
        let place = self.admit_stream(session, caller)?;
        let buffer = ReplayBuffer::new(self.server, session, caller, Purpose::Everything, None);
        if !session.is_assumed {
            buffer.set_session(session.clone());
        }
        let live = self.server.live();
        let address = format!("{ADDRESS_FORMAT}{}{}", live.replica, buffer.id);
        Ok((address, EventStream::of_reader(live.streams.open(buffer, Some(place)), 0)))
    }

    /// The writing end of the HTTP+SSE stream at this address, once its reader has caught up.
    pub async fn sse_sender(self, address: &str, caller: &Caller) -> Result<SseSender, SseError> {
        let (replica, stream) = parse_address(address).ok_or(SseError::Unknown)?;
        let (server, owner) = (self.server, caller.owner());
        if replica == server.live().replica {
            let writer = attach(server.live(), owner, stream).await.ok_or(SseError::Unknown)?;
            let (session, is_closing) = (writer.buffer().session(), writer.buffer().is_closing());
            return Ok(SseSender { session, is_closing, end: End::Here(writer) });
        }
        if !server.bus().is_shared {
            return Err(SseError::Elsewhere);
        }
        let holder = Holder::of(caller, None);
        let request = RemoteRequest::Attach { owner, stream };
        let relay = match Relay::open(server.bus(), holder, replica, request).await {
            Ok(relay) => relay,
            Err(NotSent::Left | NotSent::Lapsed) => return Err(SseError::Unknown),
            Err(NotSent::Refused(error)) => return Err(SseError::Store(error)),
        };
        let (Frame::Session { id, is_assumed, is_closing }, _) =
            relay.next().await.map_err(SseError::of)?
        else {
            return Err(SseError::Unknown);
        };
        let session = Session { is_assumed, ..self.get(&id, caller).ok_or(SseError::Unknown)? };
        let delivery = server.budget(Part::Deliveries).charge(holder, 1);
        let end = End::Elsewhere(RemoteEnd { owner, relay, _delivery: delivery });
        Ok(SseSender { session, is_closing, end })
    }
}

fn parse_address(address: &str) -> Option<(ReplicaId, StreamId)> {
    let (replica, rest) = ReplicaId::split_from(address.strip_prefix(ADDRESS_FORMAT)?)?;
    let (stream, rest) = StreamId::split_from(rest)?;
    rest.is_empty().then_some((replica, stream))
}

/// Keeps an HTTP+SSE stream of this replica open, once its reader has caught up.
pub(super) async fn attach(live: &Live, owner: Owner, stream: StreamId) -> Option<Writer> {
    let buffer =
        live.streams.get(owner, stream).filter(|one| one.purpose == Purpose::Everything)?;
    buffer.room().await;
    Writer::new(&buffer)
}

impl SseSender {
    /// The session to serve the message under.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Whether the stream is about to end, so that no new call should start.
    pub fn is_closing(&self) -> bool {
        self.is_closing
    }

    /// Has the stream answer for a message's requests, if only with an error should this replica die.
    /// Call it before the message is dispatched.
    pub async fn accept(&self, incoming: &Incoming<'_>) -> Result<(), SseError> {
        let End::Elsewhere(RemoteEnd { relay, .. }) = &self.end else { return Ok(()) };
        let ids = incoming.request_ids();
        if ids.is_empty() {
            return Ok(());
        }
        let is_batch = matches!(incoming.content, Content::Batch(_));
        relay.send(&Frame::Expect { ids, is_batch });
        match relay.flush().await {
            true => Ok(()),
            false => Err(SseError::of(relay.ended().await)),
        }
    }

    /// Sends the answer to a message down the stream, now or as it comes.
    pub fn deliver(self, handled: Handled) {
        match (handled, self.end) {
            (Handled::Nothing, _) => {}
            (Handled::Reply(reply), End::Here(writer)) => {
                if let Some(session) = reply.session {
                    writer.buffer().set_session(*session);
                }
                writer.buffer().push(reply.message, EntryKind::Reply);
            }
            (Handled::Events(mut events), End::Here(writer)) => run_detached(async move {
                copy_events(&mut events, writer.buffer()).await;
            }),
            (handled, End::Elsewhere(end)) => run_detached(end.send(handled)),
        }
    }
}

impl fmt::Debug for SseSender {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("SseSender").field("is_closing", &self.is_closing).finish_non_exhaustive()
    }
}

impl RemoteEnd {
    async fn send(self, handled: Handled) {
        let begun_session = |event: &Event| match event {
            Event::Reply(reply) => {
                Some(reply.session.as_ref()?.encode(&self.relay.bus.keys, self.owner))
            }
            Event::Message(_) => None,
        };
        forward(&self.relay, handled.into_events(), begun_session).await;
    }
}

impl Incoming<'_> {
    /// Whether it holds only notifications and responses. Those are owed no response, so what
    /// dispatching them yields is the reason why they were not taken.
    pub fn has_no_request(&self) -> bool {
        match &self.content {
            Content::One(_) => !self.expects_reply(),
            Content::Batch(members) => members.iter().all(|member| {
                member.is_object() && (member.get("method").is_none() || member.get("id").is_none())
            }),
        }
    }

    fn request_ids(&self) -> Vec<Id> {
        let ids = match &self.content {
            Content::One(_) => {
                Vec::from_iter(self.request().and_then(|request| request.id.clone()))
            }
            Content::Batch(members) => {
                let requests = members.iter().filter(|member| member.get("method").is_some());
                requests.filter_map(|request| Id::from_node(request.get("id")?)).collect()
            }
        };
        ids.into_iter().filter(super::is_short_id).collect()
    }
}
