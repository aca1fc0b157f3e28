//! Serves a peer's axum router with `TCP_NODELAY`, which the peers' own `serve` functions omit.

use std::net::SocketAddr;

use axum::serve::ListenerExt;

/// Serves `router` until the process ends.
pub async fn serve(router: axum::Router, address: SocketAddr) -> std::io::Result<()> {
    let listener = tokio::net::TcpListener::bind(address).await?;
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).expect("a TCP socket"));
    axum::serve(listener, router).await
}
