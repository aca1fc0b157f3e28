//! The workloads: what is sent, which answer is right, and what we aim for.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::protocol::{ID, Request};

/// The name of the workload that others are held against.
pub const SMALL_CALL: &str = "call-2026";

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Stateless,
    StatelessWithJwt,
    Session,
    HttpSse,
    Stdio,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// The best peer needs at least this many times our CPU time.
    Cheaper(f64),
    /// We answer at least this many times the best peer's requests per second.
    Faster(f64),
    /// We need at most this many times the CPU time of our own small call.
    NearSmallCall(f64),
    /// Shown beside our own small call, with no limit.
    BesideSmallCall,
}

enum Expected {
    Number(f64),
    /// A JSON pointer into the result, and the string there.
    Text(&'static str, String),
    Tools(usize),
    Table(Value),
    DoneAfterProgress(usize),
}

pub struct Workload {
    pub name: &'static str,
    pub title: &'static str,
    pub transport: Transport,
    pub request: Request,
    /// A request that breaks the advertised bounds, and that ours must refuse.
    pub out_of_bounds: Option<Request>,
    /// The server's `--tools`.
    pub tools: Option<usize>,
    /// Slow requests get longer rounds, so that those cut off at the end stay a small share.
    pub round_factor: u64,
    pub target: Target,
    expected: Expected,
}

impl Workload {
    /// Checks the messages that answered the request.
    pub fn check(&self, messages: &[Value]) -> Result<()> {
        let (answer, notifications) = messages.split_last().context("no answer")?;
        let result = &answer["result"];
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        let is_right = match &self.expected {
            Expected::Number(number) => text.parse() == Ok(*number),
            Expected::Text(pointer, text) => result.pointer(pointer).is_some_and(|at| at == text),
            Expected::Tools(count) => result["tools"].as_array().map(Vec::len) == Some(*count),
            Expected::Table(table) => {
                let as_text = serde_json::from_str::<Value>(text);
                result["structuredContent"] == *table && as_text.is_ok_and(|read| read == *table)
            }
            Expected::DoneAfterProgress(steps) => {
                let is_progress = |message: &&Value| message["method"] == "notifications/progress";
                let seen = notifications.iter().filter(is_progress).count();
                ensure!(seen == *steps, "sent {seen} of {steps} progress notifications");
                text == "done"
            }
        };
        let is_right = is_right && answer["id"] == ID && !is_refusal(answer);
        ensure!(is_right, "answered `{:.200}`", answer.to_string());
        Ok(())
    }

    fn over(self, transport: Transport) -> Self {
        Self { transport, ..self }
    }

    fn named(self, name: &'static str, title: &'static str, target: Target) -> Self {
        Self { name, title, target, ..self }
    }
}

pub fn is_refusal(answer: &Value) -> bool {
    answer.get("error").is_some() || answer["result"]["isError"] == true
}

pub fn all() -> Vec<Workload> {
    use Target::{BesideSmallCall, Cheaper, Faster, NearSmallCall};
    use Transport::{HttpSse, Session, StatelessWithJwt, Stdio};
    let small = small_call;
    vec![
        small(),
        small().over(Session).named("call-2025", "small call, 2025 session", Cheaper(3.0)),
        small().over(HttpSse).named("call-sse", "small call, HTTP+SSE", NearSmallCall(2.5)),
        // "Does not grow", with room for the noise between rounds.
        among(1000, small()).named("call-many", "small call, 1,000 tools", NearSmallCall(1.1)),
        repair().named("call-repair", "small call, \"5\" for 5", BesideSmallCall),
        list(3).named("list-3", "tools/list, 3 tools", Cheaper(3.0)),
        list(100).named("list-100", "tools/list, 100 tools", Cheaper(5.0)),
        order().named("nested", "40 nested objects with bounds", Cheaper(2.0)),
        rows().named("rows", "structured result, 1,000 rows", Cheaper(3.0)),
        echo(64 << 10, 1).named("echo-64k", "echo, 64 KiB", Cheaper(2.0)),
        echo(1 << 20, 3).named("echo-1m", "echo, 1 MiB", Cheaper(2.0)),
        small().over(Stdio).named("stdio", "stdio, 64 calls in flight", Faster(10.0)),
        prompt().named("prompt", "prompt", Cheaper(2.0)),
        resource().named("resource", "templated resource", Cheaper(2.0)),
        image().named("image", "image result, 48 KiB", Cheaper(2.0)),
        progress().named("progress", "call with 3 progress reports", Cheaper(2.0)),
        small().over(StatelessWithJwt).named("jwt", "small call with an RS256 JWT", Cheaper(2.0)),
    ]
}

pub fn small_call() -> Workload {
    Workload {
        name: SMALL_CALL,
        title: "small call, 2026",
        transport: Transport::Stateless,
        request: Request::call("add", json!({"a": 5, "b": 3})),
        out_of_bounds: None,
        tools: None,
        round_factor: 1,
        target: Target::Cheaper(3.0),
        expected: Expected::Number(8.0),
    }
}

fn exchange(request: Request, expected: Expected) -> Workload {
    Workload { request, expected, ..small_call() }
}

fn among(tools: usize, workload: Workload) -> Workload {
    Workload { tools: Some(tools), ..workload }
}

fn repair() -> Workload {
    let request = Request::call("add", json!({"a": "5", "b": 3}));
    exchange(request, Expected::Number(8.0))
}

fn list(tools: usize) -> Workload {
    let request = Request::new("tools/list", json!({}));
    among(tools, exchange(request, Expected::Tools(tools)))
}

fn order() -> Workload {
    let order = |quantities: std::ops::Range<u32>| {
        let item = |quantity| {
            let price = json!({"amount": 2.5, "currency": "EUR"});
            let sku = format!("SKU-{quantity:05}");
            json!({"sku": sku, "quantity": quantity, "tags": ["new", "fragile"], "price": price})
        };
        Request::call("order", json!({"items": Vec::from_iter(quantities.map(item))}))
    };
    let total = 2.5 * f64::from((1..41).sum::<u32>());
    Workload {
        out_of_bounds: Some(order(0..40)),
        ..exchange(order(1..41), Expected::Number(total))
    }
}

fn rows() -> Workload {
    let row = |id: u32| {
        let (name, score) = (format!("row {id}"), f64::from(id) + 0.5);
        json!({"id": id, "name": name, "score": score, "active": id.is_multiple_of(2)})
    };
    let table = json!({"rows": Vec::from_iter((0..1000).map(row))});
    let request = Request::call("rows", json!({"count": 1000}));
    Workload { round_factor: 2, ..exchange(request, Expected::Table(table)) }
}

fn echo(bytes: usize, round_factor: u64) -> Workload {
    let line = "The \"quick\" brown fox jumps over the lazy dog in C:\\temp, \
                and then orders a café in 東京 for 5 € 🦊.\n";
    let mut text = line.repeat(bytes / line.len() + 1);
    text.truncate(text.floor_char_boundary(bytes));
    let request = Request::call("echo", json!({"text": text}));
    Workload { round_factor, ..exchange(request, Expected::Text("/content/0/text", text)) }
}

fn prompt() -> Workload {
    let params = json!({"name": "summarize", "arguments": {"topic": "bees"}});
    let text = "Search my notes for bees and summarize them.".into();
    let expected = Expected::Text("/messages/0/content/text", text);
    exchange(Request::new("prompts/get", params), expected)
}

fn resource() -> Workload {
    let request = Request::new("resources/read", json!({"uri": "note://42"}));
    let expected = Expected::Text("/contents/0/text", "This is note 42.".into());
    exchange(request, expected)
}

fn image() -> Workload {
    let bytes: Vec<u8> = (0..=250).cycle().take(48 << 10).collect();
    let expected = Expected::Text("/content/0/data", BASE64_STANDARD.encode(bytes));
    exchange(Request::call("image", json!({})), expected)
}

fn progress() -> Workload {
    let mut request = Request::call("steps", json!({"count": 3}));
    request.params["_meta"] = json!({"progressToken": ID});
    exchange(request, Expected::DoneAfterProgress(3))
}

#[test]
fn only_the_right_answer_passes() {
    let answer = |id: u64, text: &str, is_error: bool| {
        [json!({"id": id, "result": {"content": [{"text": text}], "isError": is_error}})]
    };
    assert!(small_call().check(&answer(ID, "8", false)).is_ok());
    assert!(small_call().check(&answer(ID, "9", false)).is_err());
    assert!(small_call().check(&answer(ID, "8", true)).is_err());
    assert!(small_call().check(&answer(1, "8", false)).is_err());
    assert!(progress().check(&answer(ID, "done", false)).is_err());
    for workload in all() {
        assert!(workload.check(&[json!({"id": ID, "result": {}})]).is_err());
    }
}
