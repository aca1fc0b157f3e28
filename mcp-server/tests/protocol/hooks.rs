//! Hooks: their order, the arguments that they see, retries, and the results that they make.

use std::sync::{Arc, Mutex};

use mcp_server::{
    Arg, Content, ContentKind, Ctx, Group, Json, Next, Outcome, Prompt, PromptResult, Resource,
    ResourceInfo, RpcError, Server, TaskSupport, ToolResult, tool, tools, types::json::JsonText,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::support::*;

type Journal<T> = Arc<Mutex<Vec<T>>>;

fn taken<T>(journal: &Journal<T>) -> Vec<T> {
    std::mem::take(&mut journal.lock().unwrap())
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Payee {
    #[serde(alias = "account")]
    iban: String,
}

#[tool]
async fn pay(
    #[arg(max = 5000)] amount: u64,
    #[arg(default = "EUR")] currency: String,
    to: Option<Payee>,
) -> String {
    format!("{amount} {currency} {}", to.map_or(String::new(), |payee| payee.iban))
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Card {
    number: &'static str,
}

#[tool]
async fn card() -> Json<Card> {
    Json(Card { number: "4111" })
}

#[tool]
async fn cards() -> Json<Vec<&'static str>> {
    Json(vec!["4111"])
}

#[tokio::test]
async fn the_first_hook_is_the_outermost_and_a_groups_are_inside_the_servers() {
    let journal = Journal::default();
    let hook = |name: &'static str| {
        let journal = Arc::clone(&journal);
        move |_: Ctx, next: Next| {
            journal.lock().unwrap().push(name);
            next
        }
    };
    let inner = Group::new()
        .with(simple("t", |_| async {}))
        .around(hook("inner 1"))
        .around(hook("inner 2"));
    let outer = Group::new().around(hook("outer")).with(inner);
    let server =
        server().around(hook("server 1")).mount(outer).mount(tools![card]).around(hook("server 2"));
    client(&server, NEW).call("t", json!({})).await.unwrap();
    assert_eq!(taken(&journal), ["server 1", "server 2", "outer", "inner 1", "inner 2"]);
    client(&server, NEW).call("card", json!({})).await.unwrap();
    assert_eq!(taken(&journal), ["server 1", "server 2"]);
}

#[tokio::test]
async fn a_hook_sees_the_arguments_that_the_handler_will_get() {
    let journal = Journal::<Value>::default();
    let seen = Arc::clone(&journal);
    let read = Resource::with_args("n", "note://{n}", Arg::<u128>::new("n"), |_, _| async { "" });
    let server = server().mount(tools![pay]).mount(read).around(move |_, next| {
        let seen = Arc::clone(&seen);
        async move {
            // The request's bytes are gone by then.
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
            seen.lock().unwrap().push(next.arguments().clone());
            next.await
        }
    });
    let mut client = client(&server, NEW);
    let paid = client.call("pay", json!({"amount": "1000", "to": "{\"account\": \"DE1\"}"})).await;
    assert_eq!(paid.unwrap().text(), "1000 EUR DE1");
    assert!(client.call("pay", json!({"amount": "many"})).await.unwrap().is_error());
    client.read("note://7").await.unwrap();
    client.read("note://18446744073709551617").await.unwrap();
    let expected = [
        json!({"amount": 1000, "currency": "EUR", "to": {"iban": "DE1"}}),
        json!({"amount": "many"}),
        json!({"n": 7}),
        json!({"n": "18446744073709551617"}),
    ];
    assert_eq!(taken(&journal), expected);
}

#[tokio::test]
async fn what_a_hook_supplies_is_checked_again_and_shown_to_the_hooks_inside() {
    let server = server()
        .mount(tools![pay])
        .around(|ctx, next| next.with_arguments(ctx.meta("use").unwrap()))
        .around(|_, next| async move {
            if next.arguments()["amount"] == 13 { Outcome::refused("Unlucky.") } else { next.await }
        });
    let mut wire = Wire::open(&server, NEW).await;
    let mut pay =
        async |arguments| wire.call_with(json!({"name": "pay", "_meta": {"use": arguments}})).await;
    assert_eq!(text(&pay(json!({"amount": "5"})).await), "5 EUR ");
    assert!(text(&pay(json!({"amount": 5001})).await).contains("`amount`"));
    assert_eq!(pay(json!({"amount": "13"})).await["error"]["message"], "Unlucky.");
}

#[tokio::test(start_paused = true)]
async fn a_hook_can_retry_even_after_a_timeout() {
    let runs = Counter::default();
    let counted = runs.clone();
    let flaky =
        mcp_server::Tool::with_args("flaky", Arg::<String>::new("word"), move |word, ctx: Ctx| {
            let run = counted.add();
            async move {
                assert!(!ctx.is_cancelled());
                match run % 3 {
                    1 => sleep(PATIENCE).await,
                    2 => return Err("Busy."),
                    _ => {}
                }
                Ok(ctx.blocking(move || word).await)
            }
        });
    let server = server().mount(flaky.timeout(SECOND).task(TaskSupport::Optional)).around(
        |_, next| async move {
            loop {
                let outcome = next.clone().await;
                if !outcome.is_error() {
                    return outcome;
                }
            }
        },
    );
    for mut client in [client(&server, OLD), client(&server, NEW).with_tasks()] {
        assert_eq!(client.call("flaky", json!({"word": "hi"})).await.unwrap().text(), "hi");
    }
    assert_eq!(runs.get(), 6);
}

#[tokio::test]
async fn hooks_wrap_listing_functions() {
    let doc =
        Resource::with_args("doc", "doc://{id}", Arg::<String>::new("id"), |id, _| async { id });
    let doc = doc.list(|_, _| async {
        vec![ResourceInfo::new("doc://a", "a"), ResourceInfo::new("doc://b", "b")]
    });
    let server = server().mount(doc).around(|ctx, next| async move {
        assert_eq!((ctx.method(), ctx.name()), ("resources/list", "doc://{id}"));
        let mut outcome = next.await;
        outcome.listed_resources().unwrap().items.pop();
        outcome
    });
    let listed = client(&server, OLD).request("resources/list", json!({})).await.unwrap();
    assert_eq!(column(&listed["resources"], "uri"), json!(["doc://a"]));
}

/// A server of structured results, whose hook changes them.
fn changing(change: fn(&mut ToolResult)) -> Server {
    server().mount(tools![card, cards]).around(move |_, next| async move {
        let mut outcome = next.await;
        change(outcome.tool_result().unwrap());
        outcome
    })
}

fn redact_text(result: &mut ToolResult) {
    for block in &mut result.content {
        if let ContentKind::Text(text) = &mut block.kind {
            *text = text.replace("4111", "****");
        }
    }
}

fn redact_structured(result: &mut ToolResult) {
    let redacted = result.structured.as_ref().unwrap().as_str().replace("4111", "****");
    result.structured =
        Some(JsonText::new(&serde_json::from_str::<Value>(&redacted).unwrap()).unwrap());
}

#[tokio::test]
async fn a_hook_sees_and_changes_the_text_beside_structured_content() {
    for revision in ALL {
        for tool in ["card", "cards"] {
            let call = async |server: Server| {
                client(&server, revision).call(tool, json!({})).await.unwrap()
            };
            let plain = call(server().mount(tools![card, cards])).await;
            assert_eq!(call(changing(|_| {})).await, plain);

            let echoed = call(changing(|result| {
                let seen = result.content[0].as_text().unwrap().to_owned();
                result.content.push(Content::text(seen));
            }));
            assert_eq!(echoed.await.text(), format!("{0}\n{0}", plain.text()));

            assert_eq!(
                call(changing(redact_text)).await.text(),
                plain.text().replace("4111", "****")
            );
            let redacted = call(changing(redact_structured)).await;
            assert_eq!(redacted.to_string(), plain.to_string().replace("4111", "****"));
        }
    }
}

#[tokio::test]
async fn a_cached_result_is_right_for_a_client_of_any_revision() {
    for first in ALL {
        let cache = Arc::new(Mutex::new(None::<String>));
        let cached = server().mount(tools![cards]).around(move |_, next| {
            let cache = Arc::clone(&cache);
            async move {
                if let Some(json) = cache.lock().unwrap().as_deref() {
                    return serde_json::from_str::<ToolResult>(json).unwrap().into();
                }
                let mut outcome = next.await;
                *cache.lock().unwrap() = serde_json::to_string(outcome.tool_result().unwrap()).ok();
                outcome
            }
        });
        for revision in [first].into_iter().chain(ALL) {
            let expected =
                client(&server().mount(tools![cards]), revision).call("cards", json!({})).await;
            assert_eq!(
                client(&cached, revision).call("cards", json!({})).await,
                expected,
                "{first}"
            );
        }
    }
}

#[tokio::test]
async fn what_a_hook_answers_is_held_to_the_kind_and_the_schema_of_the_call() {
    let prompt = Prompt::with_args("p", (), |(), _| async { "" });
    let server = server().mount(tools![card]).mount(prompt).around(|ctx, _| async move {
        match ctx.meta("give").unwrap().as_str().unwrap() {
            "tool" => ToolResult::text("No structured content.").into(),
            "prompt" => PromptResult::default().description("From the hook.").into(),
            _ => RpcError::new(-32050, "Not today.").into(),
        }
    });
    let mut wire = Wire::open(&server, OLD).await;
    let mut ask = async |method, name: &str, give: &str| {
        wire.request(method, json!({"name": name, "_meta": {"give": give}})).await
    };
    assert!(text(&ask("tools/call", "card", "tool").await).contains("output schema"));
    assert_error(&ask("tools/call", "card", "prompt").await, -32603, "another method");
    assert_error(&ask("prompts/get", "p", "tool").await, -32603, "another method");
    assert_eq!(ask("prompts/get", "p", "prompt").await["result"]["description"], "From the hook.");
    assert_error(&ask("prompts/get", "p", "error").await, -32050, "Not today.");
}

#[tokio::test]
async fn a_hook_sees_the_empty_list_of_php_as_the_handler_does() {
    let journal = Journal::default();
    let seen = Arc::clone(&journal);
    let server = server().mount(tools![card]).around(move |_, next| {
        seen.lock().unwrap().push(next.arguments().clone());
        async move {
            drop(next.clone().await);
            next.await
        }
    });
    let reply =
        Wire::open(&server, NEW).await.call_with(json!({"name": "card", "arguments": []})).await;
    assert_eq!(reply["result"]["structuredContent"], json!({"number": "4111"}));
    assert_eq!(taken(&journal), [json!({})]);
}
