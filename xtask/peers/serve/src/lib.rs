//! Serves a service on plain hyper with `TCP_NODELAY`, which is the cheapest way for every peer.

use std::error::Error;
use std::net::SocketAddr;

use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::Service;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;

pub use hyper_util::service::TowerToHyperService;

/// Serves until the process ends.
pub async fn serve<S, B>(service: S, address: SocketAddr) -> std::io::Result<()>
where
    S: Service<Request<Incoming>, Response = Response<B>> + Clone + Send + 'static,
    S::Future: Send,
    S::Error: Error + Send + Sync,
    B: Body + Send + 'static,
    B::Data: Send,
    B::Error: Error + Send + Sync,
{
    let listener = tokio::net::TcpListener::bind(address).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let io = TokioIo::new(stream);
        tokio::spawn(http1::Builder::new().serve_connection(io, service.clone()));
    }
}
