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

/// Ends when the connection has waited too long for a request, or for its client to read.
pub(super) async fn until_stalled(activity: &Activity, limits: &Limits) {
    const LOOKS_PER_TIMEOUT: u32 = 4;
    /// HTTP/2 goes on sending a response that has ended here. Its pings are far smaller than this.
    const PROGRESS_BYTES: usize = 4096;
    let mut request = ((0, 0, false, 0), Instant::now());
    let mut write = ((0, false), Instant::now());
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
        if (is_blocked && stuck >= limits.stall_timeout)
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
    pub body: ResponseBody,
    pub _busy: Busy,
}

impl Body for WatchedBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Pin::new(&mut self.body).poll_frame(task)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
