//! The error of a handler, and how much of it the model may read.

use std::{
    any::{Any, TypeId, type_name},
    borrow::Cow,
    error::Error as StdError,
    fmt,
    sync::OnceLock,
};

use mcp_types::jsonrpc::Error as RpcError;

use super::{
    error::{QuestionError, conceal},
    seal::SealError,
};

type BoxedError = Box<dyn StdError + Send + Sync>;

/// The error of a tool, prompt or resource, which decides what the model may read.
///
/// The model reads text that you wrote on purpose, and why a question or a handle failed. An
/// [`RpcError`] is sent as that protocol error. Any other error that `?` converts may hold a URL or
/// a key, so the model gets a short reference and the log gets the chain of causes.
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
#[derive(Clone, Debug)]
pub struct ToolError(Repr);

#[derive(Clone, Debug)]
enum Repr {
    Shown(String),
    /// The causes are logged when the reference is first shown, so a handled error logs nothing.
    Hidden {
        causes: String,
        reference: OnceLock<String>,
    },
    Protocol(Box<RpcError>),
}

impl ToolError {
    /// An error whose message the model reads.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Repr::Shown(message.to_string()))
    }

    fn hidden(causes: String) -> Self {
        Self(Repr::Hidden { causes, reference: OnceLock::new() })
    }

    fn protocol(error: &RpcError) -> Self {
        Self(Repr::Protocol(Box::new(error.clone())))
    }

    /// An error that `?` met on its way, which its author did not choose to show.
    fn from_cause(error: &(dyn StdError + 'static)) -> Self {
        if let Some(error) = error.downcast_ref() {
            return Self::protocol(error);
        }
        if let Some(error) = error.downcast_ref::<Box<RpcError>>() {
            return Self::protocol(error);
        }
        if error.is::<QuestionError>() || error.is::<SealError>() {
            return Self::new(error);
        }
        let chain = std::iter::successors(Some(error), |&error| error.source());
        Self::hidden(chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }

    /// An error in a box or an `anyhow::Error`, where it may be the author's own words.
    fn from_opaque(error: &(dyn StdError + 'static)) -> Self {
        // The types that hold a string or a `context` are private, so only `Debug` tells them apart.
        let message = error.to_string();
        let quoted = format!("{message:?}");
        let debug = format!("{error:?}");
        let is_context = debug.starts_with("Error { context: \"");
        if debug == quoted || is_context { Self::new(message) } else { Self::from_cause(error) }
    }

    /// The meaning of an error that a handler returns, if its type gives it one beyond its text.
    pub(crate) fn from_known_type(error: &dyn Any) -> Option<Self> {
        if let Some(error) = error.downcast_ref::<Self>() {
            return Some(error.clone());
        }
        if let Some(error) = error.downcast_ref::<RpcError>() {
            return Some(Self::protocol(error));
        }
        if let Some(error) = error.downcast_ref::<Box<RpcError>>() {
            return Some(Self::protocol(error));
        }
        if let Some(error) = error.downcast_ref::<anyhow::Error>() {
            let is_text = error.is::<&str>() || error.is::<String>();
            return Some(if is_text { Self::new(error) } else { Self::from_opaque(&**error) });
        }
        if let Some(error) = error.downcast_ref::<BoxedError>() {
            return Some(Self::from_opaque(&**error));
        }
        if let Some(error) = error.downcast_ref::<Box<dyn StdError + Send>>() {
            return Some(Self::from_opaque(&**error));
        }
        error.downcast_ref::<Box<dyn StdError>>().map(|error| Self::from_opaque(&**error))
    }

    /// An error of which only the text can be had. If its type can hold any error, that is hidden.
    pub(crate) fn from_display<E: fmt::Display>(error: E) -> Self {
        const OPAQUE_TYPES: [&str; 4] =
            ["dyn core::error::Error", "anyhow::Error", "eyre::Report", "miette::"];
        if OPAQUE_TYPES.iter().any(|opaque| type_name::<E>().contains(opaque)) {
            return Self::hidden(format!("{error:#}"));
        }
        Self::new(error)
    }

    /// The protocol error that it holds, or else the text that the model may read.
    pub(crate) fn into_protocol_error(self) -> Result<RpcError, String> {
        match self.0 {
            Repr::Protocol(error) => Ok(*error),
            _ => Err(self.to_string()),
        }
    }

    /// The error for a method whose result has no place for a failure.
    pub(crate) fn into_rpc_error(self) -> RpcError {
        self.into_protocol_error().unwrap_or_else(RpcError::internal)
    }
}

impl<E: Into<BoxedError> + 'static> From<E> for ToolError {
    fn from(error: E) -> Self {
        // Once it is boxed, an `anyhow::Error` no longer tells what it holds.
        if let Some(error) = (&error as &dyn Any).downcast_ref::<anyhow::Error>() {
            return Self::from_cause(&**error);
        }
        let texts = [TypeId::of::<&str>(), TypeId::of::<String>(), TypeId::of::<Cow<'_, str>>()];
        let cause = error.into();
        if texts.contains(&TypeId::of::<E>()) {
            Self::new(cause)
        } else {
            Self::from_cause(&*cause)
        }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match &self.0 {
            Repr::Shown(message) => message,
            Repr::Hidden { causes, reference } => reference.get_or_init(|| conceal(causes)),
            Repr::Protocol(error) => &error.message,
        })
    }
}
