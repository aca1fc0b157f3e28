//! What a transport gets back.

use std::{
    pin::Pin,
    task::{Context, Poll, Waker},
};

use futures_util::{Stream, StreamExt, stream::BoxStream};

use super::reply::Reply;

/// What became of a message.
pub enum Handled {
    /// It needs no answer.
    Nothing,
    /// This is all of its answer.
    Reply(Reply),
    /// Its answer takes time, or several messages.
    Call(Call),
}

/// One step of a call.
#[derive(Debug)]
pub enum Event {
    /// A notification or a request for the client, as JSON without line breaks.
    Message(Vec<u8>),
    /// The response, which is the last event.
    Reply(Reply),
}

impl Event {
    /// The JSON to send.
    pub fn into_message(self) -> Vec<u8> {
        match self {
            Self::Message(message) => message,
            Self::Reply(reply) => reply.body,
        }
    }
}

/// A call under way, as a stream of events. Polling it runs the handler, and dropping it cancels.
///
/// A call that the client cancels ends without a reply.
pub struct Call {
    next: Option<Event>,
    rest: BoxStream<'static, Event>,
}

impl Call {
    /// Returns an event to the front, after a look at it.
    pub fn put_back(&mut self, event: Event) {
        debug_assert!(self.next.is_none(), "only the event that was just taken can be put back");
        self.next = Some(event);
    }
}

impl Stream for Call {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Event>> {
        match self.next.take() {
            Some(event) => Poll::Ready(Some(event)),
            None => self.rest.poll_next_unpin(task),
        }
    }
}

impl Handled {
    /// Polls a call once on the spot. Most end there, and are never boxed.
    pub(crate) fn begin<S: Stream<Item = Event> + Unpin + Send + 'static>(
        mut events: S,
        if_unfinished: impl FnOnce(&mut S),
    ) -> Self {
        let next = match events.poll_next_unpin(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Some(Event::Reply(reply))) => return Self::Reply(reply),
            Poll::Ready(None) => return Self::Nothing,
            Poll::Ready(message) => message,
            Poll::Pending => None,
        };
        if_unfinished(&mut events);
        Self::Call(Call { next, rest: events.boxed() })
    }

    /// Everything that there is to send.
    pub(crate) fn into_events(self) -> BoxStream<'static, Event> {
        match self {
            Self::Nothing => futures_util::stream::empty().boxed(),
            Self::Reply(reply) => futures_util::stream::iter([Event::Reply(reply)]).boxed(),
            Self::Call(call) => call.boxed(),
        }
    }
}
