//! HTTP/1.1 connections to one origin, kept for reuse.
//!
//! A connection has no task of its own. The request that holds it also polls it, which saves two
//! wake-ups a call, and dropping the request closes the connection.

use std::{
    future::poll_fn,
    net::IpAddr,
    pin::{Pin, pin},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::task::AtomicWaker;
use http::{HeaderMap, Request, StatusCode};
use http_body_util::Full;
use hyper::{
    body::{Body, Incoming},
    client::conn::http1,
};
use hyper_util::rt::TokioIo;

use super::dial::{Dialed, Dialer, Socket};
use crate::{Error, ErrorKind, lock};

/// Node and uvicorn close a connection that has been idle for 5 s. A request that crosses that
/// close cannot be told from one that ran, so the client gives the connection up first.
const IDLE_TIME: Duration = Duration::from_secs(4);
/// A connection that was in use this recently is taken to be open.
const JUST_USED: Duration = Duration::from_millis(1);
const IDLE_CONNECTIONS: usize = 128;

pub(super) struct Pool {
    dialer: Dialer,
    /// The most recently used is last.
    idle: Mutex<Vec<(Instant, Box<Connection>)>>,
}

impl Pool {
    pub fn new(dialer: Dialer) -> Self {
        Self { dialer, idle: Mutex::default() }
    }

    /// Sends a request and waits for the head of its response.
    pub async fn send(
        self: &Arc<Self>,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response, Error> {
        loop {
            let (mut connection, is_reused) = match self.take_idle().await {
                Some(connection) => (connection, true),
                None => (Box::pin(self.connect()).await?, false),
            };
            let mut response = pin!(connection.sender.try_send_request(request));
            let outcome = poll_fn(|task| {
                connection.drive_for(task, |unwoken| response.as_mut().poll(unwoken))
            });
            let mut failure = match outcome.await {
                Ok(response) => return Ok(Response::new(response, connection, self.clone())),
                Err(failure) => failure,
            };
            // hyper gives a request back only if no byte of it was written.
            match failure.take_message() {
                Some(unsent) if is_reused => request = unsent,
                Some(_) => {
                    let error = Error::new(ErrorKind::Connect, "the server hung up at once");
                    return Err(error.with_source(failure.into_error()));
                }
                None => return Err(broken(failure.into_error())),
            }
        }
    }

    /// Closes the idle connections.
    pub fn clear(&self) {
        lock(&self.idle).clear();
    }

    async fn take_idle(&self) -> Option<Box<Connection>> {
        loop {
            let (since, mut connection) = lock(&self.idle).pop()?;
            let idle_time = since.elapsed();
            if idle_time > IDLE_TIME {
                self.clear();
                return None;
            }
            if idle_time > JUST_USED {
                // This lets a runtime that was busy learn of sockets that were closed meanwhile.
                tokio::task::yield_now().await;
                connection.drive();
            }
            if connection.sender.is_ready() {
                return Some(connection);
            }
        }
    }

    async fn connect(&self) -> Result<Box<Connection>, Error> {
        let Dialed { socket, peer } = self.dialer.dial().await?;
        let socket = TokioIo::new(socket);
        let (sender, driver) = http1::handshake(socket).await.map_err(|cause| {
            Error::new(ErrorKind::Connect, "cannot start HTTP").with_source(cause)
        })?;
        let relay = Arc::new(WakeRelay::default());
        let waker = relay.clone().into();
        Ok(Box::new(Connection { sender, driver: Some(driver), relay, waker, peer }))
    }

    fn put_back(&self, mut connection: Box<Connection>) {
        if !connection.sender.is_ready() {
            connection.drive();
        }
        let mut idle = lock(&self.idle);
        if connection.sender.is_ready() && idle.len() < IDLE_CONNECTIONS {
            idle.push((Instant::now(), connection));
        }
    }
}

type Driver = http1::Connection<TokioIo<Box<dyn Socket>>, Full<Bytes>>;

struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    /// What reads and writes the socket, until that is closed.
    driver: Option<Driver>,
    relay: Arc<WakeRelay>,
    /// The relay as a waker.
    waker: Waker,
    peer: Option<IpAddr>,
}

impl Connection {
    fn drive(&mut self) {
        self.relay.was_woken.store(false, Ordering::Relaxed);
        let task = &mut Context::from_waker(&self.waker);
        // An error also reaches the response or the body that is waited for.
        if self.driver.as_mut().is_some_and(|driver| Pin::new(driver).poll(task).is_ready()) {
            self.driver = None;
        }
    }

    /// Drives the connection, and then polls the response or the body that depends on it.
    fn drive_for<T>(
        &mut self,
        task: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        self.drive();
        let polled = poll(&mut unwoken());
        if polled.is_pending() {
            self.relay.task.register(task.waker());
            if self.relay.was_woken.load(Ordering::Acquire) {
                self.relay.task.wake();
            }
        }
        polled
    }
}

/// Passes a connection's wake-ups on to the task that waits for it, if one does.
///
/// hyper wakes its connection whenever it is handed a request or asked for a chunk. The task that
/// does so is about to drive it anyway, and would be polled twice.
#[derive(Default)]
struct WakeRelay {
    was_woken: AtomicBool,
    task: AtomicWaker,
}

impl Wake for WakeRelay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.was_woken.store(true, Ordering::Release);
        self.task.wake();
    }
}

/// A response and its body move only when their connection is driven, so they need no waker.
fn unwoken() -> Context<'static> {
    Context::from_waker(Waker::noop())
}

fn broken(cause: hyper::Error) -> Error {
    Error::new(ErrorKind::Disconnected, "the connection broke").with_source(cause).after_sending()
}

/// A response whose body is still to be read.
pub(super) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub peer: Option<IpAddr>,
    body: Incoming,
    /// It goes back to the pool at the end of the body.
    connection: Option<Box<Connection>>,
    pool: Arc<Pool>,
}

impl Response {
    fn new(
        response: http::Response<Incoming>,
        connection: Box<Connection>,
        pool: Arc<Pool>,
    ) -> Self {
        let (head, body) = response.into_parts();
        Self {
            status: head.status,
            headers: head.headers,
            peer: connection.peer,
            body,
            connection: Some(connection),
            pool,
        }
    }

    /// The next piece of the body.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        while let Some(connection) = &mut self.connection {
            let frame = poll_fn(|task| {
                let mut body = Pin::new(&mut self.body);
                if let Poll::Ready(frame) = body.as_mut().poll_frame(&mut unwoken()) {
                    return Poll::Ready(frame);
                }
                connection.drive_for(task, |unwoken| body.poll_frame(unwoken))
            });
            let frame = frame.await.transpose().map_err(broken)?;
            if frame.is_none() || self.body.is_end_stream() {
                self.pool.put_back(self.connection.take().expect("it was just driven"));
            }
            if let Some(Ok(chunk)) = frame.map(|frame| frame.into_data()) {
                return Ok(Some(chunk));
            }
        }
        Ok(None)
    }

    /// The whole body, or `None` if it is longer than `limit`.
    pub async fn bytes(&mut self, limit: usize) -> Result<Option<Bytes>, Error> {
        let declared = usize::try_from(self.body.size_hint().lower()).unwrap_or(usize::MAX);
        if declared > limit {
            return Ok(None);
        }
        let mut whole = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if whole.is_empty() && chunk.len() == declared {
                return Ok(Some(chunk));
            }
            if whole.len() + chunk.len() > limit {
                return Ok(None);
            }
            whole.reserve(declared.saturating_sub(whole.len()));
            whole.extend_from_slice(&chunk);
        }
        Ok(Some(whole.into()))
    }
}
