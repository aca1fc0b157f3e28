//! Cancellations and disconnects, which are the same thing only from 2026-07-28 on.

use crate::support::*;

/// Closes the connection of a call that has sent nothing yet.
async fn leave_during(tool: &str, client: &Client, app: &App) {
    tokio::select! {
        _ = client.run(tool) => panic!("the call cannot have ended"),
        () = app.tools.until("started") => {}
    }
}

#[tokio::test]
async fn in_2026_a_disconnect_cancels() {
    for is_http2 in [false, true] {
        let start = async || {
            let app = App::start().await;
            (if is_http2 { app.modern().http2() } else { app.modern() }, app)
        };
        let (client, app) = start().await;
        drop(client.hold().await);
        app.tools.until("dropped").await;

        for (tool, ending) in [("hold", "dropped"), ("spin", "noticed")] {
            let (client, app) = start().await;
            leave_during(tool, &client, &app).await;
            app.tools.until(ending).await;
        }
    }
}

#[tokio::test]
async fn in_2026_a_notification_cancels_nobody() {
    let app = App::start().await;
    let (call, _) = app.modern().hold().await;
    app.client().with(VERSION, MODERN).cancel().await;
    app.tools.release();
    assert_eq!(text(&call.reply().await), "released");
}

#[tokio::test]
async fn in_2025_a_disconnect_is_no_cancellation() {
    for accept in ["application/json, text/event-stream", "application/json"] {
        let app = App::start().await;
        let client = app.session().await.with("accept", accept);
        leave_during("hold", &client, &app).await;
        skip(60).await;
        app.tools.release();
        app.tools.until("finished").await;
    }
}

#[tokio::test]
async fn in_2025_a_call_can_be_cancelled_after_a_disconnect() {
    let app = App::start().await;
    let client = app.session().await;
    leave_during("spin", &client, &app).await;
    client.cancel().await;
    app.tools.until("noticed").await;
}

#[tokio::test]
async fn a_cancelled_call_sends_nothing_more() {
    let app = App::start().await;
    let client = app.session().await;
    let (mut call, _) = client.hold().await;
    app.session().await.cancel().await;
    client.notify("notifications/cancelled", json!({"requestId": "1"})).await.accepted().await;
    client.assert_served().await;
    assert_eq!(app.tools.journal(), ["started"]);
    client.cancel().await;
    call.assert_ends().await;
    app.tools.until("dropped").await;
}

#[tokio::test]
async fn a_call_cancelled_before_its_first_word_ends_with_an_empty_response() {
    for (accept, status) in [("*/*", 200), ("application/json", 202)] {
        let app = App::start().await;
        let client = app.session().await.with("accept", accept);
        let (response, ()) = tokio::join!(client.run("hold"), async {
            app.tools.until("started").await;
            client.cancel().await;
        });
        assert_eq!((response.status, &*response.body().await), (status, ""));
    }
}

#[tokio::test]
async fn on_sse_a_cancelled_call_sends_nothing_more() {
    let app = App::start().await;
    let (client, mut stream) = app.client().line("2024-11-05").await;
    client.run("hold").await.accepted().await;
    client.cancel().await;
    app.tools.until("dropped").await;
    client.assert_served_on(&mut stream).await;
}

#[tokio::test]
async fn on_sse_a_disconnect_fails_questions_and_lets_calls_finish() {
    let app = App::start().await;
    let (client, mut stream) = app.client().line("2025-06-18").await;
    client.run("hold").await.accepted().await;
    client.run("ask").await.accepted().await;
    stream.message().await;
    drop(stream);
    app.tools.until("unanswered").await;
    app.tools.release();
    app.tools.until("finished").await;
}
