//! Takes each message from the server to whoever it is for.

use std::sync::Arc;

use bytes::Bytes;
use mcp_types::{
    Era, Revision, decode,
    json::Node,
    jsonrpc::{Id, code},
    model::ServerNotification,
};

use super::{Change, Router, in_flight::Role};
use crate::{
    Error, ErrorKind,
    handlers::{Handlers, Log, Progress},
    lock,
    protocol::{self, Envelope, envelope},
};

/// What became of a message.
pub(crate) enum Received {
    /// It is the response to the request on whose stream it came, which the caller must return.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP has such streams"))]
    Response(Bytes),
    Handled,
    /// It is no message.
    Stray,
}

impl Router {
    /// Takes one message, which came on the stream of the request `stream`, if any.
    pub fn receive(self: &Arc<Self>, message: Bytes, stream: Option<u64>) -> Received {
        match Envelope::of(&message) {
            Envelope::Response(id) if stream == Some(id) => return Received::Response(message),
            Envelope::Response(id) => self.complete(id, Ok(message)),
            Envelope::Complaint if stream.is_some() => return Received::Response(message),
            Envelope::Complaint => self.take_complaint(message),
            Envelope::Request => self.take_request(&message, stream),
            Envelope::Notification => {
                if let Err(error) = self.take_notification(&message, stream) {
                    tracing::warn!(%error, "a notification from the server was not valid");
                }
            }
            Envelope::Batch(messages) => {
                let mut outcome = Received::Stray;
                for message in messages {
                    match self.receive(message.into(), stream) {
                        Received::Stray => {}
                        _ if matches!(outcome, Received::Response(_)) => {}
                        received => outcome = received,
                    }
                }
                return outcome;
            }
            Envelope::Stray => return Received::Stray,
        }
        Received::Handled
    }

    /// The error for a message that is too long.
    pub fn oversized(&self) -> Error {
        let limit = self.limits().message_bytes;
        let message = format!("the server's message is past `Limits::message_bytes` ({limit})");
        Error::new(ErrorKind::Limit, message).after_sending()
    }

    /// Fails the request whose response was too long, going by its start and its end. If those do
    /// not tell which it was, it may have been any.
    pub fn refuse_oversized(&self, start: &[u8], end: &[u8]) {
        match envelope::leading_id(start).or_else(|| envelope::trailing_id(end)) {
            Some(id) => self.complete(id, Err(self.oversized())),
            None => self.fail_all(&self.oversized()),
        }
    }

    /// An error without an id is taken as a response only where it can be about nothing else.
    fn take_complaint(self: &Arc<Self>, message: Bytes) {
        let Err(error) = protocol::read_result(&message, self.limits()) else {
            return;
        };
        // Other codes are how careless servers answer notifications.
        let is_about_request = self.revision().is_none()
            || matches!(error.rpc_code(), Some(code::PARSE_ERROR | code::INVALID_REQUEST));
        match self.sole_cause(Role::can_log).filter(|_| is_about_request) {
            // Some say this of a notification too, and then answer the request after all.
            Some(id)
                if self.revision().is_some() && error.rpc_code() == Some(code::INVALID_REQUEST) =>
            {
                let router = self.clone();
                self.runtime().spawn(async move {
                    tokio::time::sleep(router.limits().probe_time).await;
                    router.complete(id, Ok(message));
                });
            }
            Some(id) => self.complete(id, Ok(message)),
            None => tracing::warn!(%error, "the server sent an error that names no request"),
        }
    }

    pub(super) fn sole_cause(&self, can_cause: fn(&Role) -> bool) -> Option<u64> {
        lock(&self.state).in_flight.sole_cause(can_cause, self.limits().silence)
    }

    fn handlers_of(&self, request: Option<u64>) -> Option<Arc<Handlers>> {
        lock(&self.state).in_flight.waiters.get(&request?)?.handlers()
    }

    fn take_notification(&self, message: &[u8], stream: Option<u64>) -> Result<(), Error> {
        let mut message = protocol::read_message(message, self.limits())?;
        let params = message.take("params").unwrap_or_default();
        let method = message.get("method").and_then(Node::as_str).unwrap_or_default();
        let received = decode::notification(method, params)?;
        let request = received.subscription.as_ref().and_then(request_id).or(stream);
        let cause = || self.handlers_of(request.or_else(|| self.sole_cause(Role::can_log)));

        match received.notification {
            ServerNotification::Progress { token, progress, total, message } => {
                self.take_progress(&token, Progress { progress, total, message });
            }
            ServerNotification::Log { level, logger, data } => {
                self.audience(&cause()).report_log(Log { level, logger, data });
            }
            ServerNotification::ListChanged(list) => {
                self.forget_list(list);
                self.take_change(Change::List(list), request);
            }
            ServerNotification::ResourceUpdated(uri) => {
                self.take_change(Change::Resource(uri), request);
            }
            ServerNotification::Task(task) => self.take_change(Change::Task(task), request),
            ServerNotification::Acknowledged(granted) => {
                if let Some(inbox) = self.inbox_of(request) {
                    inbox.acknowledge(granted);
                }
            }
            ServerNotification::Cancelled(id) => self.take_cancellation(&id),
            other => self.audience(&cause()).report_other(other),
        }
        Ok(())
    }

    fn take_progress(&self, token: &Id, progress: Progress) {
        let mut state = lock(&self.state);
        let Some(waiter) = request_id(token).and_then(|id| state.in_flight.waiters.get_mut(&id))
        else {
            return;
        };
        waiter.interactions.get_or_insert_default().touch();
        let handlers = waiter.handlers();
        drop(state);
        self.audience(&handlers).report_progress(progress);
    }

    /// A server cancels its own questions, or from 2026-07-28 a subscription of ours.
    fn take_cancellation(&self, id: &Id) {
        if self.revision().map(Revision::era) != Some(Era::PerRequest) {
            return lock(&self.state).questions.withdraw(id);
        }
        if let Some(id) = request_id(id).filter(|id| self.inbox_of(Some(*id)).is_some()) {
            let ended = Error::new(ErrorKind::Disconnected, "the server ended the subscription");
            self.complete(id, Err(ended.after_sending()));
        }
    }
}

/// The request of ours that an id or a progress token names. The token of a request is its id.
fn request_id(id: &Id) -> Option<u64> {
    match id {
        Id::Number(number) => u64::try_from(*number).ok(),
        Id::String(text) => envelope::number(text),
        _ => None,
    }
}
