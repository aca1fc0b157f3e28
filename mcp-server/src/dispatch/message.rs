//! What a transport hands to the dispatcher.

use mcp_types::{
    Era, Revision,
    json::{Node, ParseError},
    jsonrpc::{Error, Message, Request, code, meta_key, salvage_id},
    model::ListKind,
};

use super::reply::Reply;
use crate::{
    base::{
        caller::Caller,
        limits::{Limits, too_large},
        quota::Permit,
        session::{Session, SessionKey},
    },
    server::Server,
};

/// A parsed message or batch, which borrows from its bytes.
#[derive(Debug)]
pub struct Incoming<'a> {
    pub(super) content: Content<'a>,
    pub(super) bytes: usize,
}

#[derive(Debug)]
pub(super) enum Content<'a> {
    One(Message<'a>),
    Batch(Vec<Node<'a>>),
}

impl<'a> Incoming<'a> {
    /// The request or notification, unless this is a response or a batch.
    pub fn request(&self) -> Option<&Request<'a>> {
        match &self.content {
            Content::One(Message::Request(request)) => Some(request),
            _ => None,
        }
    }

    /// Whether the sender may expect an answer.
    pub fn expects_reply(&self) -> bool {
        matches!(
            &self.content,
            Content::Batch(_) | Content::One(Message::Request(Request { id: Some(_), .. }))
        )
    }

    /// The era that the message itself asks for.
    pub fn era(&self, has_session: bool) -> Era {
        self.request().map_or(Era::Handshake, |request| era_of(request, has_session))
    }
}

/// A handshake client that repeats its own revision in `_meta` has not changed era by that.
pub(super) fn era_of(request: &Request<'_>, has_session: bool) -> Era {
    let Some(version) = request.meta(meta_key::PROTOCOL_VERSION) else {
        return Era::Handshake;
    };
    let is_handshake = has_session || request.method == "initialize";
    let named = version.as_str().filter(|_| is_handshake).and_then(Revision::parse);
    named.map_or(Era::PerRequest, Revision::era)
}

/// The sender of a message.
#[derive(Debug)]
#[non_exhaustive]
pub struct Peer<'a> {
    /// Who it is.
    pub caller: Caller,
    /// What its handshake settled, if it made one.
    pub session: Option<&'a Session>,
    /// The era, where the transport knows it from outside the message.
    pub era: Option<Era>,
    /// Whether messages can reach it before the reply does.
    pub can_stream: bool,
    /// What [`Server::reserve_input`] gave. It is held for as long as the call runs.
    pub room: Option<Permit>,
    /// Lets a cancellation find a request that has no session.
    pub(crate) connection: Option<u128>,
}

impl<'a> Peer<'a> {
    /// A sender that can be streamed to.
    pub fn new(caller: Caller, session: Option<&'a Session>) -> Self {
        Self { caller, session, era: None, can_stream: true, room: None, connection: None }
    }

    pub(super) fn key(&self) -> Option<SessionKey> {
        let nonce = self.session.map(|session| session.nonce).or(self.connection)?;
        Some(SessionKey { owner: self.caller.owner(), nonce })
    }
}

/// For transports.
impl Server {
    /// Reads a message. The revision, if it is known by now, decides the form of an error.
    pub fn parse<'a>(
        &self,
        bytes: &'a [u8],
        revision: Option<Revision>,
    ) -> Result<Incoming<'a>, Reply> {
        let Limits { nesting, message_values, .. } = *self.current_limits();
        let node =
            Node::parse_within(bytes, nesting, &mut { message_values }).map_err(|error| {
                let error = match error {
                    ParseError::TooDeep => too_large("nesting", nesting),
                    ParseError::TooMany => too_large("message_values", message_values),
                    error => Error::new(code::PARSE_ERROR, error.to_string()),
                };
                Reply::error(revision, salvage_id(bytes).as_ref(), &error)
            })?;
        let content =
            match node {
                Node::Array(messages) => Content::Batch(messages),
                node => Content::One(Message::from_node(node).map_err(|invalid| {
                    Reply::error(revision, invalid.id.as_ref(), &invalid.error)
                })?),
            };
        Ok(Incoming { content, bytes: bytes.len() })
    }

    /// Shows `check` each argument of a tool call that is marked `x-mcp-header`, by that name.
    pub fn check_mirrored_arguments<E>(
        &self,
        request: &Request<'_>,
        caller: &Caller,
        mut check: impl FnMut(&str, Option<&Node<'_>>) -> Result<(), E>,
    ) -> Result<(), E> {
        let contents = self.0.registry.contents();
        if !contents.has_mirrored_headers || request.method != "tools/call" {
            return Ok(());
        }
        let name = request.target().filter(|name| self.allows(caller, ListKind::Tools, name));
        for header in
            name.and_then(|name| contents.tools.get(name)).iter().flat_map(|tool| &tool.headers)
        {
            let mut value = request.params.get("arguments");
            for key in &header.path {
                // An object that is sent as a string would be unpacked later, past this check.
                if let Some(packed @ Node::String(_)) =
                    value.filter(|outer| outer.as_str().is_some_and(|text| text.contains('{')))
                {
                    value = Some(packed);
                    break;
                }
                value = value.and_then(|outer| outer.get(key));
            }
            check(&header.name, value)?;
        }
        Ok(())
    }
}
