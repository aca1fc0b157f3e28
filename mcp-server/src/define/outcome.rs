//! How a request ended, before it is encoded for a revision.

use std::fmt;

use mcp_types::{
    json::JsonText,
    jsonrpc::Error,
    model::{CacheHint, Completion, Page, PromptResult, ResourceResult, Task, ToolResult},
};

use crate::base::error::code;

/// How a call ended, as the hook of [`Server::around`](crate::Server::around) sees it.
#[derive(Debug)]
pub struct Outcome(pub(crate) Done);

/// Generated code passes it on, but cannot name it.
#[doc(hidden)]
#[derive(Debug)]
pub enum Done {
    Empty,
    Tool(ToolResult),
    Prompt(PromptResult),
    Resource(ResourceResult),
    Resources(Page<JsonText>, CacheHint),
    Completion(Completion),
    TaskCreated(Box<Task>),
    Task(Box<Task>),
    SubscriptionEnded,
    Error(Error),
}

impl Done {
    pub(crate) fn is_failure(&self) -> bool {
        matches!(self, Self::Error(_) | Self::Tool(ToolResult { is_error: true, .. }))
    }
}

impl From<Result<Done, Error>> for Done {
    fn from(result: Result<Done, Error>) -> Self {
        result.unwrap_or_else(Self::Error)
    }
}

impl Outcome {
    /// Refuses the call with a protocol error that has this message.
    pub fn refused(message: impl fmt::Display) -> Self {
        Self(Done::Error(Error::new(code::FORBIDDEN, message.to_string())))
    }

    /// Whether it is a protocol error or a tool's own failure.
    pub fn is_error(&self) -> bool {
        self.0.is_failure()
    }

    /// The protocol error, if it is one.
    pub fn error(&self) -> Option<&Error> {
        match &self.0 {
            Done::Error(error) => Some(error),
            _ => None,
        }
    }

    /// What a tool answered, to read or to change.
    pub fn tool_result(&mut self) -> Option<&mut ToolResult> {
        match &mut self.0 {
            Done::Tool(result) => Some(result),
            _ => None,
        }
    }
}
