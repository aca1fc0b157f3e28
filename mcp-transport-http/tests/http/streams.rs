//! What goes out as a stream, and on which one.

use crate::support::*;

#[tokio::test]
async fn a_call_that_says_nothing_before_its_answer_is_one_json_body() {
    let app = App::start().await;
    for client in [app.modern(), app.session().await] {
        let waited = client.call("flood", json!({"steps": 3, "bytes": 0})).await;
        for response in [client.add().await, waited] {
            assert_eq!(response.header("content-type"), "application/json");
            assert!(response.headers.contains_key("content-length"));
        }
    }
}

#[tokio::test]
async fn progress_arrives_while_the_call_runs() {
    let app = App::start().await;
    let calls = [app.modern().hold().await, app.session().await.hold().await];
    assert!(calls[0].1.is_none(), "2026 has no resuming, so its events have no ids");
    app.tools.release();
    for (mut call, _) in calls {
        assert_eq!(call.header("x-accel-buffering"), "no");
        assert_mentions(call.header("cache-control"), &["no-cache"]);
        let rest = call.rest().await;
        assert_eq!((rest.len(), text(&rest[1])), (2, "released"));
        assert_eq!(rest[0]["params"], json!({"progressToken": "p", "progress": 2.0, "total": 2.0}));
    }
}

#[tokio::test]
async fn a_silent_call_becomes_a_stream_with_comments() {
    for is_modern in [true, false] {
        let app = App::start().await;
        let client =
            if is_modern { app.modern() } else { app.client().initialize("2025-06-18").await };
        let (call, ()) = tokio::join!(client.run("hold"), async {
            app.tools.until("started").await;
            skip(15).await;
        });
        let mut call = call.streaming();
        for _ in 0..3 {
            assert_eq!([call.line().await.unwrap(), call.line().await.unwrap()], [":", ""]);
            skip(15).await;
        }
        app.tools.release();
        assert_eq!(text(&call.reply().await), "released");
    }
}

/// Python's client would take a blank line for an empty message, and its early versions hang on that.
#[tokio::test]
async fn after_an_event_id_a_comment_has_no_blank_line() {
    let app = App::start().await;
    let (client, mut line) = app.client().line("2024-11-05").await;
    let mut changes = app.session().await.listen().await;
    changes.event().await.unwrap();
    for _ in 0..3 {
        skip(15).await;
        assert_eq!([line.line().await.unwrap(), changes.line().await.unwrap()], [":", ":"]);
    }
    client.assert_served_on(&mut line).await;
}

#[tokio::test]
async fn messages_of_every_size_arrive_whole_and_in_order() {
    let app = App::start().await;
    let (line, mut stream) = app.client().line("2025-03-26").await;
    let session = app.session().await;
    for bytes in [0, 32_600, 32_768, 70_000, 2_000_000] {
        for client in [&app.modern(), &session] {
            let mut messages =
                client.follow("flood", json!({"steps": 3, "bytes": bytes})).await.rest().await;
            assert!(messages.pop().unwrap()["result"].is_object());
            let seen =
                messages.iter().map(|report| report["params"]["message"].as_str().unwrap().len());
            assert_eq!(seen.collect::<Vec<_>>(), [bytes; 3]);
            let only_events = client.with("accept", "text/event-stream");
            let reply = only_events.call("fill", json!({"bytes": bytes})).await.reply().await;
            assert_eq!(text(&reply).len(), bytes);
        }
        line.call("fill", json!({"bytes": bytes})).await.accepted().await;
        assert_eq!(text(&stream.message().await).len(), bytes);
    }
}

#[tokio::test]
async fn a_change_reaches_every_generation_and_a_resource_only_its_subscribers() {
    let app = App::start().await;
    let (session, idle) = (app.session().await, app.session().await);
    session.subscribe("a").await.reply().await;
    let (line, mut line_stream) = app.client().line("2024-11-05").await;
    line.subscribe("a").await.accepted().await;
    line_stream.message().await;
    let mut streams = [app.modern().listen().await, session.listen().await, line_stream];
    let mut unsubscribed = idle.listen().await;

    app.change_note("b");
    app.change_note("a");
    app.change_tools();
    for stream in &mut streams {
        assert_eq!(stream.message().await["params"]["uri"], "note://a");
    }
    for stream in streams.iter_mut().chain([&mut unsubscribed]) {
        assert_eq!(stream.message().await["method"], "notifications/tools/list_changed");
    }
}

#[tokio::test]
async fn a_notification_goes_out_on_only_one_stream_of_a_session() {
    let app = App::start().await;
    let client = app.session().await;
    let (mut older, mut newer) = (client.listen().await, client.listen().await);
    app.change_tools();
    newer.message().await;
    client.delete().await;
    older.assert_ends().await;
}

#[tokio::test]
async fn a_stream_is_refused_to_a_client_that_takes_none() {
    let app = App::start().await;
    let session = app.session().await.with("accept", "application/json");
    let modern = app.modern().with("accept", "application/json");
    let listen = modern.request("subscriptions/listen", json!({"notifications": {}})).await;
    let line = app.client().at("/sse").with("accept", "application/json").get().await;
    for response in [session.get().await, listen, line] {
        response.refused(406, -32600, &["text/event-stream"]).await;
    }
    assert_eq!(session.run("ask").await.reply().await["result"]["isError"], true);
}

#[tokio::test]
async fn a_panic_costs_only_its_request() {
    let app = App::start().await;
    for client in [app.modern(), app.session().await] {
        let body = client.run("explode").await.refused(200, -32603, &[]).await;
        assert!(!body.to_string().contains("on purpose"));
        client.assert_served().await;
    }
}
