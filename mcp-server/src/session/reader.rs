//! The one reader of a stream.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::Stream;
use tokio::time::{Instant, Sleep, sleep_until};

use super::buffer::{Purpose, ReplayBuffer, StreamPlace};
use crate::call::Ctx;

/// Yields each message with its number. Dropping it is a disconnect.
pub(crate) struct Reader {
    pub buffer: Arc<ReplayBuffer>,
    /// Which of the stream's readers this is.
    count: u64,
    can_expire: bool,
    /// Wakes it when its token expires.
    expiry: Option<Pin<Box<Sleep>>>,
    _place: Option<StreamPlace>,
}

impl Reader {
    pub(super) fn new(buffer: Arc<ReplayBuffer>, count: u64, place: Option<StreamPlace>) -> Self {
        Self { can_expire: buffer.deadline().is_some(), buffer, count, expiry: None, _place: place }
    }
}

impl Stream for Reader {
    type Item = (u64, Bytes);

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<(u64, Bytes)>> {
        loop {
            let looked_at = self.can_expire.then(Instant::now);
            if let Poll::Ready(next) = self.buffer.poll_read(self.count, task.waker()) {
                return Poll::Ready(next);
            }
            let Some(looked_at) = looked_at else { return Poll::Pending };
            // Past its deadline, a stream stays open only for the answers of its calls.
            let Some(deadline) = self.buffer.deadline().filter(|deadline| *deadline > looked_at)
            else {
                return Poll::Pending;
            };
            let expiry = self.expiry.get_or_insert_with(|| Box::pin(sleep_until(deadline)));
            if expiry.deadline() != deadline {
                expiry.as_mut().reset(deadline);
            }
            ready!(expiry.as_mut().poll(task));
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let live = self.buffer.server.live();
        live.streams.disconnect(&self.buffer, self.count);
        if self.buffer.purpose == Purpose::Everything && !live.streams.is_listening(self.buffer.key)
        {
            live.running.of(self.buffer.key).iter().for_each(Ctx::hang_up);
        }
    }
}
