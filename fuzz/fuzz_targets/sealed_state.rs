//! `requestState` and handles open only as they were sealed, and any answer can travel in them.

#![no_main]

use std::{sync::LazyLock, time::Duration};

use libfuzzer_sys::fuzz_target;
use mcp_fuzz::{ask, splice};
use mcp_server::{Ctx, Server, ToolError, tool, tools};
use serde_json::{Value, json};

/// Asks twice, so that the first answer is sealed and opened again.
#[tool(read_only)]
async fn twice(ctx: &Ctx) -> Result<bool, ToolError> {
    let first = ctx.confirm("x", "First?").await.unwrap_or_default();
    Ok(ctx.confirm("y", "Second?").await? && first)
}

/// Seals a value, and opens the handle and an edited one.
#[tool]
async fn handle(value: String, at: u8, removed: u8, ctx: &Ctx) {
    let handle = ctx.seal("fuzz", &value, Duration::from_secs(600)).unwrap();
    assert_eq!(ctx.unseal::<String>("fuzz", &handle).unwrap(), value);
    let edited = splice(&handle, (at, removed, &value));
    assert_eq!(ctx.unseal::<String>("fuzz", &edited).is_ok(), edited == handle);
}

static SERVER: LazyLock<Server> =
    LazyLock::new(|| Server::new("fuzz", "1").mount(tools![twice, handle]));

fn retry(state: &Value, responses: &str) -> Value {
    let members = format!(r#""name":"twice","requestState":{state},"inputResponses":{responses}"#);
    ask(&SERVER, "tools/call", &members)
}

fuzz_target!(|input: (u8, u8, &str)| {
    let (at, removed, text) = input;
    let arguments = json!({"value": text, "at": at, "removed": removed});
    let sealed = ask(&SERVER, "tools/call", &format!(r#""name":"handle","arguments":{arguments}"#));
    assert!(sealed["result"].is_object() && sealed["result"]["isError"] != true, "{sealed}");

    let state = ask(&SERVER, "tools/call", r#""name":"twice""#)["result"]["requestState"].take();
    let edited = Value::from(splice(state.as_str().expect("it asks"), input));
    assert_eq!(retry(&edited, "{}")["error"]["code"] == -32602, edited != state);

    for answer in [text.into(), format!(r#"{{"action":"accept","content":{{{text}}}}}"#)] {
        let next = retry(&state, &format!(r#"{{"x":{answer}}}"#))["result"]["requestState"].take();
        if next.is_string() {
            let last = retry(&next, r#"{"y":{"action":"decline"}}"#);
            assert!(last["result"].is_object(), "our own state was refused: {last}");
        }
    }
});
