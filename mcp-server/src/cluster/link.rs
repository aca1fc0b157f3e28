//! Carries the lines of one relay between two replicas: once, in order, and no faster than they are
//! read.
//!
//! Each replica reads a log of its own, its inbox. A link cuts its lines into small packets, and
//! sends the next when the other end has acknowledged the last. So little is ever in the store, and
//! what the store loses can be sent again. A link that hears nothing for [`SILENCE`] is broken.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use bytes::{Buf, Bytes};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout_at},
};

use super::{
    bus::{Bus, RETRY_PAUSE, to_json},
    relay::Relay,
    remote,
};
use crate::{
    account::Permit,
    base::{Table, ids::ReplicaId, lock},
};

/// The data in one packet. An end that has this much unread, or unsent, takes no more.
const PACKET_BYTES: usize = 256 * 1024;
/// How long a packet first waits for its acknowledgement. The wait doubles, up to a heartbeat.
const RESEND_AFTER: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_secs(3);
const SILENCE: Duration = Duration::from_secs(12);
const PURPOSE: &str = "packet";

/// The links of this replica, by their random ids.
#[derive(Default)]
pub(super) struct Links(Table<u128, Arc<Link>>);

#[derive(Serialize, Deserialize)]
struct Header {
    from: ReplicaId,
    link: u128,
    kind: Kind,
    /// How many packets of data the sender has received.
    received: u64,
    has_room: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// A sign of life, or an acknowledgement.
    Empty,
    Data {
        number: u64,
        opens: bool,
        closes: bool,
    },
    /// The sender does not know this link.
    Reset,
}

/// Why nothing more comes through a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LinkEnd {
    /// The other end is done, and all that it sent has arrived.
    Closed,
    /// The other end is dead or out of reach, and what was last sent either way may be lost.
    Broken,
}

/// A packet of data that the other end has not acknowledged.
struct InFlight {
    data: Bytes,
    closes: bool,
    resend_at: Instant,
    wait: Duration,
}

struct State {
    /// Each holds its share of the account until its last byte is in a packet.
    unsent: VecDeque<Bytes>,
    unsent_bytes: usize,
    in_flight: Option<InFlight>,
    acknowledged: u64,
    peer_has_room: bool,

    lines: VecDeque<Vec<u8>>,
    line_bytes: usize,
    partial_line: Vec<u8>,
    /// The charge for those, and for the packet in flight.
    buffer_room: Permit,
    received: u64,
    owes_acknowledgement: bool,

    last_heard: Instant,
    last_sent: Instant,
    /// Present once this end is done. It makes a shutdown wait for what is still unsent.
    closing: Option<Permit>,
    end: Option<LinkEnd>,
}

pub(super) struct Link {
    id: u128,
    peer: ReplicaId,
    is_opener: bool,
    state: Mutex<State>,
    changed: Notify,
}

impl Link {
    /// Starts a link, with a task that sends its packets and holds `room` until it ends.
    pub fn start(
        bus: &Arc<Bus>,
        id: u128,
        peer: ReplicaId,
        first_line: Option<Bytes>,
        buffer_room: Permit,
        room: Permit,
    ) -> Arc<Self> {
        let now = Instant::now();
        let is_opener = first_line.is_some();
        let state = State {
            unsent_bytes: first_line.as_ref().map_or(0, Bytes::len),
            unsent: first_line.into_iter().collect(),
            in_flight: None,
            acknowledged: 0,
            peer_has_room: true,
            lines: VecDeque::new(),
            line_bytes: 0,
            partial_line: Vec::new(),
            buffer_room,
            received: 0,
            owes_acknowledgement: false,
            last_heard: now,
            last_sent: now,
            closing: None,
            end: None,
        };
        let state = Mutex::new(state);
        let link = Arc::new(Self { id, peer, is_opener, state, changed: Notify::new() });
        bus.links.0.insert(id, Arc::clone(&link));
        let bus = Arc::clone(bus);
        let pumped = Arc::clone(&link);
        tokio::spawn(async move {
            pumped.pump(&bus).await;
            bus.links.0.remove(&id);
            drop(room);
        });
        link
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.changed.notify_waiters();
    }

    async fn wait_for<T>(&self, mut look: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&mut self.state()) {
                return found;
            }
            changed.await;
        }
    }
}

/// What its relay uses.
impl Link {
    /// Queues the pieces of a line, of which the last ends with the line feed.
    pub fn write(&self, pieces: impl IntoIterator<Item = Bytes>) {
        self.update(|state| {
            if state.end.is_none() {
                for piece in pieces {
                    state.unsent_bytes += piece.len();
                    state.unsent.push_back(piece);
                }
            }
        });
    }

    /// Waits until little is unsent.
    pub async fn room(&self) {
        self.wait_for(|state| (state.unsent_bytes < PACKET_BYTES).then_some(())).await;
    }

    /// Waits until the other end has all that was written, and says whether it got there.
    pub async fn flush(&self) -> bool {
        let is_flushed = |state: &mut State| match state.end {
            Some(_) => Some(false),
            None => (state.unsent.is_empty() && state.in_flight.is_none()).then_some(true),
        };
        self.wait_for(is_flushed).await
    }

    pub async fn read(&self) -> Result<Vec<u8>, LinkEnd> {
        let next = |state: &mut State| state.take_line().map(Ok).or(state.end.map(Err));
        let line = self.wait_for(next).await;
        // The other end may be waiting to hear that there is room.
        self.changed.notify_waiters();
        line
    }

    pub async fn ended(&self) -> LinkEnd {
        self.wait_for(|state| state.end).await
    }

    /// Lets it end once what was written has arrived.
    pub fn close(&self, delivery: Permit) {
        self.update(|state| {
            state.closing = state.end.is_none().then_some(delivery);
            while state.take_line().is_some() {}
        });
    }
}

/// What the pump does next.
enum PumpStep {
    Send(Header, Bytes),
    WaitUntil(Instant),
    Stop,
}

/// Its packets.
impl Link {
    async fn pump(&self, bus: &Bus) {
        loop {
            let changed = self.changed.notified();
            match self.next_step(bus.replica) {
                PumpStep::WaitUntil(deadline) => drop(timeout_at(deadline, changed).await),
                PumpStep::Stop => return self.update(|state| state.end(LinkEnd::Broken)),
                PumpStep::Send(header, data) => {
                    if !bus.send_packet(self.peer, &header, &data).await {
                        sleep(RETRY_PAUSE).await;
                        self.state().repeat_last_packet();
                    }
                }
            }
        }
    }

    fn next_step(&self, own: ReplicaId) -> PumpStep {
        let now = Instant::now();
        let mut state = self.state();
        let silent_at = state.last_heard + SILENCE;
        if now >= silent_at || (state.end.is_some() && !state.owes_acknowledgement) {
            return PumpStep::Stop;
        }
        if state.fill_packet(now) {
            self.changed.notify_waiters();
        }
        let number = state.acknowledged;
        let heartbeat_at = state.last_sent + HEARTBEAT;
        let is_word_due = state.owes_acknowledgement || now >= heartbeat_at;
        let (kind, data) = match &mut state.in_flight {
            Some(packet) if now >= packet.resend_at => {
                packet.resend_at = now + packet.wait;
                packet.wait = HEARTBEAT.min(2 * packet.wait);
                let opens = self.is_opener && number == 0;
                (Kind::Data { number, opens, closes: packet.closes }, packet.data.clone())
            }
            // Until the other end knows the link, it would answer anything else with a reset.
            Some(packet) if !is_word_due || (self.is_opener && number == 0) => {
                return PumpStep::WaitUntil(packet.resend_at.min(silent_at));
            }
            _ if is_word_due => (Kind::Empty, Bytes::new()),
            _ => return PumpStep::WaitUntil(heartbeat_at.min(silent_at)),
        };
        state.owes_acknowledgement = false;
        state.last_sent = now;
        let received = state.received;
        let has_room = state.has_room();
        PumpStep::Send(Header { from: own, link: self.id, kind, received, has_room }, data)
    }

    fn receive(&self, header: &Header, data: &[u8]) {
        self.update(|state| {
            if state.end.is_some() {
                return;
            }
            state.last_heard = Instant::now();
            state.peer_has_room = header.has_room;
            if header.received > state.acknowledged
                && let Some(packet) = state.in_flight.take()
            {
                state.acknowledged += 1;
                if packet.closes {
                    state.end(LinkEnd::Closed);
                }
            }
            match header.kind {
                Kind::Empty => {}
                Kind::Reset => state.end(LinkEnd::Broken),
                Kind::Data { number, closes, .. } => {
                    state.owes_acknowledgement = true;
                    if number == state.received {
                        state.received += 1;
                        state.add_data(data);
                        if closes {
                            state.end(LinkEnd::Closed);
                        }
                    }
                }
            }
        });
    }
}

impl State {
    fn has_room(&self) -> bool {
        self.line_bytes < PACKET_BYTES
    }

    /// Makes the next packet of data if one may be sent, and says whether it did.
    fn fill_packet(&mut self, now: Instant) -> bool {
        let may_send_data = self.peer_has_room && !self.unsent.is_empty();
        let has_only_to_close = self.closing.is_some() && self.unsent.is_empty();
        if self.in_flight.is_some() || self.end.is_some() || !(may_send_data || has_only_to_close) {
            return false;
        }
        let mut data = Vec::with_capacity(self.unsent_bytes.min(PACKET_BYTES));
        while data.len() < PACKET_BYTES
            && let Some(piece) = self.unsent.front_mut()
        {
            let length = piece.len().min(PACKET_BYTES - data.len());
            data.extend_from_slice(&piece[..length]);
            piece.advance(length);
            if piece.is_empty() {
                self.unsent.pop_front();
            }
        }
        self.unsent_bytes -= data.len();
        let closes = self.closing.is_some() && self.unsent.is_empty();
        self.in_flight =
            Some(InFlight { data: data.into(), closes, resend_at: now, wait: RESEND_AFTER });
        self.update_charge();
        true
    }

    /// The store has not taken the last packet.
    fn repeat_last_packet(&mut self) {
        self.owes_acknowledgement = true;
        if let Some(packet) = &mut self.in_flight {
            packet.resend_at = Instant::now();
        }
    }

    fn add_data(&mut self, mut data: &[u8]) {
        if self.closing.is_some() {
            return;
        }
        while let Some(length) = memchr::memchr(b'\n', data) {
            let mut line = std::mem::take(&mut self.partial_line);
            line.extend_from_slice(&data[..length]);
            self.line_bytes += line.len();
            self.lines.push_back(line);
            data = &data[length + 1..];
        }
        self.partial_line.extend_from_slice(data);
        self.update_charge();
    }

    fn take_line(&mut self) -> Option<Vec<u8>> {
        let line = self.lines.pop_front()?;
        let was_full = !self.has_room();
        self.line_bytes -= line.len();
        self.owes_acknowledgement |= was_full && self.has_room() && self.end.is_none();
        self.update_charge();
        Some(line)
    }

    fn update_charge(&mut self) {
        let in_flight = self.in_flight.as_ref().map_or(0, |packet| packet.data.len());
        self.buffer_room.set(self.line_bytes + self.partial_line.capacity() + in_flight);
    }

    fn end(&mut self, end: LinkEnd) {
        self.end.get_or_insert(end);
        self.unsent.clear();
        self.unsent_bytes = 0;
        self.in_flight = None;
        self.partial_line = Vec::new();
        self.closing = None;
        self.update_charge();
    }
}

impl Bus {
    fn inbox(&self, replica: ReplicaId) -> String {
        self.message_key(&format!("inbox:{replica}"))
    }

    /// Says whether the store took the packet.
    async fn send_packet(&self, to: ReplicaId, header: &Header, data: &[u8]) -> bool {
        let packet = self.seal_bytes(PURPOSE, &[&to_json(header), &b"\n"[..], data].concat());
        self.store.append(&self.inbox(to), packet).await.is_ok()
    }

    fn receive_packet(self: &Arc<Self>, sealed: &[u8]) -> Option<()> {
        let packet = self.open_bytes(PURPOSE, sealed)?;
        let (header, data) = packet.split_at(memchr::memchr(b'\n', &packet)?);
        let header: Header = serde_json::from_slice(header).ok()?;
        let known = self.links.0.get(&header.link).map(|link| Arc::clone(&link));
        match (known, header.kind) {
            (Some(link), _) => link.receive(&header, &data[1..]),
            (None, Kind::Data { opens: true, .. }) => {
                let relay = Relay::accept(self, header.link, header.from)?;
                relay.link.receive(&header, &data[1..]);
                tokio::spawn(remote::serve(relay));
            }
            (None, Kind::Reset) => {}
            (None, _) => {
                let bus = Arc::clone(self);
                let to = header.from;
                let reset = Header { from: self.replica, kind: Kind::Reset, received: 0, ..header };
                tokio::spawn(async move { bus.send_packet(to, &reset, &[]).await });
            }
        }
        Some(())
    }
}

/// Hands each packet to its link, for as long as the server lasts.
pub(super) async fn read_inbox(bus: Arc<Bus>) {
    let inbox = bus.inbox(bus.replica);
    let mut position = None;
    let mut untrimmed_bytes = 0;
    while bus.live().is_some() {
        match bus.store.read(&inbox, position.as_deref()).await {
            Err(_) => sleep(RETRY_PAUSE).await,
            // The links send again whatever was lost.
            Ok(None) => position = None,
            Ok(Some(entries)) => {
                for entry in entries {
                    if bus.receive_packet(&entry.value).is_none() {
                        tracing::warn!("a message from another replica does not open");
                    }
                    untrimmed_bytes += entry.value.len();
                    position = Some(entry.position);
                    tokio::task::consume_budget().await;
                }
            }
        }
        if let Some(position) = position.as_deref().filter(|_| untrimmed_bytes > PACKET_BYTES)
            && bus.store.trim(&inbox, position).await.is_ok()
        {
            untrimmed_bytes = 0;
        }
    }
}
