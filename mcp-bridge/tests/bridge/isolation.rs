//! Who shares an upstream, and what one that fails costs.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use mcp_bridge::{Remote, Sharing};
use mcp_client::{Answer, Change, Client, ListKind, Topics};
use mcp_server::{Group, Mount, Tool, code};
use serde_json::Value;
use tokio::sync::Notify;

use crate::support::*;

#[tokio::test]
async fn each_session_or_else_each_principal_has_its_own_process() {
    let remote = child(OLD);
    let connections = remote.connections();
    let url = gateway_with_login(remote).await;
    let client =
        async |revision, token| caller(revision).bearer_token(token).connect(&url).await.unwrap();
    let (session, ada) = (client(OLD, "ada").await, client(NEW, "ada").await);
    assert_eq!(connections.count(), 0);

    let mut processes = Vec::new();
    for one in [&session, &client(OLD, "ada").await, &ada, &client(NEW, "bob").await] {
        let process = process_of(one).await;
        assert!(!processes.contains(&process));
        processes.push(process);
    }
    assert_eq!(process_of(&session).await, processes[0]);
    assert_eq!(process_of(&client(NEW, "ada").await).await, processes[2]);
}

#[tokio::test]
async fn callers_with_neither_share_one_and_a_setting_shares_one_among_all() {
    let url = gateway(child(OLD)).await;
    let first = process_of(&connect(NEW, &url).await).await;
    assert_eq!(process_of(&connect(NEW, &url).await).await, first);
    assert_ne!(process_of(&connect(OLD, &url).await).await, first);

    let url = gateway(child(OLD).sharing(Sharing::Shared)).await;
    assert_eq!(
        process_of(&connect(OLD, &url).await).await,
        process_of(&connect(NEW, &url).await).await
    );
}

#[tokio::test]
async fn processes_are_capped_and_end_with_their_session() {
    let remote = child(OLD).max_connections(1);
    let connections = remote.connections();
    let url = gateway(remote).await;
    let (first, second) = (connect(OLD, &url).await, connect(OLD, &url).await);
    let process = process_of(&first).await;
    let refusal = second.call("origin", ()).await.unwrap_err();
    assert_eq!(refusal.rpc().unwrap().code, code::OVERLOADED);
    assert_eq!(process_of(&first).await, process);

    first.close().await;
    until(async || connections.count() == 0).await;
    assert_ne!(process_of(&second).await, process);
}

#[tokio::test]
async fn one_principals_sessions_leave_room_for_another_principal() {
    let url =
        gateway_with_login(Remote::url("web", fixture_url("web").await).max_connections(8)).await;
    let session = async |token| caller(OLD).bearer_token(token).connect(&url).await.unwrap();
    let mut served = Vec::new();
    for _ in 0..9 {
        let greedy = session("ada").await;
        if greedy.call("origin", ()).await.is_ok() {
            served.push(greedy);
        }
    }
    assert_eq!(served.len(), 7);
    session("bob").await.call("origin", ()).await.unwrap();
}

#[tokio::test]
async fn an_idle_process_ends_unless_it_has_a_subscriber() {
    let remote = child(OLD).idle_time(Duration::ZERO);
    let connections = remote.connections();
    let client = connect(NEW, &gateway(remote).await).await;
    let subscription = client.subscribe(Topics::default().resource("note://first")).await.unwrap();
    let process = process_of(&client).await;
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_eq!(process_of(&client).await, process);

    drop(subscription);
    until(async || connections.count() == 0).await;
    assert_ne!(process_of(&client).await, process);
}

#[tokio::test]
async fn a_change_reaches_only_those_whose_upstream_made_it() {
    let url = gateway_with_login(child(OLD)).await;
    for revision in [OLD, NEW] {
        let watch = async |token| {
            let client = caller(revision).bearer_token(token).connect(&url).await.unwrap();
            let topics = Topics::all_lists().resource("note://first");
            (client.subscribe(topics).await.unwrap(), client)
        };
        let ((mut ada_hears, ada), (mut bob_hears, bob)) = (watch("ada").await, watch("bob").await);
        call(&ada, "grow").await;
        while soon(ada_hears.next()).await.unwrap().unwrap()
            != Change::Resource("note://first".into())
        {}
        assert!(!tool_names(&bob).await.contains(&"grown".into()));
        let heard = tokio::time::timeout(Duration::from_millis(100), bob_hears.next()).await;
        assert!(heard.is_err(), "{heard:?}");
    }
}

/// Starts a call that never ends, and waits until it runs upstream.
async fn hang(client: &Client) {
    let begun = Arc::new(Notify::new());
    let tell = Arc::clone(&begun);
    tokio::spawn(client.call("hang", ()).on_progress(move |_| tell.notify_one()));
    soon(begun.notified()).await;
}

#[tokio::test]
async fn a_question_of_unknown_cause_fails_unless_the_process_has_one_client() {
    let url = gateway(child(OLD)).await;
    let asked = Arc::new(AtomicU32::new(0));
    let client = async |revision| {
        let asked = Arc::clone(&asked);
        let agree = move |_| {
            asked.fetch_add(1, Ordering::SeqCst);
            async { Answer::agree() }
        };
        caller(revision).on_form(agree).connect(&url).await.unwrap()
    };
    let (ada, bob) = (client(NEW).await, client(NEW).await);
    hang(&ada).await;
    assert!(bob.call("confirm", ()).await.unwrap().is_error);
    assert_eq!(asked.load(Ordering::SeqCst), 0);

    let session = client(OLD).await;
    hang(&session).await;
    assert_eq!(call(&session, "confirm").await, "true");
}

#[tokio::test]
async fn a_crash_costs_its_own_call_and_the_process_is_started_again() {
    let url = gateway(child(OLD)).await;
    let (client, other) = (connect(OLD, &url).await, connect(OLD, &url).await);
    let (process, other_process) = (process_of(&client).await, process_of(&other).await);
    let mut changes = client.subscribe(Topics::default().resource("note://first")).await.unwrap();

    let error = client.call("crash", ()).await.unwrap_err().to_string();
    assert!(error.contains("`fixture`") && error.contains("may have run"), "{error}");
    assert_ne!(process_of(&client).await, process);
    assert_eq!(process_of(&other).await, other_process);
    // The subscription is made again, and its gap is reported.
    assert_eq!(
        soon(changes.next()).await.unwrap().unwrap(),
        Change::Resource("note://first".into())
    );
}

#[tokio::test]
async fn a_server_that_is_down_is_left_out_and_tried_again_with_pauses() {
    let folder = tempfile::tempdir().unwrap();
    let (starts, needed) = (folder.path().join("starts"), folder.path().join("needed"));
    let down = child(OLD).env("STARTS_FILE", &starts).env("NEEDS_FILE", &needed);
    let local = Tool::with_args("local", (), |(), _| async { "here" });
    let all =
        Group::new().with(local).with(down.prefixed("down_")).with(child(NEW).prefixed("up_"));
    let client = connect(OLD, &gateway(all).await).await;
    let mut changes = client.subscribe(Topics::default().list(ListKind::Tools)).await.unwrap();

    let names = tool_names(&client).await;
    assert!(names.contains(&"up_origin".into()) && !names.contains(&"down_origin".into()));
    for _ in 0..50 {
        let error = client.call("down_origin", ()).await.unwrap_err().to_string();
        assert!(error.contains("not available") && !error.contains("hunter2"), "{error}");
    }
    assert!(fs::read(&starts).unwrap().len() < 15);
    assert_eq!(call(&client, "local").await, "here");
    assert_eq!(call(&client, "up_dropped").await, "0");

    fs::write(needed, "").unwrap();
    assert_eq!(soon(changes.next()).await.unwrap().unwrap(), Change::List(ListKind::Tools));
    assert_eq!(call(&client, "down_dropped").await, "0");
}

#[tokio::test]
async fn the_only_server_being_down_is_an_error_and_no_empty_list() {
    let nowhere = Remote::command("nowhere", "/no/such/program");
    let error = connect(NEW, &gateway(nowhere).await).await.tools().await.unwrap_err();
    assert!(error.to_string().contains("`nowhere` is not available"), "{error}");
}

#[tokio::test]
async fn a_callers_token_and_headers_stay_here() {
    let url = gateway_with_login(Remote::url("up", fixture_url("up").await)).await;
    let client =
        caller(NEW).bearer_token("ada").header("x-team", "red").connect(&url).await.unwrap();
    let origin = origin(&client).await;
    assert_eq!((&origin["authorization"], &origin["team"]), (&Value::Null, &Value::Null));
}
