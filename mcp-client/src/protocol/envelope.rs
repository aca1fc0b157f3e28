//! Tells what a message from a server is, without reading more of it than that takes.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

/// What a message from a server is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Envelope {
    /// The response to the request with this id.
    Response(u64),
    /// An error about a message whose id the server could not read.
    Complaint,
    /// A request from the server.
    Request,
    /// A notification.
    Notification,
    /// Several messages, which 2025-03-26 allows.
    Batch(Vec<Vec<u8>>),
    /// Anything else: no JSON, no JSON-RPC, or a response to an id that this client never uses.
    Stray,
}

impl Envelope {
    /// Looks at a message.
    pub fn of(message: &[u8]) -> Self {
        if let Some(id) = leading_id(message) {
            return Self::Response(id);
        }
        let message = message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(message);
        match message.trim_ascii_start().first() {
            Some(b'{') => Self::of_object(message),
            Some(b'[') => Self::of_array(message),
            _ => Self::Stray,
        }
    }

    fn of_object(message: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Members<'a> {
            jsonrpc: Option<IgnoredAny>,
            #[serde(borrow)]
            id: Option<&'a RawValue>,
            #[serde(borrow)]
            method: Option<&'a RawValue>,
            result: Option<IgnoredAny>,
            error: Option<IgnoredAny>,
        }
        let Ok(members) = serde_json::from_slice::<Members<'_>>(message) else {
            return Self::of_broken_object(message);
        };
        // A server that logs to standard output often logs JSON, with keys such as `id` or `error`.
        let is_json_rpc = members.jsonrpc.is_some();
        match (members.method, members.id) {
            // Refusing a printed copy of our request would be printed too, and pass for its response.
            (Some(method), _) if is_for_servers(method.get().trim_matches('"')) => Self::Stray,
            (Some(_), Some(_)) if is_json_rpc => Self::Request,
            (Some(_), None) if is_json_rpc => Self::Notification,
            (None, Some(id)) if is_json_rpc || members.result.is_some() => {
                number(id.get()).map_or(Self::Stray, Self::Response)
            }
            (None, None) if is_json_rpc && members.error.is_some() => Self::Complaint,
            _ => Self::Stray,
        }
    }

    /// A request should hear at once that its response is not valid JSON.
    fn of_broken_object(message: &[u8]) -> Self {
        if let Some(id) = trailing_id(message) {
            return Self::Response(id);
        }
        // Python writes these for floats. Only the envelope is read, so strings may change too.
        let mended = String::from_utf8_lossy(message).replace("NaN", "0").replace("Infinity", "0");
        match serde_json::from_str::<IgnoredAny>(&mended) {
            Ok(_) if mended.as_bytes() != message => Self::of_object(mended.as_bytes()),
            _ => Self::Stray,
        }
    }

    fn of_array(message: &[u8]) -> Self {
        let items: Vec<&RawValue> = serde_json::from_slice(message).unwrap_or_default();
        if items.is_empty() || !items.iter().all(|item| item.get().starts_with('{')) {
            return Self::Stray;
        }
        Self::Batch(items.into_iter().map(|item| item.get().into()).collect())
    }
}

/// Whether only a client sends this method.
fn is_for_servers(method: &str) -> bool {
    let (family, _) = method.split_once('/').unwrap_or((method, ""));
    matches!(
        family,
        "completion"
            | "initialize"
            | "logging"
            | "prompts"
            | "resources"
            | "server"
            | "subscriptions"
            | "tools"
    )
}

/// An id of ours, also where a server has turned it into a float or a string.
pub(crate) fn number(json: &str) -> Option<u64> {
    let digits = json.trim_matches('"');
    digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
}

/// The id of a response that starts as most servers write it, with or without spaces.
pub(crate) fn leading_id(message: &[u8]) -> Option<u64> {
    let rest = message.strip_prefix(br#"{"jsonrpc":"#)?.trim_ascii_start();
    let rest = rest.strip_prefix(br#""2.0","#)?.trim_ascii_start();
    let rest = rest.strip_prefix(br#""id":"#)?.trim_ascii_start();
    let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
    let rest = rest.strip_prefix(b",")?.trim_ascii_start();
    if !rest.starts_with(br#""result":"#) {
        return None;
    }
    str::from_utf8(digits).ok()?.parse().ok()
}

/// The id of a response that ends as the TypeScript SDK writes it.
pub(crate) fn trailing_id(message: &[u8]) -> Option<u64> {
    let rest = message.trim_ascii_end().strip_suffix(b"}")?;
    let (rest, digits) = rest.split_at(rest.iter().rposition(|byte| !byte.is_ascii_digit())? + 1);
    if !rest.ends_with(br#","jsonrpc":"2.0","id":"#) {
        return None;
    }
    str::from_utf8(digits).ok()?.parse().ok()
}
