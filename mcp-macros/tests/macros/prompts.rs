//! `#[prompt]`.

use mcp_server::{
    Arg, Content, Ctx, Prompt, PromptMessage, PromptResult, ToolError, Typed, prompt, service,
    tools,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{client, list, suggestions};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Kind,
    Blunt,
}

async fn files(typed: Typed, _ctx: &Ctx) -> Vec<String> {
    vec![format!("{}.rs", typed.value)]
}

/// Review a file.
#[prompt(name = "code review", title = "Review", icon = "https://example.com/a.png", meta("a" = 1))]
fn review(
    /// Which file.
    #[arg(complete = files)]
    file: &str,
    #[arg(default = 3, max = 9)] points: u8,
    tone: Option<Tone>,
) -> String {
    format!("{file} {points} {tone:?}")
}

#[tokio::test]
async fn the_signature_is_the_listing() {
    let prompt = list(&mut client(tools![review]), "prompts").await.remove(0);
    assert_eq!((&prompt["name"], &prompt["title"]), (&json!("code review"), &json!("Review")));
    assert_eq!(
        (&prompt["description"], &prompt["_meta"]),
        (&json!("Review a file."), &json!({"a": 1}))
    );
    assert_eq!(prompt["icons"][0]["src"], "https://example.com/a.png");
    assert_eq!(prompt["arguments"][0]["description"], "Which file.");
    let arguments = prompt["arguments"].as_array().unwrap().iter();
    let arguments: Vec<_> =
        arguments.map(|one| json!([one["name"], one["required"] == true])).collect();
    assert_eq!(json!(arguments), json!([["file", true], ["points", false], ["tone", false]]));
}

#[tokio::test]
async fn text_arguments_become_their_types() {
    let mut client = client(tools![review]);
    let arguments = json!({"file": "a", "points": "5", "tone": "blunt"});
    assert_eq!(client.prompt("code review", arguments).await.unwrap().text(), "a 5 Some(Blunt)");
    let error =
        client.prompt("code review", json!({"file": "a", "points": "10"})).await.unwrap_err();
    assert!(error.code == -32602 && error.message.contains("points"), "{error:?}");
}

#[tokio::test]
async fn functions_methods_and_enums_complete() {
    struct Team(&'static str);

    #[service]
    impl Team {
        async fn members(&self, _typed: Typed, _ctx: &Ctx) -> Result<Vec<String>, ToolError> {
            Ok(vec![self.0.into()])
        }

        #[prompt]
        async fn greet(#[arg(rename = "who", complete = Self::members)] member: String) -> String {
            member
        }
    }

    let mut client = client(tools![review].with(Team("ops")));
    let of = |name| json!({"type": "ref/prompt", "name": name});
    assert_eq!(suggestions(&mut client, of("code review"), "file", "a").await, json!(["a.rs"]));
    assert_eq!(suggestions(&mut client, of("code review"), "tone", "b").await, json!(["blunt"]));
    assert_eq!(suggestions(&mut client, of("greet"), "who", "").await, json!(["ops"]));
}

#[tokio::test]
async fn every_return_type_gives_messages() {
    macro_rules! check {
        ($($ty:ty = $value:expr => $($role:literal),*;)*) => {$({
            #[prompt]
            async fn give() -> $ty {
                $value
            }
            let result = client(tools![give]).prompt("give", json!({})).await.unwrap();
            let content = json!({"type": "text", "text": "a"});
            assert_eq!(result["messages"], json!([$({"role": $role, "content": content}),*]));
        })*};
    }
    check! {
        &'static str = "a" => "user";
        Content = Content::text("a") => "user";
        Vec<Content> = vec!["a".into(), "a".into()] => "user", "user";
        PromptMessage = PromptMessage::assistant("a") => "assistant";
        Vec<PromptMessage> = vec![PromptMessage::user("a"), PromptMessage::assistant("a")] => "user", "assistant";
        Result<PromptResult, ToolError> = Ok(PromptResult::new([PromptMessage::user("a")])) => "user";
    }
}

#[tokio::test]
async fn a_failure_is_a_protocol_error_that_hides_a_foreign_cause() {
    #[prompt]
    async fn load() -> Result<String, ToolError> {
        Err(std::io::Error::other("secret").into())
    }

    let error = client(tools![load]).prompt("load", json!({})).await.unwrap_err();
    assert!(error.code == -32603 && !error.message.contains("secret"), "{error:?}");
}

#[tokio::test]
async fn the_builder_gives_the_same_listing() {
    /// Explain.
    #[prompt]
    async fn explain(topic: String) -> String {
        topic
    }

    let built = Prompt::with_args("explain", Arg::new("topic"), |topic, _| explain(topic));
    let built = list(&mut client(built.description("Explain.")), "prompts").await;
    assert_eq!(list(&mut client(tools![explain]), "prompts").await, built);
}
