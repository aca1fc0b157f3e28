//! Tells a server's messages from what else it prints among them.
//!
//! A `print` without a line break leaves its text in front of the next message. But a log line can
//! also end in JSON: a copy of our own request, or what another service answered under the same id.
//! So JSON after a label, or without `jsonrpc`, counts only if it is what a server of MCP would send.

use std::collections::BTreeMap;

use memchr::memmem;
use serde::{Deserialize, de::IgnoredAny};

const SERVER_REQUESTS: [&str; 4] =
    ["elicitation/create", "ping", "roots/list", "sampling/createMessage"];
/// Each result of the protocol that is not empty has one of these.
const RESULT_KEYS: [&str; 14] = [
    "completion",
    "content",
    "contents",
    "messages",
    "prompts",
    "protocolVersion",
    "resourceTemplates",
    "resources",
    "resultType",
    "structuredContent",
    "supportedVersions",
    "task",
    "taskId",
    "tools",
];
/// The client's answers to a form and to sampling have `content` too, and one of these.
const ANSWER_KEYS: [&str; 2] = ["action", "model"];

/// Whether a whole line can be trusted to be what it seems.
pub(super) fn may_be_message(line: &[u8]) -> bool {
    line.starts_with(br#"{"jsonrpc""#)
        || memmem::rfind(line, br#""jsonrpc""#).is_some()
        || is_from_mcp_server(line)
}

/// Where a message begins that follows other text.
pub(super) fn message_start(line: &[u8]) -> Option<usize> {
    let openings = ["jsonrpc", "id", "result", "error", "method"].map(|key| format!("{{\"{key}\""));
    let starts = openings.iter().filter_map(|text| memmem::find(line, text.as_bytes()));
    let start = starts.min()?;
    let (text, json) = line.split_at(start);
    // A log sets its JSON off from its words.
    let is_label = matches!(text.last()?, b' ' | b'\t' | b':' | b'=');
    let is_message = if is_label { is_from_mcp_server(json) } else { may_be_message(json) };
    is_message.then_some(start)
}

fn is_from_mcp_server(json: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Members {
        method: Option<String>,
        result: Option<BTreeMap<String, IgnoredAny>>,
    }
    match serde_json::from_slice(json) {
        Ok(Members { method: Some(method), .. }) => {
            SERVER_REQUESTS.contains(&method.as_str()) || is_server_notification(&method)
        }
        Ok(Members { result: Some(result), .. }) => {
            let has_any = |keys: &[&str]| keys.iter().any(|key| result.contains_key(*key));
            result.is_empty() || (has_any(&RESULT_KEYS) && !has_any(&ANSWER_KEYS))
        }
        _ => false,
    }
}

fn is_server_notification(method: &str) -> bool {
    let name = method.strip_prefix("notifications/");
    name.is_some_and(|name| !matches!(name, "cancelled" | "initialized" | "roots/list_changed"))
}
