//! Other paths than the usual ones, and the service inside an axum app.

use axum::{Extension, Router, routing::get};
use mcp_server::Principal;

use crate::support::*;

async fn assert_all_served(app: &App, mcp_path: &str, sse_path: &str) {
    let client = app.client().at(mcp_path);
    client.modern().assert_served().await;
    client.initialize("2025-06-18").await.assert_served().await;
    let (line, mut stream) = client.at(sse_path).open_line().await;
    line.assert_served_on(&mut stream).await;
}

#[tokio::test]
async fn paths_can_be_set() {
    let app =
        App::with(|http| http.mcp_path("v1/rpc/").sse_path("/events").health_path("/up")).await;
    assert_all_served(&app, "/v1/rpc", "/events").await;
    assert_eq!(app.client().at("/up").get().await.status, 200);
    for old in ["/mcp", "/sse", "/health"] {
        app.client().at(old).get().await.refused(404, -32600, &["/v1/rpc", "/events"]).await;
    }
}

#[tokio::test]
async fn all_generations_can_share_the_root() {
    assert_all_served(&App::with(|http| http.mcp_path("/").sse_path("/")).await, "/", "/").await;
}

#[tokio::test]
async fn it_mounts_under_a_prefix_beside_other_routes() {
    let router =
        |service| Router::new().route("/", get(async || "home")).nest_service("/api/v2", service);
    let app = App::mounted(|http| http.public_url("https://own.example/api/v2"), router).await;
    assert_all_served(&app, "/api/v2/mcp", "/api/v2/sse?key=1").await;
    assert_eq!(app.client().at("/").get().await.body().await, "home");
    let lost = app.client().at("/api/v2/mcp").get().await;
    lost.refused(405, -32600, &["https://own.example/api/v2/sse"]).await;
}

#[tokio::test]
async fn the_prefix_itself_can_be_the_endpoint() {
    let router = |service| Router::new().nest_service("/tools", service);
    assert_all_served(
        &App::mounted(|http| http.mcp_path("/"), router).await,
        "/tools",
        "/tools/sse",
    )
    .await;
}

#[tokio::test]
async fn what_middleware_attaches_reaches_the_handler() {
    let router = |service| {
        let router = Router::new().fallback_service(service);
        router.layer(Extension(Principal::new("app", "ada"))).layer(Extension("@acme".to_owned()))
    };
    let app = App::mounted(|http| http, router).await;
    for client in [app.modern(), app.session().await] {
        assert_eq!(text(&client.run("whoami").await.reply().await), "ada@acme");
    }
    let (line, mut stream) = app.client().line("2024-11-05").await;
    line.run("whoami").await.accepted().await;
    assert_eq!(text(&stream.message().await), "ada@acme");
}
