//! A request to another replica, and its answer as a stream.
//!
//! Publish/subscribe can lose messages and replicas can die, so frames are numbered and a quiet
//! relay sends a sign of life. A relay with a gap or a silence simply ends.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::{StreamExt, stream::BoxStream};
use tokio::{sync::mpsc, task::AbortHandle, time::timeout};

use super::{
    bus::Bus,
    note::{Errand, Frame, Note},
};
use crate::base::lock;

const HEARTBEAT: Duration = Duration::from_secs(5);
const MOST_UNREAD_FRAMES: usize = 1024;

#[derive(Default)]
pub(crate) struct Relays {
    next: AtomicU64,
    /// Our errands: the number of the next frame, and where it goes.
    sent: Mutex<HashMap<u64, (u64, mpsc::Sender<Frame>)>>,
    /// The errands of others that we run, by their sender and its number for them.
    served: Mutex<HashMap<(u64, u64), AbortHandle>>,
}

/// The frames that answer an errand. Dropping it calls the errand off.
pub(crate) struct Relay {
    relays: Arc<Relays>,
    bus: Arc<Bus>,
    replica: u64,
    number: u64,
    frames: mpsc::Receiver<Frame>,
}

impl Relay {
    /// The next frame, which may be a mere sign of life.
    pub async fn next(&mut self) -> Option<Frame> {
        timeout(3 * HEARTBEAT, self.frames.recv())
            .await
            .ok()?
            .filter(|frame| !matches!(frame, Frame::End))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        lock(&self.relays.sent).remove(&self.number);
        self.bus.post(Some(self.replica), || Note::Close(self.number));
    }
}

impl Relays {
    /// Sends an errand. There is no relay if that replica is not listening.
    pub async fn open(
        self: &Arc<Self>,
        bus: &Arc<Bus>,
        replica: u64,
        errand: Errand,
    ) -> io::Result<Option<Relay>> {
        // A store that has just come back takes the errand, but its answer would never arrive.
        if bus.is_deaf() {
            return Err(io::Error::other("this replica is not subscribed to the shared store"));
        }
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        let (sender, frames) = mpsc::channel(MOST_UNREAD_FRAMES);
        lock(&self.sent).insert(number, (0, sender));
        let relay =
            Relay { relays: Arc::clone(self), bus: Arc::clone(bus), replica, number, frames };
        Ok(bus.send(Some(replica), &Note::Open(number, errand)).await?.then_some(relay))
    }

    pub fn receive(&self, bus: &Bus, from: u64, number: u64, at: u64, frame: Frame) {
        let (mut sent, is_end) = (lock(&self.sent), matches!(frame, Frame::End));
        if let Some((expected, sender)) = sent.get_mut(&number)
            && *expected == at
            && sender.try_send(frame).is_ok()
        {
            *expected += 1;
        } else if sent.remove(&number).is_none() && !is_end {
            bus.post(Some(from), || Note::Close(number));
        }
    }

    /// Answers another replica's errand with these frames. `keep` is held until all are sent.
    pub fn serve(
        self: &Arc<Self>,
        bus: &Arc<Bus>,
        (from, number): (u64, u64),
        mut frames: BoxStream<'static, Frame>,
        keep: impl Send + 'static,
    ) {
        let (relays, bus) = (Arc::clone(self), Arc::clone(bus));
        let mut served = lock(&self.served);
        let task = tokio::spawn(async move {
            for at in 0.. {
                let frame = timeout(HEARTBEAT, frames.next()).await.unwrap_or(Some(Frame::Alive));
                let is_last = frame.is_none();
                let note = Note::Frame(number, at, frame.unwrap_or(Frame::End));
                if !bus.send(Some(from), &note).await.unwrap_or(false) || is_last {
                    break;
                }
            }
            drop(keep);
            lock(&relays.served).remove(&(from, number));
        });
        served.insert((from, number), task.abort_handle());
    }

    pub fn close(&self, from: u64, number: u64) {
        if let Some(task) = lock(&self.served).remove(&(from, number)) {
            task.abort();
        }
    }

    /// Ends our errands, whose frames we may have missed.
    pub fn break_all(&self) {
        lock(&self.sent).clear();
    }
}
