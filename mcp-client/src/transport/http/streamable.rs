//! Streamable HTTP: with sessions and resumable streams until 2025-11-25, and without since.

use std::{
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{
    HeaderMap, HeaderName, HeaderValue, Method, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use mcp_types::{Era, Revision};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep, timeout},
};

use super::{
    EVENT_STREAM, JSON,
    events::EventParser,
    expect_event_stream,
    failure::{Failure, lost_session},
    fetch::{Fetcher, discard, is_event_stream},
    mirror, next_event,
    pool::Response,
};
use crate::{
    Error, ErrorKind,
    backoff::{Backoff, SOUND_TIME},
    lock,
    session::{Received, Router},
    transport::{Connector, Link, OwnedTask, RequestHead},
};

const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
const JSON_OR_EVENTS: HeaderValue = HeaderValue::from_static("application/json, text/event-stream");

/// How many times in a row a request's stream may fail to open again.
const RESUME_ATTEMPTS: u32 = 5;
/// How long connecting waits for the GET stream. Some servers send no head before the first event.
const LISTEN_TIME: Duration = Duration::from_millis(500);

pub(super) struct StreamableConnector(pub Arc<Fetcher>);

impl Connector for StreamableConnector {
    fn open(&self, router: Arc<Router>) -> BoxFuture<'_, Result<Arc<dyn Link>, Error>> {
        let fetcher = self.0.clone();
        let endpoint = Arc::new(Endpoint { fetcher, router, session_id: OnceLock::new() });
        let link: Arc<dyn Link> = Arc::new(StreamableLink { endpoint, listener: Mutex::default() });
        Box::pin(async { Ok(link) })
    }
}

struct StreamableLink {
    endpoint: Arc<Endpoint>,
    /// The task that keeps the GET stream open.
    listener: Mutex<Option<OwnedTask>>,
}

impl Link for StreamableLink {
    fn request<'a>(
        &'a self,
        head: &'a RequestHead<'a>,
        body: Vec<u8>,
    ) -> BoxFuture<'a, Result<Option<Bytes>, Error>> {
        Box::pin(self.endpoint.request(head, body))
    }

    fn send(&self, body: Vec<u8>) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async { self.endpoint.post(None, body).await.map(discard) })
    }

    fn listen(self: Arc<Self>) -> BoxFuture<'static, ()> {
        let (tried, first_try) = oneshot::channel();
        let endpoint = self.endpoint.clone();
        let listener = OwnedTask::spawn(async move { endpoint.listen(tried).await });
        *lock(&self.listener) = Some(listener);
        Box::pin(async {
            let _ = timeout(LISTEN_TIME, first_try).await;
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        lock(&self.listener).take();
        Box::pin(self.endpoint.end_session())
    }

    fn is_streamable_http(&self) -> bool {
        true
    }
}

struct Endpoint {
    fetcher: Arc<Fetcher>,
    router: Arc<Router>,
    session_id: OnceLock<HeaderValue>,
}

impl Endpoint {
    async fn request(&self, head: &RequestHead<'_>, body: Vec<u8>) -> Result<Option<Bytes>, Error> {
        let mut response = self.post(Some(head), body).await?;
        if head.method == "initialize"
            && let Some(mut id) = response.headers.remove(SESSION_ID)
        {
            id.set_sensitive(true);
            self.session_id.get_or_init(|| id);
        }
        if is_event_stream(&response) {
            return Box::pin(self.read_until_response(response, head)).await.map(Some);
        }

        let body = response.bytes(self.router.limits().message_bytes).await?;
        let body = body.ok_or_else(|| self.router.oversized())?;
        if response.status == StatusCode::ACCEPTED && self.session_id.get().is_some() {
            // The specification has no place for it, but such a server answers on the GET stream.
            return Ok(None);
        }
        match self.router.receive(body.clone(), Some(head.id)) {
            Received::Response(response) => Ok(Some(response)),
            Received::Handled | Received::Stray => {
                let start = String::from_utf8_lossy(&body[..body.len().min(200)]);
                let status = response.status;
                Err(Error::protocol(format!(
                    "the server answered {status} with {start:?}, which is no response to the request"
                )))
            }
        }
    }

    async fn post(&self, head: Option<&RequestHead<'_>>, body: Vec<u8>) -> Result<Response, Error> {
        let add_headers = |headers: &mut HeaderMap| {
            headers.insert(CONTENT_TYPE, JSON);
            headers.insert(ACCEPT, JSON_OR_EVENTS);
            match head {
                Some(head) if head.revision.era() == Era::PerRequest => {
                    headers.insert(PROTOCOL_VERSION, version_header(head.revision));
                    mirror::add_headers(head, headers);
                }
                _ => self.add_session_headers(headers),
            }
        };
        let response = self.fetch(Method::POST, &add_headers, body.into()).await?;
        if response.status.is_success() {
            return Ok(response);
        }
        let failure = Box::pin(Failure::read(response)).await;
        let is_in_session = self.session_id.get().is_some()
            && head.is_none_or(|head| head.revision.era() == Era::Handshake);
        let is_lost = is_in_session
            && failure.is_lost_session()
            && (!failure.has_request_id || Box::pin(self.refuses_ping()).await);
        if is_lost {
            self.router.retire(lost_session());
            return Err(lost_session());
        }
        Err(failure.into_error())
    }

    /// A tool's own error can look like a lost session, and its call must not be sent again. No
    /// tool answers a ping, so that tells them apart.
    async fn refuses_ping(&self) -> bool {
        const PING: &[u8] = br#"{"jsonrpc":"2.0","id":"session-check","method":"ping"}"#;
        let add_headers = |headers: &mut HeaderMap| {
            headers.insert(CONTENT_TYPE, JSON);
            headers.insert(ACCEPT, JSON_OR_EVENTS);
            self.add_session_headers(headers);
        };
        match self.fetch(Method::POST, &add_headers, PING.into()).await {
            Ok(response) if !response.status.is_success() => {
                Failure::read(response).await.is_lost_session()
            }
            _ => false,
        }
    }

    /// Opens the GET stream, or resumes the stream that `events` has read so far.
    async fn open_stream(&self, events: &mut EventParser) -> Result<Response, Error> {
        events.reconnect();
        let last_id = events.last_id().and_then(|id| HeaderValue::from_bytes(id).ok());
        let add_headers = |headers: &mut HeaderMap| {
            headers.insert(ACCEPT, EVENT_STREAM);
            self.add_session_headers(headers);
            if let Some(id) = &last_id {
                headers.insert(LAST_EVENT_ID, id.clone());
            }
        };
        expect_event_stream(self.fetch(Method::GET, &add_headers, Bytes::new()).await?).await
    }

    async fn fetch(
        &self,
        method: Method,
        add_headers: &(dyn Fn(&mut HeaderMap) + Sync),
        body: Bytes,
    ) -> Result<Response, Error> {
        let server = &self.fetcher.server;
        let interactions = self.router.interactions();
        let (response, _) =
            self.fetcher.fetch(method, server, add_headers, body, interactions).await?;
        Ok(response)
    }

    fn add_session_headers(&self, headers: &mut HeaderMap) {
        if let Some(revision) = self.router.revision().filter(|it| *it >= Revision::V2025_06_18) {
            headers.insert(PROTOCOL_VERSION, version_header(revision));
        }
        if let Some(id) = self.session_id.get() {
            headers.insert(SESSION_ID, id.clone());
        }
    }

    /// Reads a request's stream up to its response, and resumes it if it breaks.
    async fn read_until_response(
        &self,
        mut stream: Response,
        head: &RequestHead<'_>,
    ) -> Result<Bytes, Error> {
        let mut events = EventParser::new(self.router.limits().message_bytes);
        let mut backoff = Backoff::default();
        loop {
            let id_before = events.last_id().cloned();
            let error = match self.read_events(&mut stream, &mut events, Some(head.id)).await {
                Ok(response) => {
                    discard(stream);
                    return Ok(response);
                }
                Err(error) => error,
            };
            let can_resume = error.kind() == ErrorKind::Disconnected
                && head.revision.era() == Era::Handshake
                && events.last_id().is_some();
            if !can_resume {
                return Err(error);
            }
            // Streams that end with nothing new are opened ever more slowly, unless told when.
            if events.last_id() != id_before.as_ref() || events.retry().is_some() {
                backoff = Backoff::default();
            }
            stream = self.resume(&mut events, &mut backoff).await?;
        }
    }

    async fn resume(
        &self,
        events: &mut EventParser,
        backoff: &mut Backoff,
    ) -> Result<Response, Error> {
        let last_attempt = backoff.attempts() + RESUME_ATTEMPTS;
        loop {
            sleep(reconnection_delay(events, backoff)).await;
            match self.open_stream(events).await {
                Ok(stream) => return Ok(stream),
                Err(error) if error.is_passing() && backoff.attempts() < last_attempt => {}
                Err(error) => {
                    let message = "the response's stream broke, and cannot be resumed";
                    let broken = Error::new(ErrorKind::Disconnected, message);
                    return Err(broken.with_source(error).after_sending());
                }
            }
        }
    }

    /// Hands a stream's messages to the router until the response to `request` comes. The end of
    /// the stream is an error.
    async fn read_events(
        &self,
        stream: &mut Response,
        events: &mut EventParser,
        request: Option<u64>,
    ) -> Result<Bytes, Error> {
        loop {
            let event = next_event(stream, events, &self.router).await?;
            if event.name == "endpoint" && self.router.revision().is_none() {
                return Err(Error::protocol("the server speaks HTTP+SSE at this URL"));
            }
            if event.name.is_empty()
                && !event.data.is_empty()
                && let Received::Response(response) = self.router.receive(event.data, request)
            {
                return Ok(response);
            }
        }
    }

    /// Keeps the GET stream open, for as long as the server offers one.
    async fn listen(&self, tried: oneshot::Sender<()>) {
        let limit = self.router.limits().message_bytes;
        let mut events = EventParser::new(limit);
        let mut backoff = Backoff::default();
        let mut tried = Some(tried);
        let mut was_open = false;
        loop {
            let can_replay = events.last_id().is_some();
            let opened = self.open_stream(&mut events).await;
            let is_first_try = tried.take().is_some();
            match opened {
                Ok(mut stream) => {
                    if !is_first_try && !can_replay {
                        self.router.note_missed_changes();
                    }
                    was_open = true;
                    let start = Instant::now();
                    let ended = self.read_events(&mut stream, &mut events, None).await;
                    if ended.is_err_and(|error| error.kind() == ErrorKind::Limit) {
                        // Resuming would only bring the same event again.
                        events = EventParser::new(limit);
                    }
                    if start.elapsed() > SOUND_TIME {
                        backoff = Backoff::default();
                    }
                }
                Err(error) if error.is_passing() => {}
                Err(error) if can_replay && error.kind() != ErrorKind::Unauthorized => {
                    events = EventParser::new(limit);
                }
                Err(error) => {
                    let is_forgotten = matches!(error.status(), Some(400 | 404))
                        && self.session_id.get().is_some();
                    // No change would be heard again, so subscriptions must renew themselves in a
                    // new session, or fail.
                    if was_open && (is_forgotten || error.kind() == ErrorKind::Unauthorized) {
                        self.router.retire(lost_session());
                    }
                    return tracing::debug!(%error, "the server offers no GET stream");
                }
            }
            sleep(reconnection_delay(&events, &mut backoff)).await;
        }
    }

    async fn end_session(&self) {
        let was_lost = self.router.lost().is_some_and(|it| it.kind() != ErrorKind::Closed);
        if self.session_id.get().is_some() && !was_lost {
            let add_headers = |headers: &mut HeaderMap| self.add_session_headers(headers);
            let delete = self.fetch(Method::DELETE, &add_headers, Bytes::new());
            // A server may refuse this, and in any case forgets an idle session in time.
            let _ = timeout(self.router.limits().close_time, delete).await;
        }
        self.fetcher.close_idle_connections();
    }
}

fn version_header(revision: Revision) -> HeaderValue {
    HeaderValue::from_static(revision.as_str())
}

/// The server's `retry` time, or a growing one if that is longer.
fn reconnection_delay(events: &EventParser, backoff: &mut Backoff) -> Duration {
    backoff.next_delay().max(events.retry().unwrap_or_default())
}
