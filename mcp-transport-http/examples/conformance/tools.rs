//! Tools that ask nothing.

use std::time::Duration;

use mcp_server::{Content, Ctx, ListKind, LogLevel, Registry, Tool, service};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::content::{embedded, image};

pub const POLL_AFTER: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(50);

pub struct Tools {
    pub registry: Registry,
}

#[service]
impl Tools {
    /// Return text.
    #[tool]
    async fn test_simple_text(&self) -> &'static str {
        "This is a simple text response for testing."
    }

    /// Return a picture.
    #[tool]
    async fn test_image_content(&self) -> Content {
        image()
    }

    /// Return a sound.
    #[tool]
    async fn test_audio_content(&self) -> Content {
        Content::audio(&include_bytes!("silence.wav")[..], "audio/wav")
    }

    /// Return a resource.
    #[tool]
    async fn test_embedded_resource(&self) -> Content {
        embedded("test://embedded-resource", "text/plain", "This is an embedded resource content.")
    }

    /// Return text, a picture and a resource.
    #[tool]
    async fn test_multiple_content_types(&self) -> Vec<Content> {
        let data = r#"{"test":"data","value":123}"#;
        let resource = embedded("test://mixed-content-resource", "application/json", data);
        vec!["Multiple content types test:".into(), image(), resource]
    }

    /// Fail.
    #[tool]
    async fn test_error_handling(&self) -> Result<(), &'static str> {
        Err("This tool intentionally returns an error for testing")
    }

    /// Log three messages.
    #[tool]
    async fn test_tool_with_logging(&self, ctx: &Ctx) {
        for step in ["execution started", "processing data", "execution completed"] {
            ctx.log(LogLevel::Info, format!("Tool {step}"));
            sleep(PAUSE).await;
        }
    }

    /// Log one message.
    #[tool]
    async fn test_logging_tool(&self, ctx: &Ctx) {
        ctx.log(LogLevel::Info, "Only for a client that set a level");
    }

    /// Report progress three times.
    #[tool]
    async fn test_tool_with_progress(&self, ctx: &Ctx) {
        for done in [0.0, 50.0, 100.0] {
            ctx.progress(done, 100.0);
            sleep(PAUSE).await;
        }
    }

    /// Outlast one response, so that the answer comes on the resumed stream.
    #[tool]
    async fn test_reconnection(&self) {
        sleep(POLL_AFTER * 3 / 2).await;
    }

    /// Repeat an argument that is also an HTTP header.
    #[tool]
    async fn test_header(&self, #[arg(header = "Region")] region: String) -> String {
        region
    }

    /// Announce that the tools have changed.
    #[tool]
    async fn test_trigger_tool_change(&self) {
        self.registry.list_changed(ListKind::Tools);
    }

    /// Announce that the prompts have changed.
    #[tool]
    async fn test_trigger_prompt_change(&self) {
        self.registry.list_changed(ListKind::Prompts);
    }
}

/// A tool whose schema has keywords that no Rust type derives.
pub fn with_written_schema() -> Tool {
    let text = json!({"type": "string"});
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {"$anchor": "addressDef", "type": "object", "properties": {"street": text, "city": text}},
        },
        "properties": {
            "name": text,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            "phone": text,
            "email": text,
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    });
    let repeat = |contact: Value, _ctx| async move { contact.to_string() };
    Tool::from_schema("json_schema_2020_12_tool", schema, repeat)
        .description("Tool with JSON Schema 2020-12 features")
}
