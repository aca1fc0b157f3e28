//! The two lifecycles. Each yields a [`Negotiated`].

use std::sync::Arc;

use mcp_types::{
    Era, Revision, encode,
    json::Node,
    jsonrpc::{Error, Id, Request, code, meta_key},
    model::{ClientCapabilities, LogLevel, Meta, client_extension},
};
use serde::Deserialize;

use super::Server;
use crate::{
    base::{excerpt, limits::too_large},
    call::{ClientInfo, Round},
    session::id::{MOST_EXTENSION_BYTES, Session, short_name},
    transport::{Peer, is_short_id},
};

/// The revision, the client and the capabilities under which a request is served.
#[derive(Clone)]
pub(crate) struct Negotiated {
    pub revision: Revision,
    pub client: ClientInfo,
    pub round: Round,
    /// What the client declared for the extensions that this server has.
    pub extensions: Option<Arc<Meta>>,
    /// The session that this request begins.
    pub handshake: Option<Box<Session>>,
}

pub(super) fn negotiate(
    server: &Server,
    request: &Request<'_>,
    peer: &Peer<'_>,
    era: Era,
) -> Result<Negotiated, Error> {
    let mut negotiated = match (era, peer.session) {
        (Era::Handshake, _) if request.method == "initialize" => {
            let session = handshake(server, &request.params, peer)?;
            let negotiated = of_session(&session);
            Negotiated { handshake: Some(Box::new(session)), ..negotiated }
        }
        (Era::Handshake, Some(session)) => of_session(session),
        // On a connection of its own, a client may ping before it has introduced itself.
        (Era::Handshake, None) if request.method == "ping" && peer.connection.is_some() => {
            of_session(&Session::assumed(Revision::V2024_11_05))
        }
        (Era::Handshake, None) => return Err(no_session()),
        _ => per_request(server, request)?,
    };
    let round = &mut negotiated.round;
    if peer.can_stream {
        round.progress_token =
            request.meta("progressToken").and_then(Id::from_node).filter(is_short_id);
    } else {
        round.log_level = None;
        if era == Era::Handshake {
            round.capabilities = ClientCapabilities::NONE;
        }
    }
    Ok(negotiated)
}

/// The revision that the transport and the session imply, before any request is read.
pub(super) fn revision_of_peer(peer: &Peer<'_>) -> Option<Revision> {
    match peer.era {
        Some(Era::PerRequest) => Some(FIRST_PER_REQUEST),
        _ => peer.session.map(Session::revision),
    }
}

/// The revision in which to refuse a request whose negotiation has failed.
pub(super) fn revision_of_refusal(
    request: &Request<'_>,
    peer: &Peer<'_>,
    era: Era,
) -> Option<Revision> {
    if era == Era::Handshake {
        return peer.session.map(Session::revision);
    }
    let named = request.meta(meta_key::PROTOCOL_VERSION).and_then(Node::as_str);
    let named = named.and_then(Revision::parse).filter(|revision| revision.era() == era);
    Some(named.unwrap_or(FIRST_PER_REQUEST))
}

/// The oldest revision without a handshake, whose errors every such client can read.
pub(crate) const FIRST_PER_REQUEST: Revision = Revision::V2026_07_28;

fn no_session() -> Error {
    Error::invalid_params(format!(
        "this request has no session: start with `initialize` (and over HTTP send its \
         Mcp-Session-Id header from then on), or speak {} by putting `{}` and `{}` in \
         `params._meta`",
        Revision::LATEST,
        meta_key::PROTOCOL_VERSION,
        meta_key::CLIENT_CAPABILITIES,
    ))
}

fn of_session(session: &Session) -> Negotiated {
    Negotiated {
        revision: session.revision,
        client: ClientInfo { name: session.client.clone(), ..ClientInfo::default() },
        round: Round {
            capabilities: session.capabilities,
            progress_token: None,
            log_level: Some(LogLevel::Info),
        },
        extensions: session.extensions.clone(),
        handshake: None,
    }
}

fn text<'n>(object: Option<&'n Node<'_>>, key: &str) -> &'n str {
    object.and_then(|object| object.get(key)?.as_str()).unwrap_or_default()
}

fn handshake(server: &Server, params: &Node<'_>, peer: &Peer<'_>) -> Result<Session, Error> {
    let Some(requested) = params.get("protocolVersion").and_then(Node::as_str) else {
        return Err(Error::invalid_params("`protocolVersion` must be a string"));
    };
    let revision = Revision::parse(requested).filter(|known| known.era() == Era::Handshake);
    let revision = revision.unwrap_or(Revision::LATEST_HANDSHAKE);
    let declared = params.get("capabilities").unwrap_or(&Node::Null);
    let mut session = Session::assumed(revision);
    session.nonce = peer.key().map_or(session.nonce, |key| key.nonce);
    session.capabilities = ClientCapabilities::from_node(declared, revision);
    session.client = short_name(text(params.get("clientInfo"), "name"));
    session.extensions = declared_extensions(server, declared, revision)?;
    session.is_assumed = false;
    Ok(session)
}

fn per_request(server: &Server, request: &Request<'_>) -> Result<Negotiated, Error> {
    let meta = request.params.get("_meta").unwrap_or(&Node::Null);
    let lacks = |key: &str, kind: &str| {
        Error::invalid_params(format!("`params._meta` needs `{key}`, {kind}"))
    };
    let revision = match meta.get(meta_key::PROTOCOL_VERSION).and_then(Node::as_str) {
        Some(version) => Revision::parse(version)
            .filter(|revision| revision.era() == Era::PerRequest)
            .ok_or_else(|| encode::unsupported_version(version))?,
        None if matches!(&*request.method, "initialize" | "ping") => {
            return Err(no_such_method(&request.method, FIRST_PER_REQUEST));
        }
        None => return Err(lacks(meta_key::PROTOCOL_VERSION, "a string")),
    };
    let declared = meta.get(meta_key::CLIENT_CAPABILITIES).filter(|declared| declared.is_object());
    let declared = declared.ok_or_else(|| lacks(meta_key::CLIENT_CAPABILITIES, "an object"))?;
    let info = meta.get(meta_key::CLIENT_INFO);
    Ok(Negotiated {
        revision,
        client: ClientInfo {
            name: short_name(text(info, "name")),
            version: short_name(text(info, "version")),
        },
        round: Round {
            capabilities: ClientCapabilities::from_node(declared, revision),
            progress_token: None,
            log_level: meta.get(meta_key::LOG_LEVEL).map(log_level).transpose()?,
        },
        extensions: declared_extensions(server, declared, revision)?,
        handshake: None,
    })
}

fn declared_extensions(
    server: &Server,
    capabilities: &Node<'_>,
    revision: Revision,
) -> Result<Option<Arc<Meta>>, Error> {
    if capabilities.members().is_empty() {
        return Ok(None);
    }
    let mut declared = Meta::new();
    let mut bytes = 0;
    for id in server.contents().extensions.keys() {
        let Some(settings) = client_extension(capabilities, id, revision) else { continue };
        bytes += id.len() + settings.to_string().len();
        if bytes > MOST_EXTENSION_BYTES {
            return Err(too_large("size of the settings of extensions", MOST_EXTENSION_BYTES));
        }
        let settings = settings.clone().into_value().map_err(|error| {
            Error::invalid_params(format!("in the settings of `{id}`: {:.200}", error.to_string()))
        })?;
        declared.insert(id.to_string(), settings);
    }
    Ok((!declared.is_empty()).then(|| Arc::new(declared)))
}

pub(crate) fn log_level(level: &Node<'_>) -> Result<LogLevel, Error> {
    let level = Node::String(level.as_str().unwrap_or_default().into());
    LogLevel::deserialize(level).map_err(|_| {
        Error::invalid_params("a log level is one of debug, info, notice, warning, error, critical, alert and emergency")
    })
}

pub(crate) fn no_such_method(method: &str, revision: Revision) -> Error {
    let message = format!("this server has no method `{}` at {revision}", excerpt(method));
    Error::new(code::METHOD_NOT_FOUND, message)
}
