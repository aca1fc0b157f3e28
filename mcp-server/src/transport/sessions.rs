//! Session ids, and the streams that go on when a connection breaks.

use std::task::{Context, Waker};

use futures_util::{StreamExt, stream};
use mcp_types::jsonrpc::Error;

use super::{
    Event, EventStream, Events, Reply, Resumed, Session, Status, StreamEvent, event_stream::EventId,
};
use crate::{
    account::{Holder, Part},
    base::caller::Caller,
    cluster::{
        bus::out_of_touch,
        message::{Broadcast, Frame, Receipt, RemoteRequest, Sender},
        relay::{LinkEnd, NotSent, Relay},
    },
    server::{
        Server,
        access::{Access, missing_scopes},
        usage::Activity,
    },
    session::{
        buffer::{EntryKind, Purpose, ReplayBuffer, StreamPlace, Writer},
        facts::{self, Fact},
    },
};

/// A server's sessions and their streams, for a transport that gets each message on its own.
#[derive(Clone, Copy, Debug)]
pub struct Sessions<'a> {
    pub(super) server: &'a Server,
}

impl<'a> Sessions<'a> {
    /// Those of this server.
    pub fn of(server: &'a Server) -> Self {
        Self { server }
    }

    /// The id under which a client can come back to its session, on any replica.
    pub fn id(self, session: &Session, caller: &Caller) -> String {
        session.encode(self.server.keys(), caller.owner())
    }

    /// The session with this id, unless the id is malformed, expired, deleted or another's.
    pub fn get(self, id: &str, caller: &Caller) -> Option<Session> {
        let lifetime = self.server.current_limits().session_lifetime;
        let session = Session::decode(id, self.server.keys(), caller.owner(), lifetime)?;
        (!self.server.live().sessions.is_deleted(session.key(caller))).then_some(session)
    }

    /// Ends a session, with its calls and streams. It fails if the other replicas cannot be told.
    pub async fn end(self, session: &Session, caller: &Caller) -> Result<(), Error> {
        let holder = Holder::of(caller, Some(session.nonce));
        facts::record(self.server, session, session.key(caller), holder, Fact::Deleted).await
    }

    /// Lets a call run on by itself, and returns its messages. If nobody reads them, it has
    /// `resume_window` to finish.
    pub fn detach(self, mut events: Events, session: &Session, caller: &Caller) -> EventStream {
        let buffer = ReplayBuffer::new(self.server, session, caller, Purpose::Call, events.gate());
        let reader = self.server.live().streams.open(buffer, None);
        let writer = Writer::new(&reader.buffer).expect("a new stream is open");
        run_detached(async move {
            if !copy_events(&mut events, writer.buffer()).await {
                // The reply will never come, so the stream must not pass for a finished one.
                writer.buffer().abort();
            }
        });
        EventStream::of_reader(reader, 0)
    }

    /// Opens the stream of a session's change notifications.
    pub fn open_changes(self, session: &Session, caller: &Caller) -> Result<EventStream, Reply> {
        let place = self.admit_stream(session, caller)?;
        let buffer = ReplayBuffer::new(self.server, session, caller, Purpose::Changes, None);
        Ok(EventStream::of_reader(self.server.live().streams.open(buffer, Some(place)), 0))
    }

    /// Goes on with the stream that had this event, from just after it.
    pub async fn resume(
        self,
        event_id: &str,
        session: &Session,
        caller: &Caller,
    ) -> Result<Resumed, Reply> {
        let Some(last) = EventId::parse(event_id) else { return Ok(Resumed::Lost) };
        if !last.is_call {
            return self.resume_changes(last, session, caller).map(Resumed::Stream);
        }
        let resumed = if last.replica == self.server.live().replica {
            self.resume_call(last, session, caller)
        } else {
            self.resume_call_elsewhere(last, session, caller).await
        };
        resumed.map_err(|error| {
            let mut reply = Reply::error(Some(session.revision), None, &error);
            // Without the store, the stream may well be there, so the client is to try again.
            if reply.status == Status::Ok {
                reply.status = Status::Overloaded;
            }
            reply
        })
    }

    fn resume_changes(
        self,
        last: EventId,
        session: &Session,
        caller: &Caller,
    ) -> Result<EventStream, Reply> {
        let streams = &self.server.live().streams;
        let mut place = Some(self.admit_stream(session, caller)?);
        let kept = streams.resumable(session.key(caller), last.stream);
        // Another clone of the server may have other filters.
        let kept = kept
            .filter(|kept| kept.purpose == Purpose::Changes && kept.server.is_same(self.server));
        if let Some(reader) =
            kept.and_then(|kept| streams.resume(kept, last.number, Some(caller), &mut place))
        {
            return Ok(EventStream::of_reader(reader, last.number));
        }
        let buffer = ReplayBuffer::new(self.server, session, caller, Purpose::Changes, None);
        let reader = streams.open(buffer, place);
        reader.buffer.tell_of_gap();
        Ok(EventStream::of_reader(reader, 0))
    }

    fn resume_call(
        self,
        last: EventId,
        session: &Session,
        caller: &Caller,
    ) -> Result<Resumed, Error> {
        let streams = &self.server.live().streams;
        let Some(buffer) = streams.resumable(session.key(caller), last.stream) else {
            return Ok(Resumed::Lost);
        };
        let access = Access { server: self.server, caller, method: "resume" };
        if let Some(gate) = &buffer.gate
            && !gate.lets_through(access)?
        {
            return Ok(Resumed::Lost);
        }
        Ok(match streams.resume(buffer, last.number, None, &mut None) {
            Some(reader) if reader.buffer.is_exhausted() => Resumed::Finished,
            Some(reader) => Resumed::Stream(EventStream::of_reader(reader, last.number)),
            None => Resumed::Lost,
        })
    }

    async fn resume_call_elsewhere(
        self,
        last: EventId,
        session: &Session,
        caller: &Caller,
    ) -> Result<Resumed, Error> {
        let request = RemoteRequest::Resume {
            session: session.key(caller),
            stream: last.stream,
            after: last.number,
            sender: Sender::from(caller),
        };
        let holder = Holder::of(caller, Some(session.nonce));
        let relay = match Relay::open(self.server.bus(), holder, last.replica, request).await {
            Ok(relay) => relay,
            Err(NotSent::Left | NotSent::Lapsed) => return Ok(Resumed::Lost),
            Err(NotSent::Refused(error)) => return Err(error),
        };
        match relay.next().await.map(|(frame, _)| frame) {
            Ok(Frame::Resumed { is_finished: true }) => Ok(Resumed::Finished),
            Ok(Frame::Resumed { .. }) => Ok(Resumed::Stream(relayed_stream(relay, last))),
            Ok(Frame::Receipt(Receipt::MissingScopes(scopes))) => Err(missing_scopes(&scopes)),
            Ok(_) | Err(LinkEnd::Closed) => Ok(Resumed::Lost),
            Err(LinkEnd::Broken) => Err(out_of_touch()),
        }
    }

    /// Takes a place among the open streams, and counts the connect.
    pub(super) fn admit_stream(
        self,
        session: &Session,
        caller: &Caller,
    ) -> Result<StreamPlace, Reply> {
        let server = self.server;
        server.live().usage.count(
            caller.transport,
            session.revision,
            &session.client,
            Activity::Connect,
        );
        let holder = Holder::of(caller, Some(session.nonce));
        let refuse = |error| Reply::error(Some(session.revision), None, &error);
        let place = StreamPlace {
            _place: server.budget(Part::Streams).take(holder, 1).map_err(refuse)?,
            _head: server
                .budget(Part::Arguments)
                .take(holder, caller.head_bytes())
                .map_err(refuse)?,
        };
        if server.bus().is_shared {
            server.post(holder, &Broadcast::Listening(session.key(caller))).map_err(refuse)?;
        }
        Ok(place)
    }
}

/// The rest of a stream that another replica has.
fn relayed_stream(relay: Relay, last: EventId) -> EventStream {
    let events = stream::unfold(relay, move |relay| async move {
        let Ok((Frame::Event(number), message)) = relay.next().await else { return None };
        Some((StreamEvent { id: Some(last.at(number)), message: message.into_bytes() }, relay))
    });
    EventStream { start: Some(last.at(last.number)), events: events.boxed() }
}

/// Writes a call's events into a stream as fast as that is read, and says whether it got to their end.
pub(super) async fn copy_events(events: &mut Events, buffer: &ReplayBuffer) -> bool {
    let copy = async {
        while let Some(event) = events.next().await {
            let kind =
                if matches!(event, Event::Reply(_)) { EntryKind::Reply } else { EntryKind::OfCall };
            buffer.push(event.into_message(), kind);
            if kind != EntryKind::Reply {
                buffer.room().await;
            }
        }
    };
    tokio::select! {
        biased;
        () = copy => true,
        () = buffer.given_up() => false,
    }
}

/// Runs work to its end. It gets a task of its own only if it has to wait.
pub(super) fn run_detached(work: impl Future<Output = ()> + Send + 'static) {
    let mut work = Box::pin(work);
    // A future that is dropped with its runtime may get here, and can then only be dropped too.
    if let Ok(runtime) = tokio::runtime::Handle::try_current()
        && work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending()
    {
        runtime.spawn(work);
    }
}
