//! What `cargo xtask stress` has found.

use mcp_server::Server;
use mcp_transport_http::Http;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

#[tokio::test]
async fn a_response_during_shutdown_says_that_its_connection_closes() {
    let (server, listener) = (Server::new("brief", "1.0.0"), TcpListener::bind("127.0.0.1:0"));
    let listener = listener.await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(Http::new(server.clone()).serve_on(listener, std::future::pending()));
    let head = async || {
        let mut stream = BufReader::new(TcpStream::connect(address).await.unwrap());
        stream.write_all(b"GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n").await.unwrap();
        let mut head = String::new();
        while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
        head
    };
    assert!(!head().await.contains("connection: close"));
    server.shut_down().await;
    assert!(head().await.contains("connection: close"));
}
