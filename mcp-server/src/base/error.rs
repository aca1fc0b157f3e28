//! The errors that authors meet.

use std::{any::TypeId, borrow::Cow, error::Error as StdError, fmt, sync::OnceLock};

use mcp_types::model::ClientCapabilities;
use serde::{Deserialize, Serialize};

use super::seal::{SealError, random};

type Foreign = Box<dyn StdError + Send + Sync>;

/// The error of a tool, prompt or resource, which decides what the model may read.
///
/// The model reads text that you wrote on purpose, and why a question or a handle failed. Any
/// other error that `?` converts may hold a URL or a key, so the model gets a short reference and
/// the log gets the chain of causes.
///
/// ```
/// use mcp_server::ToolError;
///
/// fn port(text: &str) -> Result<u16, ToolError> {
///     let digits = text.strip_prefix(':').ok_or("A port starts with a colon.")?;
///     Ok(digits.parse()?)
/// }
/// assert_eq!(port("80").unwrap_err().to_string(), "A port starts with a colon.");
/// assert!(port(":x").unwrap_err().to_string().starts_with("Internal error"));
/// ```
#[derive(Debug)]
pub struct ToolError(Repr);

#[derive(Debug)]
enum Repr {
    Shown(String),
    /// The cause is logged when its reference is first shown, so a handled error logs nothing.
    Hidden(Foreign, OnceLock<String>),
}

impl ToolError {
    /// An error whose message the model reads.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Repr::Shown(message.to_string()))
    }
}

impl<E: Into<Foreign> + 'static> From<E> for ToolError {
    fn from(error: E) -> Self {
        let texts = [TypeId::of::<&str>(), TypeId::of::<String>(), TypeId::of::<Cow<'_, str>>()];
        let cause = error.into();
        if texts.contains(&TypeId::of::<E>())
            || cause.is::<QuestionError>()
            || cause.is::<SealError>()
        {
            return Self::new(cause);
        }
        Self(Repr::Hidden(cause, OnceLock::new()))
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match &self.0 {
            Repr::Shown(message) => message,
            Repr::Hidden(cause, message) => message.get_or_init(|| {
                let first: &dyn StdError = &**cause;
                let chain = std::iter::successors(Some(first), |&error| error.source());
                conceal(&chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
            }),
        })
    }
}

/// Logs a cause, and returns what the client may read in its place.
pub(crate) fn conceal(cause: &str) -> String {
    let reference = format!("{:08x}", random() as u32);
    if tracing::enabled!(tracing::Level::ERROR) {
        tracing::error!(reference, cause, "a call failed");
    } else {
        eprintln!("error {reference}: {cause:?}");
    }
    format!("Internal error; the server's log has the cause under reference {reference}.")
}

/// Why a question has no answer. None of these is a yes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum QuestionError {
    /// The user said no.
    Declined,
    /// The user dismissed the question without choosing.
    Cancelled,
    /// This client cannot be asked: it lacks this capability, or its revision lacks the question.
    Unsupported(ClientCapabilities),
    /// No answer came in time.
    Expired,
    /// The client left, or the call ended.
    Disconnected,
    /// The answer is not what was asked for.
    Invalid(String),
    /// The question could not be put, or the client answered with an error.
    Failed(String),
}

impl fmt::Display for QuestionError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Declined => out.write_str("The user declined."),
            Self::Cancelled => out.write_str("The user dismissed the question without answering."),
            Self::Unsupported(capability) => {
                let what = match *capability {
                    ClientCapabilities::SAMPLING => "sampling",
                    ClientCapabilities::ROOTS => "roots",
                    ClientCapabilities::URLS => "URL elicitation",
                    _ => "this kind of elicitation",
                };
                write!(
                    out,
                    "This client cannot be asked: it does not support {what}, or cannot receive it on this request."
                )
            }
            Self::Expired => out.write_str("The question was not answered in time."),
            Self::Disconnected => out.write_str("The connection ended before an answer came."),
            Self::Invalid(reason) => {
                let gap = if reason.starts_with('\n') { "" } else { " " };
                write!(out, "The answer does not fit the question:{gap}{reason}")
            }
            Self::Failed(reason) => write!(out, "The question failed: {reason}"),
        }
    }
}

impl StdError for QuestionError {}

/// A tool, prompt or resource that cannot be served as it is defined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefinitionError(pub(crate) String);

impl fmt::Display for DefinitionError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl StdError for DefinitionError {}

/// Error codes of this library, outside the range that JSON-RPC and MCP reserve.
pub mod code {
    /// The caller is not authenticated.
    pub const UNAUTHORIZED: i32 = -31001;
    /// The caller may not do this.
    pub const FORBIDDEN: i32 = -31003;
    /// A limit of the server's is reached. A later retry may succeed.
    pub const OVERLOADED: i32 = -31029;
}
