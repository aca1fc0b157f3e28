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
    /// Its custom methods. Filters see this kind; the protocol has no such list, and no
    /// notification of a change to it.
    Methods,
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

impl SubscriptionFilter {
    /// The lists whose changes it has.
    pub fn lists(&self) -> impl Iterator<Item = ListKind> + use<> {
        let lists = [
            self.tools_list_changed.then_some(ListKind::Tools),
            self.prompts_list_changed.then_some(ListKind::Prompts),
            self.resources_list_changed.then_some(ListKind::Resources),
        ];
        lists.into_iter().flatten()
    }
}

/// A notification for a server to send. It borrows, so that sending it copies nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Notification<'a> {
    /// How far a call has come.
    Progress {
        /// The progress token that the request brought.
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

/// A notification as a client receives it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ServerNotification {
    /// How far a call has come.
    Progress {
        /// The progress token that the request brought.
        token: Id,
        /// How much is done.
        progress: f64,
        /// How much there is.
        total: Option<f64>,
        /// What is going on.
        message: Option<String>,
    },
    /// A log message.
    Log {
        /// How severe it is.
        level: LogLevel,
        /// Who wrote it.
        logger: Option<String>,
        /// What it says.
        data: JsonText,
    },
    /// A list has changed.
    ListChanged(ListKind),
    /// The resource with this URI has changed.
    ResourceUpdated(String),
    /// The server has given up the request with this id.
    Cancelled(Id),
    /// The user has finished the URL elicitation with this id.
    UrlCompleted(String),
    /// What a subscription was granted.
    Acknowledged(SubscriptionFilter),
    /// A task has changed.
    Task(Box<Task>),
    /// A notification that the core protocol does not have.
    Other {
        /// Its method.
        method: String,
        /// Its parameters, an object.
        params: JsonText,
    },
}

impl ServerNotification {
    /// The same notification, to send on. One of an unknown method has no such form.
    pub fn as_notification(&self) -> Option<Notification<'_>> {
        Some(match self {
            Self::Progress { token, progress, total, message } => Notification::Progress {
                token,
                progress: *progress,
                total: *total,
                message: message.as_deref(),
            },
            Self::Log { level, logger, data } => {
                Notification::Log { level: *level, logger: logger.as_deref(), data }
            }
            Self::ListChanged(list) => Notification::ListChanged(*list),
            Self::ResourceUpdated(uri) => Notification::ResourceUpdated(uri),
            Self::Cancelled(id) => Notification::Cancelled(id),
            Self::UrlCompleted(id) => Notification::UrlCompleted(id),
            Self::Acknowledged(granted) => Notification::Acknowledged(granted),
            Self::Task(task) => Notification::Task(task),
            Self::Other { .. } => return None,
        })
    }
}
