//! What a server tells while it works.

use mcp_types::{json::JsonText, model::LogLevel};

/// How far a call has come: a progress notification.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// How much is done.
    pub progress: f64,
    /// How much there is, if the server knows.
    pub total: Option<f64>,
    /// What is going on.
    pub message: Option<String>,
}

/// A log message from the server.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Log {
    /// How severe it is.
    pub level: LogLevel,
    /// Which part of the server wrote it.
    pub logger: Option<String>,
    /// What it says, most often a string.
    pub data: JsonText,
}
