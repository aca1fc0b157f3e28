//! No caller can take the server's memory, or the shares of the others.
//!
//! The limits here are a 256th of the defaults. `cargo xtask stress` has the same at full size.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use mcp_server::{
    Caller, Ctx, Group, Limits, Outcome, Revision,
    Revision::V2025_03_26,
    RpcError, Server, ToolError, Transport,
    code::OVERLOADED,
    service,
    transport::{EventStream, Handled, Peer, Resumed, Session, Sessions},
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::support::*;

const OUTPUT_BYTES: usize = 1 << 20;
/// The figure that bounds the process, less the quarter that is left to the allocator.
const FIGURE_BYTES: usize = 3 * OUTPUT_BYTES;
const LARGE_BYTES: usize = 40_000;
const MODEST_BYTES: usize = 10_000;

struct Tools {
    runs: Counter,
}

#[service]
impl Tools {
    /// Make a text.
    #[tool(read_only)]
    async fn text(&self, bytes: usize) -> String {
        self.runs.add();
        "x".repeat(bytes)
    }

    /// Report progress, and make a text after a while.
    #[tool]
    async fn later(&self, bytes: usize, #[arg(default = 1)] steps: u32, ctx: &Ctx) -> String {
        for step in 1..=steps {
            ctx.progress(step.into(), None);
            sleep(Duration::from_millis(1)).await;
        }
        "x".repeat(bytes)
    }

    /// Make a text on a thread.
    #[tool]
    fn plain(&self, bytes: usize) -> String {
        self.runs.add();
        "x".repeat(bytes)
    }

    /// Make a text as a task.
    #[tool(task)]
    async fn job(&self, bytes: usize) -> String {
        "x".repeat(bytes)
    }

    /// Keep a value for good.
    #[tool]
    async fn keep(&self, value: Value) -> bool {
        std::future::pending::<()>().await;
        value.is_null()
    }

    /// Ask, and keep the answer for good.
    #[tool]
    async fn keep_answer(&self, ctx: &Ctx) -> Result<usize, ToolError> {
        let roots = ctx.roots("where").await?;
        std::future::pending::<()>().await;
        Ok(roots.len())
    }
}

fn small_server(runs: &Counter) -> Server {
    let shrink = |limits: &mut Limits| {
        limits.message_bytes = OUTPUT_BYTES / 16;
        limits.input_bytes = OUTPUT_BYTES / 2;
        limits.output_bytes = OUTPUT_BYTES;
        limits.task_bytes = OUTPUT_BYTES / 2;
        limits.concurrent_calls = 400;
    };
    let others = [asker(&Counter::default()), hanger(&Counter::default())];
    server().limits(shrink).mount(Tools { runs: runs.clone() }).mount(Group::from_iter(others))
}

fn sized(tool: &str, bytes: usize) -> Value {
    json!({"name": tool, "arguments": {"bytes": bytes}})
}

fn padded(mut params: Value, bytes: usize) -> Value {
    params["_meta"]["padding"] = "x".repeat(bytes).into();
    params
}

fn with_progress(mut params: Value) -> Value {
    params["_meta"]["progressToken"] = 1.into();
    params
}

fn batch(members: impl IntoIterator<Item = Value>) -> Value {
    (0..).zip(members).map(|(id, params)| request(id, "tools/call", params)).collect()
}

/// Serves one message of a session, as HTTP does.
fn dispatch(server: &Server, session: &Session, caller: &Caller, message: &Value) -> Handled {
    let bytes = message.to_string();
    let incoming = server.parse(bytes.as_bytes(), None).unwrap();
    server.dispatch(incoming, Peer::new(caller.clone(), Some(session)))
}

async fn open_session(server: &Server, caller: &Caller) -> Session {
    server.start().await.unwrap();
    let initialize = request(0, "initialize", hello(OLD.as_str(), &can_be_asked()));
    match dispatch(server, &Session::assumed(OLD), caller, &initialize) {
        Handled::Reply(reply) => *reply.session.unwrap(),
        other => panic!("the handshake gave {other:?}"),
    }
}

async fn last_message(stream: EventStream) -> Value {
    let events: Vec<_> = stream.collect().await;
    serde_json::from_slice(&events.last().expect("it has events").message).unwrap()
}

/// One way to take all that there is: the revision that it needs, and what it sends.
type Abuse = (Revision, fn(&mut Wire));

fn repeat(wire: &mut Wire, times: usize, method: &str, params: Value) {
    for _ in 0..times {
        wire.send(method, params.clone());
    }
}

const ABUSES: [Abuse; 10] = [
    (NEW, |wire| repeat(wire, 60, "tools/call", sized("text", LARGE_BYTES))),
    (NEW, |wire| repeat(wire, 60, "tools/call", sized("later", LARGE_BYTES))),
    (NEW, |wire| repeat(wire, 30, "tools/call", sized("job", LARGE_BYTES))),
    (NEW, |wire| repeat(wire, 500, "tools/call", padded(json!({"name": "hang"}), 2000))),
    (OLD, |wire| repeat(wire, 30, "tools/call", padded(json!({"name": "ask"}), 50_000))),
    (NEW, |wire| {
        repeat(wire, 30, "subscriptions/listen", padded(json!({"notifications": {}}), 50_000));
    }),
    (NEW, |wire| {
        let value = vec![json!({"a": 0}); 400];
        repeat(wire, 30, "tools/call", json!({"name": "keep", "arguments": {"value": value}}));
    }),
    (V2025_03_26, |wire| {
        (0..10).for_each(|_| wire.write(batch(vec![json!({"name": "hang"}); 100])));
    }),
    (V2025_03_26, |wire| {
        let members = [vec![sized("text", 7000); 49], vec![json!({"name": "hang"})]].concat();
        (0..30).for_each(|_| wire.write(batch(members.clone())));
    }),
    (NEW, |wire| {
        let large = sized("text", LARGE_BYTES);
        repeat(wire, 30, "tools/call", padded(json!({"name": "hang"}), 20_000));
        repeat(wire, 300, "tools/call", padded(json!({"name": "hang"}), 2000));
        repeat(wire, 30, "tools/call", large);
    }),
];

async fn begin(server: &Server, (revision, send): Abuse, name: &str) -> Wire {
    let mut wire = Wire::open_as(server, revision, caller(name)).await.with_tasks();
    send(&mut wire);
    wire
}

/// A small call, a larger one, a question, a task and a resume.
async fn assert_newcomer_is_served(server: &Server) {
    let newcomer = caller("newcomer");
    let mut wire = Wire::open_as(server, NEW, newcomer.clone()).await;
    assert_eq!(text(&wire.call_with(sized("text", 2)).await), "xx");
    let larger = padded(sized("text", MODEST_BYTES), MODEST_BYTES);
    assert_eq!(text(&wire.call_with(larger).await).len(), MODEST_BYTES);

    let asked = wire.call("ask").await;
    assert_eq!(text(&wire.call_with(retry("ask", &asked, json!({"sure": yes()}))).await), "true");

    let mut wire = wire.with_tasks();
    let task = wire.call_with(sized("job", MODEST_BYTES)).await["result"]["taskId"].take();
    sleep(SECOND).await;
    let ended = wire.request("tasks/get", json!({"taskId": task})).await;
    assert_eq!(text(&ended["result"]).len(), MODEST_BYTES);

    // All events are sent, but the client gets none of them.
    let session = open_session(server, &newcomer).await;
    let steps = json!({"name": "later", "arguments": {"bytes": 2, "steps": 30}});
    let call = request(1, "tools/call", with_progress(steps));
    let Handled::Events(events) = dispatch(server, &session, &newcomer, &call) else {
        panic!("the call did not begin")
    };
    let stream = Sessions::of(server).detach(events, &session, &newcomer);
    let start = stream.start_id().unwrap().to_owned();
    last_message(stream).await;
    match Sessions::of(server).resume(&start, &session, &newcomer).await.unwrap() {
        Resumed::Stream(stream) => assert_eq!(text(&last_message(stream).await), "xx"),
        other => panic!("the resume gave {other:?}"),
    }
}

async fn assert_account_empties(server: &Server) {
    sleep(2 * server.current_limits().task_lifetime).await;
    assert_eq!(server.memory_in_use(), 0);
}

#[tokio::test(start_paused = true)]
async fn each_abuse_is_charged_and_leaves_room_for_a_newcomer() {
    for (number, abuse) in ABUSES.into_iter().enumerate() {
        println!("abuse {number}");
        let server = small_server(&Counter::default());
        let wire = begin(&server, abuse, "abuser").await;
        sleep(SECOND).await;
        let held = server.memory_in_use();
        assert!((OUTPUT_BYTES / 4..=FIGURE_BYTES).contains(&held), "it holds {held} bytes");
        assert_newcomer_is_served(&server).await;
        drop(wire);
        assert_account_empties(&server).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_random_mix_stays_within_the_figure_and_ends_at_zero() {
    for seed in 0..6 {
        println!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        let server = small_server(&Counter::default());
        let names = &["ada", "bob", "cy"][..1 + seed as usize % 3];
        let mut wires: Vec<Wire> = Vec::new();
        for _ in 0..20 {
            let some = random.usize(..wires.len().max(1));
            match random.u8(..6) {
                0 if !wires.is_empty() => drop(wires.swap_remove(some)),
                1 if !wires.is_empty() => drop(wires[some].rest().await),
                _ => {
                    let abuse = random.choice(ABUSES).unwrap();
                    wires.push(begin(&server, abuse, random.choice(names).unwrap()).await);
                }
            }
            sleep(Duration::from_millis(random.u64(..3000))).await;
            assert!(server.memory_in_use() <= FIGURE_BYTES, "{} bytes", server.memory_in_use());
            let mut newcomer = Wire::open_as(&server, NEW, caller("newcomer")).await;
            assert_eq!(text(&newcomer.call_with(sized("text", 2)).await), "xx");
        }
        if names.len() == 1 {
            assert_newcomer_is_served(&server).await;
        }
        drop(wires);
        assert_account_empties(&server).await;
    }
}

#[tokio::test(start_paused = true)]
async fn one_caller_holds_about_three_quarters_of_the_sum_of_the_limits() {
    let server = small_server(&Counter::default());
    let mut wire = Wire::open_as(&server, NEW, caller("abuser")).await.with_tasks();
    repeat(&mut wire, 30, "tools/call", sized("job", LARGE_BYTES));
    wire.rest().await;
    repeat(&mut wire, 30, "tools/call", sized("text", LARGE_BYTES));
    repeat(&mut wire, 30, "tools/call", padded(json!({"name": "hang"}), 20_000));
    let sum = 2 * OUTPUT_BYTES;
    assert!(
        (5 * sum / 8..=7 * sum / 8).contains(&server.memory_in_use()),
        "{}",
        server.memory_in_use()
    );
    assert_newcomer_is_served(&server).await;
}

#[tokio::test(start_paused = true)]
async fn a_crowd_without_principals_leaves_room_for_one_who_has_one() {
    let server = small_server(&Counter::default());
    let mut crowd = Vec::new();
    for _ in 0..450 {
        let mut wire = Wire::open(&server, NEW).await;
        wire.start("hang");
        crowd.push(wire);
    }
    assert_error(&crowd.pop().unwrap().next().await, OVERLOADED, "limit");
    let mut known = Wire::open_as(&server, NEW, caller("ada")).await;
    assert_eq!(text(&known.call_with(sized("text", 2)).await), "xx");
}

#[tokio::test(start_paused = true)]
async fn results_that_a_crowd_overdraws_leave_room_for_a_principal() {
    for first_abuser in [None, Some("abuser")] {
        let server = small_server(&Counter::default());
        let mut crowd = Vec::new();
        for _ in 0..20 {
            let mut wire = match first_abuser {
                Some(name) => Wire::open_as(&server, NEW, caller(name)).await,
                None => Wire::open(&server, NEW).await,
            };
            wire.send("tools/call", sized("text", LARGE_BYTES));
            crowd.push(wire);
        }
        // Nobody can know that this result is so much larger than the others, until it exists.
        let mut last = Wire::open(&server, NEW).await;
        last.send("tools/call", sized("text", 8 * LARGE_BYTES));
        sleep(SECOND).await;
        assert!(server.memory_in_use() > OUTPUT_BYTES, "{}", server.memory_in_use());
        assert_newcomer_is_served(&server).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_huge_result_does_not_close_its_tool_to_others() {
    let server = small_server(&Counter::default());
    let mut abuser = Wire::open_as(&server, NEW, caller("abuser")).await;
    abuser.send("tools/call", sized("text", OUTPUT_BYTES - 1000));
    assert_newcomer_is_served(&server).await;
}

#[tokio::test(start_paused = true)]
async fn a_call_that_finds_no_room_for_its_result_is_refused_before_it_runs() {
    let runs = Counter::default();
    let mut wire = Wire::open(&small_server(&runs), NEW).await;
    repeat(&mut wire, 60, "tools/call", sized("text", LARGE_BYTES));
    sleep(2 * Limits::default().stall_timeout).await;
    let (results, refusals): (Vec<_>, Vec<_>) =
        wire.rest().await.into_iter().partition(|reply| reply["result"].is_object());
    assert_eq!((results.len(), refusals.len()), (runs.get(), 60 - runs.get()));
    assert!(runs.get() * LARGE_BYTES <= OUTPUT_BYTES);
    for refusal in refusals {
        assert_error(&refusal, OVERLOADED, "`output_bytes`");
        assert_eq!(refusal["error"].get("data"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_gets_every_result_however_many_end_together() {
    for tool in ["text", "later", "plain"] {
        let server = small_server(&Counter::default());
        let mut wire = Wire::open(&server, NEW).await;
        repeat(&mut wire, 120, "tools/call", sized(tool, LARGE_BYTES));
        for _ in 0..120 {
            sleep(SECOND).await;
            assert!(server.memory_in_use() <= 3 * OUTPUT_BYTES / 2, "{tool}");
            assert_eq!(text(&wire.next().await).len(), LARGE_BYTES, "{tool}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn progress_that_queues_behind_results_does_not_end_their_stream() {
    let (server, reader) = (small_server(&Counter::default()), caller("reader"));
    let session = open_session(&server, &reader).await;
    let (address, mut stream) = Sessions::of(&server).open_sse(&session, &reader).unwrap();
    for id in 0..100 {
        let sender = Sessions::of(&server).sse_sender(&address, &reader).await.unwrap();
        let arguments = json!({"bytes": LARGE_BYTES, "steps": 1 + id / 30});
        let call = with_progress(json!({"name": "later", "arguments": arguments}));
        sender.deliver(dispatch(&server, &session, &reader, &request(id, "tools/call", call)));
    }
    let mut results = 0;
    while results < 100 {
        let event = stream.next().await.expect("the stream goes on");
        results += usize::from(event.message.len() > LARGE_BYTES);
        sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_whose_results_exceed_its_share_is_answered_in_parts() {
    let mut wire = Wire::open(&small_server(&Counter::default()), V2025_03_26).await;
    wire.write(batch(vec![sized("text", LARGE_BYTES); 60]));
    let mut replies = Vec::new();
    while replies.len() < 60 {
        replies.append(wire.next().await.as_array_mut().unwrap());
    }
    assert!(replies.iter().all(|reply| text(reply).len() == LARGE_BYTES));
}

#[tokio::test(start_paused = true)]
async fn what_a_hook_answers_is_paced_and_charged_as_a_result_is() {
    let answers: [fn() -> Outcome; 2] = [
        || mcp_server::ToolResult::text("x".repeat(LARGE_BYTES)).into(),
        || RpcError::new(-32050, "x".repeat(LARGE_BYTES)).into(),
    ];
    for answer in answers {
        let server = small_server(&Counter::default()).around(move |_, _| async move {
            sleep(SECOND).await;
            answer()
        });
        let mut wire = Wire::open(&server, NEW).await;
        repeat(&mut wire, 60, "tools/call", sized("text", 2));
        sleep(2 * SECOND).await;
        assert!((OUTPUT_BYTES / 2..3 * OUTPUT_BYTES / 2).contains(&server.memory_in_use()));
        for _ in 0..60 {
            assert!(wire.next().await.to_string().len() > LARGE_BYTES);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn answers_to_questions_are_charged() {
    let server = small_server(&Counter::default());
    let roots = json!({"roots": [{"uri": format!("file:///{}", "x".repeat(50_000))}]});
    let mut wire = Wire::open(&server, OLD).await;
    for _ in 0..20 {
        wire.start("keep_answer");
    }
    for question in wire.rest().await {
        wire.answer(&question, roots.clone());
    }
    let failed = wire.rest().await;
    assert!((10..20).contains(&failed.len()), "{} failed", failed.len());
    assert!(failed.iter().all(|reply| text(reply).contains("`input_bytes`")));
}

#[tokio::test(start_paused = true)]
async fn the_headers_of_deserted_streams_are_charged() {
    let server = small_server(&Counter::default());
    let padding = ("padding".parse().unwrap(), "x".repeat(50_000).parse().unwrap());
    let abuser = caller("abuser").with_request(&[padding].into_iter().collect(), None);
    let session = open_session(&server, &abuser).await;
    for _ in 0..100 {
        drop(Sessions::of(&server).open_changes(&session, &abuser).unwrap());
    }
    assert!((OUTPUT_BYTES / 2..=OUTPUT_BYTES).contains(&server.memory_in_use()));
}

#[tokio::test(start_paused = true)]
async fn a_handler_and_its_timeout_run_while_nobody_reads() {
    let drops = Counter::default();
    let counted = drops.clone();
    let talker = simple("talk", move |ctx| {
        let held = CountOnDrop(counted.clone());
        async move {
            let _held = held;
            for step in 1..u32::MAX {
                ctx.progress(step.into(), None);
                sleep(Duration::from_millis(1)).await;
            }
        }
    });
    let server = server().mount(talker.timeout(2 * SECOND));
    let mut wire = Wire::open_as(&server, NEW, Caller::new(Transport::Custom)).await;
    wire.send("tools/call", with_progress(json!({"name": "talk"})));
    assert!(wire.connection.next().now_or_never().is_some());
    sleep(3 * SECOND).await;
    assert_eq!(drops.get(), 1);
}

#[test]
fn messages_of_many_values_take_turns_instead_of_being_refused() {
    // Each tree takes all the room that there is for trees.
    let server = server().limits(|limits| {
        limits.message_bytes = OUTPUT_BYTES;
        limits.input_bytes = 2 * OUTPUT_BYTES;
    });
    let message = request(1, "ping", json!({"padding": vec![0; 40_000]})).to_string();
    let parse_often = || (0..5).all(|_| server.parse(message.as_bytes(), None).is_ok());
    std::thread::scope(|scope| {
        let other = scope.spawn(parse_often);
        assert!(parse_often() && other.join().unwrap());
    });
}

#[tokio::test(start_paused = true)]
async fn a_large_message_waits_for_room_to_be_parsed_without_holding_up_its_thread() {
    let server = server();
    let message = request(1, "ping", json!({"many": vec![0; 900_000]})).to_string();
    let first = server.parse(message.as_bytes(), None).unwrap();

    let mut second = std::pin::pin!(server.parse_in_turn(message.as_bytes(), None));
    assert!(tokio::time::timeout(SECOND, &mut second).await.is_err());
    let small = request(2, "ping", json!({})).to_string();
    assert!(server.parse_in_turn(small.as_bytes(), None).await.is_ok());
    drop(first);
    drop(second.await.unwrap());
    assert_eq!(server.memory_in_use(), 0);
}
