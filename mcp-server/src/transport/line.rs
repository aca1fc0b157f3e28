//! A stream that carries everything for one client, whose messages arrive apart from it and
//! perhaps at another replica. This is how HTTP+SSE works.

use std::sync::Arc;

use futures_util::StreamExt;
use mcp_types::jsonrpc::Error;

use super::feed::{Feed, run_detached};
use crate::{
    base::{
        caller::{Caller, Owner},
        quota::Permit,
        session::Session,
    },
    cluster::{
        bus::unavailable,
        note::{Errand, Frame, Note, text},
        relay::Relay,
    },
    dispatch::{call::Handled, reply::Reply},
    live::log::{Log, Purpose, Writer},
    server::Server,
};

/// Why a line cannot be written to.
#[derive(Debug)]
#[non_exhaustive]
pub enum LineError {
    /// It has closed, or never was this caller's.
    Unknown,
    /// Another process opened it, and there is no shared store to reach that.
    Elsewhere,
    /// The shared store cannot be reached.
    Store(Error),
}

/// The writing end of a line, for one message and its answer. The line stays open meanwhile.
pub struct Line {
    server: Server,
    session: Session,
    is_closing: bool,
    end: End,
}

enum End {
    Here(Writer),
    Elsewhere { replica: u64, owner: Owner, log: u128, relay: Relay, _busy: Option<Permit> },
}

/// For transports.
impl Server {
    /// Opens a line, and returns its address and its messages.
    pub fn open_line(&self, session: &Session, caller: &Caller) -> Result<(String, Feed), Reply> {
        let seat = self.admit_stream(session, caller)?;
        let (log, reader) = self.open_log(session, caller, Purpose::Everything, Some(seat));
        log.state().session_id =
            (!session.is_assumed).then(|| self.session_id(session, caller).into());
        Ok((format!("1{:016x}{:032x}", self.instance(), log.id), reader.into_feed(0)))
    }

    /// The line at this address, once its reader has caught up.
    pub async fn line(&self, address: &str, caller: &Caller) -> Result<Line, LineError> {
        let parse = || {
            let (replica, log) =
                address.strip_prefix('1').filter(|rest| rest.len() == 48)?.split_at_checked(16)?;
            u64::from_str_radix(replica, 16).ok().zip(u128::from_str_radix(log, 16).ok())
        };
        let ((replica, log), owner) = (parse().ok_or(LineError::Unknown)?, caller.owner());
        if replica == self.instance() {
            let writer = self.attach(owner, log).await.ok_or(LineError::Unknown)?;
            let state = writer.0.state();
            let (session, is_closing) = (state.session.clone(), state.is_closing);
            drop(state);
            return Ok(Line { server: self.clone(), session, is_closing, end: End::Here(writer) });
        }
        if !self.bus().is_shared {
            return Err(LineError::Elsewhere);
        }
        let relay =
            self.live().relays.open(self.bus(), replica, Errand::Attach { owner, log }).await;
        let mut relay = relay
            .map_err(|error| LineError::Store(unavailable(error)))?
            .ok_or(LineError::Unknown)?;
        loop {
            if let Frame::Session { id, is_assumed, is_closing } =
                relay.next().await.ok_or(LineError::Unknown)?
            {
                let session =
                    Session { is_assumed, ..self.session(&id, caller).ok_or(LineError::Unknown)? };
                let end = End::Elsewhere {
                    replica,
                    owner,
                    log,
                    relay,
                    _busy: self.live().hold_up_shutdown(),
                };
                return Ok(Line { server: self.clone(), session, is_closing, end });
            }
        }
    }

    pub(super) async fn attach(&self, owner: Owner, log: u128) -> Option<Writer> {
        let log =
            self.live().logs.get(owner, log).filter(|log| log.purpose == Purpose::Everything)?;
        log.room().await;
        Writer::new(log)
    }

    /// Adds a message to a line here, after the session that it announces, if any.
    pub(super) fn deliver_here(&self, log: &Log, session: Option<Session>, message: Vec<u8>) {
        if let Some(session) = session {
            let id: Arc<str> = self.encode_session(&session, log.key.owner).into();
            log.update(|state| (state.session, state.session_id) = (session, Some(id)));
        }
        self.live().logs.push(log, message);
    }
}

impl Line {
    /// The session to serve the message under.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Whether the line's server is shutting down, so that no new call should start.
    pub fn is_closing(&self) -> bool {
        self.is_closing
    }

    /// Sends the answer to a message down the line, now or as it comes.
    pub fn deliver(mut self, handled: Handled) {
        match (handled, &self.end) {
            (Handled::Nothing, _) => {}
            (Handled::Reply(reply), End::Here(writer)) => {
                self.server.deliver_here(
                    &writer.0,
                    reply.session.map(|session| *session),
                    reply.body,
                );
            }
            (Handled::Reply(reply), _) => {
                run_detached(async move {
                    self.send(reply.session.map(|session| *session), reply.body).await
                });
            }
            (Handled::Call(mut call), _) => run_detached(async move {
                loop {
                    tokio::select! {
                        biased;
                        event = call.next() => match event {
                            Some(event) => self.send(None, event.into_message()).await,
                            None => return,
                        },
                        () = self.deserted() => return,
                    }
                }
            }),
        }
    }

    async fn send(&mut self, session: Option<Session>, message: Vec<u8>) {
        match self.end {
            End::Here(Writer(ref log)) => {
                self.server.deliver_here(log, session, message);
                log.room().await;
            }
            End::Elsewhere { replica, owner, log, .. } => {
                let session = session.map(|session| self.server.encode_session(&session, owner));
                let note = Note::Deliver { owner, log, session, message: text(message) };
                if let Err(error) = self.server.bus().send(Some(replica), &note).await {
                    tracing::warn!(%error, "a message did not reach the replica that has its stream");
                }
            }
        }
    }

    /// Waits until the line has been closed for `resume_window`.
    async fn deserted(&mut self) {
        match &mut self.end {
            End::Here(writer) => writer.0.deserted().await,
            End::Elsewhere { relay, .. } => while relay.next().await.is_some() {},
        }
    }
}
