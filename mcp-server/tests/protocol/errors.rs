//! No error is replaced by another, none leaks, and none is empty.

use std::{error::Error, io};

use anyhow::Context;
use mcp_server::{
    Arg, Content, Ctx, Group, Json, Mount, Page, Prompt, QuestionError, Resource, ResourceInfo,
    RpcError, Server, TaskSupport, Tool, ToolError, ToolResult, prompt, resource, tool, tools,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{support::*, tasks};

const KEY: &str = "https://api.example/?key=hunter2";

fn fetch() -> io::Result<String> {
    Err(io::Error::other(KEY))
}

fn fail_with_anyhow(how: &str) -> anyhow::Result<String> {
    match how {
        "bail" => anyhow::bail!("Own words."),
        "format" => anyhow::bail!("Own {}.", how.replace("format", "words")),
        "context" => fetch().context("Own words."),
        "option" => None.context("Own words."),
        "protocol" => Err(RpcError::new(-32050, "Own words."))?,
        _ => Ok(fetch()?),
    }
}

fn fail_with_box(how: &str) -> Result<String, Box<dyn Error + Send + Sync>> {
    match how {
        "bail" => Err("Own words.")?,
        "foreign" => Ok(fetch()?),
        "protocol" => Err(RpcError::new(-32050, "Own words."))?,
        _ => Err(String::from("Own words."))?,
    }
}

#[tool]
async fn with_anyhow(how: &str) -> anyhow::Result<&str> {
    fail_with_anyhow(how).map(|_| how)
}

#[tool]
fn with_box(how: &str) -> Result<String, Box<dyn Error>> {
    fail_with_box(how).map_err(|error| error as _)
}

#[tool]
async fn with_borrowed_box(how: &str) -> Result<String, Box<dyn Error + '_>> {
    Ok(fetch()? + how)
}

#[prompt]
async fn prompt_with_anyhow(how: String) -> anyhow::Result<String> {
    fail_with_anyhow(&how)
}

#[resource(uri = "fail://{how}")]
async fn resource_with_anyhow(how: String) -> Option<anyhow::Result<String>> {
    Some(fail_with_anyhow(&how))
}

#[tokio::test]
async fn the_model_reads_the_authors_words_and_never_a_foreign_error() {
    let how = || Arg::<String>::new("how");
    let server =
        server()
            .mount(tools![
                with_anyhow,
                with_box,
                with_borrowed_box,
                prompt_with_anyhow,
                resource_with_anyhow
            ])
            .mount(Tool::with_args("built_anyhow", how(), |how, _| async move {
                fail_with_anyhow(&how)
            }))
            .mount(Tool::with_args("built_box", how(), |how, _| async move { fail_with_box(&how) }))
            .mount(simple("named", |_| async { fetch() }));
    let mut client = client(&server, NEW);
    for how in ["bail", "format", "context", "option", "foreign"] {
        let mut texts = Vec::new();
        for tool in ["with_anyhow", "with_box", "built_anyhow", "built_box"] {
            let result = client.call(tool, json!({ "how": how })).await.unwrap();
            assert!(result.is_error());
            texts.push(result.text());
        }
        texts.push(
            client.prompt("prompt_with_anyhow", json!({ "how": how })).await.unwrap_err().message,
        );
        texts.push(client.read(&format!("fail://{how}")).await.unwrap_err().message);
        let expected =
            if how == "foreign" { "Internal error; the server's log" } else { "Own words." };
        assert!(
            texts.iter().all(|text| text.starts_with(expected) && !text.contains("hunter2")),
            "{how}: {texts:?}"
        );
    }
    for tool in ["with_anyhow", "with_box", "built_anyhow", "built_box"] {
        assert_eq!(client.call(tool, json!({"how": "protocol"})).await.unwrap_err().code, -32050);
    }
    let borrowed = client.call("with_borrowed_box", json!({"how": ""})).await.unwrap();
    assert!(borrowed.text().starts_with("Internal error"));
    assert_eq!(client.call("named", json!({})).await.unwrap().text(), KEY);
}

fn gone() -> RpcError {
    RpcError::new(-32002, "gone").with_data(json!({"since": 2020}))
}

#[tool]
async fn direct() -> Result<Json<u8>, RpcError> {
    Err(gone())
}

#[tool]
fn converted() -> Result<(), ToolError> {
    Err(gone())?
}

#[tool]
async fn boxed() -> Result<(), Box<RpcError>> {
    Err(Box::new(gone()))
}

#[tool]
async fn unboxed() -> Result<(), ToolError> {
    Ok(boxed().await?)
}

#[tokio::test]
async fn a_protocol_error_is_sent_as_it_is() {
    let failing = async || Err::<String, _>(gone());
    let resource = Resource::with_args("r", "app://r", (), move |(), _| failing());
    let server = server()
        .mount(tools![direct, converted, boxed, unboxed])
        .mount(simple("built", move |_| failing()))
        .mount(Prompt::with_args("p", (), move |(), _| failing()))
        .mount(resource.list(|_, _| async { Err::<Vec<ResourceInfo>, _>(gone()) }));
    let mut client = client(&server, OLD);
    for (method, params) in [
        ("tools/call", json!({"name": "direct"})),
        ("tools/call", json!({"name": "converted"})),
        ("tools/call", json!({"name": "boxed"})),
        ("tools/call", json!({"name": "unboxed"})),
        ("tools/call", json!({"name": "built"})),
        ("prompts/get", json!({"name": "p"})),
        ("resources/read", json!({"uri": "app://r"})),
        ("resources/list", json!({})),
    ] {
        assert_eq!(client.request(method, params.clone()).await.unwrap_err(), gone(), "{params}");
    }
}

#[tokio::test]
async fn only_a_questions_own_error_asks_for_a_capability() {
    let copes = simple("copes", |ctx| async move {
        assert!(matches!(ctx.confirm("sure", "Sure?").await, Err(QuestionError::Unsupported(_))));
        Err::<(), _>("Disk full after 2 files")
    });
    let through_anyhow =
        simple("anyhow", |ctx| async move { anyhow::Ok(ctx.confirm("sure", "Sure?").await?) });
    let server = server().mount(copes).mount(through_anyhow).mount(asker(&Counter::default()));
    let mut client = client(&server, NEW);
    let result = client.call("copes", json!({})).await.unwrap();
    assert_eq!((result.is_error(), result.text().as_str()), (true, "Disk full after 2 files"));
    for tool in ["ask", "anyhow"] {
        assert_eq!(client.call(tool, json!({})).await.unwrap_err().code, -32021);
    }
}

/// The tool `ask`, which takes `seconds` to undo its work if its question gets no answer.
fn undoer(undone: &Counter, seconds: u32) -> Tool {
    let undone = undone.clone();
    simple("ask", move |ctx| {
        let undone = undone.clone();
        async move {
            if ctx.confirm("sure", "Sure?").await.is_err() {
                sleep(seconds * SECOND).await;
                undone.add();
            }
        }
    })
}

#[tokio::test(start_paused = true)]
async fn a_handler_whose_question_expires_can_undo_its_work() {
    for revision in [OLD, NEW] {
        let undone = Counter::default();
        let mut wire = Wire::open(&server().mount(undoer(&undone, 60)), revision).await;
        wire.start("ask");
        wire.next().await;
        sleep(610 * SECOND).await;
        drop(wire);
        sleep(60 * SECOND).await;
        assert_eq!(undone.get(), 1, "{revision}");
    }
}

#[tokio::test(start_paused = true)]
async fn so_can_a_task_that_expires_and_a_call_at_shutdown() {
    let undone = Counter::default();
    let tool = undoer(&undone, 5).task(TaskSupport::Optional);
    let server = server().mount(tool);
    let mut wire = Wire::open(&server, NEW).await.with_tasks();
    tasks::start(&mut wire, "ask").await;
    sleep(3610 * SECOND).await;
    assert_eq!(undone.get(), 1);

    Wire::open(&server, NEW).await.call("ask").await;
    assert!(server.shut_down().await);
    assert_eq!(undone.get(), 2);
}

#[tokio::test]
async fn a_handler_can_cope_with_a_question_for_which_there_is_no_room() {
    let copes =
        simple("ask", |ctx| async move { format!("{:?}", ctx.confirm("sure", "Sure?").await) });
    let server = server().limits(|limits| limits.waiting_calls = 0).mount(copes);
    for revision in [OLD, NEW] {
        let reply = Wire::open(&server, revision).await.call("ask").await;
        assert!(text(&reply).starts_with("Err(Failed(\"the limit `waiting_calls`"), "{reply}");
    }
}

async fn pages(cursor: Option<String>, _ctx: &Ctx) -> Result<Page<ResourceInfo>, ToolError> {
    let start: u32 = cursor.map_or(Ok(0), |cursor| cursor.parse())?;
    if start == 2 {
        fetch()?;
    }
    let info = ResourceInfo::new(format!("book://page/{start}"), "page");
    Ok(Page::new(vec![info], Some((start + 1).to_string())))
}

#[resource(uri = "book://page/{number}", list = pages)]
async fn page(number: u32) -> String {
    number.to_string()
}

#[tokio::test]
async fn a_bad_cursor_is_the_clients_fault_and_a_failed_listing_is_ours() {
    // A cursor holds across restarts and replicas.
    let list = async |cursor: Value| {
        let mut client = client(&server().mount(tools![page]), NEW);
        client.request("resources/list", json!({ "cursor": cursor })).await
    };
    let second = list(Value::Null).await.unwrap()["nextCursor"].clone();
    let cursor = second.as_str().unwrap();
    for bad in [
        format!("{cursor}x"),
        cursor.replace(":1", ":abc"),
        "l:20:book://page/{number}:abc".into(),
        "1".into(),
    ] {
        assert_eq!(list(json!(bad)).await.unwrap_err().code, -32602, "{bad}");
    }
    let third = list(second).await.unwrap()["nextCursor"].clone();
    assert_eq!(list(third).await.unwrap_err().code, -32603);
}

async fn content_of(tool: impl Mount) -> Value {
    let server: Server = server().mount(Group::new().with(tool));
    client(&server, NEW).call("t", json!({})).await.unwrap()["content"].clone()
}

#[tokio::test]
async fn a_result_is_never_empty_but_an_empty_string_is_data() {
    let only = |text: &str| json!([{"type": "text", "text": text}]);
    let (no_content, no_message) =
        (only("The tool returned no content."), only("The tool failed without a message."));
    assert_eq!(content_of(simple("t", |_| async { Vec::<Content>::new() })).await, no_content);
    assert_eq!(content_of(simple("t", |_| async { ToolResult::default() })).await, no_content);
    assert_eq!(content_of(simple("t", |_| async { Err::<(), _>("") })).await, no_message);
    assert_eq!(content_of(simple("t", |_| async { ToolResult::error(" ") })).await, no_message);
    assert_eq!(content_of(simple("t", |_| async { "" })).await, only(""));
    assert_eq!(
        content_of(simple("t", |_| async { Vec::<Content>::new() }).unchecked()).await,
        json!([])
    );

    let prompt = Prompt::with_args("p", (), |(), _| async { Err::<String, _>("") });
    let error = client(&server().mount(prompt), NEW).prompt("p", json!({})).await.unwrap_err();
    assert_eq!(error.message, "The call failed without a message.");
}
