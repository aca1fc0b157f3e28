//! Writes the [`model`](crate::model) as one revision declares it, and nothing more.
//!
//! Every function here takes its value apart with a full pattern. A field added to the model
//! therefore does not compile until its fate in each revision is written down.
//!
//! A message is always one line: U+0085, U+2028 and U+2029, which some readers take for line ends,
//! are written as `\u` escapes.
//!
//! ```
//! use mcp_types::{Revision, encode::Encoder, jsonrpc::Id, model::*};
//!
//! let encoder = Encoder::new(&ServerInfo::new("calc", "1.0.0"));
//! let result = ToolResult::default().structured(&[1, 2])?;
//! let result = ServerResult::Tool { result: &result, loose_output: true };
//! assert_eq!(
//!     encoder.response(Revision::V2024_11_05, &Id::Number(1), result),
//!     br#"{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"[1,2]"}]}}"#,
//! );
//! # Ok::<(), serde_json::Error>(())
//! ```

mod answer;
mod capabilities;
mod client;
mod content;
mod custom;
mod listing;
pub(crate) mod lossless;
mod lower;
mod notification;
mod question;
mod result;
mod schema;
mod writer;

pub use answer::{client_response, input_response};
pub use client::{ClientEncoder, client_notification};
pub use listing::{prompt, resource, template, tool};
// The server and the schema crate must agree with the encoder on these. They are no part of the API.
#[doc(hidden)]
pub use self::{
    lower::{can_ask, is_object_schema},
    result::{repeats_structured, structured_text},
    schema::{InOrder, PROPERTY_ORDER, property_names},
};
pub use notification::notification;
pub use question::{input_request, request};
use writer::Writer;

use crate::{
    PerRevision, Revision,
    json::JsonText,
    jsonrpc::{Error, Id, code},
    model::{ClientCapabilities, ServerInfo, ServerResult, TASKS_EXTENSION},
};

/// Encodes the results of one server, which name that server from 2026-07-28.
#[derive(Clone, Debug)]
pub struct Encoder {
    server_info: PerRevision<JsonText>,
}

impl Encoder {
    /// An encoder for this server.
    pub fn new(server: &ServerInfo) -> Self {
        Self { server_info: PerRevision::new(|revision| listing::implementation(revision, server)) }
    }

    /// A whole response.
    pub fn response(&self, revision: Revision, id: &Id, result: ServerResult<'_>) -> Vec<u8> {
        message(revision, |w| {
            write_id(w.key("id"), id);
            w.key("result").object(|w| result::members(w, result, &self.server_info[revision]));
        })
    }

    /// The `result` member alone.
    pub fn result(&self, revision: Revision, result: ServerResult<'_>) -> JsonText {
        object(revision, |w| result::members(w, result, &self.server_info[revision]))
    }
}

/// An error response. Without a known revision it is written as plain JSON-RPC.
pub fn error(revision: Option<Revision>, id: Option<&Id>, error: &Error) -> Vec<u8> {
    message(revision.unwrap_or(Revision::V2024_11_05), |w| {
        match id {
            Some(id) => write_id(w.key("id"), id),
            None if w.since(Revision::V2025_11_25) => {}
            None => w.key("id").raw("null"),
        }
        write_error(w.key("error"), error);
    })
}

/// The error for a request that needs capabilities which the client did not declare.
pub fn missing_capabilities(missing: ClientCapabilities) -> Error {
    let mut required = serde_json::json!({});
    let paths: [(_, &[&str]); 5] = [
        (ClientCapabilities::FORMS, &["elicitation", "form"]),
        (ClientCapabilities::URLS, &["elicitation", "url"]),
        (ClientCapabilities::SAMPLING, &["sampling"]),
        (ClientCapabilities::ROOTS, &["roots"]),
        (ClientCapabilities::TASKS, &["extensions", TASKS_EXTENSION]),
    ];
    let mut names = Vec::new();
    for (_, path) in paths.into_iter().filter(|(one, _)| missing.contains(*one)) {
        let mut place = &mut required;
        for key in path {
            place = &mut place[*key];
        }
        *place = serde_json::json!({});
        names.push(path.join("."));
    }
    let message = format!("this request needs client capabilities: {}", names.join(", "));
    Error::new(code::MISSING_CAPABILITY, message)
        .with_data(serde_json::json!({ "requiredCapabilities": required }))
}

/// The error for a request whose `_meta` names a version that is not served that way.
pub fn unsupported_version(requested: &str) -> Error {
    let supported = result::per_request_versions();
    let message = format!(
        "protocol version `{requested:.64}` is not supported; send {} in `_meta`, or start with \
         `initialize` for an earlier revision",
        supported.join(" or "),
    );
    Error::new(code::UNSUPPORTED_VERSION, message)
        .with_data(serde_json::json!({ "requested": requested, "supported": supported }))
}

fn object(revision: Revision, members: impl FnOnce(&mut Writer)) -> JsonText {
    let mut writer = Writer::new(revision);
    writer.object(members);
    let mut json = writer.finish();
    json.shrink_to_fit();
    JsonText(json)
}

fn message(revision: Revision, members: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut writer = Writer::new(revision);
    writer.object(|w| {
        w.raw(r#""jsonrpc":"2.0""#);
        members(w);
    });
    writer.finish()
}

fn write_id(w: &mut Writer, id: &Id) {
    match id {
        Id::Number(number) => w.value(number),
        Id::Large(number) => w.value(number),
        Id::String(text) => w.string(text),
    }
}

fn write_error(w: &mut Writer, error: &Error) {
    let Error { code, message, data } = error;
    let code = lower::error_code(w.revision, *code);
    w.object(|w| {
        w.key("code").value(&code);
        w.key("message").string(message);
        w.optional("data", data);
    });
}
