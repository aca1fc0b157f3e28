//! Notices a connection that has stalled, from counters that cost a request next to nothing.

use std::{
    convert::Infallible,
    io::{self, IoSlice},
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use mcp_server::Limits;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Instant, sleep},
};

use crate::{body::ResponseBody, service::HttpService};

/// One count of references serves both, since each request needs both.
type Shared = Arc<(HttpService, Activity)>;

#[derive(Default)]
pub(super) struct Activity {
    begun: AtomicUsize,
    ended: AtomicUsize,
    written_bytes: AtomicUsize,
    /// The large answers that are not written out. HTTP/2 can refuse them while the socket is free.
    unsent: AtomicUsize,
    is_write_blocked: AtomicBool,
    /// Whether a response was the last thing to happen, so that no request is half sent.
    is_at_rest: AtomicBool,
}

/// A request whose response is not finished.
pub(super) struct Busy(Shared);

impl Busy {
    pub fn new(shared: &Shared) -> Self {
        shared.1.begun.fetch_add(1, Relaxed);
        Self(Arc::clone(shared))
    }

    pub fn service(&self) -> &HttpService {
        &self.0.0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.1.ended.fetch_add(1, Relaxed);
        self.0.1.is_at_rest.store(true, Relaxed);
    }
}

/// A large answer that is waiting for its client to take it.
struct Unsent(Shared, Bytes);

impl Unsent {
    fn of(shared: &Shared, length: u64) -> Option<Self> {
        const LARGE_BYTES: u64 = 32 * 1024;
        (length > LARGE_BYTES).then(|| {
            shared.1.unsent.fetch_add(1, Relaxed);
            Self(Arc::clone(shared), Bytes::new())
        })
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.1
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.0.1.unsent.fetch_sub(1, Relaxed);
    }
}

/// Ends when the connection has waited too long for a request, or for its client to read.
pub(super) async fn until_stalled(activity: &Activity, limits: &Limits) {
    const LOOKS_PER_TIMEOUT: u32 = 4;
    /// HTTP/2 goes on sending a response that has ended here. Its pings are far smaller than this.
    const PROGRESS_BYTES: usize = 4096;
    let mut request = ((0, 0, false, 0), Instant::now());
    let mut write = ((0, false), Instant::now());
    let mut answer = ((0, false), Instant::now());
    loop {
        sleep(limits.stall_timeout.min(limits.idle_timeout) / LOOKS_PER_TIMEOUT).await;
        let (begun, ended) = (activity.begun.load(Relaxed), activity.ended.load(Relaxed));
        let (is_at_rest, is_blocked) =
            (activity.is_at_rest.load(Relaxed), activity.is_write_blocked.load(Relaxed));
        let written = activity.written_bytes.load(Relaxed);
        let waited =
            unchanged_for(&mut request, (begun, ended, is_at_rest, written / PROGRESS_BYTES));
        let stuck = unchanged_for(&mut write, (written, is_blocked));
        let patience = if is_at_rest { limits.idle_timeout } else { limits.stall_timeout };
        let has_unsent = activity.unsent.load(Relaxed) > 0;
        let refused = unchanged_for(&mut answer, (written / PROGRESS_BYTES, has_unsent));
        if (is_blocked && stuck >= limits.stall_timeout)
            || (has_unsent && refused >= limits.stall_timeout)
            || (!is_blocked && begun == ended && waited >= patience)
        {
            return;
        }
    }
}

fn unchanged_for<T: PartialEq>(last: &mut (T, Instant), now: T) -> Duration {
    if last.0 != now {
        *last = (now, Instant::now());
    }
    last.1.elapsed()
}

pub(super) struct WatchedStream {
    pub stream: TcpStream,
    pub shared: Shared,
}

impl WatchedStream {
    fn wrote(&self, result: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        let activity = &self.shared.1;
        activity.is_write_blocked.store(result.is_pending(), Relaxed);
        if let Poll::Ready(Ok(bytes)) = result {
            let total = activity.written_bytes.load(Relaxed).wrapping_add(bytes);
            activity.written_bytes.store(total, Relaxed);
        }
        result
    }
}

impl AsyncRead for WatchedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let result = Pin::new(&mut self.stream).poll_read(task, buffer);
        if result.is_ready() {
            self.shared.1.is_at_rest.store(false, Relaxed);
        }
        result
    }
}

impl AsyncWrite for WatchedStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let result = Pin::new(&mut self.stream).poll_write(task, bytes);
        self.wrote(result)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        // Joining a small response costs less than the kernel's path for several parts.
        const SMALL_BYTES: usize = 1024;
        let length: usize = parts.iter().map(|part| part.len()).sum();
        if length <= SMALL_BYTES {
            let mut joined = [0; SMALL_BYTES];
            let length = io::Write::write_vectored(&mut &mut joined[..], parts)?;
            return self.poll_write(task, &joined[..length]);
        }
        let result = Pin::new(&mut self.stream).poll_write_vectored(task, parts);
        self.wrote(result)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}

pub(super) struct WatchedBody {
    body: ResponseBody,
    busy: Busy,
    unsent: Option<Unsent>,
}

impl WatchedBody {
    pub fn new(body: ResponseBody, busy: Busy) -> Self {
        Self { unsent: Unsent::of(&busy.0, body.size_hint().lower()), body, busy }
    }

    fn watch(&mut self, data: Bytes) -> Bytes {
        let Some(mut unsent) =
            self.unsent.take().or_else(|| Unsent::of(&self.busy.0, data.len() as u64))
        else {
            return data;
        };
        unsent.1 = data;
        Bytes::from_owner(unsent)
    }
}

impl Body for WatchedBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let frame = Pin::new(&mut self.body).poll_frame(task);
        frame.map_ok(|frame| frame.map_data(|data| self.watch(data)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
