//! A client's requests and notifications.

use super::{
    Writer, capabilities, custom, listing, message, notification::filter_members, object, write_id,
};
use crate::{
    Era, PerRevision,
    Revision::{self, V2025_06_18, V2026_07_28},
    json::JsonText,
    jsonrpc::{Id, meta_key},
    model::{
        ClientCapabilities, ClientNotification, ClientRequest, Extension, Meta, Reference,
        RequestOptions, ServerInfo,
    },
};

const PROGRESS_TOKEN: &str = "progressToken";

/// The keys of a request's `_meta` that say how this very request is to be served.
const OWN_META: [&str; 4] = [
    meta_key::PROTOCOL_VERSION,
    meta_key::CLIENT_CAPABILITIES,
    meta_key::CLIENT_INFO,
    meta_key::LOG_LEVEL,
];

/// Encodes the requests of one client, which each name that client from 2026-07-28.
///
/// ```
/// use mcp_types::{Revision, encode::ClientEncoder, jsonrpc::Id, model::*};
///
/// let encoder = ClientEncoder::new(&ServerInfo::new("me", "1.0.0"), ClientCapabilities::NONE, &[]);
/// let request = ClientRequest::ReadResource { uri: "file:///a" };
/// assert_eq!(
///     encoder.request(Revision::V2025_11_25, &Id::Number(1), request, &RequestOptions::default()),
///     br#"{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"file:///a"}}"#,
/// );
/// ```
#[derive(Clone, Debug)]
pub struct ClientEncoder {
    info: PerRevision<JsonText>,
    capabilities: PerRevision<JsonText>,
    offered: ClientCapabilities,
    extensions: Vec<Extension>,
}

impl ClientEncoder {
    /// An encoder for the client with this name, these capabilities and these extensions.
    pub fn new(info: &ServerInfo, offered: ClientCapabilities, extensions: &[Extension]) -> Self {
        Self {
            info: PerRevision::new(|revision| listing::implementation(revision, info)),
            capabilities: PerRevision::new(|revision| {
                object(revision, |w| capabilities::client_members(w, offered, extensions))
            }),
            offered,
            extensions: extensions.to_vec(),
        }
    }

    /// A whole request. See also [`ClientRequest::exists_in`].
    pub fn request(
        &self,
        revision: Revision,
        id: &Id,
        request: ClientRequest<'_>,
        options: &RequestOptions<'_>,
    ) -> Vec<u8> {
        message(revision, |w| {
            write_id(w.key("id"), id);
            w.key("method").string(request.method(revision));
            w.key("params").object(|w| {
                let own_meta = self.params(w, request, options);
                self.meta(w, options, own_meta);
            });
        })
    }

    /// Writes the method's parameters, and returns the `_meta` that those of a custom one hold.
    fn params(
        &self,
        w: &mut Writer,
        request: ClientRequest<'_>,
        options: &RequestOptions<'_>,
    ) -> Option<Meta> {
        let revision = w.revision;
        match request {
            ClientRequest::Introduce if revision.era() == Era::Handshake => {
                w.key("protocolVersion").string(revision.as_str());
                self.write_capabilities(w.key("capabilities"), options);
                w.key("clientInfo").raw(self.info[revision].as_bytes());
            }
            ClientRequest::Introduce | ClientRequest::Ping => {}
            ClientRequest::ListTools { cursor }
            | ClientRequest::ListPrompts { cursor }
            | ClientRequest::ListResources { cursor }
            | ClientRequest::ListTemplates { cursor } => w.optional("cursor", &cursor),
            ClientRequest::CallTool { name, arguments }
            | ClientRequest::GetPrompt { name, arguments } => {
                w.key("name").string(name);
                if let Some(arguments) = arguments {
                    w.key("arguments").json(arguments);
                }
                retry(w, options);
            }
            ClientRequest::ReadResource { uri } => {
                w.key("uri").string(uri);
                retry(w, options);
            }
            ClientRequest::Complete { reference, argument, value, context } => {
                complete(w, reference, argument, value, context);
            }
            ClientRequest::Subscribe { uri } | ClientRequest::Unsubscribe { uri } => {
                w.key("uri").string(uri);
            }
            ClientRequest::SetLogLevel(level) => w.key("level").value(&level),
            ClientRequest::Listen(wanted) => {
                w.key("notifications").object(|w| filter_members(w, wanted));
            }
            ClientRequest::GetTask { id } | ClientRequest::CancelTask { id } => {
                w.key("taskId").string(id);
            }
            ClientRequest::UpdateTask { id, answers } => {
                w.key("taskId").string(id);
                w.key("inputResponses").keyed(answers);
            }
            ClientRequest::Custom { method: _, params } => {
                let own_meta = params.and_then(|params| custom::params(w, params));
                retry(w, options);
                return own_meta;
            }
        }
        None
    }

    fn meta(&self, w: &mut Writer, options: &RequestOptions<'_>, mut own_meta: Option<Meta>) {
        let RequestOptions { progress_token, log_level, meta, meta_overrides, .. } = *options;
        if let (Some(own_meta), Some(meta)) = (&mut own_meta, meta) {
            own_meta.extend(meta.clone());
        }
        let given = own_meta.as_ref().or(meta);
        let is_replaced = |key| meta_overrides && given.is_some_and(|meta| meta.contains_key(key));
        let progress_token = progress_token.filter(|_| !is_replaced(PROGRESS_TOKEN));
        let is_left_out = |key: &str| match key {
            PROGRESS_TOKEN => progress_token.is_some(),
            _ => !meta_overrides && OWN_META.contains(&key),
        };
        let mut others =
            given.into_iter().flatten().filter(|(key, _)| !is_left_out(key)).peekable();
        let revision = w.revision;
        let per_request = revision.era() == Era::PerRequest;
        if !per_request && progress_token.is_none() && others.peek().is_none() {
            return;
        }
        w.key("_meta").object(|w| {
            let is_wanted = |key| per_request && !is_replaced(key);
            if is_wanted(meta_key::PROTOCOL_VERSION) {
                w.key(meta_key::PROTOCOL_VERSION).string(revision.as_str());
            }
            if is_wanted(meta_key::CLIENT_CAPABILITIES) {
                self.write_capabilities(w.key(meta_key::CLIENT_CAPABILITIES), options);
            }
            if is_wanted(meta_key::CLIENT_INFO) {
                w.key(meta_key::CLIENT_INFO).raw(self.info[revision].as_bytes());
            }
            if is_wanted(meta_key::LOG_LEVEL) {
                w.optional(meta_key::LOG_LEVEL, &log_level);
            }
            if let Some(token) = progress_token {
                write_id(w.key(PROGRESS_TOKEN), token);
            }
            for (key, value) in others {
                w.any_key(key).value(value);
            }
        });
    }

    fn write_capabilities(&self, w: &mut Writer, options: &RequestOptions<'_>) {
        let offered = options.capabilities.unwrap_or(self.offered);
        let extensions = options.extensions.unwrap_or(&self.extensions);
        if offered == self.offered && extensions == self.extensions {
            return w.raw(self.capabilities[w.revision].as_bytes());
        }
        w.object(|w| capabilities::client_members(w, offered, extensions));
    }
}

/// What a request adds when it is sent again after `input_required`.
fn retry(w: &mut Writer, options: &RequestOptions<'_>) {
    if !options.answers.is_empty() && w.since(V2026_07_28) {
        w.key("inputResponses").keyed(options.answers);
    }
    w.optional_since(V2026_07_28, "requestState", &options.state);
}

fn complete(
    w: &mut Writer,
    reference: Reference<'_>,
    argument: &str,
    value: &str,
    context: &[(String, String)],
) {
    w.key("ref").object(|w| match reference {
        Reference::Prompt(name) => {
            w.key("type").string("ref/prompt");
            w.key("name").string(name);
        }
        Reference::Template(uri) => {
            w.key("type").string("ref/resource");
            w.key("uri").string(uri);
        }
    });
    w.key("argument").object(|w| {
        w.key("name").string(argument);
        w.key("value").string(value);
    });
    if !context.is_empty() && w.since(V2025_06_18) {
        w.key("context").object(|w| {
            w.key("arguments").object(|w| {
                for (name, value) in context {
                    w.any_key(name).string(value);
                }
            });
        });
    }
}

/// A client's whole notification. See also [`ClientNotification::exists_in`].
pub fn client_notification(revision: Revision, notification: ClientNotification<'_>) -> Vec<u8> {
    message(revision, |w| {
        w.key("method").string(notification.method());
        match notification {
            ClientNotification::Cancelled { id, reason } => w.key("params").object(|w| {
                write_id(w.key("requestId"), id);
                w.optional("reason", &reason);
            }),
            ClientNotification::Custom { params: Some(params), .. } => w.key("params").json(params),
            ClientNotification::Custom { params: None, .. }
            | ClientNotification::Initialized
            | ClientNotification::RootsChanged => {}
        }
    })
}
