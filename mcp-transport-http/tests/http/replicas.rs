//! Two servers that share a store, and messages that reach the wrong one.

use mcp_server::MemoryStore;

use crate::support::*;

#[tokio::test]
async fn an_answer_finds_its_question() {
    let [a, b] = App::replicas().await;
    let client = a.session().await;
    let mut call = client.run("ask").await;
    client.on(&b).agree(&call.message().await).await;
    assert_eq!(text(&call.reply().await), "true");
}

#[tokio::test]
async fn a_2026_retry_finds_its_waiting_call_once() {
    let [a, b] = App::replicas().await;
    let asked = a.modern().run("ask").await.reply().await;
    assert_eq!(text(&b.modern().retry("ask", &asked, json!({})).await.reply().await), "true");
    b.modern().retry("ask", &asked, json!({})).await.refused(200, -32602, &["partly run"]).await;
    assert_eq!((a.tools.journal(), b.tools.journal()), (vec!["asking", "answered"], vec![]));
}

#[tokio::test]
async fn with_only_a_secret_a_replayed_call_moves_and_a_waiting_one_names_the_remedy() {
    let start = || App::of(|server| server.secret(SECRET), |http| http);
    let (a, b) = (start().await, start().await);
    let mut reply = a.modern().run("ask_twice").await.reply().await;
    for app in [&b, &a] {
        reply = app.modern().retry("ask_twice", &reply, json!({})).await.reply().await;
    }
    assert_eq!(text(&reply), "true");
    let asked = a.modern().run("ask").await.reply().await;
    b.modern().retry("ask", &asked, json!({})).await.refused(200, -32602, &["MCP_REDIS_URL"]).await;
}

#[tokio::test]
async fn a_cancel_finds_its_call() {
    let [a, b] = App::replicas().await;
    let client = a.session().await;
    let (mut call, _) = client.hold().await;
    client.on(&b).cancel().await;
    call.assert_ends().await;
    a.tools.until("dropped").await;
}

#[tokio::test]
async fn sse_posts_are_served_wherever_they_land() {
    let [a, b] = App::replicas().await;
    let (here, mut stream) = a.client().at("/sse").open_line().await;
    let there = here.on(&b);
    there.offer("2025-06-18").await.accepted().await;
    assert_eq!(stream.message().await["result"]["protocolVersion"], "2025-06-18");
    for (caller, answerer) in [(&here, &there), (&there, &here), (&there, &there)] {
        caller.run("ask").await.accepted().await;
        answerer.agree(&stream.message().await).await;
        assert_eq!(text(&stream.message().await), "true");
    }
    there.follow("hold", json!({})).await.accepted().await;
    assert_eq!(stream.message().await["method"], "notifications/progress");
    here.cancel().await;
    b.tools.until("dropped").await;
    there.assert_served_on(&mut stream).await;

    drop(stream);
    eventually(async || there.add().await.status == 404).await;
}

#[tokio::test]
async fn changes_and_subscriptions_cross_replicas() {
    let [a, b] = App::replicas().await;
    let session = a.session().await;
    session.on(&b).subscribe("a").await.reply().await;
    let (line, mut line_stream) = a.client().line("2024-11-05").await;
    line.on(&b).subscribe("a").await.accepted().await;
    line_stream.message().await;
    let mut streams = [session.listen().await, line_stream, a.modern().listen().await];
    b.change_note("a");
    b.change_tools();
    for stream in &mut streams {
        assert_eq!(stream.message().await["params"]["uri"], "note://a");
        assert_eq!(stream.message().await["method"], "notifications/tools/list_changed");
    }
    session.on(&b).request("resources/unsubscribe", json!({"uri": "note://a"})).await.reply().await;
    b.change_note("a");
    b.change_tools();
    assert_eq!(streams[0].message().await["method"], "notifications/tools/list_changed");
}

#[tokio::test]
async fn a_stream_that_another_replica_takes_over_ends_rather_than_fall_silent() {
    let [a, b] = App::replicas().await;
    let client = a.session().await;
    let mut old = client.listen().await;
    let mut new = client.on(&b).listen().await;
    old.assert_ends().await;
    a.change_tools();
    assert_eq!(new.message().await["method"], "notifications/tools/list_changed");
}

#[tokio::test]
async fn a_deletion_holds_everywhere() {
    let [a, b] = App::replicas().await;
    let client = a.session().await;
    let (mut changes, (mut call, _)) = (client.listen().await, client.hold().await);
    assert_eq!(client.on(&b).delete().await.status, 200);
    changes.assert_ends().await;
    call.assert_ends().await;
    assert_eq!((client.list().await.status, client.on(&b).list().await.status), (404, 404));
}

#[tokio::test]
async fn a_new_replica_learns_levels_subscriptions_and_deletions() {
    let store = MemoryStore::default();
    let start = || App::of(|server| server.secret(SECRET).store(store.clone()), |http| http);
    let (old, peer) = (start().await, start().await);
    let (client, deleted) = (old.session().await, old.session().await);
    client.request("logging/setLevel", json!({"level": "debug"})).await.reply().await;
    client.subscribe("a").await.reply().await;
    deleted.delete().await;
    old.stop().await;

    for app in [start().await, peer] {
        assert_eq!(deleted.on(&app).list().await.status, 404);
        assert_eq!(client.on(&app).run("talk").await.rest().await.len(), 3);
        let mut changes = client.on(&app).listen().await;
        app.change_note("a");
        assert_eq!(changes.message().await["params"]["uri"], "note://a");
    }
}

#[tokio::test]
async fn a_call_is_resumed_on_the_wrong_replica() {
    let [a, b] = App::replicas().await;
    let client = a.session().await;
    let id = client.hold().await.1;
    assert_eq!(b.session().await.resume(&id).await.status, 400);
    let mut resumed = client.on(&b).resume(&id).await.streaming();
    a.tools.release();
    let rest = resumed.rest().await;
    assert_eq!((rest.len(), text(&rest[1])), (2, "released"));
    assert_eq!(client.on(&b).resume(&resumed.last_id).await.status, 204);
    assert_eq!(client.resume(&id).await.rest().await, rest);
}

#[tokio::test]
async fn a_task_is_followed_and_cancelled_from_another_replica() {
    let [a, b] = App::replicas().await;
    let task = json!({"taskId": a.modern().run("job").await.reply().await["result"]["taskId"]});
    let status = async || {
        b.modern().request("tasks/get", task.clone()).await.reply().await["result"]["status"]
            .clone()
    };
    assert_eq!(status().await, "working");
    a.tools.until("started").await;
    b.modern().request("tasks/cancel", task.clone()).await.reply().await;
    a.tools.until("dropped").await;
    eventually(async || status().await == "cancelled").await;
}

#[tokio::test]
async fn a_draining_replica_finishes_the_sse_call_of_another_ones_stream() {
    let [a, b] = App::replicas().await;
    let (client, mut stream) = a.client().line("2024-11-05").await;
    client.on(&b).run("hold").await.accepted().await;
    let (tools, stopped) = (b.tools.clone(), [a.stop(), b.stop()]);
    skip(1).await;
    tools.release();
    assert_eq!(text(&stream.message().await), "released");
    stream.assert_ends().await;
    futures_util::future::join_all(stopped).await;
}

#[tokio::test]
async fn a_shared_store_needs_a_secret() {
    let server = Fixture::default().server().store(MemoryStore::default());
    let error = Http::new(server).into_service().await.err().unwrap();
    assert_mentions(&error.to_string(), &["MCP_SECRET"]);
}
