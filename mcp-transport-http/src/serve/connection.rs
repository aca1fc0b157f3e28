//! One connection, of HTTP/1.1 or HTTP/2, and its deadlines.

use std::{convert::Infallible, io::Write, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use http::{HeaderValue, Version, header::CONNECTION};
use hyper::{Request, body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
};
use mcp_server::{Limits, Revision, RpcError, code, transport::Reply};
use tokio::{net::TcpStream, sync::watch, time::sleep};

use super::watched::{Activity, Busy, WatchedBody, WatchedStream, until_stalled};
use crate::service::HttpService;

/// How long a connection that is idle at shutdown may still bring the request that is on its way.
const LAST_CALL: Duration = Duration::from_millis(250);

pub(super) fn protocols(limits: &Limits) -> Builder<TokioExecutor> {
    /// Bounds the head of a request, and what is read at once.
    const BUFFER_BYTES: usize = 256 * 1024;
    let mut builder = Builder::new(TokioExecutor::new());
    // `until_stalled` keeps the deadlines, without a timer for each request.
    builder.http1().header_read_timeout(None).max_buf_size(BUFFER_BYTES);
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(limits.stall_timeout)
        .keep_alive_timeout(limits.stall_timeout);
    builder
}

/// Refuses a connection without waiting for anything.
pub(super) fn turn_away(stream: TcpStream, limit: usize) {
    let error = RpcError::new(
        code::OVERLOADED,
        format!("the limit `connections` ({limit}) is reached; retry later"),
    );
    let body = Reply::error(Some(Revision::LATEST), None, &error).body;
    let head = format!(
        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    drop(
        stream
            .into_std()
            .and_then(|mut stream| stream.write_all(&[head.as_bytes(), &body].concat())),
    );
}

pub(super) async fn serve(
    service: HttpService,
    protocols: Arc<Builder<TokioExecutor>>,
    stream: TcpStream,
    peer: SocketAddr,
    mut draining: watch::Receiver<bool>,
) {
    // Without this, an event that follows the headers waits 40 ms for an acknowledgement.
    drop(stream.set_nodelay(true));
    let shared = Arc::new((service, Activity::default()));
    let respond = service_fn(|request: Request<Incoming>| {
        let (busy, (mut request, body)) = (Busy::new(&shared), request.into_parts());
        Box::pin(async move {
            let mut response = busy.service().respond(&mut request, body, Some(peer.ip())).await;
            // A proxy that is not told would send its next request just as the connection closes.
            if busy.service().settings().server.is_shutting_down()
                && request.version < Version::HTTP_2
            {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response.map(|body| WatchedBody::new(body, busy)))
        })
    });
    let stream = TokioIo::new(WatchedStream { stream, shared: Arc::clone(&shared) });
    let mut connection = pin!(protocols.serve_connection(stream, respond));

    let (limits, activity) = (shared.0.settings().server.current_limits(), &shared.1);
    let trouble = async {
        tokio::select! {
            () = until_stalled(activity, limits) => return false,
            _ = draining.wait_for(|is_draining| *is_draining) => {}
        }
        sleep(LAST_CALL).await;
        true
    };
    // This polls it only when it is woken. Each poll takes a lock that all connections share.
    let mut trouble = FuturesUnordered::from_iter([trouble]);
    let is_draining = tokio::select! {
        biased;
        _ = connection.as_mut() => false,
        is_draining = trouble.next() => is_draining == Some(true),
    };
    if is_draining {
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            _ = connection => {}
            () = until_stalled(activity, limits) => {}
        }
    }
}
