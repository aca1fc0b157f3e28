//! Streams to handshake clients, which go on when a connection breaks.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use mcp_types::{encode, model::Notification};

use crate::{
    base::{
        caller::Caller,
        quota::Seat,
        seal::random,
        session::{Session, SessionKey},
    },
    cluster::{
        bus::unavailable,
        note::{Errand, Frame, LISTS, Note},
        relay::Relay,
    },
    ctx::Ctx,
    dispatch::{
        call::Call,
        reply::{Reply, Status},
    },
    live::{
        log::{Log, Purpose, State, Writer},
        usage::Activity,
    },
    server::Server,
};

/// A message on a [`Feed`].
#[derive(Debug)]
#[non_exhaustive]
pub struct FeedEvent {
    /// What a client that reconnects sends to go on from here.
    pub id: Option<Arc<str>>,
    /// JSON without line breaks.
    pub message: Bytes,
}

/// The reading end of a stream. Dropping it is a disconnect, not a cancellation.
pub struct Feed {
    start: Option<Arc<str>>,
    events: stream::BoxStream<'static, FeedEvent>,
}

impl Feed {
    /// The id of the position before the first event.
    pub fn start_id(&self) -> Option<&str> {
        self.start.as_deref()
    }
}

impl Stream for Feed {
    type Item = FeedEvent;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<FeedEvent>> {
        self.events.poll_next_unpin(task)
    }
}

/// What became of the stream that a client wants to go on with.
pub enum Resumed {
    /// Here is the rest of it.
    Feed(Feed),
    /// It has ended, and the client has all of it.
    Finished,
    /// It is unknown or expired, or could go on only with a gap.
    Lost,
}

/// The position of an event: what kind of stream, on which replica, which one, and how far in.
#[derive(Clone, Copy)]
struct Position {
    is_call: bool,
    replica: u64,
    log: u128,
    number: u64,
}

impl Position {
    fn id(self, number: u64) -> Option<Arc<str>> {
        let kind = if self.is_call { 'c' } else { 'n' };
        Some(format!("1{kind}-{:x}-{:x}-{number}", self.replica, self.log).into())
    }

    fn parse(id: &str) -> Option<Self> {
        let [kind @ ("1c" | "1n"), replica, log, number] =
            id.splitn(5, '-').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (replica, log) =
            (u64::from_str_radix(replica, 16).ok()?, u128::from_str_radix(log, 16).ok()?);
        Some(Self { is_call: kind == "1c", replica, log, number: number.parse().ok()? })
    }
}

/// The one reader of a log.
pub(super) struct Reader {
    server: Server,
    log: Arc<Log>,
    count: u64,
}

impl Stream for Reader {
    type Item = (u64, Bytes);

    fn poll_next(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<(u64, Bytes)>> {
        self.log.poll_read(self.count, task.waker())
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let live = self.server.live();
        live.logs.desert(&self.log, self.count);
        if self.log.purpose == Purpose::Everything && !live.logs.is_listening(self.log.key) {
            live.running.of(self.log.key, None).iter().for_each(Ctx::hang_up);
        }
    }
}

impl Reader {
    pub fn is_exhausted(&self) -> bool {
        self.log.state().is_exhausted()
    }

    pub fn into_feed(self, after: u64) -> Feed {
        let log = Arc::clone(&self.log);
        let position = Position {
            is_call: log.purpose == Purpose::Call,
            replica: self.server.instance(),
            log: log.id,
            number: after,
        };
        let id = move |number| match log.purpose {
            Purpose::Everything => log.state().session_id.clone(),
            _ => position.id(number),
        };
        Feed {
            start: id(after),
            events: self
                .map(move |(number, message)| FeedEvent { id: id(number), message })
                .boxed(),
        }
    }
}

/// For transports.
impl Server {
    pub(super) fn open_log(
        &self,
        session: &Session,
        caller: &Caller,
        purpose: Purpose,
        seat: Option<Seat>,
    ) -> (Arc<Log>, Reader) {
        let settings = Arc::clone(&self.0.settings);
        let log =
            Arc::new(Log::new(random(), session.key(caller), purpose, session.clone(), settings));
        self.live().logs.insert(&log);
        log.update(|state| {
            state.seat = seat;
            state.is_closing |= self.live().draining.is_raised();
        });
        (Arc::clone(&log), Reader { server: self.clone(), log, count: 0 })
    }

    /// Takes a place among the open streams, and counts the connect.
    pub(super) fn admit_stream(&self, session: &Session, caller: &Caller) -> Result<Seat, Reply> {
        self.live().usage.count(
            caller.transport,
            session.revision,
            &session.client,
            Activity::Connect,
        );
        let seat = self
            .stream_seat(caller)
            .map_err(|error| Reply::error(Some(session.revision), None, &error))?;
        self.bus().post(None, || Note::Listening(session.key(caller)));
        Ok(seat)
    }

    /// Lets a call run on by itself, and returns its messages. If nobody reads them, it has
    /// `resume_window` to finish.
    pub fn detach(&self, mut call: Call, session: &Session, caller: &Caller) -> Feed {
        let (log, reader) = self.open_log(session, caller, Purpose::Call, None);
        let (server, writer) = (self.clone(), Writer::new(Arc::clone(&log)));
        run_detached(async move {
            let copy = async {
                while let Some(event) = call.next().await {
                    server.live().logs.push(&log, event.into_message());
                    log.room().await;
                }
            };
            tokio::select! {
                biased;
                () = copy => {}
                // The reply will never come, so the stream must not pass for a finished one.
                () = log.deserted() => log.update(State::shatter),
            }
            drop(writer);
        });
        reader.into_feed(0)
    }

    /// Opens the stream of a session's change notifications.
    pub fn open_changes(&self, session: &Session, caller: &Caller) -> Result<Feed, Reply> {
        let seat = self.admit_stream(session, caller)?;
        Ok(self.open_log(session, caller, Purpose::Changes, Some(seat)).1.into_feed(0))
    }

    /// Goes on with the stream that had this event, from just after it.
    pub async fn resume(
        &self,
        event_id: &str,
        session: &Session,
        caller: &Caller,
    ) -> Result<Resumed, Reply> {
        let Some(position) = Position::parse(event_id) else {
            return Ok(Resumed::Lost);
        };
        let key = session.key(caller);
        if position.is_call && position.replica != self.instance() {
            let errand = Errand::Resume { session: key, log: position.log, after: position.number };
            let relay = self.live().relays.open(self.bus(), position.replica, errand).await;
            // The stream may well be there, so the client is to try again.
            let relay = relay.map_err(|error| {
                Reply::error(Some(session.revision), None, &unavailable(error))
                    .with_status(Status::Overloaded)
            })?;
            return Ok(resume_through(relay, position).await.unwrap_or(Resumed::Lost));
        }
        let seat = (!position.is_call).then(|| self.admit_stream(session, caller)).transpose()?;
        let reader = self.rewind(key, position.log, position.number);
        let (log, reader) = match reader {
            Some(reader) if position.is_call && reader.is_exhausted() => {
                return Ok(Resumed::Finished);
            }
            Some(reader) => {
                reader.log.state().seat = seat;
                self.live().logs.listen(&reader.log);
                return Ok(Resumed::Feed(reader.into_feed(position.number)));
            }
            None if position.is_call => return Ok(Resumed::Lost),
            None => self.open_log(session, caller, Purpose::Changes, seat),
        };
        self.after_gap(session).for_each(|message| self.live().logs.push(&log, message));
        Ok(Resumed::Feed(reader.into_feed(0)))
    }

    /// What a client is sent when it may have missed changes: a word to look at every list again.
    pub(super) fn after_gap(&self, session: &Session) -> impl Iterator<Item = Vec<u8>> + use<> {
        let (revision, may_change) = (session.revision, self.0.registry.capabilities().changes);
        let changed = LISTS.into_iter().filter(move |_| may_change).map(Notification::ListChanged);
        changed.map(move |changed| encode::notification(revision, changed, None))
    }

    pub(super) fn rewind(&self, session: SessionKey, log: u128, after: u64) -> Option<Reader> {
        self.live().logs.evict(self.current_limits());
        let log = self
            .live()
            .logs
            .get(session.owner, log)
            .filter(|log| log.key == session && log.purpose != Purpose::Everything)?;
        let count = log.update(|state| state.rewind(after))?;
        Some(Reader { server: self.clone(), log, count })
    }
}

/// Goes on with a stream that another replica has.
async fn resume_through(relay: Option<Relay>, position: Position) -> Option<Resumed> {
    let mut relay = relay?;
    let Frame::Resumed { is_finished } = relay.next().await? else {
        return None;
    };
    let events = stream::unfold(relay, move |mut relay| async move {
        loop {
            if let Frame::Event(number, message) = relay.next().await? {
                return Some((
                    FeedEvent { id: position.id(number), message: message.into() },
                    relay,
                ));
            }
        }
    });
    let feed = Feed { start: position.id(position.number), events: events.boxed() };
    Some(if is_finished { Resumed::Finished } else { Resumed::Feed(feed) })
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
