//! One client on one two-way channel, in either era.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::{Stream, StreamExt, stream::SelectAll};
use mcp_types::jsonrpc::salvage_id;

use super::{budget::refusal, feed::Reader};
use crate::{
    base::{
        caller::Caller,
        seal::random,
        session::{Session, SessionKey},
    },
    dispatch::{
        call::{Call, Handled},
        message::Peer,
        reply::Reply,
    },
    live::{
        listener,
        log::{Log, Purpose},
    },
    server::Server,
};

/// The server's side of a connection: give it each message, and send on what it yields.
///
/// Handlers run while it is polled, so a transport that stops polling when it cannot write gets
/// backpressure for free. Poll it again after each [`receive`](Self::receive). Dropping it
/// cancels its calls.
///
/// ```
/// use futures_util::StreamExt;
/// use mcp_server::{Caller, Server, Transport, transport::Connection};
///
/// # #[tokio::main] async fn main() {
/// let mut connection = Connection::new(Server::new("tiny", "1.0.0"), Caller::new(Transport::Custom));
/// connection.receive(br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#);
/// assert_eq!(connection.next().await.unwrap(), br#"{"jsonrpc":"2.0","id":1,"result":{}}"#);
/// # }
/// ```
pub struct Connection {
    server: Server,
    caller: Caller,
    nonce: u128,
    session: Option<Session>,
    changes: Option<(Arc<Log>, Reader)>,
    replies: VecDeque<Vec<u8>>,
    calls: SelectAll<Call>,
    is_closed: bool,
}

impl Connection {
    /// A connection on which nothing has been said yet.
    pub fn new(server: Server, caller: Caller) -> Self {
        let (session, changes, replies, calls) = Default::default();
        Self { server, caller, nonce: random(), session, changes, replies, calls, is_closed: false }
    }

    /// Takes one message from the client.
    pub fn receive(&mut self, message: &[u8]) {
        match self.dispatch(message).unwrap_or_else(Handled::Reply) {
            Handled::Nothing => {}
            Handled::Call(call) => self.calls.push(call),
            Handled::Reply(reply) => {
                if let Some(session) = reply.session {
                    self.begin_session(*session);
                }
                self.replies.push_back(reply.body);
            }
        }
    }

    fn dispatch(&self, message: &[u8]) -> Result<Handled, Reply> {
        let mut peer = Peer::new(self.caller.clone(), self.session.as_ref());
        peer.connection = Some(self.nonce);
        let revision = self.session.as_ref().map(Session::revision);
        let room = self.server.make_room(&mut peer.room, message.len());
        // A message that is too long may have been cut, so it is not looked into.
        let is_whole = message.len() <= self.server.current_limits().message_bytes;
        let id = || is_whole.then(|| salvage_id(message)).flatten();
        room.map_err(|error| refusal(revision, id().as_ref(), &error))?;
        Ok(self.server.dispatch(self.server.parse(message, revision)?, peer))
    }

    fn begin_session(&mut self, session: Session) {
        match &self.changes {
            Some((log, _)) => log.state().session = session.clone(),
            None => {
                self.changes =
                    Some(self.server.open_log(&session, &self.caller, Purpose::Everything, None))
            }
        }
        self.session = Some(session);
    }

    /// Notifications overflowed while nobody read them. A connection cannot be closed for that, as
    /// a stream of its own would be, so the client is told of the gap instead.
    fn reopen_changes(&mut self) {
        if let Some(session) = &self.session {
            self.changes =
                Some(self.server.open_log(session, &self.caller, Purpose::Everything, None));
            self.replies.extend(self.server.after_gap(session));
        }
    }

    /// Says that the client will send no more. Questions fail, subscriptions end, and the stream
    /// ends once every call is answered.
    pub fn close(&mut self) {
        self.is_closed = true;
        let key = SessionKey { owner: self.caller.owner(), nonce: self.nonce };
        for ctx in self.server.live().running.of(key, None) {
            ctx.hang_up();
            if ctx.method() == listener::METHOD {
                ctx.0.cancelled.raise();
            }
        }
    }
}

impl Stream for Connection {
    /// JSON without line breaks.
    type Item = Vec<u8>;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Vec<u8>>> {
        if let Some(reply) = self.replies.pop_front() {
            return Poll::Ready(Some(reply));
        }
        match self.changes.as_mut().map(|(_, changes)| changes.poll_next_unpin(task)) {
            Some(Poll::Ready(Some((_, message)))) => return Poll::Ready(Some(message.into())),
            Some(Poll::Ready(None)) if !self.server.is_shutting_down() => {
                self.reopen_changes();
                return self.poll_next(task);
            }
            _ => {}
        }
        let next = if self.calls.is_empty() {
            Poll::Ready(None)
        } else {
            self.calls.poll_next_unpin(task)
        };
        match next {
            Poll::Ready(Some(event)) => Poll::Ready(Some(event.into_message())),
            Poll::Ready(None) if self.is_closed => Poll::Ready(None),
            _ => Poll::Pending,
        }
    }
}
