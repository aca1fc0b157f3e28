//! What a server asks of a client, and what comes back.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::Value;

use super::{ClientCapabilities, Content, Meta, PromptMessage, Role};

/// A request from a server to a client.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Question {
    /// A form for the user.
    Form {
        /// What the user reads.
        message: String,
        /// The fields, in the flat dialect of the newest revision.
        schema: Value,
    },
    /// A page for the user to visit.
    Url {
        /// What the user reads.
        message: String,
        /// The page.
        url: String,
        /// Tells this question from the server's others.
        id: String,
    },
    /// A turn of the client's model.
    Sampling(Box<Sampling>),
    /// The client's roots.
    Roots,
}

impl Question {
    /// What a client must have declared to be asked this.
    pub fn needs(&self) -> ClientCapabilities {
        match self {
            Self::Form { .. } => ClientCapabilities::FORMS,
            Self::Url { .. } => ClientCapabilities::URLS,
            Self::Sampling(_) => ClientCapabilities::SAMPLING,
            Self::Roots => ClientCapabilities::ROOTS,
        }
    }
}

/// What to ask the client's model.
///
/// ```
/// use mcp_types::model::Sampling;
///
/// let request = Sampling::new("Name a colour.", 20).system_prompt("Answer in one word.");
/// assert_eq!(request.messages.len(), 1);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// The conversation so far.
    pub messages: Vec<PromptMessage>,
    /// The longest answer wanted.
    pub max_tokens: u32,
    /// Instructions for the model.
    pub system_prompt: Option<String>,
    /// How freely the model chooses.
    pub temperature: Option<f64>,
    /// Text at which the model stops.
    pub stop_sequences: Option<Vec<String>>,
    /// Parts of the names of preferred models, best first.
    pub model_hints: Option<Vec<String>>,
    /// How much a low price matters, from 0 to 1.
    pub cost_priority: Option<f64>,
    /// How much speed matters, from 0 to 1.
    pub speed_priority: Option<f64>,
    /// How much ability matters, from 0 to 1.
    pub intelligence_priority: Option<f64>,
    /// Settings for the model's provider.
    pub metadata: Option<Meta>,
}

setters!(Sampling {
    system_prompt: String,
    temperature: f64,
    stop_sequences: Vec<String>,
    model_hints: Vec<String>,
    cost_priority: f64,
    speed_priority: f64,
    intelligence_priority: f64,
    metadata: Meta,
});

impl Sampling {
    /// A conversation of one message from the user.
    pub fn new(prompt: impl Into<Content>, max_tokens: u32) -> Self {
        Self { messages: vec![PromptMessage::user(prompt)], max_tokens, ..Self::default() }
    }

    /// Adds a message to the conversation.
    pub fn message(mut self, message: PromptMessage) -> Self {
        self.messages.push(message);
        self
    }
}

/// What the client's model said.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Sampled {
    /// Who spoke.
    pub role: Role,
    /// What was said.
    #[serde(deserialize_with = "sampled_blocks")]
    pub content: Vec<Content>,
    /// Which model it was.
    pub model: String,
    /// Why it stopped.
    pub stop_reason: Option<String>,
}

impl Sampled {
    /// All of its text.
    pub fn text(&self) -> String {
        self.content.iter().filter_map(Content::as_text).collect()
    }
}

fn sampled_blocks<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Content>, D::Error> {
    #[derive(Deserialize)]
    #[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
    enum Block {
        Text { text: String },
        Image { data: String, mime_type: String },
        Audio { data: String, mime_type: String },
    }
    let blocks = match Value::deserialize(deserializer)? {
        Value::Array(blocks) => blocks,
        block => vec![block],
    };
    let bytes = |data: String| STANDARD.decode(data).map_err(D::Error::custom);
    let read = |block| {
        Ok(match Block::deserialize(block).map_err(D::Error::custom)? {
            Block::Text { text } => Content::text(text),
            Block::Image { data, mime_type } => Content::image(bytes(data)?, mime_type),
            Block::Audio { data, mime_type } => Content::audio(bytes(data)?, mime_type),
        })
    };
    blocks.into_iter().map(read).collect()
}

/// A folder or file that the client lets the server work in.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Root {
    /// Its `file:` URI.
    pub uri: String,
    /// Its name for people.
    pub name: Option<String>,
}
