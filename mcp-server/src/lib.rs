//! Write a Rust function once, and every client of the Model Context Protocol can call it.
//!
//! ```no_run
//! use mcp_server::{Server, tool, tools};
//!
//! /// Add two numbers.
//! #[tool(read_only)]
//! async fn add(a: f64, b: f64) -> f64 {
//!     a + b
//! }
//!
//! #[tokio::main]
//! async fn main() -> std::io::Result<()> {
//!     let server = Server::new("calc", "1.0.0").mount(tools![add]);
//!     mcp_server::stdio::serve(server).await
//! }
//! ```
//!
//! The crate `mcp-transport-http` serves the same [`Server`] over HTTP.
//!
//! | Feature | Adds |
//! |---|---|
//! | `stdio`, on by default | [`stdio::serve`], and the parts of tokio that only it needs |
//! | `redis` | `RedisStore` and `MCP_REDIS_URL`, for replicas |
//! | `metrics` | [`Usage`] as counters of the `metrics` facade |
//! | `opentelemetry` | a request's `traceparent` as the parent of its span |

#![warn(missing_docs, missing_debug_implementations)]

mod account;
mod base;
mod call;
pub mod catalog;
mod cluster;
mod define;
mod methods;
pub mod proxy;
mod server;
mod session;
pub mod stdio;
mod tasks;
pub mod testing;
pub mod transport;

pub use mcp_macros::{Tool, method, prompt, resource, service, tool, tools};
pub use mcp_schema::{Arg, ArgList, Argument, HeaderValue, List, Numeric, Profile, Text};
pub use mcp_types::{
    self as types, Era, Revision,
    jsonrpc::Error as RpcError,
    model::{
        Annotations, CacheHint, ClientCapabilities, Completion, Content, ContentKind, Extra, Icon,
        ListKind, LogLevel, Page, PromptMessage, PromptResult, ResourceBody, ResourceContents,
        ResourceInfo, ResourceResult, Role, Root, Sampled, Sampling, Theme, ToolResult,
    },
};

#[cfg(feature = "redis")]
pub use self::cluster::RedisStore;
pub use self::{
    base::{
        BoxFuture,
        caller::{Caller, Transport},
        error::{DefinitionError, QuestionError, code},
        limits::{Limits, Rate},
        principal::Principal,
        seal::SealError,
        tool_error::ToolError,
    },
    call::{ClientInfo, Ctx, TraceContext, UrlVisit},
    cluster::{LogEntry, MemoryStore, Store},
    define::{
        group::{Group, Mount, Service},
        handler::Typed,
        live_group::LiveGroup,
        method::Method,
        outcome::Outcome,
        output::{
            IntoMethodResult, IntoPage, IntoPrompt, IntoResource, IntoSuggestions, IntoToolResult,
            Json,
        },
        prompt::Prompt,
        resource::Resource,
        source::{Lookup, Source},
        tool::{TaskSupport, Tool},
    },
    server::{
        Server,
        access::{Refusal, RefusalReason},
        edit::Edit,
        hooks::Next,
        registry::Registry,
        resource_view::{ResourceEntry, ResourceView},
        usage::Usage,
    },
    session::SessionId,
};

#[doc(hidden)]
pub mod __private {
    pub use crate::define::generated::*;
}
