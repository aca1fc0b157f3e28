#![allow(dead_code, reason = "the example's `main` reads the command line")]

include!("../../examples/axum.rs");

use http_body_util::BodyExt;
use serde_json::json;

use crate::web;

#[tokio::test]
async fn the_apps_login_decides_what_each_user_lists_and_calls() {
    let ((listener, address), (stop, stopped)) =
        (web::listen().await, tokio::sync::oneshot::channel());
    let users = UsersByKey::from([
        ("m".into(), User { name: "member", is_admin: false }),
        ("a".into(), User { name: "admin", is_admin: true }),
    ]);
    let app = tokio::spawn(serve(listener, users, async { stopped.await.unwrap() }));
    let ask = |key, method, params| web::ask(address, "/agent/mcp", key, method, params);
    let get = |path, key| {
        let request = Request::get(path).header("authorization", format!("Bearer {key}"));
        web::send(address, request.header("accept", "text/event-stream"), String::new())
    };

    assert_eq!(get("/agent/sse", "wrong").await.status(), StatusCode::UNAUTHORIZED);
    for (key, expected) in [("m", &["read", "post"][..]), ("a", &["read", "post", "admin_clear"])] {
        let listed = ask(key, "tools/list", json!({})).await;
        let tools = listed["result"]["tools"].as_array().unwrap();
        assert_eq!(
            tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>(),
            expected
        );
    }
    ask("m", "tools/call", json!({"name": "post", "arguments": {"text": "Hello"}})).await;
    assert_eq!(
        ask("m", "tools/call", json!({"name": "admin_clear"})).await["error"]["code"],
        -32602
    );
    assert_eq!(web::text(get("/", "m").await).await, "member: Hello");
    ask("a", "tools/call", json!({"name": "admin_clear"})).await;
    assert_eq!(web::text(get("/", "m").await).await, "");

    // An open stream must not keep the app from stopping.
    let mut stream = get("/agent/sse", "m").await.into_body();
    let first = stream.frame().await.unwrap().unwrap().into_data().unwrap();
    assert!(String::from_utf8_lossy(&first).contains("endpoint"));
    stop.send(()).unwrap();
    app.await.unwrap().unwrap();
}
