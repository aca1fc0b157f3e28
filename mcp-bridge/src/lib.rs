//! A remote Model Context Protocol (MCP) server as something to mount: a proxy, or gateway.
//!
//! The remote server may speak any revision, over stdio, HTTP+SSE or Streamable HTTP. Its callers
//! may speak any other.
//!
//! ```no_run
//! use mcp_bridge::Remote;
//! use mcp_server::{Mount, Server};
//!
//! # #[tokio::main] async fn main() -> std::io::Result<()> {
//! let files = Remote::command("files", "python").args(["files_server.py"]);
//! let search = Remote::url("search", "https://search.example.com/sse");
//! let server = Server::new("gateway", "1.0.0")
//!     .mount(files.prefixed("files_").scopes(["files"]))
//!     .mount(search.prefixed("search_"));
//! mcp_transport_http::serve(server, "127.0.0.1:8931").await
//! # }
//! ```
//!
//! The default feature `command` builds the program `mcp-bridge`. A library needs no feature.

#![warn(missing_docs, missing_debug_implementations)]

mod endpoint;
mod forward;
mod remote;
mod upstream;

/// The client, whose builder [`Remote::client`] configures.
pub use mcp_client as client;

pub use self::remote::{Connections, Remote, Sharing};

/// The id of the Apps extension.
const APPS: &str = "io.modelcontextprotocol/ui";

/// Apps as a host declares them, so that a server lists all that it has.
fn apps() -> client::Extension {
    client::Extension::new(APPS, serde_json::json!({"mimeTypes": ["text/html;profile=mcp-app"]}))
}

/// No code that can panic runs under these locks, so a poisoned one still holds a sound value.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Compiles the examples of the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../../docs/bridge.md")]
mod manual {}
