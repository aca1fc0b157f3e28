//! Why a call or a connection failed.

use std::{fmt, sync::Arc};

use mcp_types::{
    jsonrpc::{Error as RpcError, code},
    model::ToolResult,
};

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The server answered with a JSON-RPC error. See [`Error::rpc`].
    Rpc,
    /// The server could not be reached or started.
    Connect,
    /// The connection, the session or the child process ended.
    Disconnected,
    /// A deadline passed.
    Timeout,
    /// The server wants other credentials, or the login failed.
    Unauthorized,
    /// The server answered with an HTTP error. See [`Error::status`].
    Http,
    /// The server sent something that the protocol does not allow.
    Protocol,
    /// Something went past one of the [`Limits`](crate::Limits).
    Limit,
    /// What the client was given cannot be sent: a URL, a header, arguments.
    InvalidInput,
    /// A result does not fit its schema, its digest, or the type that was asked for.
    InvalidOutput,
    /// The server lacks the revision or the feature, or asked a question that has no callback.
    Unsupported,
    /// The tool reported a failure where a structured value was asked for. See [`Error::result`].
    Tool,
    /// The task was cancelled, or a callback refused a question that the call depends on.
    Cancelled,
    /// The client was closed.
    Closed,
}

/// A failure that can be asked what it is, and whether the call [may have
/// run](Self::may_have_run).
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    may_have_run: bool,
    rpc: Option<RpcError>,
    status: Option<u16>,
    result: Option<ToolResult>,
    stderr: Option<String>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error of this kind, about a call that did not run.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            may_have_run: false,
            rpc: None,
            status: None,
            result: None,
            stderr: None,
            source: None,
        }))
    }

    /// Adds the error that caused this one.
    #[must_use]
    pub fn with_source(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.0.source = Some(Arc::from(source.into()));
        self
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the server may have acted on the request. If not, it is safe to send it again.
    pub fn may_have_run(&self) -> bool {
        self.0.may_have_run
    }

    /// The JSON-RPC error that the server answered with.
    pub fn rpc(&self) -> Option<&RpcError> {
        self.0.rpc.as_ref()
    }

    /// The status of the HTTP response that failed.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// The result of a tool that reported a failure, or whose structured value did not fit.
    pub fn result(&self) -> Option<&ToolResult> {
        self.0.result.as_ref()
    }

    /// The end of what a child process wrote to standard error.
    pub fn stderr(&self) -> Option<&str> {
        self.0.stderr.as_deref()
    }

    /// The server broke the protocol, so nothing can be said of what it did with the request.
    pub(crate) fn protocol(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Protocol, message).after_sending()
    }

    /// Marks the request as one that the server may have acted on.
    pub(crate) fn after_sending(mut self) -> Self {
        self.0.may_have_run = true;
        self
    }

    pub(crate) fn task_cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the task was cancelled").after_sending()
    }
}

#[cfg(feature = "io")]
impl Error {
    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the client is closed")
    }

    /// Marks the request as one that never left.
    pub(crate) fn before_sending(mut self) -> Self {
        self.0.may_have_run = false;
        self
    }

    #[cfg(feature = "http")]
    pub(crate) fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    pub(crate) fn with_result(mut self, result: ToolResult) -> Self {
        self.0.result = Some(result);
        self.after_sending()
    }

    pub(crate) fn with_stderr(mut self, stderr: Option<String>) -> Self {
        self.0.stderr = stderr;
        self
    }

    /// Whether the same request may succeed a little later.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self.kind(), ErrorKind::Connect | ErrorKind::Disconnected)
            || matches!(self.status(), Some(408 | 409 | 429 | 500 | 502..=504))
    }

    pub(crate) fn rpc_code(&self) -> Option<i32> {
        self.rpc().map(|error| error.code)
    }
}

impl From<RpcError> for Error {
    fn from(rpc: RpcError) -> Self {
        // A handler can return any other code after it has done part of its work.
        let was_refused = matches!(
            rpc.code,
            code::PARSE_ERROR
                | code::METHOD_NOT_FOUND
                | code::HEADER_MISMATCH
                | code::UNSUPPORTED_VERSION
        );
        let mut error = Self::new(ErrorKind::Rpc, format!("the server answered: {rpc}"));
        error.0.may_have_run = !was_refused;
        error.0.rpc = Some(rpc);
        error
    }
}

/// Writes the whole story, causes included, since most programs print an error only once.
impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.message)?;
        let mut cause = std::error::Error::source(self);
        while let Some(error) = cause {
            write!(out, ": {error}")?;
            // One of ours has just written its own causes.
            cause = error.source().filter(|_| !error.is::<Self>());
        }
        let has_outcome = self.0.rpc.is_some() || self.0.result.is_some();
        if self.0.may_have_run && !has_outcome {
            out.write_str("; the call may have run")?;
        }
        if let Some(stderr) = self.stderr() {
            write!(out, "\nThe end of the server's standard error:\n{stderr}")?;
        }
        Ok(())
    }
}

/// Reads as a sentence, because this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let source = self.0.source.as_deref()?;
        Some(source)
    }
}
