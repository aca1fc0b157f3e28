//! What the targets share: a way to send a server raw bytes, with the checks that every answer
//! must pass.

use std::sync::LazyLock;

use futures_util::StreamExt;
use mcp_server::{Caller, Server, Transport, transport::Connection};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

/// The `_meta` member of a 2026-07-28 request whose client can be asked.
pub const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{"form":{}}}}"#;

/// How a panic that the server caught shows.
const INTERNAL_ERROR: i32 = -32603;

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(work)
}

/// Sends messages on one connection, and returns all that the server says until it is closed.
pub fn exchange(server: &Server, messages: &[&[u8]]) -> Vec<Value> {
    let lines: Vec<Vec<u8>> = block_on(async {
        let mut connection = Connection::new(server.clone(), Caller::new(Transport::Custom));
        messages.iter().for_each(|message| connection.receive(message));
        connection.close();
        connection.collect().await
    });
    let read = |line: &Vec<u8>| {
        let shown = String::from_utf8_lossy(line);
        assert!(!line.contains(&b'\n'), "{shown}");
        serde_json::from_slice(line).unwrap_or_else(|error| panic!("{error}: {shown}"))
    };
    let answers: Vec<Value> = lines.iter().map(read).collect();
    for answer in &answers {
        for message in answer.as_array().map_or(std::slice::from_ref(answer), Vec::as_slice) {
            assert_eq!(message["jsonrpc"], "2.0", "{message}");
            assert_ne!(message["error"]["code"], INTERNAL_ERROR, "{message}");
        }
    }
    answers
}

/// A 2026-07-28 request with these members in its `params`.
pub fn request(method: &str, members: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{{META},{members}}}}}"#)
}

/// The last thing that the server says to a [`request`].
pub fn ask(server: &Server, method: &str, members: &str) -> Value {
    exchange(server, &[request(method, members).as_bytes()]).pop().unwrap_or_default()
}

pub fn initialize(version: &str, client: &str) -> String {
    let client = Value::from(client);
    format!(
        r#"{{"jsonrpc":"2.0","id":0,"method":"initialize","params":{{"protocolVersion":"{version}","capabilities":{{}},"clientInfo":{{"name":{client},"version":"1"}}}}}}"#
    )
}

/// `text` with `removed` bytes at `at` replaced.
pub fn splice(text: &str, (at, removed, inserted): (u8, u8, &str)) -> String {
    let start = usize::from(at) * text.len() / usize::from(u8::MAX);
    let end = (start + usize::from(removed)).min(text.len());
    [&text[..start], inserted, &text[end..]].concat()
}
