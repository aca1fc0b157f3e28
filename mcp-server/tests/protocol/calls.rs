//! What `Ctx` gives a call, and the ways in which a call can end.

use std::time::Duration;

use mcp_server::{Ctx, LogLevel, Prompt, Revision::*, ToolError, service};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{observing::logged, support::*};

#[tokio::test]
async fn a_handler_knows_who_calls() {
    let server = server().mount(simple("who", |ctx| async move {
        let (subject, tenant) =
            (ctx.principal().unwrap().subject(), ctx.extension::<u8>().unwrap());
        let (revision, client) = (ctx.revision(), ctx.client().name());
        format!("{revision} {client} {} {} {subject} {tenant}", ctx.method(), ctx.name())
    }));
    for revision in ALL {
        let mut client = client(&server, revision).principal(person("ada")).extension(7_u8);
        let said = client.call("who", json!({})).await.unwrap().text();
        assert_eq!(said, format!("{revision} test-client tools/call who ada 7"));
    }
}

#[tokio::test(start_paused = true)]
async fn progress_goes_out_only_if_wanted_and_growing() {
    let server = server().mount(simple("work", |ctx| async move {
        ctx.progress(1.0, 3.0);
        [1.0, 0.5, f64::NAN, f64::INFINITY].into_iter().for_each(|done| ctx.progress(done, 3.0));
        ctx.progress_with(2.0, None, "two");
        tokio::spawn(async move { ctx.progress(3.0, 3.0) });
    }));
    for revision in ALL {
        let mut wire = Wire::open(&server, revision).await;
        wire.call("work").await;
        wire.assert_quiet().await;
        wire.call_with(json!({"name": "work", "_meta": {"progressToken": "t"}})).await;
        let mut expected = json!([
            {"progressToken": "t", "progress": 1.0, "total": 3.0},
            {"progressToken": "t", "progress": 2.0},
        ]);
        if revision >= V2025_03_26 {
            expected[1]["message"] = json!("two");
        }
        assert_eq!(column(&wire.rest().await.into(), "params"), expected);
    }
}

#[tokio::test]
async fn a_flood_is_thinned_but_never_silently() {
    const COUNT: usize = 20_000;
    let server = server().mount(simple("flood", |ctx| async move {
        (1..=COUNT).for_each(|done| ctx.progress(done as f64, None));
        (0..10).for_each(|_| ctx.log(LogLevel::Info, "x".repeat(1 << 20)));
    }));
    let mut client = client(&server, NEW);
    client.call("flood", json!({})).await.unwrap();
    let (reports, logs): (Vec<Value>, Vec<Value>) = client
        .notifications()
        .into_iter()
        .partition(|one| one["method"] == "notifications/progress");
    assert!(reports.len() < COUNT / 10);
    assert_eq!(reports.last().unwrap()["params"]["progress"], COUNT as f64);
    let confession = logs.last().unwrap()["params"]["data"].as_str().unwrap();
    assert!(confession.starts_with(&format!("{} log messages were dropped", 11 - logs.len())));
}

async fn chatter(ctx: Ctx) {
    ctx.log(LogLevel::Debug, "a");
    ctx.log(LogLevel::Info, json!({"b": 1}));
    ctx.log_as("db", LogLevel::Error, "c");
}

async fn levels(wire: &mut Wire) -> Value {
    column(&column(&wire.rest().await.into(), "params"), "level")
}

#[tokio::test(start_paused = true)]
async fn a_session_sets_its_own_log_level() {
    let prompt = Prompt::with_args("p", mcp_server::Arg::<String>::new("a"), |a, _| async { a });
    let prompt = prompt.complete("a", |_, ctx| async {
        chatter(ctx).await;
        Vec::new()
    });
    let server = server().mount(simple("talk", chatter)).mount(prompt);
    for revision in ALL.into_iter().filter(|revision| *revision < NEW) {
        let mut wire = Wire::open(&server, revision).await;
        wire.call("talk").await;
        assert_eq!(wire.aside[1]["params"], json!({"level": "error", "logger": "db", "data": "c"}));
        assert_eq!(levels(&mut wire).await, json!(["info", "error"]));
        for (level, expected) in
            [("debug", json!(["debug", "info", "error"])), ("error", json!(["error"]))]
        {
            let reply = wire.request("logging/setLevel", json!({ "level": level })).await;
            assert_eq!(reply["result"], json!({}));
            wire.call("talk").await;
            assert_eq!(levels(&mut wire).await, expected);
            let typed = json!({"ref": {"type": "ref/prompt", "name": "p"}, "argument": {"name": "a", "value": ""}});
            wire.request("completion/complete", typed).await;
            assert_eq!(levels(&mut wire).await, expected);
        }
        assert_error(
            &wire.request("logging/setLevel", json!({"level": "loud"})).await,
            -32602,
            "level",
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_2026_request_gets_logs_only_if_it_names_a_level() {
    let mut wire = Wire::open(&server().mount(simple("talk", chatter)), NEW).await;
    let at = |level| json!({"name": "talk", "_meta": {"io.modelcontextprotocol/logLevel": level}});
    wire.call_with(at("warning")).await;
    assert_eq!(levels(&mut wire).await, json!(["error"]));
    wire.call("talk").await;
    wire.assert_quiet().await;
    assert_error(&wire.call_with(at("loud")).await, -32602, "level");
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_stops_and_gets_no_answer() {
    for revision in ALL {
        let drops = Counter::default();
        let server = server().mount(hanger(&drops));
        let (mut wire, mut other) =
            (Wire::open(&server, revision).await, Wire::open(&server, revision).await);
        let (first, _second) = (wire.start("hang"), wire.start("hang"));
        other.cancel(first);
        wire.cancel(99);
        wire.assert_quiet().await;
        assert_eq!(drops.get(), 0);
        wire.cancel(first);
        wire.assert_quiet().await;
        assert_eq!(drops.get(), 1);
        drop(wire);
        assert_eq!(drops.get(), 2);
    }
}

struct Plain(Counter);

#[service]
impl Plain {
    /// Works until it should not.
    #[tool(timeout = Duration::from_secs(5))]
    fn spin(&self, ctx: &Ctx) {
        self.0.add();
        while !ctx.is_cancelled() {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.0.add();
    }

    /// Panics on a thread.
    #[tool]
    fn burst(&self) {
        panic!("key=hunter2");
    }
}

#[tokio::test]
async fn a_plain_function_sees_a_cancellation_and_a_timeout() {
    let steps = Counter::default();
    let mut wire = Wire::open(&server().mount(Plain(steps.clone())), NEW).await;
    let id = wire.start("spin");
    steps.reaches(1).await;
    wire.cancel(id);
    steps.reaches(2).await;

    let id = wire.start("spin");
    steps.reaches(3).await;
    tokio::time::pause();
    tokio::time::advance(6 * SECOND).await;
    tokio::time::resume();
    assert!(text(&wire.reply(id).await).contains("`timeout`"));
    steps.reaches(4).await;
    assert!(wire.aside.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_timeout_stops_the_handler() {
    for revision in ALL {
        let drops = Counter::default();
        let slow = Prompt::with_args("slow", (), |(), _| std::future::pending::<String>());
        let server = server().mount(hanger(&drops).timeout(SECOND)).mount(slow.timeout(SECOND));
        let mut client = client(&server, revision);
        let result = client.call("hang", json!({})).await.unwrap();
        assert!(result.is_error() && result.text().contains("may have partly run"));
        assert_eq!(drops.get(), 1);
        assert_eq!(client.prompt("slow", json!({})).await.unwrap_err().code, -32603);
    }
}

#[tokio::test]
async fn a_panic_costs_one_call_and_only_the_log_has_its_text() {
    async fn burst(late: bool) {
        if late {
            sleep(Duration::from_millis(1)).await;
        }
        panic!("key=hunter2");
    }
    let server = server()
        .limits(|all| all.concurrent_calls = 1)
        .mount(Plain(Counter::default()))
        .mount(simple("early", |_| burst(false)))
        .mount(simple("late", |_| burst(true)))
        .filter(|_, _, name| name != "filtered" || panic!("key=hunter2"))
        .mount(simple("filtered", |_| async {}));
    for revision in [V2024_11_05, NEW] {
        let mut client = client(&server, revision);
        for tool in ["burst", "early", "late", "filtered"] {
            let error = client.call(tool, json!({})).await.unwrap_err();
            assert_eq!(error.code, -32603, "{tool}: {error}");
            assert!(!error.message.contains("hunter2"));
            let entry = logged().pop().unwrap();
            assert_eq!(entry["cause"], "panic: key=hunter2");
            assert!(error.message.contains(entry["reference"].as_str().unwrap()));
        }
    }
}

#[tokio::test]
async fn a_handle_opens_for_its_purpose_principal_and_time_only() {
    use mcp_server::{Arg, Tool};
    let sealer = |secret: &str| {
        let seal = Tool::with_args("seal", Arg::<u64>::new("seconds"), |seconds, ctx| async move {
            ctx.seal("cart", "three apples", Duration::from_secs(seconds))
        });
        let args = (Arg::<String>::new("purpose"), Arg::<String>::new("handle"));
        let open = Tool::with_args("open", args, |(purpose, handle), ctx| async move {
            Ok::<_, ToolError>(ctx.unseal::<String>(&purpose, &handle)?)
        });
        server().secret(secret).mount(seal).mount(open)
    };
    let mut ada = client(&sealer(SECRET), OLD).principal(person("ada"));
    let fresh = ada.call("seal", json!({"seconds": u64::MAX})).await.unwrap().text();
    let stale = ada.call("seal", json!({"seconds": 0})).await.unwrap().text();
    for (secret, name, purpose, handle, words) in [
        (SECRET, "ada", "cart", &*fresh, "three apples"),
        (SECRET, "ada", "cart", &stale, "expired"),
        (SECRET, "ada", "cart", &fresh[..40], "not valid"),
        (SECRET, "ada", "order", &fresh, "not valid"),
        (SECRET, "bob", "cart", &fresh, "not valid"),
        ("another secret, just as long", "ada", "cart", &fresh, "not valid"),
    ] {
        let mut client = client(&sealer(secret), NEW).principal(person(name));
        let said =
            client.call("open", json!({"purpose": purpose, "handle": handle})).await.unwrap();
        assert!(said.text().contains(words), "{said:?}");
    }
}
