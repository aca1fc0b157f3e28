//! How a call ended, before it is encoded for a revision.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use mcp_types::{
    Revision, encode,
    json::JsonText,
    jsonrpc::Error,
    model::{
        CacheHint, Completion, Content, ContentKind, Page, PromptResult, ResourceBody,
        ResourceInfo, ResourceResult, Task, ToolResult,
    },
};

use crate::{
    account::Permit,
    base::{error::code, lock, tool_error::ToolError},
};

/// How a call ended: a result, or a protocol error. [Hooks](crate::Server::around) read it, change
/// it, or make their own with `Outcome::from`.
///
/// ```
/// use mcp_server::{Outcome, RpcError, ToolResult};
///
/// assert!(!Outcome::from(ToolResult::text("From the cache.")).is_error());
/// assert!(Outcome::from(RpcError::new(-32050, "not for sale")).is_error());
/// ```
#[derive(Debug)]
#[must_use]
pub struct Outcome {
    pub(crate) payload: Payload,
    /// Whether it has passed the checks of its handler's kind, and no hook has had it since.
    pub(crate) is_checked: bool,
    /// The room that a large result has in `output_bytes`.
    pub(crate) room: Option<Permit>,
    /// Present once hooks are involved.
    hooked: Option<Box<Hooked>>,
}

/// What an [`Outcome`] holds.
#[derive(Debug)]
pub(crate) enum Payload {
    Empty,
    Tool(ToolResult),
    Prompt(PromptResult),
    Resource(ResourceResult),
    /// What one listing function gave.
    Listed(Page<ResourceInfo>),
    /// A whole page of `resources/list`.
    Resources(Page<JsonText>, CacheHint),
    Completion(Completion),
    /// The result of a custom method, an object.
    Custom(JsonText),
    TaskCreated(Box<Task>),
    Task(Box<Task>),
    SubscriptionEnded,
    Error(Error),
}

/// How a tool's result is written for this client.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResultForm {
    pub revision: Revision,
    /// Whether the tool's output schema allows values other than objects.
    pub loose_output: bool,
}

impl ResultForm {
    fn text_of(self, structured: &JsonText) -> String {
        encode::structured_text(self.revision, structured, self.loose_output)
    }

    /// Whether this is the text that a client of some revision gets beside this structured value.
    fn is_text_of(self, structured: &JsonText, text: &str) -> bool {
        let is_for = |&revision| Self { revision, ..self }.text_of(structured) == text;
        text.contains(structured.as_str()) && Revision::ALL.iter().any(is_for)
    }
}

/// The encoder repeats structured content as text. Once a hook looks, that text is written into
/// the result instead, so that the hook sees and changes all that is sent.
#[derive(Debug)]
struct Hooked {
    form: ResultForm,
    /// The text as it was written in.
    shown_text: Option<Arc<str>>,
    all_shown: ShownTexts,
}

impl Hooked {
    /// The text for this structured value, which is remembered as having been written in.
    fn show(&mut self, structured: &JsonText) -> String {
        let text = self.form.text_of(structured);
        if self.shown_text.as_deref() != Some(&text) {
            let shown = Arc::<str>::from(text.as_str());
            lock(&self.all_shown.0).push(Arc::clone(&shown));
            self.shown_text = Some(shown);
        }
        text
    }
}

/// Every such text that the hooks of one call were shown. A hook may answer with a changed copy of
/// a result, whose text must follow its structured content too.
#[derive(Clone, Debug, Default)]
pub(crate) struct ShownTexts(Arc<Mutex<Vec<Arc<str>>>>);

impl ShownTexts {
    fn contains(&self, text: &str) -> bool {
        lock(&self.0).iter().any(|shown| **shown == *text)
    }
}

impl Outcome {
    /// Refuses the call with a protocol error that has this message.
    pub fn refused(message: impl fmt::Display) -> Self {
        Error::new(code::FORBIDDEN, message.to_string()).into()
    }

    /// Whether it is a protocol error or a tool's own failure.
    pub fn is_error(&self) -> bool {
        matches!(self.payload, Payload::Error(_) | Payload::Tool(ToolResult { is_error: true, .. }))
    }

    /// The protocol error, if it is one.
    pub fn error(&self) -> Option<&Error> {
        match &self.payload {
            Payload::Error(error) => Some(error),
            _ => None,
        }
    }

    /// What a tool answered, to read or to change, with the text that is sent beside structured
    /// content. If you change the structured content and leave that text, the text follows it.
    pub fn tool_result(&mut self) -> Option<&mut ToolResult> {
        let Payload::Tool(result) = &mut self.payload else { return None };
        self.is_checked = false;
        if let Some(hooked) = &mut self.hooked
            && let Some(structured) = &result.structured
            && hooked.shown_text.is_none()
            && encode::repeats_structured(hooked.form.revision, result)
        {
            result.content.push(Content::text(hooked.show(structured)));
        }
        Some(result)
    }

    /// The outcome of a function whose result has no place for a failure.
    pub(crate) fn of(result: Result<impl Into<Self>, ToolError>) -> Self {
        result.map_or_else(|error| error.into_rpc_error().into(), Into::into)
    }

    /// Readies a tool's result for the next hook, or for the encoder after the last.
    pub(crate) fn pass_between_hooks(
        &mut self,
        form: ResultForm,
        is_from_hook: bool,
        all_shown: &ShownTexts,
    ) {
        let Payload::Tool(result) = &mut self.payload else { return };
        let hooked = self.hooked.get_or_insert_with(|| {
            Box::new(Hooked { form, shown_text: None, all_shown: all_shown.clone() })
        });
        hooked.form = form;
        let Some(structured) = result.structured.as_ref().filter(|_| is_from_hook) else { return };
        for block in &mut result.content {
            let ContentKind::Text(text) = &mut block.kind else { continue };
            // A result from a hook's cache has the text that another client was sent.
            let is_copy = match &hooked.shown_text {
                Some(shown) => **text == **shown,
                None => all_shown.contains(text) || form.is_text_of(structured, text),
            };
            if is_copy {
                *text = hooked.show(structured);
                return;
            }
        }
    }

    /// Keeps the encoder from adding a second text, which no hook has seen, for an old client.
    pub(crate) fn leave_hooks(&mut self) {
        let Some(Hooked { form, shown_text: Some(_), .. }) = self.hooked.take().map(|it| *it)
        else {
            return;
        };
        let Payload::Tool(result) = &mut self.payload else { return };
        let (Some(structured), Some(last)) = (&result.structured, result.content.last()) else {
            return;
        };
        if !encode::repeats_structured(form.revision, result) {
            return;
        }
        if *last == Content::text(form.text_of(structured)) {
            // The encoder puts the same text back, and a backport still has the structured content.
            result.content.pop();
        } else {
            result.structured = None;
        }
    }

    /// The text of a failure that has nothing else to it.
    pub(crate) fn failure_text(&self) -> Option<&str> {
        match &self.payload {
            Payload::Error(error) => Some(&error.message),
            Payload::Tool(ToolResult { is_error: true, content, .. }) => match &content[..] {
                [block] => block.as_text(),
                _ => None,
            },
            _ => None,
        }
    }

    /// About how much memory a handler's result takes.
    pub(crate) fn bytes(&self) -> usize {
        let length = |json: &JsonText| json.as_bytes().len();
        match &self.payload {
            Payload::Tool(result) => {
                let content: usize = result.content.iter().map(content_bytes).sum();
                content + result.structured.as_ref().map_or(0, length)
            }
            Payload::Prompt(result) => {
                result.messages.iter().map(|message| content_bytes(&message.content)).sum()
            }
            Payload::Resource(result) => {
                result.contents.iter().map(|contents| body_bytes(&contents.body)).sum()
            }
            Payload::Custom(json) => length(json),
            _ => 0,
        }
    }
}

fn content_bytes(block: &Content) -> usize {
    size_of::<Content>()
        + match &block.kind {
            ContentKind::Text(text) => text.len(),
            ContentKind::Image { data, .. } | ContentKind::Audio { data, .. } => data.len(),
            ContentKind::Resource(contents) => body_bytes(&contents.body),
            _ => 0,
        }
}

fn body_bytes(body: &ResourceBody) -> usize {
    match body {
        ResourceBody::Text(text) => text.len(),
        ResourceBody::Blob(data) => data.len(),
    }
}

impl From<Payload> for Outcome {
    fn from(payload: Payload) -> Self {
        Self { payload, is_checked: false, room: None, hooked: None }
    }
}

impl From<Result<Payload, Error>> for Outcome {
    fn from(result: Result<Payload, Error>) -> Self {
        result.unwrap_or_else(Payload::Error).into()
    }
}

macro_rules! results {
    ($($variant:ident($ty:ty) $($(#[$doc:meta])* $accessor:ident)?;)*) => {$(
        impl From<$ty> for Outcome {
            fn from(result: $ty) -> Self {
                Payload::$variant(result).into()
            }
        }

        $(impl Outcome {
            $(#[$doc])*
            pub fn $accessor(&mut self) -> Option<&mut $ty> {
                let Payload::$variant(result) = &mut self.payload else { return None };
                self.is_checked = false;
                Some(result)
            }
        })?
    )*};
}

results! {
    Error(Error);
    Tool(ToolResult);
    Prompt(PromptResult)
        /// What a prompt answered, to read or to change.
        prompt_result;
    Resource(ResourceResult)
        /// What a read answered, to read or to change.
        resource_result;
    Listed(Page<ResourceInfo>)
        /// What a listing function gave, to read or to change.
        listed_resources;
    Completion(Completion)
        /// The suggestions of a completion, to read or to change.
        completion;
    Custom(JsonText)
        /// The object that a custom method answered, to read or to replace.
        method_result;
}
