//! The session ids of 2025, which outlive the process that gave them out.

use mcp_server::Server;

use crate::support::*;

#[tokio::test]
async fn each_handshake_gets_a_new_id_of_visible_characters() {
    let app = App::start().await;
    let first = app.session().await;
    // A client that starts over may send its old id, or one that is no longer good.
    for client in [first.clone(), first.with(SESSION, "junk")] {
        let second = client.initialize("2025-03-26").await;
        assert_ne!(first.session_id(), second.session_id());
        assert!(second.session_id().bytes().all(|byte| byte.is_ascii_graphic()));
    }
    let failed = app.client().request("initialize", json!({})).await;
    assert!(!failed.headers.contains_key(SESSION));
}

#[tokio::test]
async fn a_malformed_id_is_404() {
    let app = App::start().await;
    let client = app.session().await;
    let id = client.session_id();
    let changed = format!("{}{}{}", &id[..9], if &id[9..10] == "A" { "B" } else { "A" }, &id[10..]);
    let uuid = "1868a90c-4f1b-4c3e-9d7a-2b6f0e5c8a11";
    for wrong in [uuid, "é", &id[1..], &format!("{id}AA"), &changed, &"A".repeat(5000)] {
        let client = client.with(SESSION, wrong);
        let note = client.notify("notifications/initialized", json!({})).await;
        for response in [client.list().await, client.get().await, client.delete().await, note] {
            response.refused(404, -32600, &["initialize"]).await;
        }
    }
}

#[tokio::test]
async fn deleting_a_session_ends_its_calls_and_streams_and_no_others() {
    let app = App::start().await;
    let (client, other) = (app.session().await, app.session().await);
    let (mut changes, (mut call, id)) = (client.listen().await, client.hold().await);
    assert_eq!(client.delete().await.status, 200);
    changes.assert_ends().await;
    call.assert_ends().await;
    app.tools.until("dropped").await;
    for response in [client.list().await, client.resume(&id).await, client.delete().await] {
        assert_eq!(response.status, 404);
    }
    other.assert_served().await;
}

#[tokio::test]
async fn a_session_outlives_a_restart_with_its_revision_and_capabilities() {
    for secret in [None, Some(SECRET)] {
        let configure = |server: Server| secret.into_iter().fold(server, Server::secret);
        let before = App::of(configure, |http| http).await;
        let client = before.client().initialize("2025-06-18").await.without(VERSION);
        before.stop().await;

        let after = App::of(configure, |http| http).await;
        let client = client.on(&after);
        assert_eq!(text(&client.run("revision").await.reply().await), "2025-06-18");
        let mut call = client.run("ask").await;
        client.agree(&call.message().await).await;
        assert_eq!(text(&call.message().await), "true");
    }
}

#[tokio::test]
async fn with_a_secret_only_its_own_ids_are_good() {
    let app = App::of(|server| server.secret(SECRET), |http| http).await;
    let other_secret =
        App::of(|server| server.secret("another secret, as long"), |http| http).await;
    for stranger in [other_secret, App::start().await] {
        assert_eq!(stranger.session().await.on(&app).list().await.status, 404);
    }
}

#[tokio::test]
async fn the_handshake_decides_the_revision_and_not_a_later_header() {
    let app = App::start().await;
    let client = app.client().initialize("2025-03-26").await.with(VERSION, "2025-11-25");
    assert_eq!(text(&client.run("revision").await.reply().await), "2025-03-26");
}

#[tokio::test]
async fn a_log_level_holds_for_its_session_alone() {
    let app = App::start().await;
    let (client, other) = (app.session().await, app.session().await);
    client.request("logging/setLevel", json!({"level": "debug"})).await.reply().await;
    assert_eq!(client.run("talk").await.rest().await.len(), 3);
    assert_eq!(other.run("talk").await.rest().await.len(), 2);
}

#[tokio::test]
async fn the_session_decides_the_form_of_a_parse_error() {
    let app = App::start().await;
    let session = app.client().initialize("2025-11-25").await.without("mcp-protocol-version");
    let error = session.send("POST", "{").await.json().await;
    assert_eq!((error.get("id"), &error["error"]["code"]), (None, &json!(-32700)));
}
