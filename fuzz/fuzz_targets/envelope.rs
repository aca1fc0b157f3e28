//! Any bytes as a message, or as the members of `params`, in each era.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use mcp_fuzz::{exchange, initialize, request};
use mcp_server::{Server, prompt, resource, tool, tools, types::json::Node};
use serde::de::IgnoredAny;
use serde_json::Value;

/// A tool.
#[tool]
async fn x(y: Option<String>) -> String {
    y.unwrap_or_default()
}

/// A prompt.
#[prompt]
async fn y(x: Option<String>) -> String {
    x.unwrap_or_default()
}

/// A resource.
#[resource(uri = "note://{x}")]
async fn note(x: String) -> String {
    x
}

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let server = Server::new("fuzz", "1").page_size(1).mount(tools![x, y, note]);
    drop(server.registry());
    server
});

const METHODS: [&str; 14] = [
    "initialize",
    "server/discover",
    "tools/list",
    "tools/call",
    "prompts/get",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "completion/complete",
    "logging/setLevel",
    "subscriptions/listen",
    "tasks/get",
    "tasks/update",
    "notifications/cancelled",
];

fn compare_with_serde_json(bytes: &[u8]) {
    let ours = Node::parse(bytes, 128);
    if let Ok(expected) = serde_json::from_slice::<Value>(bytes) {
        let written = ours.expect("it is JSON").to_string();
        assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), expected);
    } else if ours.is_ok() {
        // Only we read a byte order mark, and numbers beyond the range of floats.
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        serde_json::from_slice::<IgnoredAny>(bytes).expect("we took it for JSON");
    }
}

fuzz_target!(|data: &[u8]| {
    let Some((&choice, bytes)) = data.split_first() else { return };
    compare_with_serde_json(bytes);
    compare_with_serde_json(&[b"\"", bytes, b"\""].concat());

    let (method, text) =
        (METHODS[usize::from(choice / 4) % METHODS.len()], String::from_utf8_lossy(bytes));
    let message = match choice % 4 {
        0 => bytes.to_vec(),
        1 => format!(r#"{{"jsonrpc":"2.0",{text}}}"#).into(),
        2 => {
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{{text}}}}}"#).into()
        }
        _ => request(method, &text).into(),
    };
    exchange(&SERVER, &[&message]);
    // The one revision with batches. Whatever came before, the connection still serves.
    let ping = br#"{"jsonrpc":"2.0","id":"last","method":"ping"}"#;
    let answers = exchange(&SERVER, &[initialize("2025-03-26", "fuzz").as_bytes(), &message, ping]);
    assert!(answers.iter().any(|answer| answer["id"] == "last" && answer["result"].is_object()));
});
