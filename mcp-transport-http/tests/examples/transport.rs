#![allow(dead_code, reason = "the example's `main` reads the command line")]

include!("../../examples/transport.rs");

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

async fn connect() -> TcpStream {
    let (listener, address) = crate::web::listen().await;
    tokio::spawn(serve(Server::new("greeter", "1.0.0").mount(tools![greet]), listener));
    TcpStream::connect(address).await.unwrap()
}

async fn send(socket: &mut TcpStream, mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let message = message.to_string();
    socket.write_u32(message.len().try_into().unwrap()).await.unwrap();
    socket.write_all(message.as_bytes()).await.unwrap();
}

async fn receive(socket: &mut TcpStream) -> Value {
    let mut message = vec![0; socket.read_u32().await.unwrap() as usize];
    socket.read_exact(&mut message).await.unwrap();
    serde_json::from_slice(&message).unwrap()
}

#[tokio::test]
async fn a_client_of_2025_is_asked_over_the_connection() {
    let mut socket = connect().await;
    let hello = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {"elicitation": {}},
        "clientInfo": {"name": "test", "version": "1"},
    });
    send(&mut socket, json!({"id": 1, "method": "initialize", "params": hello})).await;
    assert_eq!(receive(&mut socket).await["result"]["protocolVersion"], "2025-11-25");
    send(&mut socket, json!({"method": "notifications/initialized"})).await;
    let params = json!({"name": "greet", "arguments": {"name": "world"}});
    send(&mut socket, json!({"id": 2, "method": "tools/call", "params": params})).await;
    let question = receive(&mut socket).await;
    assert_eq!(question["params"]["message"], "Greet world?");
    send(&mut socket, json!({"id": question["id"], "result": {"action": "accept", "content": {}}}))
        .await;
    assert_eq!(receive(&mut socket).await["result"]["content"][0]["text"], "Hello, world!");
}

#[tokio::test]
async fn a_client_of_2026_retries_and_is_answered_after_it_stops_sending() {
    let mut socket = connect().await;
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    let mut params = json!({"name": "greet", "arguments": {"name": "world"}, "_meta": meta});
    send(&mut socket, json!({"id": 1, "method": "tools/call", "params": params})).await;
    params["requestState"] = receive(&mut socket).await["result"]["requestState"].take();
    params["inputResponses"] = json!({"greet": {"action": "decline"}});
    send(&mut socket, json!({"id": 2, "method": "tools/call", "params": params})).await;
    socket.shutdown().await.unwrap();
    assert_eq!(receive(&mut socket).await["result"]["content"][0]["text"], "Nobody was greeted.");
    assert_eq!(socket.read(&mut [0]).await.unwrap(), 0);
}
