//! Questions as a handler sees them, in both eras.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use mcp_server::{
    Ctx, Prompt, Resource,
    Revision::*,
    Sampling, Server, ToolError, code, service,
    testing::{accept, cancel, decline},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{runtime::Handle, time::sleep};

use crate::support::*;

#[derive(Debug, Deserialize, JsonSchema)]
struct Guest {
    name: String,
    #[schemars(range(min = 1, max = 8))]
    seats: u8,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Topping {
    Olives,
    Capers,
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    toppings: Vec<Topping>,
}

struct Desk(Counter);

#[service]
impl Desk {
    /// Asks from a plain function.
    #[tool]
    fn plain(&self, ctx: &Ctx) -> Result<bool, ToolError> {
        self.0.add();
        Ok(Handle::current().block_on(ctx.confirm("sure", "Sure?"))?)
    }

    /// Asks from a plain function that is replayed.
    #[tool(read_only)]
    fn plain_replayed(&self, ctx: &Ctx) -> Result<bool, ToolError> {
        Ok(Handle::current().block_on(ctx.confirm("sure", "Sure?"))?)
    }

    /// Has a form filled in.
    #[tool]
    async fn form(&self, ctx: &Ctx) -> Result<String, ToolError> {
        let Guest { name, seats } = ctx.ask("guest", "Who?").await?;
        Ok(format!("{name} x{seats}"))
    }

    /// Has several things chosen.
    #[tool]
    async fn order(&self, ctx: &Ctx) -> Result<String, ToolError> {
        Ok(format!("{:?}", ctx.ask::<Order>("order", "With what?").await?.toppings))
    }

    /// Sends the user to a page.
    #[tool]
    async fn visit(&self, ctx: &Ctx) -> Result<(), ToolError> {
        ctx.open_url("login", "Log in.", "https://example.com/login").await?.complete();
        Ok(())
    }

    /// Asks the model and the client.
    #[tool]
    async fn survey(&self, ctx: &Ctx) -> Result<String, ToolError> {
        self.0.add();
        let (said, roots) =
            tokio::join!(ctx.sample("model", Sampling::new("Hi", 10)), ctx.roots("roots"));
        Ok(format!("{} {}", said?.text(), roots?[0].uri))
    }
}

fn desk(runs: &Counter) -> Server {
    server().mount(Desk(runs.clone())).mount(asker(runs))
}

fn model_and_roots(question: &Value) -> Value {
    match question["method"].as_str().unwrap() {
        "roots/list" => json!({"roots": [{"uri": "file:///project"}]}),
        _ => {
            json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hello"}})
        }
    }
}

#[tokio::test]
async fn the_code_before_a_question_runs_once() {
    for revision in since(V2025_06_18) {
        for tool in ["ask", "plain"] {
            let runs = Counter::default();
            let mut client = client(&desk(&runs), revision).answering(|_| yes());
            assert_eq!(client.call(tool, json!({})).await.unwrap().text(), "true");
            assert_eq!(runs.get(), 1, "{tool} at {revision}");
        }
    }
}

#[tokio::test]
async fn only_read_only_and_replay_run_again() {
    type Mark = fn(mcp_server::Tool) -> mcp_server::Tool;
    let marks: [(Mark, usize); 4] = [
        (|tool| tool.read_only(true), 2),
        (|tool| tool.replay(), 2),
        (|tool| tool.idempotent(true), 1),
        (|tool| tool.read_only(true).wait(), 1),
    ];
    for (mark, runs_in_2026) in marks {
        for (revision, expected) in [(OLD, 1), (NEW, runs_in_2026)] {
            let runs = Counter::default();
            let mut client =
                client(&server().mount(mark(asker(&runs))), revision).answering(|_| yes());
            assert_eq!(client.call("ask", json!({})).await.unwrap().text(), "true");
            assert_eq!(runs.get(), expected);
        }
    }
}

#[tokio::test]
async fn nothing_but_acceptance_is_a_yes() {
    let cases = [
        (yes(), false, "true"),
        (json!({"action": "accept"}), false, "true"),
        (accept(json!({"confirm": false})), false, "false"),
        (decline(), false, "false"),
        (cancel(), true, "dismissed"),
        (json!({"action": "maybe"}), true, "`action`"),
        (json!({}), true, "`action`"),
    ];
    for revision in since(V2025_06_18) {
        for tool in ["ask", "plain", "plain_replayed"] {
            for (answer, is_error, words) in cases.clone() {
                let mut client =
                    client(&desk(&Counter::default()), revision).answering(move |_| answer.clone());
                let result = client.call(tool, json!({})).await.unwrap();
                assert_eq!(result.is_error(), is_error, "{tool} at {revision}: {result:?}");
                assert!(result.text().contains(words), "{tool} at {revision}: {result:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_form_is_read_as_arguments_are() {
    let cases = [
        (accept(json!({"name": "Ada", "seats": 2})), "Ada x2"),
        (accept(json!({"name": "Ada", "seats": "2"})), "Ada x2"),
        (accept(json!({"name": "Ada", "seats": 9})), "does not fit"),
        (accept(json!({"seats": 2})), "does not fit"),
        (decline(), "declined"),
    ];
    for revision in since(V2025_06_18) {
        for (answer, words) in cases.clone() {
            let mut client =
                client(&desk(&Counter::default()), revision).answering(move |question| {
                    let fields = &question["params"]["requestedSchema"]["properties"];
                    assert_eq!(keys(fields), ["name", "seats"]);
                    assert_eq!(fields["seats"]["maximum"], 8);
                    answer.clone()
                });
            let said = client.call("form", json!({})).await.unwrap().text();
            assert!(said.contains(words), "at {revision}: {said}");
        }
    }
}

#[tokio::test]
async fn a_form_can_have_a_written_schema() {
    let tool = simple("pick", |ctx| async move {
        let schema =
            json!({"type": "object", "properties": {"n": {"type": "integer", "maximum": 3}}});
        Ok::<_, ToolError>(ctx.ask_with_schema::<Value>("n", "Pick.", schema).await?.to_string())
    });
    let server = server().mount(tool);
    for revision in since(V2025_06_18) {
        for (n, words) in [(3, r#"{"n":3}"#), (4, "does not fit")] {
            let mut client =
                client(&server, revision).answering(move |_| accept(json!({ "n": n })));
            assert!(client.call("pick", json!({})).await.unwrap().text().contains(words));
        }
    }
}

static LARGEST: AtomicU8 = AtomicU8::new(0);

/// Its schema differs from one question to the next.
#[derive(serde::Deserialize)]
struct Bounded {
    n: u8,
}

impl schemars::JsonSchema for Bounded {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Bounded".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let n = json!({"type": "integer", "maximum": LARGEST.load(SeqCst)});
        schemars::json_schema!({"type": "object", "properties": {"n": n}, "required": ["n"]})
    }
}

#[tokio::test]
async fn each_form_is_held_to_the_schema_that_its_type_has_now() {
    let derived = simple("derived", |ctx| async move {
        Ok::<_, ToolError>(ctx.ask::<Bounded>("n", "Pick.").await?.n)
    });
    let written = simple("written", |ctx| async move {
        let schema = mcp_server::Profile::Exact.input_schema::<Bounded>();
        Ok::<_, ToolError>(ctx.ask_with_schema::<Bounded>("n", "Pick.", schema).await?.n)
    });
    let server = server().mount(derived).mount(written);
    let mut client = client(&server, NEW).answering(|_| accept(json!({"n": 4})));
    for largest in [5, 5, 3, 3, 4] {
        LARGEST.store(largest, SeqCst);
        for tool in ["derived", "written"] {
            let result = client.call(tool, json!({})).await.unwrap();
            assert_eq!(result.is_error(), largest < 4, "{tool} up to {largest}: {result:?}");
        }
    }
}

#[tokio::test]
async fn a_question_that_a_revision_lacks_is_unsupported() {
    for (tool, first) in [("ask", V2025_06_18), ("order", OLD), ("visit", OLD)] {
        for revision in ALL {
            let mut client = client(&desk(&Counter::default()), revision)
                .answering(|_| accept(json!({"toppings": ["Capers"]})));
            let result = client.call(tool, json!({})).await.unwrap();
            assert_eq!(result.is_error(), revision < first, "{tool} at {revision}: {result:?}");
            assert_eq!(result.text().contains("cannot be asked"), revision < first);
        }
    }
}

#[tokio::test]
async fn a_visit_is_completed_only_where_there_is_a_message_for_it() {
    let server = desk(&Counter::default());
    let mut old = Wire::open(&server, OLD).await;
    let id = old.start("visit");
    let question = old.next().await;
    assert_eq!(question["params"]["url"], "https://example.com/login");
    old.answer(&question, json!({"action": "accept"}));
    old.reply(id).await;
    assert_eq!(old.aside[0]["method"], "notifications/elicitation/complete");
    assert_eq!(old.aside[0]["params"]["elicitationId"], question["params"]["elicitationId"]);

    let mut new = client(&server, NEW).answering(|question| {
        assert_eq!(keys(&question["params"]), ["message", "mode", "url"]);
        json!({"action": "accept"})
    });
    assert!(!new.call("visit", json!({})).await.unwrap().is_error());
    assert!(new.notifications().is_empty());
}

#[tokio::test]
async fn every_revision_has_sampling_and_roots() {
    for revision in ALL {
        let runs = Counter::default();
        let mut client = client(&desk(&runs), revision).answering(model_and_roots);
        assert_eq!(client.call("survey", json!({})).await.unwrap().text(), "Hello file:///project");
        assert_eq!(runs.get(), 1);
    }
}

#[tokio::test]
async fn joined_questions_go_out_together() {
    let server = desk(&Counter::default());
    let asked = Wire::open(&server, NEW).await.call("survey").await;
    assert_eq!(keys(&asked["result"]["inputRequests"]), ["model", "roots"]);

    let mut wire = Wire::open(&server, OLD).await;
    let id = wire.start("survey");
    let questions = [wire.next().await, wire.next().await];
    questions.iter().rev().for_each(|question| wire.answer(question, model_and_roots(question)));
    assert_eq!(text(&wire.reply(id).await), "Hello file:///project");
}

#[tokio::test]
async fn a_failure_for_want_of_a_capability_names_it() {
    let server = desk(&Counter::default());
    for (tool, required) in [
        ("ask", json!({"elicitation": {"form": {}}})),
        ("plain", json!({"elicitation": {"form": {}}})),
        ("visit", json!({"elicitation": {"url": {}}})),
        ("survey", json!({"sampling": {}, "roots": {}})),
    ] {
        let error = client(&server, NEW).call(tool, json!({})).await.unwrap_err();
        assert_eq!(error.code, -32021);
        assert_eq!(error.data.unwrap()["requiredCapabilities"], required);
        let result = client(&server, OLD).call(tool, json!({})).await.unwrap();
        assert!(result.is_error() && result.text().contains("cannot be asked"));
    }
}

#[tokio::test]
async fn a_handler_can_do_without_an_unsupported_question() {
    let tool = simple("try", |ctx| async move { ctx.confirm("sure", "Sure?").await.is_ok() });
    let server = server().mount(tool);
    for revision in ALL {
        assert_eq!(client(&server, revision).call("try", json!({})).await.unwrap().text(), "false");
    }
}

#[tokio::test]
async fn prompts_and_resources_ask_too() {
    for (revision, waits, expected) in [(V2025_06_18, false, 2), (NEW, false, 4), (NEW, true, 2)] {
        let runs = Counter::default();
        let counted = runs.clone();
        let body = move |(), ctx: Ctx| {
            counted.add();
            async move { Ok::<_, ToolError>(ctx.confirm("sure", "Sure?").await?.to_string()) }
        };
        let prompt = Prompt::with_args("p", (), body.clone());
        let resource = Resource::with_args("r", "app://r", (), body);
        let server = match waits {
            true => server().mount(prompt.wait()).mount(resource.wait()),
            false => server().mount(prompt).mount(resource),
        };
        let mut client = client(&server, revision).answering(|_| yes());
        assert_eq!(client.prompt("p", json!({})).await.unwrap().text(), "true");
        assert_eq!(client.read("app://r").await.unwrap().text(), "true");
        assert_eq!(runs.get(), expected);
    }
}

#[tokio::test]
async fn a_key_that_is_used_twice_gets_two_answers() {
    let twice = || {
        simple("twice", |ctx| async move {
            let first = ctx.confirm("sure", "Sure?").await?;
            Ok::<_, ToolError>(format!("{first} {}", ctx.confirm("sure", "Sure?").await?))
        })
    };
    for (revision, tool) in [(OLD, twice()), (NEW, twice()), (NEW, twice().replay())] {
        // One seat is enough for any number of rounds.
        let server = server().limits(|limits| limits.waiting_calls = 1).mount(tool);
        let mut answers = vec![decline(), yes()];
        let mut client = client(&server, revision).answering(move |_| answers.pop().unwrap());
        assert_eq!(client.call("twice", json!({})).await.unwrap().text(), "true false");
    }
}

#[tokio::test(start_paused = true)]
async fn a_second_or_foreign_answer_changes_nothing() {
    let server = desk(&Counter::default());
    let (mut wire, mut other) = (Wire::open(&server, OLD).await, Wire::open(&server, OLD).await);
    let id = wire.start("ask");
    let question = wire.next().await;
    other.answer(&question, yes());
    wire.assert_quiet().await;
    wire.answer(&question, decline());
    wire.answer(&question, yes());
    assert_eq!(text(&wire.reply(id).await), "false");

    wire.start("ask");
    assert_ne!(wire.next().await["id"], question["id"]);
    wire.answer(&question, yes());
    wire.assert_quiet().await;
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_question_expires_and_is_withdrawn() {
    let mut wire = Wire::open(&desk(&Counter::default()), OLD).await;
    let id = wire.start("ask");
    let question = wire.next().await;
    sleep(601 * SECOND).await;
    assert!(text(&wire.reply(id).await).contains("not answered in time"));
    let withdrawn = wire.aside.remove(0);
    assert_eq!(withdrawn["method"], "notifications/cancelled");
    assert_eq!(withdrawn["params"]["requestId"], question["id"]);
    wire.answer(&question, yes());
    wire.assert_quiet().await;
}

#[tokio::test]
async fn an_error_from_the_client_fails_the_question() {
    let mut wire = Wire::open(&desk(&Counter::default()), OLD).await;
    let id = wire.start("ask");
    let question = wire.next().await;
    let error = json!({"code": -1, "message": "no screen"});
    wire.write(json!({"jsonrpc": "2.0", "id": question["id"], "error": error}));
    assert!(text(&wire.reply(id).await).contains("no screen"));
}

#[tokio::test]
async fn waiting_calls_are_capped_overall_and_for_each_principal() {
    for revision in [OLD, NEW] {
        let server = desk(&Counter::default())
            .limits(|limits| (limits.waiting_calls, limits.waiting_calls_per_principal) = (2, 1));
        let mut wires = Vec::new();
        for (name, limit) in [
            ("ada", None),
            ("ada", Some("`waiting_calls_per_principal`")),
            ("bob", None),
            ("cy", Some("`waiting_calls`")),
        ] {
            let mut wire = Wire::open_as(&server, revision, caller(name)).await;
            wire.start("ask");
            let message = wire.next().await;
            match limit {
                None => assert!(message.to_string().contains("elicitation/create"), "{message}"),
                Some(limit) if revision == NEW => assert_error(&message, code::OVERLOADED, limit),
                Some(limit) => assert!(text(&message).contains(limit)),
            }
            wires.push(wire);
        }
    }
}

#[tokio::test]
async fn a_no_in_any_spelling_is_never_a_yes() {
    let sure =
        simple("sure", |ctx: Ctx| async move { format!("{:?}", ctx.confirm("k", "Sure?").await) });
    let server = server().mount(sure);
    for (content, expected) in [
        (json!({"confirm": "False"}), "Ok(false)"),
        (json!({"confirm": "no"}), "Ok(false)"),
        (json!({"confirm": 0}), "Ok(false)"),
        (json!(false), "Err(Invalid"),
        (json!({"confirm": true, "note": "go on"}), "Ok(true)"),
    ] {
        let mut client = client(&server, NEW).answering(move |_| accept(content.clone()));
        let said = client.call("sure", json!({})).await.unwrap().text();
        assert!(said.starts_with(expected), "{said} is not {expected}");
    }
}

#[tokio::test]
async fn a_form_that_is_no_struct_says_so() {
    let name = simple("name", |ctx: Ctx| async move { ctx.ask::<String>("k", "Name?").await });
    let mut client = client(&server().mount(name), NEW).answering(|_| yes());
    assert!(client.call("name", json!({})).await.unwrap().text().contains("a form is a struct"));
}
