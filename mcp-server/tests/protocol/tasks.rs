//! The Tasks extension.

use mcp_server::{
    Server, TaskSupport::*, Tool, ToolError, code, testing::decline, types::jsonrpc::meta_key,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::support::*;

pub async fn start(wire: &mut Wire, tool: &str) -> Value {
    let created = wire.call(tool).await;
    assert_eq!(created["result"]["resultType"], "task", "{created}");
    json!({"taskId": created["result"]["taskId"]})
}

/// The task once the server has nothing left to do.
pub async fn settled(wire: &mut Wire, task: &Value) -> Value {
    sleep(SECOND).await;
    wire.request("tasks/get", task.clone()).await["result"].take()
}

pub async fn update(wire: &mut Wire, task: &Value, answers: Value) -> Value {
    wire.request("tasks/update", json!({"taskId": task["taskId"], "inputResponses": answers})).await
}

fn slow() -> Tool {
    simple("slow", |ctx| async move {
        ctx.progress_with(1.0, 2.0, "halfway");
        ctx.log(mcp_server::LogLevel::Error, "unheard");
        sleep(10 * SECOND).await;
        "done"
    })
}

async fn follower(server: &Server) -> Wire {
    Wire::open(server, NEW).await.with_tasks()
}

#[tokio::test(start_paused = true)]
async fn a_task_goes_from_working_to_completed() {
    let server = server().mount(slow().task(Optional));
    let meta = json!({"progressToken": 1, meta_key::LOG_LEVEL: "debug"});
    let mut first = follower(&server).await;
    let created = first.call_with(json!({"name": "slow", "_meta": meta})).await["result"].take();
    assert_eq!((&created["status"], &created["ttlMs"]), (&json!("working"), &json!(3_600_000)));
    first.assert_quiet().await;
    drop(first);

    let (mut wire, task) = (follower(&server).await, json!({"taskId": created["taskId"]}));
    assert_eq!(settled(&mut wire, &task).await["statusMessage"], "halfway");
    sleep(10 * SECOND).await;
    assert_eq!(
        wire.request("tasks/cancel", task.clone()).await["result"]["resultType"],
        "complete"
    );
    let ended = settled(&mut wire, &task).await;
    assert_eq!((&ended["status"], text(&ended)), (&json!("completed"), "done"));
    assert_eq!(ended["createdAt"], created["createdAt"]);
}

#[tokio::test(start_paused = true)]
async fn other_clients_get_a_plain_call_or_an_error() {
    for revision in ALL {
        let mut optional = client(&server().mount(slow().task(Optional)), revision);
        assert_eq!(
            optional.request("tools/call", json!({"name": "slow"})).await.unwrap().text(),
            "done"
        );
        let required = server().mount(slow().task(Required));
        let error = client(&required, revision).call("slow", json!({})).await.unwrap_err();
        assert_eq!(error.code, if revision == NEW { -32021 } else { -32602 });
        let followed = client(&required, revision).with_tasks().call("slow", json!({})).await;
        assert_eq!(
            followed.ok().map(|result| result.text()),
            (revision == NEW).then(|| "done".into())
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_is_only_for_its_principal_and_needs_the_extension() {
    let server = server().mount(asker(&Counter::default()).task(Optional));
    let mut ada = Wire::open_as(&server, NEW, caller("ada")).await.with_tasks();
    let mut bob = Wire::open_as(&server, NEW, caller("bob")).await.with_tasks();
    let mut plain = Wire::open_as(&server, NEW, caller("ada")).await;
    let mut task = start(&mut ada, "ask").await;
    task["inputResponses"] = json!({"sure": yes()});
    assert_eq!(settled(&mut ada, &task).await["status"], "input_required");
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_error(&bob.request(method, task.clone()).await, -32602, "no such task");
        assert_error(
            &ada.request(method, json!({"taskId": "é".repeat(24)})).await,
            -32602,
            "no such task",
        );
        assert_error(&plain.request(method, task.clone()).await, -32021, TASKS);
        assert_error(
            &Wire::open(&server, OLD).await.request(method, task.clone()).await,
            -32601,
            method,
        );
    }
    let wanted = json!({"taskIds": [task["taskId"]]});
    let refused = plain.request("subscriptions/listen", json!({ "notifications": wanted })).await;
    assert_error(&refused, -32021, TASKS);
    bob.listen(wanted).await;
    assert_eq!(settled(&mut ada, &task).await["status"], "input_required");
    ada.request("tasks/update", task).await;
    bob.assert_quiet().await;
}

#[tokio::test(start_paused = true)]
async fn only_a_protocol_error_fails_a_task() {
    async fn burst() {
        panic!("on purpose");
    }
    let server = server()
        .mount(simple("refuse", |_| async { Err::<(), _>("No.") }).task(Optional))
        .mount(simple("burst", |_| burst()).task(Optional));
    let mut wire = follower(&server).await;
    let task = start(&mut wire, "refuse").await;
    let ended = settled(&mut wire, &task).await;
    assert_eq!(
        (&ended["status"], &ended["result"]["isError"]),
        (&json!("completed"), &json!(true))
    );
    let task = start(&mut wire, "burst").await;
    let ended = settled(&mut wire, &task).await;
    assert_eq!((&ended["status"], &ended["error"]["code"]), (&json!("failed"), &json!(-32603)));
    let invalid = wire.call_with(json!({"name": "burst", "arguments": {"stray": 1}})).await;
    assert_eq!(invalid["result"]["isError"], true);
}

fn deferred(runs: &Counter) -> Tool {
    let runs = runs.clone();
    let tool = simple("ask", move |ctx| {
        runs.add();
        async move {
            let before = ctx.confirm("sure", "Start?").await?;
            ctx.start_task().await;
            let (a, b) = tokio::join!(ctx.confirm("sure", "Go on?"), ctx.confirm("b", "And?"));
            Ok::<_, ToolError>(format!("{before} {} {}", a?, b?))
        }
    });
    tool.task(Optional).defer_task()
}

#[tokio::test(start_paused = true)]
async fn a_tool_asks_before_and_during_its_task() {
    let runs = Counter::default();
    let mut wire = follower(&server().mount(deferred(&runs))).await;
    let asked = wire.call("ask").await;
    let created = wire.call_with(retry("ask", &asked, json!({"sure": yes()}))).await;
    let task = json!({"taskId": created["result"]["taskId"]});
    // A task's question outlasts `question_timeout`.
    sleep(1200 * SECOND).await;
    for (open, answers) in [
        (&["b", "sure#2"][..], json!({"b": yes(), "sure": yes(), "z": yes()})),
        (&["sure#2"], json!({"b": decline(), "sure#2": decline()})),
    ] {
        assert_eq!(keys(&settled(&mut wire, &task).await["inputRequests"]), open);
        assert_eq!(
            keys(&update(&mut wire, &task, answers).await["result"]),
            ["_meta", "resultType"]
        );
    }
    assert_eq!(text(&settled(&mut wire, &task).await), "true false true");
    assert_eq!(runs.get(), 1);
}

#[tokio::test]
async fn a_retry_without_the_extension_gets_no_task() {
    let mut wire = follower(&server().mount(deferred(&Counter::default()))).await;
    let asked = wire.call("ask").await;
    wire.capabilities = can_be_asked();
    let next = wire.call_with(retry("ask", &asked, json!({"sure": yes()}))).await;
    assert_eq!(next["result"]["resultType"], "input_required");
}

#[tokio::test]
async fn a_call_that_cannot_become_a_task_says_that_it_has_begun() {
    let server = server().limits(|all| all.tasks = 0).mount(deferred(&Counter::default()));
    let mut client = client(&server, NEW).with_tasks().answering(|_| yes());
    let error = client.call("ask", json!({})).await.unwrap_err();
    assert!(error.message.contains("may have partly run") && error.message.contains("`tasks`"));
}

#[tokio::test]
async fn the_same_tool_serves_every_client() {
    for (revision, has_tasks) in [(OLD, false), (NEW, false), (NEW, true)] {
        let client =
            client(&server().mount(deferred(&Counter::default())), revision).answering(|_| yes());
        let mut client = if has_tasks { client.with_tasks() } else { client };
        assert_eq!(client.call("ask", json!({})).await.unwrap().text(), "true true true");
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_ends_by_cancellation_or_expiry() {
    let drops = Counter::default();
    let mut wire = follower(&server().mount(hanger(&drops).task(Required))).await;
    let (first, second) = (start(&mut wire, "hang").await, start(&mut wire, "hang").await);
    wire.cancel(1);
    assert_eq!(settled(&mut wire, &first).await["status"], "working");
    wire.request("tasks/cancel", first.clone()).await;
    assert_eq!(settled(&mut wire, &first).await["status"], "cancelled");
    assert_eq!(drops.get(), 1);
    sleep(3600 * SECOND).await;
    assert_eq!(drops.get(), 2);
    for task in [first, second] {
        assert_error(&wire.request("tasks/get", task).await, -32602, "expired");
    }
}

#[tokio::test]
async fn a_task_that_never_rests_lets_others_run() {
    let steps = Counter::default();
    let counted = steps.clone();
    let tool = simple("busy", move |ctx| {
        let steps = counted.clone();
        async move {
            while steps.add() < 10_000 {
                ctx.progress_with(0.0, None, steps.get());
                tokio::task::yield_now().await;
            }
        }
    });
    let mut wire = follower(&server().mount(tool.task(Required))).await;
    let task = start(&mut wire, "busy").await;
    tokio::task::yield_now().await;
    assert_eq!(wire.request("tasks/get", task).await["result"]["status"], "working");
    assert!(steps.get() < 10_000);
}

#[tokio::test(start_paused = true)]
async fn tasks_are_capped_until_they_expire() {
    let big = simple("big", |_| async { "x".repeat(600) }).task(Required);
    let server = server()
        .limits(|all| (all.tasks, all.tasks_per_principal, all.task_bytes) = (2, 1, 1000))
        .mount(big);
    let open = async |name| Wire::open_as(&server, NEW, caller(name)).await.with_tasks();
    let (mut ada, mut bob, mut cy) = (open("ada").await, open("bob").await, open("cy").await);
    for _ in 0..2 {
        let task = start(&mut ada, "big").await;
        assert_eq!(settled(&mut ada, &task).await["status"], "completed");
        assert_error(&ada.call("big").await, code::OVERLOADED, "`tasks_per_principal`");
        let task = start(&mut bob, "big").await;
        assert_error(&settled(&mut bob, &task).await, code::OVERLOADED, "`task_bytes`");
        assert_error(&cy.call("big").await, code::OVERLOADED, "`tasks`");
        sleep(3600 * SECOND).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_listener_hears_of_a_task_however_late_it_comes() {
    let server = server().mount(slow().task(Optional));
    let mut wire = follower(&server).await;
    let task = start(&mut wire, "slow").await;
    sleep(SECOND).await;
    for _before_and_after_its_end in 0..2 {
        let (id, granted) = wire.listen(json!({"taskIds": [task["taskId"]]})).await;
        assert_eq!(granted["taskIds"][0], task["taskId"]);
        let heard = wire.next().await;
        assert_eq!(heard["method"], "notifications/tasks");
        assert_eq!(heard["params"]["_meta"][meta_key::SUBSCRIPTION_ID], id);
        assert_eq!(text(&heard["params"]), "done");
        wire.assert_quiet().await;
    }
}
