//! Resources and prompts.

use mcp_server::{Content, Ctx, Json, ResourceContents, Typed, service};
use serde_json::{Value, json};

const PIXEL: &[u8] = include_bytes!("pixel.png");

pub fn image() -> Content {
    Content::image(PIXEL, "image/png")
}

pub fn embedded(uri: &str, mime_type: &str, text: &str) -> Content {
    Content::resource(ResourceContents::text(uri, text).mime_type(mime_type))
}

async fn suggest(typed: Typed, _ctx: &Ctx) -> Vec<String> {
    let words = ["paris", "park", "party"].into_iter();
    words.filter(|word| word.starts_with(&typed.value)).map(Into::into).collect()
}

pub struct Library;

#[service]
impl Library {
    /// Fixed text.
    #[resource(uri = "test://static-text", mime_type = "text/plain")]
    async fn static_text(&self) -> &'static str {
        "This is the content of the static text resource."
    }

    /// A red pixel.
    #[resource(uri = "test://static-binary", mime_type = "image/png")]
    async fn static_binary(&self) -> &'static [u8] {
        PIXEL
    }

    /// Something to subscribe to.
    #[resource(uri = "test://watched-resource", mime_type = "text/plain")]
    async fn watched(&self) -> &'static str {
        "Watch this."
    }

    /// Data for any id.
    #[resource(uri = "test://template/{id}/data", mime_type = "application/json")]
    async fn data(&self, id: String) -> Json<Value> {
        Json(json!({"id": id, "templateTest": true, "data": format!("Data for ID: {id}")}))
    }

    /// A prompt without arguments.
    #[prompt]
    async fn test_simple_prompt(&self) -> &'static str {
        "This is a simple prompt for testing."
    }

    /// A prompt that repeats its arguments.
    #[prompt]
    async fn test_prompt_with_arguments(
        &self,
        #[arg(complete = suggest)] arg1: String,
        arg2: String,
    ) -> String {
        format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
    }

    /// A prompt that embeds a resource.
    #[prompt]
    async fn test_prompt_with_embedded_resource(
        &self,
        #[arg(rename = "resourceUri")] uri: &str,
    ) -> Vec<Content> {
        let resource = embedded(uri, "text/plain", "Embedded resource content for testing.");
        vec![resource, "Please process the embedded resource above.".into()]
    }

    /// A prompt with a picture.
    #[prompt]
    async fn test_prompt_with_image(&self) -> Vec<Content> {
        vec![image(), "Please analyze the image above.".into()]
    }
}
