//! Servers on loopback, and clients of them.

use std::{env, time::Duration};

use mcp_bridge::Remote;
use mcp_client::{Client, ClientBuilder, Content, ResourceBody, Revision, ToolResult};
use mcp_server::{Mount, Principal, Server};
use mcp_transport_http::{Auth, Http, VerifyError};
use serde_json::Value;
use tokio::net::TcpListener;

use crate::fixture;

pub const APPS: &str = "io.modelcontextprotocol/ui";
pub const OLD: Revision = Revision::V2025_11_25;
pub const NEW: Revision = Revision::V2026_07_28;

/// Serves until the test ends, and returns the URL without a path.
pub async fn listen(http: Http) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(http.serve_on(listener, std::future::pending()));
    origin
}

pub async fn fixture_url(name: &'static str) -> String {
    listen(Http::new(fixture::server(name))).await + "/mcp"
}

/// The fixture as a child process that is spoken to in this revision.
pub fn child(revision: Revision) -> Remote {
    let remote =
        Remote::command("fixture", env::current_exe().unwrap()).args(fixture::CHILD_ARGUMENTS);
    remote.client(|client| client.revision(revision))
}

pub async fn gateway(mounted: impl Mount) -> String {
    listen(Http::new(Server::new("gateway", "1.0.0").mount(mounted))).await + "/mcp"
}

/// A gateway at which the token `NAME+SCOPE` is that principal with that scope.
pub async fn gateway_with_login(mounted: impl Mount) -> String {
    let auth = Auth::new(|token: String| async move {
        let (name, scope) = token.split_once('+').unwrap_or((&token, "none"));
        Ok::<_, VerifyError>(Principal::new("tests", name).with_scopes([scope]))
    });
    listen(Http::new(Server::new("gateway", "1.0.0").mount(mounted)).auth(auth)).await + "/mcp"
}

pub fn caller(revision: Revision) -> ClientBuilder {
    Client::builder("test", "1.0.0").revision(revision).timeout(Duration::from_secs(60))
}

pub async fn connect(revision: Revision, url: &str) -> Client {
    caller(revision).connect(url).await.unwrap()
}

pub fn text_of(result: &ToolResult) -> String {
    result.content.iter().filter_map(Content::as_text).collect()
}

pub async fn call(client: &Client, tool: &str) -> String {
    text_of(&client.call(tool, ()).await.unwrap())
}

/// What the fixture knows of where a call came from.
pub async fn origin(client: &Client) -> Value {
    client.call("origin", ()).structured().await.unwrap()
}

pub async fn process_of(client: &Client) -> u64 {
    origin(client).await["process"].as_u64().unwrap()
}

pub async fn tool_names(client: &Client) -> Vec<String> {
    client.tools().await.unwrap().into_iter().map(|tool| tool.labels.name).collect()
}

pub async fn read(client: &Client, uri: &str) -> Result<String, mcp_client::Error> {
    match client.read(uri).await?.contents.remove(0).body {
        ResourceBody::Text(text) => Ok(text),
        ResourceBody::Blob(_) => panic!("the fixture has only text"),
    }
}

/// Waits for something that is bound to happen, on however slow a machine.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it never happened")
}

pub async fn until(mut holds: impl AsyncFnMut() -> bool) {
    soon(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}
