//! What a client sends. These types borrow, so that sending copies nothing.

use super::{ClientCapabilities, Extension, LogLevel, Meta, Root, Sampled, SubscriptionFilter};
use crate::{Era, Revision, json::JsonText, jsonrpc::Id};

/// A request from a client to a server.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClientRequest<'a> {
    /// `initialize`, or from 2026-07-28 `server/discover`.
    Introduce,
    /// `ping`. Before 2026-07-28.
    Ping,
    /// `tools/list`.
    ListTools {
        /// Where to go on, as the page before said.
        cursor: Option<&'a str>,
    },
    /// `prompts/list`.
    ListPrompts {
        /// Where to go on, as the page before said.
        cursor: Option<&'a str>,
    },
    /// `resources/list`.
    ListResources {
        /// Where to go on, as the page before said.
        cursor: Option<&'a str>,
    },
    /// `resources/templates/list`.
    ListTemplates {
        /// Where to go on, as the page before said.
        cursor: Option<&'a str>,
    },
    /// `tools/call`.
    CallTool {
        /// The tool's name.
        name: &'a str,
        /// An object.
        arguments: Option<&'a JsonText>,
    },
    /// `prompts/get`.
    GetPrompt {
        /// The prompt's name.
        name: &'a str,
        /// An object of strings.
        arguments: Option<&'a JsonText>,
    },
    /// `resources/read`.
    ReadResource {
        /// The resource's URI.
        uri: &'a str,
    },
    /// `completion/complete`.
    Complete {
        /// What the argument belongs to.
        reference: Reference<'a>,
        /// The argument's name.
        argument: &'a str,
        /// What has been typed so far.
        value: &'a str,
        /// The arguments that are settled already. They are sent from 2025-06-18.
        context: &'a [(String, String)],
    },
    /// `resources/subscribe`. Before 2026-07-28.
    Subscribe {
        /// The resource's URI.
        uri: &'a str,
    },
    /// `resources/unsubscribe`. Before 2026-07-28.
    Unsubscribe {
        /// The resource's URI.
        uri: &'a str,
    },
    /// `logging/setLevel`. Before 2026-07-28; from then on see [`RequestOptions::log_level`].
    SetLogLevel(LogLevel),
    /// `subscriptions/listen`. From 2026-07-28.
    Listen(&'a SubscriptionFilter),
    /// `tasks/get`. From 2026-07-28.
    GetTask {
        /// The task's id.
        id: &'a str,
    },
    /// `tasks/update`. From 2026-07-28.
    UpdateTask {
        /// The task's id.
        id: &'a str,
        /// Each encoded answer under its question's key.
        answers: &'a [(String, JsonText)],
    },
    /// `tasks/cancel`. From 2026-07-28.
    CancelTask {
        /// The task's id.
        id: &'a str,
    },
    /// A method that the core protocol does not have.
    Custom {
        /// Its name.
        method: &'a str,
        /// An object. A `_meta` in it is merged with the request's.
        params: Option<&'a JsonText>,
    },
}

impl<'a> ClientRequest<'a> {
    /// The method's name.
    pub fn method(self, revision: Revision) -> &'a str {
        match self {
            Self::Introduce if revision.era() == Era::Handshake => "initialize",
            Self::Introduce => "server/discover",
            Self::Ping => "ping",
            Self::ListTools { .. } => "tools/list",
            Self::ListPrompts { .. } => "prompts/list",
            Self::ListResources { .. } => "resources/list",
            Self::ListTemplates { .. } => "resources/templates/list",
            Self::CallTool { .. } => "tools/call",
            Self::GetPrompt { .. } => "prompts/get",
            Self::ReadResource { .. } => "resources/read",
            Self::Complete { .. } => "completion/complete",
            Self::Subscribe { .. } => "resources/subscribe",
            Self::Unsubscribe { .. } => "resources/unsubscribe",
            Self::SetLogLevel(_) => "logging/setLevel",
            Self::Listen(_) => "subscriptions/listen",
            Self::GetTask { .. } => "tasks/get",
            Self::UpdateTask { .. } => "tasks/update",
            Self::CancelTask { .. } => "tasks/cancel",
            Self::Custom { method, .. } => method,
        }
    }

    /// The tool, prompt, resource or task that it is about, which HTTP repeats in `Mcp-Name`.
    pub fn target(self) -> Option<&'a str> {
        match self {
            Self::CallTool { name, .. } | Self::GetPrompt { name, .. } => Some(name),
            Self::ReadResource { uri } => Some(uri),
            Self::GetTask { id } | Self::UpdateTask { id, .. } | Self::CancelTask { id } => {
                Some(id)
            }
            _ => None,
        }
    }

    /// Whether a revision has this request.
    pub fn exists_in(self, revision: Revision) -> bool {
        match self {
            Self::Ping
            | Self::Subscribe { .. }
            | Self::Unsubscribe { .. }
            | Self::SetLogLevel(_) => revision.era() == Era::Handshake,
            Self::Listen(_)
            | Self::GetTask { .. }
            | Self::UpdateTask { .. }
            | Self::CancelTask { .. } => revision.era() == Era::PerRequest,
            _ => true,
        }
    }
}

/// What has the argument that is to be completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reference<'a> {
    /// The prompt with this name.
    Prompt(&'a str),
    /// The resource template with this URI template.
    Template(&'a str),
}

/// What a request carries besides the parameters of its method.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RequestOptions<'a> {
    /// The progress token, which asks for progress notifications.
    pub progress_token: Option<&'a Id>,
    /// The least severe log messages that are wanted. From 2026-07-28.
    pub log_level: Option<LogLevel>,
    /// More members of `_meta`. Those that the encoder is in charge of, such as the protocol
    /// version, are left out, so that another request's `_meta` can be passed on as it is.
    pub meta: Option<&'a Meta>,
    /// Whether those members replace the encoder's own instead, as a test of a server may want.
    pub meta_overrides: bool,
    /// The `inputResponses` of a retry: each encoded answer under its key. From 2026-07-28.
    pub answers: &'a [(String, JsonText)],
    /// The `requestState` of a retry. From 2026-07-28.
    pub state: Option<&'a str>,
    /// The capabilities to declare in place of the client's usual ones.
    pub capabilities: Option<ClientCapabilities>,
    /// The same for its extensions.
    pub extensions: Option<&'a [Extension]>,
}

/// A notification from a client to a server.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClientNotification<'a> {
    /// The handshake is over. Before 2026-07-28.
    Initialized,
    /// The client has given up a request.
    Cancelled {
        /// The request's id.
        id: &'a Id,
        /// Why, for the server's log.
        reason: Option<&'a str>,
    },
    /// The client's roots have changed. Before 2026-07-28.
    RootsChanged,
    /// A notification that the core protocol does not have.
    Custom {
        /// Its method.
        method: &'a str,
        /// An object.
        params: Option<&'a JsonText>,
    },
}

impl<'a> ClientNotification<'a> {
    /// The method's name.
    pub fn method(self) -> &'a str {
        match self {
            Self::Initialized => "notifications/initialized",
            Self::Cancelled { .. } => "notifications/cancelled",
            Self::RootsChanged => "notifications/roots/list_changed",
            Self::Custom { method, .. } => method,
        }
    }

    /// Whether a revision has this notification.
    pub fn exists_in(self, revision: Revision) -> bool {
        match self {
            Self::Initialized | Self::RootsChanged => revision.era() == Era::Handshake,
            Self::Cancelled { .. } | Self::Custom { .. } => true,
        }
    }
}

/// A client's answer to a [`Question`](super::Question) or to a `ping`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClientResult<'a> {
    /// A bare acknowledgement.
    Empty,
    /// The user accepted an elicitation. A form has its fields here, as an object; those that are
    /// `null` are left out.
    Accept(Option<&'a JsonText>),
    /// The user refused an elicitation.
    Decline,
    /// The user dismissed an elicitation.
    Cancel,
    /// What the client's model said.
    Sampled(&'a Sampled),
    /// The client's roots.
    Roots(&'a [Root]),
}
