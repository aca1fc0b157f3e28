//! A server to test, and a client that shows everything on the wire.

mod app;
mod client;
mod response;
mod tools;

use std::time::Duration;

pub use mcp_transport_http::{Generation, Http};
pub use serde_json::{Value, json};

pub use self::{
    app::{App, SECRET, tokens},
    client::{Client, request},
    response::{Response, text},
    tools::Fixture,
};

pub const MODERN: &str = "2026-07-28";
pub const HANDSHAKES: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
pub const VERSION: &str = "mcp-protocol-version";
pub const SESSION: &str = "mcp-session-id";
pub const OVERLOADED: i64 = mcp_server::code::OVERLOADED as i64;

/// Fails the test instead of hanging. It is shorter than every default timeout of the server's.
#[track_caller]
pub fn soon<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    let place = std::panic::Location::caller();
    async move {
        let outcome = tokio::time::timeout(Duration::from_secs(20), work).await;
        outcome.unwrap_or_else(|_| panic!("nothing happened at {place}"))
    }
}

/// Asks until the answer is yes, for effects that no message announces.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    soon(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}

/// Moves the clock of the test and its servers on, once they have seen what was sent to them.
pub async fn skip(seconds: u64) {
    let settle = || tokio::time::sleep(Duration::from_millis(5));
    settle().await;
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
    settle().await;
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from: {text}");
    }
}
