//! Prompts and completion.

use mcp_server::{
    Ctx, PromptMessage, Revision::*, Server, ToolError, Typed, prompt, resource, tools,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Tone {
    Formal,
    Friendly,
    Terse,
}

async fn cities(typed: Typed, _ctx: &Ctx) -> Vec<String> {
    let tone = typed.others.get("tone").cloned().unwrap_or_default();
    (0..150).map(|n| format!("{}{tone}{n}", typed.value)).collect()
}

/// Write a postcard.
#[prompt(title = "Postcard")]
async fn postcard(
    /// Where from.
    #[arg(complete = cities)]
    city: String,
    tone: Option<Tone>,
    #[arg(default = 3, max = 9)] lines: u8,
) -> Vec<PromptMessage> {
    vec![PromptMessage::user(format!("{city} {tone:?} {lines}")), PromptMessage::assistant("Dear")]
}

/// Fails.
#[prompt]
fn broken() -> Result<String, ToolError> {
    Err("Out of ink.".into())
}

/// A sample of a tone.
#[resource(uri = "tone://{tone}")]
async fn sample(tone: Tone) -> String {
    format!("{tone:?}")
}

fn writer() -> Server {
    server().mount(tools![postcard, broken, sample])
}

#[tokio::test]
async fn a_prompt_lists_its_arguments() {
    for revision in ALL {
        let list = client(&writer(), revision).request("prompts/list", json!({})).await.unwrap();
        let first = &list["prompts"][0];
        assert_eq!(first["description"], "Write a postcard.");
        assert_eq!(first.get("title").is_some(), revision >= V2025_06_18);
        assert_eq!(column(&first["arguments"], "name"), json!(["city", "tone", "lines"]));
        assert_eq!(column(&first["arguments"], "required"), json!([true, false, false]));
        assert_eq!(first["arguments"][0]["description"], "Where from.");
    }
}

#[tokio::test]
async fn arguments_come_as_text_and_are_typed() {
    for revision in ALL {
        let mut client = client(&writer(), revision);
        let given = json!({"city": "7", "tone": "terse", "lines": "5"});
        let got = client.prompt("postcard", given).await.unwrap();
        assert_eq!(got.text(), "7 Some(Terse) 5\nDear");
        assert_eq!(column(&got["messages"], "role"), json!(["user", "assistant"]));
        let got = client.prompt("postcard", json!({"city": "Oslo"})).await.unwrap();
        assert_eq!(got.text(), "Oslo None 3\nDear");

        for (name, arguments, code, words) in [
            ("postcard", json!({}), -32602, "city"),
            ("postcard", json!({"city": "Oslo", "lines": "10"}), -32602, "lines"),
            ("letter", json!({}), -32602, "letter"),
            ("broken", json!({}), -32603, "Out of ink."),
        ] {
            let error = client.prompt(name, arguments).await.unwrap_err();
            assert!(error.code == code && error.message.contains(words), "{error}");
        }
    }
}

fn typing(reference: &Value, argument: &str, value: &str) -> Value {
    json!({"ref": reference, "argument": {"name": argument, "value": value}})
}

#[tokio::test]
async fn arguments_are_completed() {
    let prompt = json!({"type": "ref/prompt", "name": "postcard"});
    let template = json!({"type": "ref/resource", "uri": "tone://{tone}"});
    for revision in ALL {
        let mut wire = Wire::open(&writer(), revision).await;
        for (params, expected) in [
            (typing(&prompt, "tone", "F"), json!(["formal", "friendly"])),
            (typing(&template, "tone", "t"), json!(["terse"])),
            (typing(&prompt, "lines", ""), json!([])),
        ] {
            let reply = wire.request("completion/complete", params).await;
            assert_eq!(reply["result"]["completion"]["values"], expected);
        }

        let mut params = typing(&prompt, "city", "O");
        params["context"] = json!({"arguments": {"tone": "terse"}});
        let reply = wire.request("completion/complete", params).await;
        let completion = &reply["result"]["completion"];
        assert_eq!(completion["values"].as_array().unwrap().len(), 100);
        assert_eq!(completion["values"][0], "Oterse0");
        assert_eq!((&completion["total"], &completion["hasMore"]), (&json!(150), &json!(true)));

        for bad in [
            typing(&json!({"type": "ref/prompt", "name": "letter"}), "a", ""),
            typing(&json!({"type": "ref/tool", "name": "postcard"}), "a", ""),
            json!({ "ref": prompt }),
        ] {
            assert_error(&wire.request("completion/complete", bad).await, -32602, "`");
        }
    }
}
