//! One message to a line, over any reader and writer: the framing of stdio.

use std::{
    io,
    pin::pin,
    sync::{Arc, Mutex},
    task::Poll,
};

use bytes::{Buf, Bytes, BytesMut};
use futures_util::future::BoxFuture;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::{Notify, watch},
};

use super::{Connector, Link, OwnedTask, RequestHead, noise};
use crate::{
    Error, ErrorKind, lock,
    session::{Received, Router},
};

/// A pipe holds this much, so one read can empty it.
const READ_BYTES: usize = 64 << 10;
/// Senders wait while more than this is unwritten.
const UNWRITTEN_BYTES: usize = 1 << 20;
/// How much of each end of a message that is too long is kept, to find its id in.
const ID_BYTES: usize = 64;

/// The lines that wait to be written. All that gather during one write go out in the next.
#[derive(Default)]
pub(super) struct Outbox {
    state: Mutex<OutboxState>,
    has_lines: Notify,
    has_room: Notify,
}

#[derive(Default)]
struct OutboxState {
    lines: Vec<u8>,
    /// Whether more lines are likely to come if other tasks get to run first.
    expects_more: bool,
    is_closed: bool,
}

impl Outbox {
    /// Queues a message. It returns false if the outbox is closed.
    async fn push(&self, message: &[u8], expects_more: bool) -> bool {
        loop {
            let has_room = {
                let mut state = lock(&self.state);
                if state.is_closed {
                    return false;
                }
                if state.lines.len() <= UNWRITTEN_BYTES {
                    if state.lines.is_empty() {
                        self.has_lines.notify_one();
                    }
                    state.lines.reserve(message.len() + 1);
                    state.lines.extend_from_slice(message);
                    state.lines.push(b'\n');
                    state.expects_more = expects_more;
                    return true;
                }
                self.has_room.notified()
            };
            has_room.await;
        }
    }

    /// Takes no more messages. Those that are queued are still written.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.has_lines.notify_one();
        self.has_room.notify_waiters();
    }

    /// Writes until the outbox is closed and empty, and then ends the server's input.
    pub async fn write_to(&self, writer: impl AsyncWrite) -> io::Result<()> {
        let mut writer = pin!(writer);
        let mut batch = Vec::new();
        loop {
            let is_closed = {
                let mut state = lock(&self.state);
                std::mem::swap(&mut batch, &mut state.lines);
                state.is_closed
            };
            if batch.len() > UNWRITTEN_BYTES {
                self.has_room.notify_waiters();
            }
            writer.write_all(&batch).await?;
            writer.flush().await?;
            if is_closed {
                return writer.shutdown().await;
            }
            batch.clear();
            batch.shrink_to(2 * UNWRITTEN_BYTES);
            self.has_lines.notified().await;
            if lock(&self.state).expects_more {
                go_to_back_of_queue().await;
            }
        }
    }
}

/// Lets the tasks that are ready run first. tokio runs a woken task next, so the writer would
/// otherwise make a system call for each line. Its own `yield_now` also makes one, to poll for I/O.
async fn go_to_back_of_queue() {
    let mut has_yielded = false;
    std::future::poll_fn(|task| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Hands each line to the router until the input ends. What is no message goes to `on_stray`.
pub(super) async fn read_from(
    reader: impl AsyncRead,
    router: &Arc<Router>,
    mut on_stray: impl FnMut(&[u8]),
) -> io::Result<()> {
    let mut reader = pin!(reader);
    let limit = router.limits().message_bytes;
    let mut buffer = BytesMut::new();
    // The start of the line that is being skipped for its length.
    let mut skipped: Option<Bytes> = None;
    loop {
        let mut searched = buffer.len();
        if buffer.capacity() - buffer.len() < READ_BYTES / 4 {
            buffer.reserve(READ_BYTES);
        }
        if reader.read_buf(&mut buffer).await? == 0 {
            if skipped.is_none() {
                deliver(buffer.freeze(), router, &mut on_stray);
            }
            return Ok(());
        }
        while let Some(offset) = memchr::memchr(b'\n', &buffer[searched..]) {
            let line = buffer.split_to(searched + offset).freeze();
            buffer.advance(1);
            searched = 0;
            match skipped.take() {
                Some(start) => router.refuse_oversized(&start, &line),
                None if line.len() > limit => router.refuse_oversized(&line, &line),
                None => deliver(line, router, &mut on_stray),
            }
        }
        if buffer.len() > limit.max(ID_BYTES) {
            skipped.get_or_insert_with(|| Bytes::copy_from_slice(&buffer[..ID_BYTES]));
            buffer = BytesMut::from(&buffer[buffer.len() - ID_BYTES..]);
        }
    }
}

fn deliver(line: Bytes, router: &Arc<Router>, on_stray: &mut impl FnMut(&[u8])) {
    let is_stray = |text: Bytes| matches!(router.receive(text, None), Received::Stray);
    if line.trim_ascii().is_empty() || (noise::may_be_message(&line) && !is_stray(line.clone())) {
        return;
    }
    let start = noise::message_start(&line).filter(|start| !is_stray(line.slice(start..)));
    on_stray(&line[..start.unwrap_or(line.len())]);
    if start.is_none() {
        router.note_stray_output();
    }
}

/// A connection that one task reads and writes.
pub(super) struct LineLink {
    outbox: Arc<Outbox>,
    router: Arc<Router>,
    /// Nothing is ever sent on this channel: it closes when the task ends.
    task_ended: watch::Receiver<()>,
    _task: OwnedTask,
}

impl LineLink {
    /// Runs `work`, which must end soon after the router is disconnected.
    pub fn spawn(
        outbox: Arc<Outbox>,
        router: Arc<Router>,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        let (ended, task_ended) = watch::channel(());
        let task = OwnedTask::spawn(async move {
            work.await;
            drop(ended);
        });
        Self { outbox, router, task_ended, _task: task }
    }

    async fn push(&self, message: Vec<u8>, expects_more: bool) -> Result<(), Error> {
        if self.outbox.push(&message, expects_more).await {
            Ok(())
        } else {
            Err(Box::pin(self.router.disconnected()).await)
        }
    }
}

impl Link for LineLink {
    fn request<'a>(
        &'a self,
        head: &'a RequestHead<'a>,
        body: Vec<u8>,
    ) -> BoxFuture<'a, Result<Option<Bytes>, Error>> {
        Box::pin(async { self.push(body, head.has_company).await.map(|()| None) })
    }

    fn send(&self, body: Vec<u8>) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.push(body, false))
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.outbox.close();
            let _ = self.task_ended.clone().changed().await;
        })
    }
}

/// A reader and a writer that the user opened, which can be used only once.
pub(crate) struct Streams<R, W>(Mutex<Option<(R, W)>>);

impl<R, W> Streams<R, W> {
    pub fn new(reader: R, writer: W) -> Self {
        Self(Mutex::new(Some((reader, writer))))
    }
}

impl<R, W> Connector for Streams<R, W>
where
    R: AsyncRead + Send + 'static,
    W: AsyncWrite + Send + 'static,
{
    fn open(&self, router: Arc<Router>) -> BoxFuture<'_, Result<Arc<dyn Link>, Error>> {
        Box::pin(async {
            let streams = lock(&self.0).take();
            let (reader, writer) = streams.expect("`can_reopen` is false");
            let outbox = Arc::new(Outbox::default());
            let work = run_streams(reader, writer, outbox.clone(), router.clone());
            let link: Arc<dyn Link> = Arc::new(LineLink::spawn(outbox, router, work));
            Ok(link)
        })
    }

    fn can_reopen(&self) -> bool {
        false
    }
}

async fn run_streams(
    reader: impl AsyncRead,
    writer: impl AsyncWrite,
    outbox: Arc<Outbox>,
    router: Arc<Router>,
) {
    let log_stray = |text: &[u8]| {
        tracing::warn!(text = ?String::from_utf8_lossy(text), "the server wrote what is no message");
    };
    let gave_up = async {
        router.disconnected().await;
        tokio::time::sleep(router.limits().close_time).await;
    };
    let outcome = tokio::select! {
        biased;
        outcome = read_from(reader, &router, log_stray) => outcome,
        outcome = outbox.write_to(writer) => outcome,
        () = gave_up => Ok(()),
    };
    outbox.close();
    router.disconnect(match outcome {
        Ok(()) => Error::new(ErrorKind::Disconnected, "the server closed the connection"),
        Err(cause) => {
            Error::new(ErrorKind::Disconnected, "the connection broke").with_source(cause)
        }
    });
}
