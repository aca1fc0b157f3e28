//! Every later way to a thing passes the checks of the thing itself, while its token is good.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::SystemTime,
};

use futures_util::{FutureExt, StreamExt};
use mcp_server::{
    Arg, CacheHint, Caller, Group, ListKind, MemoryStore, Principal, RefusalReason, Resource,
    Server, TaskSupport, Transport, code,
    transport::{EventStream, Handled, Peer, Resumed, Session, Sessions, Status},
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{support::*, tasks};

fn token(scopes: &[&str]) -> Principal {
    person("ada").with_scopes(scopes.iter().copied())
}

fn with(principal: Principal) -> Caller {
    Caller::new(Transport::Custom).with_principal(principal)
}

fn lasting(seconds: u32) -> Caller {
    with(token(&["admin"]).with_expiry(SystemTime::now() + seconds * SECOND))
}

fn vault(server: Server) -> Server {
    let note = Resource::with_args("note", "note://{n}", Arg::<u8>::new("n"), |_, _| async { "" });
    let wipe = asker(&Counter::default()).task(TaskSupport::Optional);
    let server = server.mount(Group::new().with(note).with(wipe).scopes(["admin"]));
    server.registry();
    server
}

fn post(server: &Server, session: &Session, caller: &Caller, message: Value) -> Handled {
    let bytes = message.to_string();
    let peer = Peer::new(caller.clone(), Some(session));
    server.dispatch(server.parse(bytes.as_bytes(), None).unwrap(), peer)
}

fn begin_session(server: &Server, caller: &Caller) -> Session {
    let initialize = request(0, "initialize", hello(OLD.as_str(), &can_be_asked()));
    let Handled::Reply(reply) = post(server, &Session::assumed(OLD), caller, initialize) else {
        panic!("no reply");
    };
    *reply.session.unwrap()
}

fn subscribe(server: &Server, session: &Session, caller: &Caller) {
    let handled = post(
        server,
        session,
        caller,
        request(1, "resources/subscribe", json!({"uri": "note://1"})),
    );
    assert!(matches!(handled, Handled::Reply(reply) if reply.status == Status::Ok));
}

/// `None` while the stream is quiet, and `Some(None)` once it has ended.
fn heard(stream: &mut EventStream) -> Option<Option<Value>> {
    let event = stream.next().now_or_never()?;
    Some(event.map(|event| serde_json::from_slice(&event.message).unwrap()))
}

#[tokio::test(start_paused = true)]
async fn a_task_needs_the_scopes_of_its_tool_on_every_replica() {
    let store = MemoryStore::default();
    let (home, other) = (vault(replica(&store)), vault(replica(&store)));
    let mut strong = Wire::open_as(&home, NEW, with(token(&["admin"]))).await.with_tasks();
    let task = tasks::start(&mut strong, "ask").await;
    assert_eq!(tasks::settled(&mut strong, &task).await["status"], "input_required");

    for server in [&home, &other] {
        let mut weak = Wire::open_as(server, NEW, with(token(&[]))).await.with_tasks();
        let id = &task["taskId"];
        for (method, params) in [
            ("tasks/get", json!({ "taskId": id })),
            ("tasks/update", json!({"taskId": id, "inputResponses": {"sure": yes()}})),
            ("tasks/cancel", json!({ "taskId": id })),
            ("subscriptions/listen", json!({"notifications": {"taskIds": [id]}})),
        ] {
            assert_error(&weak.request(method, params).await, code::FORBIDDEN, "admin");
        }
        assert_eq!(weak.aside, Vec::<Value>::new());
    }
    assert_eq!(tasks::settled(&mut strong, &task).await["status"], "input_required");
}

#[tokio::test(start_paused = true)]
async fn a_task_is_hidden_with_its_tool_even_through_a_clone_without_the_filter() {
    let is_allowed = Arc::new(AtomicBool::new(true));
    let allowed = Arc::clone(&is_allowed);
    let base = server().mount(asker(&Counter::default()).task(TaskSupport::Optional));
    let filtered = base.clone().filter(move |_, _, _| allowed.load(SeqCst));
    let mut wire = Wire::open(&filtered, NEW).await.with_tasks();
    let task = tasks::start(&mut wire, "ask").await;
    tasks::settled(&mut wire, &task).await;
    let mut listener = Wire::open(&base, NEW).await.with_tasks();
    listener.listen(json!({"taskIds": [task["taskId"]]})).await;
    listener.rest().await;

    is_allowed.store(false, SeqCst);
    for server in [&filtered, &base] {
        let mut wire = Wire::open(server, NEW).await.with_tasks();
        assert_error(&wire.request("tasks/get", task.clone()).await, -32602, "no such task");
    }
    sleep(3601 * SECOND).await;
    listener.assert_quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_listener_ends_with_its_token() {
    let by_claim = json!({"exp": std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 100});
    let by_claim = with(token(&["admin"]).with_claims(by_claim.as_object().unwrap().clone()));
    for caller in [lasting(100), by_claim] {
        let server = vault(server());
        let mut wire = Wire::open_as(&server, NEW, caller).await;
        let (id, _) = wire.listen(json!({"resourceSubscriptions": ["note://1"]})).await;
        sleep(90 * SECOND).await;
        server.registry().resource_updated("note://1");
        assert_eq!(wire.next().await["params"]["uri"], "note://1");

        sleep(20 * SECOND).await;
        server.registry().resource_updated("note://1");
        assert_error(&wire.reply(id).await, code::UNAUTHORIZED, "expired");
        assert_eq!(wire.aside, Vec::<Value>::new());
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_of_a_session_ends_with_its_token_unless_a_fresh_one_has_come() {
    for is_renewed in [false, true] {
        let server = vault(server());
        let session = begin_session(&server, &lasting(100));
        subscribe(&server, &session, &lasting(100));
        let mut stream = Sessions::of(&server).open_changes(&session, &lasting(100)).unwrap();
        if is_renewed {
            post(&server, &session, &lasting(1000), request(2, "ping", json!({})));
        }
        sleep(200 * SECOND).await;
        server.registry().resource_updated("note://1");
        assert_eq!(heard(&mut stream).unwrap().is_some(), is_renewed);
        // Nothing has to happen for it to end.
        assert!(tokio::time::timeout(2000 * SECOND, stream.next()).await.unwrap().is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn an_expired_connection_hears_nothing_more_but_gets_its_answers() {
    let server = vault(server()).mount(simple("slow", |_| sleep(30 * SECOND)));
    let mut wire = Wire::open_as(&server, OLD, lasting(10)).await;
    let id = wire.start("slow");
    sleep(20 * SECOND).await;
    server.registry().list_changed(ListKind::Tools);
    assert_eq!(text(&wire.reply(id).await), "Done.");
    wire.assert_quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_stream_hears_only_of_what_its_own_token_may_read() {
    let server = vault(server());
    let (strong, weak) = (with(token(&["admin"])), with(token(&[])));
    let session = begin_session(&server, &strong);
    let mut stream = Sessions::of(&server).open_changes(&session, &weak).unwrap();
    subscribe(&server, &session, &strong);
    server.registry().resource_updated("note://1");
    assert_eq!(heard(&mut stream), None);
    drop(stream);

    // Nor does it get what was kept for a stronger one.
    let stream = Sessions::of(&server).open_changes(&session, &strong).unwrap();
    let position = stream.start_id().unwrap().to_owned();
    drop(stream);
    server.registry().resource_updated("note://1");
    let resumed = Sessions::of(&server).resume(&position, &session, &weak).await.unwrap();
    let Resumed::Stream(mut stream) = resumed else { panic!("{resumed:?}") };
    while let Some(Some(message)) = heard(&mut stream) {
        assert!(message["method"].as_str().unwrap().ends_with("list_changed"), "{message}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_weaker_token_can_neither_answer_nor_cancel_nor_resume_a_call() {
    let server = vault(server());
    let (strong, weak) = (with(token(&["admin"])), with(token(&[])));
    let session = begin_session(&server, &strong);
    let call = request(1, "tools/call", json!({"name": "ask"}));
    let Handled::Events(events) = post(&server, &session, &strong, call) else { panic!("no call") };
    let sessions = Sessions::of(&server);
    let mut stream = sessions.detach(events, &session, &strong);
    let question = heard(&mut stream).unwrap().unwrap();
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": yes()});
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});

    let forbidden = Status::Forbidden(vec!["admin".into()]);
    for message in [answer.clone(), cancel] {
        let handled = post(&server, &session, &weak, message);
        assert!(
            matches!(&handled, Handled::Reply(reply) if reply.status == forbidden),
            "{handled:?}"
        );
    }
    let position = stream.start_id().unwrap().to_owned();
    assert_eq!(sessions.resume(&position, &session, &weak).await.unwrap_err().status, forbidden);

    post(&server, &session, &strong, answer);
    let reply = serde_json::from_slice(&stream.next().await.unwrap().message).unwrap();
    assert_eq!(text(&reply), "true");
}

/// A caller who began as `ada` of the tenant `acme`, and differs from that as `change` says.
fn later(change: &str) -> Caller {
    let is_staff = change != "claim";
    let claims = json!({ "staff": is_staff }).as_object().unwrap().clone();
    let tenant = if change == "header" { "other" } else { "acme" };
    let headers = [("x-tenant".parse().unwrap(), tenant.parse().unwrap())].into_iter().collect();
    with(token(&[]).with_claims(claims)).with_request(&headers, None)
}

fn for_staff_of_acme(server: Server) -> Server {
    server.mount(asker(&Counter::default())).filter(|caller, _, _| {
        let is_staff = caller.principal.as_ref().is_some_and(|one| one.claims()["staff"] == true);
        is_staff && caller.header("x-tenant") == Some("acme")
    })
}

async fn deliver(server: &Server, session: &Session, caller: &Caller, message: Value) {
    match post(server, session, caller, message) {
        Handled::Nothing => {}
        Handled::Events(mut events) => assert!(events.next().await.is_none()),
        refused => panic!("{refused:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_hidden_call_takes_no_answer_cancel_or_resume_through_any_replica() {
    let store = MemoryStore::default();
    let (home, other) = (for_staff_of_acme(replica(&store)), for_staff_of_acme(replica(&store)));
    home.start().await.unwrap();
    other.start().await.unwrap();
    sleep(SECOND).await;
    let allowed = later("");
    let session = begin_session(&home, &allowed);
    let call = request(1, "tools/call", json!({"name": "ask"}));
    let Handled::Events(events) = post(&home, &session, &allowed, call) else { panic!("no call") };
    let mut stream = Sessions::of(&home).detach(events, &session, &allowed);
    let question = heard(&mut stream).unwrap().unwrap();
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": yes()});
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    let position = stream.start_id().unwrap().to_owned();

    for server in [&home, &other] {
        for hidden in [later("claim"), later("header")] {
            deliver(server, &session, &hidden, answer.clone()).await;
            deliver(server, &session, &hidden, cancel.clone()).await;
            let resumed = Sessions::of(server).resume(&position, &session, &hidden).await.unwrap();
            assert!(matches!(resumed, Resumed::Lost), "{resumed:?}");
            sleep(SECOND).await;
            assert_eq!(heard(&mut stream), None);
        }
    }
    deliver(&other, &session, &allowed, answer).await;
    let reply = serde_json::from_slice(&stream.next().await.unwrap().message).unwrap();
    assert_eq!(text(&reply), "true");
}

#[tokio::test]
async fn what_is_guarded_is_never_public_in_a_cache() {
    let resource = || {
        Resource::with_args("r", "app://r", (), |(), _| async { "" })
            .cache(CacheHint::public(SECOND))
    };
    let public = || server().list_cache(CacheHint::public(SECOND));
    for (server, read, list) in [
        (public().mount(resource()), "public", "public"),
        (public().mount(resource().scopes(["admin"])), "private", "public"),
        (public().mount(resource()).around(|_, next| next), "private", "public"),
        (public().mount(resource()).filter(|_, _, _| true), "private", "private"),
        (
            public().mount(Group::new().with(resource()).filter(|_, _, _| true)),
            "private",
            "private",
        ),
    ] {
        let mut client = client(&server, NEW).principal(token(&["admin"]));
        let result = client.read("app://r").await.unwrap();
        assert_eq!((&result["cacheScope"], &result["ttlMs"]), (&json!(read), &json!(1000)));
        assert_eq!(client.request("resources/list", json!({})).await.unwrap()["cacheScope"], list);
    }
}

#[tokio::test]
async fn observers_hear_of_the_refusals_that_no_hook_sees() {
    let (heard, hooked) = (Arc::new(Mutex::new(Vec::new())), Counter::default());
    let (journal, counted) = (Arc::clone(&heard), hooked.clone());
    let server = vault(server())
        .mount(simple("hidden", |_| async {}))
        .filter(|_, _, name| name != "hidden")
        .around(move |_, next| {
            counted.add();
            next
        })
        .on_refusal(move |refusal| {
            let why = match refusal.reason {
                RefusalReason::MissingScopes(scopes) => scopes.join(" "),
                _ => "filter".into(),
            };
            let who = refusal.caller.principal.as_ref().unwrap().subject();
            journal
                .lock()
                .unwrap()
                .push(format!("{who} {} {} {why}", refusal.method, refusal.name));
        });
    let mut client = client(&server, NEW).principal(token(&[]));
    client.request("tools/list", json!({})).await.unwrap();
    for tool in ["hidden", "ask", "absent"] {
        client.call(tool, json!({})).await.unwrap_err();
    }
    client.read("note://1").await.unwrap_err();
    let expected = [
        "ada tools/call hidden filter",
        "ada tools/call ask admin",
        "ada resources/read note://1 admin",
    ];
    assert_eq!(*heard.lock().unwrap(), expected);
    assert_eq!(hooked.get(), 0);
}
