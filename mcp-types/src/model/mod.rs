//! What a server says, free of any revision.
//!
//! Authors build these values, and [`encode`](crate::encode) writes each as the client's revision
//! declares it.

/// Defines chainable setters for optional fields.
macro_rules! setters {
    ($name:ident { $($field:ident: $ty:ty),* $(,)? }) => {
        impl $name {$(
            #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
            pub fn $field(mut self, $field: impl Into<$ty>) -> Self {
                self.$field = Some($field.into());
                self
            }
        )*}
    };
}

mod annotations;
mod capabilities;
mod content;
mod listing;
mod notification;
mod question;
mod result;
mod task;

pub use annotations::{Annotations, Role};
pub use capabilities::{ClientCapabilities, ServerCapabilities, TASKS_EXTENSION};
pub use content::{Content, ContentKind, ResourceBody, ResourceContents};
pub use listing::{
    Icon, Labels, PromptArgument, PromptInfo, ResourceInfo, ServerInfo, Theme, ToolHints, ToolInfo,
};
pub use notification::{ListKind, LogLevel, Notification, SubscriptionFilter};
pub use question::{Question, Root, Sampled, Sampling};
pub use result::{
    CacheHint, Completion, Introduction, Page, PromptMessage, PromptResult, ResourceResult,
    ServerResult, ToolResult,
};
pub use task::{Task, TaskState};

/// The open `_meta` map.
pub type Meta = serde_json::Map<String, serde_json::Value>;
