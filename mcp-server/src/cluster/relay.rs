//! A request to another replica, and the frames that then pass between the two.
//!
//! A frame is one line of a [`link`](super::link): its JSON, a tab, and its body if it has one.

use std::sync::Arc;

use bytes::Bytes;
use mcp_types::jsonrpc::Error;

pub(crate) use super::link::LinkEnd;
use super::{
    bus::{Bus, out_of_touch, to_json, unavailable},
    lease::Presence,
    link::Link,
    message::{Frame, Receipt, RemoteRequest},
};
use crate::{
    account::{Budget, Holder, Part},
    base::{ids::ReplicaId, seal::random},
    server::live::Live,
    transport::{Event, Outgoing},
};

/// What a relay costs besides its frames.
const RELAY_BYTES: usize = 2048;

/// One end of a relay. Dropping it closes the relay, after what was sent has arrived.
pub(crate) struct Relay {
    pub(super) link: Arc<Link>,
    pub live: Arc<Live>,
    pub bus: Arc<Bus>,
    holder: Holder,
}

/// Why a request was not sent. It has had no effect.
pub(crate) enum NotSent {
    /// That replica has shut down, or this one has no others.
    Left,
    /// Its lease has run out, but it may only be cut off from the store.
    Lapsed,
    /// The client should try again.
    Refused(Error),
}

fn head(frame: &Frame) -> Vec<u8> {
    let mut head = to_json(frame);
    head.push(b'\t');
    head
}

impl Relay {
    /// Sends a request, but only to a replica that is alive and through a store that answers.
    pub async fn open(
        bus: &Arc<Bus>,
        holder: Holder,
        peer: ReplicaId,
        request: RemoteRequest,
    ) -> Result<Self, NotSent> {
        if !bus.is_shared {
            return Err(NotSent::Left);
        }
        // A replica that has not joined reads no answers.
        let live = bus.live().ok_or_else(|| NotSent::Refused(out_of_touch()))?;
        let mut line = head(&Frame::Request(Box::new(request)));
        line.push(b'\n');
        line.shrink_to_fit();
        let output = live.account.budget(Part::Output, &bus.limits);
        let room = output.take(holder, RELAY_BYTES).map_err(NotSent::Refused)?;
        let line_room = output.take(holder, line.len()).map_err(NotSent::Refused)?;
        let line = Outgoing::with_room(line, line_room).into_bytes();
        match bus.settled_presence(peer).await {
            Ok(Presence::Alive) => {}
            Ok(Presence::Left) => return Err(NotSent::Left),
            Ok(Presence::Lapsed) => return Err(NotSent::Lapsed),
            Ok(Presence::Unsure) => return Err(NotSent::Refused(out_of_touch())),
            Err(error) => return Err(NotSent::Refused(unavailable(error))),
        }
        let link = Link::start(bus, random(), peer, Some(line), output.charge(holder, 0), room);
        Ok(Self { link, live, bus: Arc::clone(bus), holder })
    }

    /// Sends a request that needs no more than a receipt.
    pub async fn ask(
        bus: &Arc<Bus>,
        holder: Holder,
        peer: ReplicaId,
        request: RemoteRequest,
    ) -> Result<Receipt, NotSent> {
        match Self::open(bus, holder, peer, request).await?.next().await {
            Ok((Frame::Receipt(receipt), _)) => Ok(receipt),
            // It may have arrived, but these requests can be repeated.
            _ => Err(NotSent::Refused(out_of_touch())),
        }
    }

    /// The other end of a relay that another replica has opened.
    pub(super) fn accept(bus: &Arc<Bus>, id: u128, peer: ReplicaId) -> Option<Self> {
        let live = bus.live()?;
        let holder = Holder::Unknown;
        let output = live.account.budget(Part::Output, &bus.limits);
        let room = output.charge(holder, RELAY_BYTES);
        let link = Link::start(bus, id, peer, None, output.charge(holder, 0), room);
        Some(Self { link, live, bus: Arc::clone(bus), holder })
    }

    pub fn budget(&self, part: Part) -> Budget<'_> {
        self.live.account.budget(part, &self.bus.limits)
    }

    pub fn send(&self, frame: &Frame) {
        self.send_with(frame, Bytes::new());
    }

    /// Sends a frame with a body, which is JSON without line breaks and has its own charge.
    pub fn send_with(&self, frame: &Frame, body: Bytes) {
        let head = head(frame);
        // A small message comes without a charge.
        let small_body = body.len().min(crate::account::SMALL_BYTES);
        let room = self.budget(Part::Output).charge(self.holder, head.len() + small_body);
        let head = Outgoing::with_room(head, room).into_bytes();
        self.link.write([head, body, Bytes::from_static(b"\n")]);
    }

    /// Sends a message of a call. `session` is the id of the session that its reply begins.
    pub fn send_event(&self, event: Event, session: Option<String>) {
        let frame = match &event {
            Event::Message(_) => Frame::Message,
            Event::Reply(reply) => Frame::Reply { status: reply.status.clone().into(), session },
        };
        self.send_with(&frame, event.into_message().into_bytes());
    }

    /// Waits until the other end has taken most of what was sent.
    pub async fn room(&self) {
        self.link.room().await;
    }

    /// Waits until the other end has all that was sent, and says whether it got there.
    pub async fn flush(&self) -> bool {
        self.link.flush().await
    }

    /// The next frame and its body.
    pub async fn next(&self) -> Result<(Frame, Outgoing), LinkEnd> {
        let mut line = self.link.read().await?;
        let head_length = memchr::memchr(b'\t', &line).ok_or(LinkEnd::Broken)?;
        let frame = serde_json::from_slice(&line[..head_length]).map_err(|_| LinkEnd::Broken)?;
        line.drain(..=head_length);
        line.shrink_to_fit();
        let room = self.budget(Part::Output).charge(self.holder, line.len());
        Ok((frame, Outgoing::with_room(line, room)))
    }

    pub async fn ended(&self) -> LinkEnd {
        self.link.ended().await
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.link.close(self.budget(Part::Deliveries).charge(self.holder, 1));
    }
}
