//! The form in which an answer goes out.

use futures_util::StreamExt;
use mcp_server::{
    Revision, Server,
    transport::{Call, Event, Reply, Status},
    types::jsonrpc::Id,
};

use super::accept::Accept;
use crate::{
    body::{KEEP_ALIVE, SseEvent},
    response::{self, Response},
};

/// Turns the answer to one request into a response that its client accepts.
pub(super) struct Outlet<'a> {
    pub server: &'a Server,
    pub accept: Accept,
    pub id: Option<Id>,
    pub revision: Option<Revision>,
}

impl Outlet<'_> {
    pub fn reply(&self, reply: Reply) -> Response {
        let (reply, room) = match self.server.reserve_output(reply.body.len()) {
            Ok(room) => (reply, room),
            Err(error) => {
                // The call has run, so this must not look like a refusal that is safe to repeat.
                let mut reply = Reply::error(self.revision, self.id.as_ref(), &error);
                reply.status = Status::Ok;
                (reply, None)
            }
        };
        if self.accept.json || reply.status != Status::Ok {
            return response::reply(reply, room);
        }
        let event = SseEvent { id: None, data: response::held(reply.body, room) };
        response::events(String::new(), futures_util::stream::iter([event]))
    }

    /// The first event of a call, if it comes before the client has to be shown a sign of life.
    /// The inner `None` is a call that was cancelled.
    pub async fn first_event(&self, call: &mut Call) -> Option<Option<Event>> {
        if self.accept.events {
            return tokio::time::timeout(KEEP_ALIVE, call.next()).await.ok();
        }
        let mut replies = call.filter(|event| std::future::ready(matches!(event, Event::Reply(_))));
        Some(replies.next().await)
    }
}
