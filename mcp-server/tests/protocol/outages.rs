//! Replicas on a store that is cut off, paused or emptied.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::StreamExt;
use mcp_server::{
    BoxFuture, LogEntry, MemoryStore, Resource, Server, Store, TaskSupport, Tool, ToolError,
    transport::{EventStream, Peer, Session, Sessions},
};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::{
    replicas::{messages, post, session_id},
    support::*,
    tasks,
};

type Outcome<'a, T> = BoxFuture<'a, io::Result<T>>;

#[derive(Clone, Copy, Default, PartialEq)]
enum Condition {
    #[default]
    Up,
    Cut,
    /// Commands take effect, but their replies are lost.
    Deaf,
    /// Commands wait.
    Paused,
}

/// One replica's link to a store that can be replaced by an empty one.
#[derive(Clone, Default)]
struct Link {
    store: Arc<Mutex<MemoryStore>>,
    condition: Arc<Mutex<Condition>>,
}

impl Link {
    fn beside(&self) -> Self {
        Self { store: Arc::clone(&self.store), condition: Arc::default() }
    }

    fn set(&self, condition: Condition) {
        *self.condition.lock().unwrap() = condition;
    }

    fn is(&self, condition: Condition) -> bool {
        *self.condition.lock().unwrap() == condition
    }

    fn empty_the_store(&self) {
        *self.store.lock().unwrap() = MemoryStore::default();
    }

    fn run<'a, T: Send, F: Future<Output = io::Result<T>> + Send>(
        &'a self,
        command: impl FnOnce(MemoryStore) -> F + Send + 'a,
    ) -> Outcome<'a, T> {
        Box::pin(async move {
            while self.is(Condition::Paused) {
                sleep(SECOND / 10).await;
            }
            if self.is(Condition::Cut) {
                return Err(io::Error::other("cut"));
            }
            let store = self.store.lock().unwrap().clone();
            let reply = command(store).await;
            if self.is(Condition::Up) { reply } else { Err(io::Error::other("no reply")) }
        })
    }

    async fn replica(&self, mount: impl Fn(Server) -> Server) -> Server {
        let server = mount(server().secret(SECRET).store(self.clone()));
        server.registry();
        server.start().await.unwrap();
        server
    }
}

impl Store for Link {
    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, lifetime: Duration) -> Outcome<'a, ()> {
        assert!(value.len() < 300_000, "no record is large");
        self.run(move |store| async move { store.put(key, value, lifetime).await })
    }

    fn put_if<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Vec<u8>,
        lifetime: Duration,
    ) -> Outcome<'a, bool> {
        assert!(value.len() < 300_000, "no record is large");
        self.run(move |store| async move { store.put_if(key, expected, value, lifetime).await })
    }

    fn get<'a>(&'a self, key: &'a str) -> Outcome<'a, Option<Vec<u8>>> {
        self.run(move |store| async move { store.get(key).await })
    }

    fn remove<'a>(&'a self, key: &'a str) -> Outcome<'a, ()> {
        self.run(move |store| async move { store.remove(key).await })
    }

    fn list<'a>(&'a self, prefix: &'a str) -> Outcome<'a, Vec<Vec<u8>>> {
        self.run(move |store| async move { store.list(prefix).await })
    }

    fn append<'a>(&'a self, log: &'a str, value: Vec<u8>) -> Outcome<'a, String> {
        assert!(value.len() < 300_000, "no entry is large");
        self.run(move |store| async move { store.append(log, value).await })
    }

    fn read<'a>(
        &'a self,
        log: &'a str,
        after: Option<&'a str>,
    ) -> Outcome<'a, Option<Vec<LogEntry>>> {
        self.run(move |store| async move { store.read(log, after).await })
    }

    fn trim<'a>(&'a self, log: &'a str, before: &'a str) -> Outcome<'a, ()> {
        self.run(move |store| async move { store.trim(log, before).await })
    }
}

/// Two replicas that have been up for long enough to judge each other.
struct Pair {
    a: Server,
    b: Server,
    link_a: Link,
    link_b: Link,
}

impl Pair {
    async fn new(mount: impl Fn(Server) -> Server) -> Self {
        let link_a = Link::default();
        let link_b = link_a.beside();
        let (a, b) = (link_a.replica(&mount).await, link_b.replica(&mount).await);
        sleep(10 * SECOND).await;
        Self { a, b, link_a, link_b }
    }

    async fn followers(&self) -> (Wire, Wire) {
        (Wire::open(&self.a, NEW).await.with_tasks(), Wire::open(&self.b, NEW).await.with_tasks())
    }

    /// Opens an HTTP+SSE stream on A, and posts a call for it to B.
    async fn call_across(&self, tool: &str) -> EventStream {
        let who = caller("ada");
        let (address, stream) =
            Sessions::of(&self.a).open_sse(&Session::assumed(OLD), &who).unwrap();
        let sender = Sessions::of(&self.b).sse_sender(&address, &who).await.unwrap();
        let call = request(7, "tools/call", json!({ "name": tool })).to_string();
        let incoming = self.b.parse(call.as_bytes(), None).unwrap();
        sender.accept(&incoming).await.unwrap();
        let handled = self.b.dispatch(incoming, Peer::new(who, Some(sender.session())));
        sender.deliver(handled);
        stream
    }
}

/// Everything on a stream until it has been quiet for a minute.
async fn rest(stream: &mut EventStream) -> Vec<Value> {
    let mut messages = Vec::new();
    while let Ok(Some(event)) = timeout(PATIENCE, stream.next()).await {
        messages.push(serde_json::from_slice(&event.message).unwrap());
    }
    messages
}

/// The tool `slow`, which counts each of its seconds.
fn slow(seconds: usize, steps: &Counter) -> Tool {
    let steps = steps.clone();
    let tool = simple("slow", move |ctx| {
        let steps = steps.clone();
        async move {
            for step in 0..seconds {
                sleep(SECOND).await;
                ctx.progress_with(step as f64, None, steps.add());
            }
            "done"
        }
    });
    tool.task(TaskSupport::Optional)
}

fn note() -> Resource {
    Resource::with_args("r", "app://r", (), |(), _| async { "" })
}

#[tokio::test(start_paused = true)]
async fn a_call_for_another_replicas_stream_is_answered_once_through_any_short_fault() {
    for condition in [Condition::Cut, Condition::Deaf, Condition::Paused] {
        for is_emptied in [false, true] {
            let pair = Pair::new(|server| server.mount(slow(2, &Counter::default()))).await;
            let mut stream = pair.call_across("slow").await;
            pair.link_a.set(Condition::Cut);
            pair.link_b.set(condition);
            sleep(5 * SECOND).await;
            if is_emptied {
                pair.link_a.empty_the_store();
            }
            pair.link_a.set(Condition::Up);
            pair.link_b.set(Condition::Up);
            let mut replies = rest(&mut stream).await;
            replies.retain(|message| message["id"] == 7);
            assert_eq!((replies.len(), text(&replies[0])), (1, "done"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_replica_falls_silent_gets_one_error_and_is_not_cut_short() {
    let steps = Counter::default();
    let pair = Pair::new(|server| server.mount(slow(30, &steps))).await;
    let mut stream = pair.call_across("slow").await;
    pair.link_b.set(Condition::Cut);
    sleep(20 * SECOND).await;
    pair.link_b.set(Condition::Up);
    let mut replies = rest(&mut stream).await;
    replies.retain(|message| message["id"] == 7);
    assert_eq!(replies.len(), 1);
    assert_error(&replies[0], -32603, "may have partly run");
    assert_eq!(steps.get(), 30);
    assert_eq!(pair.b.memory_in_use(), 0);
}

#[tokio::test(start_paused = true)]
async fn large_results_cross_in_small_pieces() {
    const BYTES: usize = 600_000;
    let large = || simple("large", |_| async { "x".repeat(BYTES) }).task(TaskSupport::Optional);
    let pair = Pair::new(|server| server.mount(large())).await;
    assert_eq!(text(&rest(&mut pair.call_across("large").await).await[0]).len(), BYTES);
    let (mut here, mut there) = pair.followers().await;
    let task = tasks::start(&mut here, "large").await;
    assert_eq!(text(&tasks::settled(&mut there, &task).await).len(), BYTES);
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_is_told_to_come_again_has_had_no_effect() {
    let passed = Counter::default();
    let pair = Pair::new(|server| {
        let passed = passed.clone();
        server.mount(simple("ask", move |ctx| {
            let passed = passed.clone();
            async move {
                ctx.confirm("sure", "Sure?").await?;
                Ok::<_, ToolError>(passed.add())
            }
        }))
    })
    .await;
    let (mut here, mut there) = pair.followers().await;
    let params = retry("ask", &here.call("ask").await, json!({"sure": yes()}));
    pair.link_b.set(Condition::Deaf);
    assert_error(&there.call_with(params.clone()).await, -32603, "retry later");
    pair.link_b.set(Condition::Up);
    sleep(5 * SECOND).await;
    assert_eq!(passed.get(), 0);
    assert_eq!(text(&there.call_with(params).await), "1");
}

#[tokio::test(start_paused = true)]
async fn a_task_outlasts_a_short_cut_and_takes_a_cancel_meanwhile() {
    let pair = Pair::new(|server| server.mount(slow(60, &Counter::default()))).await;
    let (mut here, mut there) = pair.followers().await;
    let task = tasks::start(&mut here, "slow").await;
    pair.link_a.set(Condition::Cut);
    assert_eq!(tasks::settled(&mut there, &task).await["status"], "working");
    let cancel = there.send("tasks/cancel", task.clone());
    sleep(2 * SECOND).await;
    pair.link_a.set(Condition::Up);
    assert!(there.reply(cancel).await["result"].is_object());
    assert_eq!(tasks::settled(&mut there, &task).await["status"], "cancelled");
}

#[tokio::test(start_paused = true)]
async fn a_task_that_was_taken_for_dead_stays_failed_for_its_runner_too() {
    for (seconds, is_emptied) in [(5, false), (5, true), (60, false), (60, true)] {
        let steps = Counter::default();
        let pair = Pair::new(|server| server.mount(slow(seconds, &steps))).await;
        let (mut here, mut there) = pair.followers().await;
        let task = tasks::start(&mut here, "slow").await;
        there.listen(json!({"taskIds": [task["taskId"]]})).await;
        pair.link_a.set(Condition::Cut);
        assert_eq!(there.next().await["params"]["status"], "failed");
        assert_error(&here.request("tasks/get", task.clone()).await, -32603, "retry later");
        if is_emptied {
            pair.link_a.empty_the_store();
        }
        pair.link_a.set(Condition::Up);
        for _ in 0..2 {
            for wire in [&mut here, &mut there] {
                assert_error(&tasks::settled(wire, &task).await, -32603, "may have partly run");
            }
            sleep(PATIENCE).await;
        }
        assert!(steps.get() < 20, "its handler was stopped");
        there.assert_quiet().await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_listeners_of_a_stopped_replicas_task_hear_that_it_failed() {
    let pair =
        Pair::new(|server| server.mount(hanger(&Counter::default()).task(TaskSupport::Required)))
            .await;
    let (mut here, mut there) = pair.followers().await;
    let task = tasks::start(&mut here, "hang").await;
    there.listen(json!({"taskIds": [task["taskId"]]})).await;
    assert!(!pair.a.shut_down().await);
    assert_eq!(there.rest().await[0]["params"]["status"], "failed");
}

#[tokio::test(start_paused = true)]
async fn a_subscription_ends_if_its_task_is_lost_before_it_could_be_looked_up() {
    let pair = Pair::new(|server| server.mount(slow(1, &Counter::default()))).await;
    let (mut here, mut there) = pair.followers().await;
    let task = tasks::start(&mut here, "slow").await;
    pair.link_b.set(Condition::Cut);
    there.listen(json!({"taskIds": [task["taskId"]]})).await;
    sleep(5 * SECOND).await;
    pair.link_a.set(Condition::Cut);
    pair.link_a.empty_the_store();
    pair.link_b.set(Condition::Up);
    let end = there.next().await;
    assert!(end["result"].is_object(), "{end}");
}

#[tokio::test(start_paused = true)]
async fn a_task_does_not_wait_for_the_store_and_is_stored_again() {
    let steps = Counter::default();
    let pair = Pair::new(|server| server.mount(slow(4, &steps))).await;
    let (mut here, mut there) = pair.followers().await;
    let task = tasks::start(&mut here, "slow").await;
    pair.link_a.empty_the_store();
    assert_eq!(there.request("tasks/get", task.clone()).await["result"]["status"], "working");
    pair.link_a.set(Condition::Paused);
    pair.link_b.set(Condition::Paused);
    sleep(5 * SECOND).await;
    assert_eq!(steps.get(), 4);
    sleep(PATIENCE).await;
    pair.link_a.set(Condition::Up);
    pair.link_b.set(Condition::Up);
    assert_eq!(text(&tasks::settled(&mut there, &task).await), "done");
    pair.link_a.empty_the_store();
    assert_eq!(text(&tasks::settled(&mut there, &task).await), "done");
}

#[tokio::test(start_paused = true)]
async fn a_change_in_a_burst_is_heard_and_a_paused_store_takes_little_memory() {
    for (others, padding) in [(5_000, 0), (150, 60_000)] {
        let pair = Pair::new(|server| server.mount(note())).await;
        let mut wire = Wire::open(&pair.b, NEW).await;
        wire.listen(json!({"resourceSubscriptions": ["app://r"]})).await;
        pair.link_a.set(Condition::Paused);
        let registry = pair.a.registry();
        for number in 0..others {
            registry.resource_updated(format!("app://{number}/{}", "x".repeat(padding)));
        }
        (0..100).for_each(|_| registry.resource_updated("app://r"));
        assert!(pair.a.memory_in_use() < 9 << 20);
        pair.link_a.set(Condition::Up);
        assert_eq!(wire.next().await["params"]["uri"], "app://r");
        wire.assert_quiet().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_a_lost_replica_could_not_send_is_signalled() {
    let pair = Pair::new(|server| server.mount(note())).await;
    let mut wire = Wire::open(&pair.b, NEW).await;
    wire.listen(json!({"resourceSubscriptions": ["app://r"]})).await;
    pair.link_a.set(Condition::Cut);
    pair.a.registry().resource_updated("app://r");
    assert_eq!(wire.next().await["params"]["uri"], "app://r");
}

#[tokio::test(start_paused = true)]
async fn subscribers_look_again_after_a_loss_and_later_replicas_still_know_them() {
    let pair = Pair::new(|server| server.mount(note())).await;
    let who = caller("ada");
    let session = Sessions::of(&pair.a).get(&session_id(&pair.a, "ada"), &who).unwrap();
    let subscribe = request(1, "resources/subscribe", json!({"uri": "app://r"}));
    messages(post(&pair.a, Some(&session), "ada", subscribe)).await;
    let uris = |heard: Vec<Value>| -> Vec<Value> {
        heard.iter().filter_map(|message| message["params"].get("uri").cloned()).collect()
    };

    let mut stream = Sessions::of(&pair.b).open_changes(&session, &who).unwrap();
    sleep(SECOND).await;
    pair.link_b.set(Condition::Cut);
    pair.a.registry().resource_updated("app://r");
    sleep(2 * SECOND).await;
    pair.link_a.empty_the_store();
    pair.link_b.set(Condition::Up);
    assert!(uris(rest(&mut stream).await).contains(&json!("app://r")));

    let later = pair.link_a.beside().replica(|server| server.mount(note())).await;
    let mut stream = Sessions::of(&later).open_changes(&session, &who).unwrap();
    pair.a.registry().resource_updated("app://r");
    assert_eq!(uris(rest(&mut stream).await), ["app://r"]);
}
