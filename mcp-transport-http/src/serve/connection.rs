//! One connection, of HTTP/1.1 or HTTP/2.

use std::{convert::Infallible, io::Write, pin::pin, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, stream::FuturesUnordered};
use http::{HeaderValue, Request, Response, Version, header::CONNECTION, request::Parts};
use http_body::Body;
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::conn::auto::Builder,
};
use mcp_server::{Limits, Revision, RpcError, code, transport::Reply};
use tokio::{net::TcpStream, sync::watch, time::sleep};

use super::{
    activity::{Activity, OpenRequest, WatchedSocket},
    listen::Accepted,
    stream::{StreamExecutor, WatchedBody},
};
use crate::{
    body::ResponseBody,
    service::{ConnectionInfo, HttpService},
};

/// How long a connection that is idle at shutdown may still bring the request that is on its way.
const LAST_CALL: Duration = Duration::from_millis(250);

/// On HTTP/1.1, this bounds the head of a request, what is read at once, and what waits to be sent.
const HTTP1_BUFFER_BYTES: usize = 64 * 1024;
/// On HTTP/2, this bounds what all streams of a connection have sent and we have not yet read.
const HTTP2_WINDOW_BYTES: u32 = 256 * 1024;
const HTTP2_HEAD_BYTES: u32 = 16 * 1024;
const HTTP2_STREAMS: u32 = 200;

pub(super) type BoxError = Box<dyn std::error::Error + Send + Sync>;
pub(super) type Protocols = Builder<StreamExecutor>;

pub(super) fn protocols(limits: &Limits) -> Protocols {
    let mut builder = Builder::new(StreamExecutor { stall_timeout: limits.stall_timeout });
    // `Activity` keeps the deadlines, without a timer for each request.
    builder.http1().header_read_timeout(None).max_buf_size(HTTP1_BUFFER_BYTES);
    builder
        .http2()
        .initial_connection_window_size(HTTP2_WINDOW_BYTES)
        .initial_stream_window_size(HTTP2_WINDOW_BYTES)
        .max_header_list_size(HTTP2_HEAD_BYTES)
        .max_concurrent_streams(HTTP2_STREAMS)
        .timer(TokioTimer::new())
        .keep_alive_interval(limits.stall_timeout)
        .keep_alive_timeout(limits.stall_timeout);
    builder
}

/// Refuses a connection without waiting for anything.
pub(super) fn turn_away(stream: TcpStream, limit: usize) {
    let message = format!("the limit `connections` ({limit}) is reached; retry later");
    let error = RpcError::new(code::OVERLOADED, message);
    // Nothing has been read, so the client's revision is not known.
    let body = Reply::error(Some(Revision::LATEST), None, &error).message.into_vec();
    let head = format!(
        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    if let Ok(mut stream) = stream.into_std() {
        drop(stream.write_all(&[head.as_bytes(), &body].concat()));
    }
}

/// What answers the requests of a connection: MCP alone, or an app around it.
pub(super) trait RequestHandler: Clone + Send + Sync + 'static {
    type Body: Body<Data = Bytes, Error: Into<BoxError>> + Send + Unpin + 'static;

    fn respond(
        &self,
        connection: &Shared,
        request: &mut Parts,
        body: Incoming,
    ) -> impl Future<Output = Response<Self::Body>> + Send;

    /// A response that `serve` made itself.
    fn own_body(body: ResponseBody) -> Self::Body;
}

#[derive(Clone, Copy)]
pub(super) struct McpOnly;

impl RequestHandler for McpOnly {
    type Body = ResponseBody;

    fn respond(
        &self,
        connection: &Shared,
        request: &mut Parts,
        body: Incoming,
    ) -> impl Future<Output = Response<ResponseBody>> + Send {
        connection.service.respond(request, body, Some(&connection.info))
    }

    fn own_body(body: ResponseBody) -> ResponseBody {
        body
    }
}

/// What the requests of one connection share, behind one count of references.
pub(super) struct Shared {
    pub service: HttpService,
    pub info: ConnectionInfo,
    pub activity: Activity,
}

impl Shared {
    pub fn limits(&self) -> &Limits {
        self.service.settings().server.current_limits()
    }
}

pub(super) struct Connection {
    pub accepted: Accepted,
    pub service: HttpService,
    pub protocols: Arc<Protocols>,
    pub draining: watch::Receiver<bool>,
}

enum Ending {
    Closed,
    Stalled,
    Draining,
}

impl Connection {
    pub async fn serve<R: RequestHandler>(self, handler: R) {
        let Self { accepted: Accepted { stream, info }, service, protocols, mut draining } = self;
        // Without this, an event that follows the headers waits 40 ms for an acknowledgement.
        drop(stream.set_nodelay(true));
        let shared = Arc::new(Shared { service, info, activity: Activity::default() });
        let respond = service_fn(|request: Request<Incoming>| {
            let (mut request, body) = request.into_parts();
            let is_http2 = request.version == Version::HTTP_2;
            let open = OpenRequest::new(&shared, is_http2);
            let handler = handler.clone();
            async move {
                let connection = open.connection();
                let mut response = match connection.service.health(&request) {
                    Some(health) => health.map(R::own_body),
                    None => handler.respond(connection, &mut request, body).await,
                };
                // A proxy that is not told would send its next request just as this closes.
                if !is_http2 && connection.service.settings().server.is_shutting_down() {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response.map(|body| WatchedBody::new(body, open, is_http2)))
            }
        });
        let socket = TokioIo::new(WatchedSocket { stream, connection: Arc::clone(&shared) });
        let mut serving = pin!(protocols.serve_connection(socket, respond));

        let interruption = async {
            tokio::select! {
                () = shared.activity.until_stalled(shared.limits()) => return Ending::Stalled,
                _ = draining.wait_for(|is_draining| *is_draining) => {}
            }
            sleep(LAST_CALL).await;
            Ending::Draining
        };
        // This polls it only when it is woken. Each poll takes a lock that all connections share.
        let mut interruption = FuturesUnordered::from_iter([interruption]);
        let ending = tokio::select! {
            biased;
            _ = serving.as_mut() => Ending::Closed,
            Some(ending) = interruption.next() => ending,
        };
        if let Ending::Draining = ending {
            serving.as_mut().graceful_shutdown();
            tokio::select! {
                _ = serving => {}
                () = shared.activity.until_stalled(shared.limits()) => {}
            }
        }
    }
}
