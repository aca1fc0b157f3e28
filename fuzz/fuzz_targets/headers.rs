//! Headers that mirror the body must agree with it, and no other header may break the server.

#![no_main]

use std::sync::LazyLock;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, Request, StatusCode};
use libfuzzer_sys::fuzz_target;
use mcp_fuzz::{block_on, request};
use mcp_server::{Server, tool, tools};
use mcp_transport_http::{Http, HttpService};
use serde_json::{Value, json};
use tower_service::Service;

/// Has its arguments mirrored.
#[tool]
async fn route(
    #[arg(header = "Text")] text: Option<String>,
    #[arg(header = "Count")] count: Option<i32>,
) -> String {
    format!("{text:?} {count:?}")
}

static SERVICE: LazyLock<HttpService> = LazyLock::new(|| {
    let http = Http::new(Server::new("fuzz", "1").mount(tools![route])).allow_hosts(["a.example"]);
    block_on(http.into_service()).unwrap()
});

const OTHERS: [&str; 8] = [
    "accept",
    "content-type",
    "host",
    "origin",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
];

/// The status of a call with this header. There is none for bytes that HTTP cannot carry.
fn status(arguments: Value, name: &'static str, value: &[u8]) -> Option<StatusCode> {
    let mut request = Request::post("/mcp")
        .header("host", "localhost")
        .header("accept", "application/json, text/event-stream")
        .header("content-type", "application/json")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "tools/call")
        .header("mcp-name", "route")
        .body(request("tools/call", &format!(r#""name":"route","arguments":{arguments}"#)))
        .unwrap();
    request.headers_mut().insert(name, HeaderValue::from_bytes(value).ok()?);
    let mut service = SERVICE.clone();
    let status = block_on(service.call(request)).unwrap().status();
    assert!(!status.is_server_error());
    Some(status)
}

fuzz_target!(|input: (u8, i32, &str, &[u8])| {
    let (choice, count, text, header) = input;
    let (encoded, ok) = (format!("=?base64?{}?=", STANDARD.encode(text)), Some(StatusCode::OK));
    assert_eq!(status(json!({"text": text}), "mcp-param-text", encoded.as_bytes()), ok);
    assert_eq!(
        status(json!({"count": count}), "mcp-param-count", count.to_string().as_bytes()),
        ok
    );

    if status(json!({"text": text}), "mcp-param-text", header) == ok {
        assert!([text.as_bytes(), encoded.as_bytes()].contains(&header.trim_ascii()));
    }
    let given = String::from_utf8_lossy(header);
    if status(json!({"count": count}), "mcp-param-count", header) == ok && !given.contains("=?") {
        assert_eq!(given.trim().parse(), Ok(f64::from(count)));
    }
    status(json!({}), OTHERS[usize::from(choice) % OTHERS.len()], header);
});
