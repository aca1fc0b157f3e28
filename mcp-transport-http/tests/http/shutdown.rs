//! Draining.

use std::time::Duration;

use crate::support::*;

#[tokio::test]
async fn idle_streams_end_at_once_and_running_calls_finish() {
    let mounted =
        App::mounted(|http| http, |service| axum::Router::new().fallback_service(service));
    for app in [App::start().await, mounted.await] {
        let (session, tools) = (app.session().await, app.tools.clone());
        let idle = [session.listen().await, app.client().line("2024-11-05").await.1];
        let subscription = app.modern().listen().await;
        let (line, line_stream) = app.client().line("2024-11-05").await;
        line.run("hold").await.accepted().await;
        let calls = [app.modern().hold().await.0, session.hold().await.0, line_stream];

        let stopped = app.stop();
        for mut stream in idle {
            stream.assert_ends().await;
        }
        assert_eq!(subscription.reply().await["result"]["resultType"], "complete");
        tools.release();
        for call in calls {
            assert_eq!(text(&call.reply().await), "released");
        }
        stopped.await;
    }
}

#[tokio::test]
async fn a_call_whose_client_has_left_finishes_too() {
    let app = App::start().await;
    drop(app.session().await.hold().await);
    let (tools, stopped) = (app.tools.clone(), tokio::spawn(app.stop()));
    skip(2).await;
    assert!(!stopped.is_finished());
    tools.release();
    stopped.await.unwrap();
    assert_eq!(tools.journal(), ["started", "finished"]);
}

#[tokio::test]
async fn calls_are_cancelled_at_the_drain_timeout() {
    for is_modern in [true, false] {
        let app = App::limited(|limits| limits.drain_timeout = Duration::from_millis(50)).await;
        let client = if is_modern { app.modern() } else { app.session().await };
        let (tools, (mut call, _)) = (app.tools.clone(), client.hold().await);
        app.stop().await;
        call.assert_ends().await;
        tools.until("dropped").await;
    }
}

#[tokio::test]
async fn a_question_that_nobody_can_answer_any_more_fails() {
    let app = App::start().await;
    let mut call = app.session().await.run("ask").await;
    call.message().await;
    let stopped = app.stop();
    assert_eq!(call.reply().await["result"]["isError"], true);
    stopped.await;
}

#[tokio::test]
async fn while_draining_health_fails_and_an_sse_stream_takes_no_new_call() {
    let app = App::start().await;
    let (line, mut stream) = app.client().line("2024-11-05").await;
    line.run("hold").await.accepted().await;
    tokio::join!(app.server.shut_down(), async {
        assert_eq!(app.client().at("/health").get().await.status, 503);
        line.add().await.refused(503, OVERLOADED, &["shutting down"]).await;
        line.cancel().await;
    });
    stream.assert_ends().await;
}
