//! `Last-Event-ID` on the streams of 2025.

use std::time::Duration;

use crate::support::*;

#[tokio::test]
async fn only_2025_11_25_is_primed() {
    let app = App::start().await;
    for revision in HANDSHAKES {
        let client = app.client().initialize(revision).await;
        let (call, changes) = (client.follow("hold", json!({})).await, client.listen().await);
        app.change_tools();
        for mut stream in [call, changes] {
            let (first, is_primed) = (stream.event().await.unwrap(), revision == "2025-11-25");
            assert!(first.id.is_some());
            assert_eq!((first.data.is_empty(), first.retry.is_some()), (is_primed, is_primed));
        }
    }
}

#[tokio::test]
async fn a_call_goes_on_from_any_of_its_events() {
    let app = App::start().await;
    let client = app.session().await;
    let mut call = client.follow("flood", json!({"steps": 3, "bytes": 1})).await;
    let mut events = Vec::new();
    while let Some(event) = call.event().await {
        events.push(event);
    }
    assert_eq!(events.len(), 5);
    for (at, event) in events[..4].iter().enumerate() {
        let mut resumed = client.resume(&event.id).await.streaming();
        assert_eq!(resumed.event().await.unwrap().id, event.id);
        for missed in &events[at + 1..] {
            let replayed = resumed.event().await.unwrap();
            assert_eq!((&replayed.id, &replayed.data), (&missed.id, &missed.data));
        }
        resumed.assert_ends().await;
    }
    assert_eq!(client.resume(&events[4].id).await.status, 204);
}

#[tokio::test]
async fn what_a_call_sent_during_a_disconnect_is_replayed_and_nothing_of_other_streams() {
    for revision in ["2025-03-26", "2025-11-25"] {
        let app = App::start().await;
        let client = app.client().initialize(revision).await;
        let (id, other_id) = (client.hold().await.1, client.hold().await.1);
        assert_ne!(id, other_id);
        app.change_tools();
        app.tools.release();
        app.tools.until("finished").await;
        let rest = client.resume(&id).await.rest().await;
        assert_eq!((rest.len(), text(&rest[1])), (2, "released"));
    }
}

#[tokio::test]
async fn resuming_takes_a_stream_from_a_connection_that_seems_alive() {
    let app = App::start().await;
    let client = app.session().await;
    let (mut old, id) = client.hold().await;
    let new = client.resume(&id).await;
    old.assert_ends().await;
    app.tools.release();
    assert_eq!(text(&new.reply().await), "released");
}

#[tokio::test]
async fn a_question_can_be_answered_across_a_disconnect() {
    let app = App::start().await;
    let client = app.session().await;
    let priming = client.run("ask").await.event().await.unwrap();
    let mut resumed = client.resume(&priming.id).await;
    client.agree(&resumed.message().await).await;
    assert_eq!(text(&resumed.reply().await), "true");
    assert_eq!(app.tools.journal(), ["asking", "answered"]);
}

#[tokio::test]
async fn changes_during_a_disconnect_are_replayed() {
    let app = App::start().await;
    let client = app.session().await;
    client.subscribe("a").await.reply().await;
    let id = client.listen().await.event().await.unwrap().id;
    app.change_note("a");
    let mut resumed = client.resume(&id).await;
    app.change_tools();
    assert_eq!(resumed.message().await["params"]["uri"], "note://a");
    assert_eq!(resumed.message().await["method"], "notifications/tools/list_changed");
}

#[tokio::test]
async fn after_a_restart_a_listener_is_told_to_look_at_every_list() {
    let (app, restarted) = (App::start().await, App::start().await);
    let client = app.session().await;
    let id = client.listen().await.event().await.unwrap().id;
    let mut resumed = client.on(&restarted).resume(&id).await;
    for list in ["tools", "prompts", "resources"] {
        assert_eq!(resumed.message().await["method"], format!("notifications/{list}/list_changed"));
    }
}

#[tokio::test]
async fn an_id_that_leads_nowhere_is_refused() {
    let (app, restarted) = (App::start().await, App::start().await);
    let client = app.session().await;
    let (_call, id) = client.hold().await;
    let ahead = id.clone().map(|id| id + "999");
    let refusals = [
        app.session().await.resume(&id).await,
        client.on(&restarted).resume(&id).await,
        client.resume(&ahead).await,
        client.resume(&Some("junk".into())).await,
    ];
    for refusal in refusals {
        refusal.refused(400, -32600, &["Last-Event-ID"]).await;
    }
}

#[tokio::test]
async fn a_replay_beyond_replay_bytes_is_refused_rather_than_left_with_a_gap() {
    let app = App::limited(|limits| limits.replay_bytes = 3000).await;
    let client = app.session().await;
    let mut call = client.follow("flood", json!({"steps": 9, "bytes": 1000})).await;
    let mut ids = Vec::new();
    while let Some(event) = call.event().await {
        ids.push(event.id);
    }
    assert_eq!(client.resume(&ids[1]).await.status, 400);
    assert_eq!(client.resume(&ids[8]).await.rest().await.len(), 2);
}

#[tokio::test]
async fn a_call_that_nobody_comes_back_for_ends_with_the_resume_window() {
    let app = App::limited(|limits| limits.resume_window = Duration::from_millis(50)).await;
    let client = app.session().await;
    let id = client.hold().await.1;
    app.tools.until("dropped").await;
    assert_eq!(client.resume(&id).await.status, 400);
}

#[tokio::test]
async fn finished_streams_make_room_before_interrupted_ones() {
    let app = App::limited(|limits| limits.replay_streams = 2).await;
    let client = app.session().await;
    let interrupted = client.hold().await.1;
    let mut finished = Vec::new();
    for _ in 0..5 {
        let mut call = client.follow("flood", json!({"steps": 1, "bytes": 1})).await;
        finished.push(call.event().await.unwrap().id);
        call.rest().await;
    }
    assert_eq!(client.resume(&finished[0]).await.status, 400);
    app.tools.release();
    assert_eq!(text(&client.resume(&interrupted).await.reply().await), "released");
}

#[tokio::test]
async fn poll_after_ends_only_responses_whose_clients_come_back() {
    let app = App::limited(|limits| limits.poll_after = Some(Duration::from_secs(5))).await;
    let client = app.session().await;
    let (mut polled, id) = client.hold().await;
    let unprimed = app.client().initialize("2025-06-18").await.hold().await.0;
    skip(6).await;
    polled.assert_ends().await;
    app.tools.release();
    for call in [client.resume(&id).await, unprimed] {
        assert_eq!(text(&call.reply().await), "released");
    }
}
