//! What a server says unasked.

use serde::{Deserialize, Serialize};

use super::Task;
use crate::{json::JsonText, jsonrpc::Id};

/// How severe a log message is, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    /// Detail for developers.
    Debug,
    /// Routine news.
    Info,
    /// Normal, but worth a look.
    Notice,
    /// Something may be wrong.
    Warning,
    /// Something failed.
    Error,
    /// A component failed.
    Critical,
    /// Someone must act now.
    Alert,
    /// Nothing works.
    Emergency,
}

/// One of a server's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ListKind {
    /// Its tools.
    Tools,
    /// Its prompts.
    Prompts,
    /// Its resources and resource templates.
    Resources,
}

/// What a `subscriptions/listen` request asks for, or was granted.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct SubscriptionFilter {
    /// Changes to the list of tools.
    pub tools_list_changed: bool,
    /// Changes to the list of prompts.
    pub prompts_list_changed: bool,
    /// Changes to the list of resources.
    pub resources_list_changed: bool,
    /// Changes to the resources with these URIs.
    pub resource_subscriptions: Vec<String>,
    /// Changes to the tasks with these ids.
    pub task_ids: Vec<String>,
}

/// A notification from a server.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Notification<'a> {
    /// How far a call has come.
    Progress {
        /// The token that the request brought.
        token: &'a Id,
        /// How much is done.
        progress: f64,
        /// How much there is.
        total: Option<f64>,
        /// What is going on.
        message: Option<&'a str>,
    },
    /// A log message.
    Log {
        /// How severe it is.
        level: LogLevel,
        /// Who wrote it.
        logger: Option<&'a str>,
        /// What it says.
        data: &'a JsonText,
    },
    /// A list has changed.
    ListChanged(ListKind),
    /// The resource with this URI has changed.
    ResourceUpdated(&'a str),
    /// The server has given up the request with this id.
    Cancelled(&'a Id),
    /// The user has finished the URL question with this id. Only at 2025-11-25.
    UrlCompleted(&'a str),
    /// What a subscription was granted. From 2026-07-28.
    Acknowledged(&'a SubscriptionFilter),
    /// A task has changed. From 2026-07-28.
    Task(&'a Task),
}
