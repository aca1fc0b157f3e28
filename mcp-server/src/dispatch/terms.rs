//! The two lifecycles. Each yields the same terms, and nothing after this knows which it was.

use mcp_types::{
    Era, Revision, encode,
    json::Node,
    jsonrpc::{Error, Id, Request, code, meta_key},
    model::{ClientCapabilities, LogLevel},
};
use serde::Deserialize;

use super::message::{Peer, era_of};
use crate::{
    base::{
        seal::since_epoch,
        session::{Session, short_name},
    },
    ctx::{ClientInfo, state::Round},
};

/// Under which a request is served.
pub(super) struct Terms {
    pub revision: Revision,
    pub client: ClientInfo,
    pub round: Round,
    /// The session that this request begins.
    pub handshake: Option<Box<Session>>,
}

pub(super) fn era(request: &Request<'_>, peer: &Peer<'_>) -> Era {
    peer.era.unwrap_or_else(|| era_of(request, peer.session.is_some()))
}

pub(super) fn settle(request: &Request<'_>, peer: &Peer<'_>, era: Era) -> Result<Terms, Error> {
    let mut terms = match (era, peer.session) {
        (Era::Handshake, _) if request.method == "initialize" => {
            let session = handshake(&request.params, peer)?;
            let terms = of_session(&session);
            Terms { handshake: Some(Box::new(session)), ..terms }
        }
        (Era::Handshake, Some(session)) => of_session(session),
        // On a connection of its own, a client may ping before it has introduced itself.
        (Era::Handshake, None) if request.method == "ping" && peer.connection.is_some() => {
            of_session(&Session::assumed(Revision::V2024_11_05))
        }
        (Era::Handshake, None) => {
            return Err(Error::invalid_params(format!(
                "this request has no session: start with `initialize` (and over HTTP send its \
                 Mcp-Session-Id header from then on), or speak {} by putting `{}` and `{}` in \
                 `params._meta`",
                Revision::LATEST,
                meta_key::PROTOCOL_VERSION,
                meta_key::CLIENT_CAPABILITIES,
            )));
        }
        _ => per_request(request)?,
    };
    if peer.can_stream {
        terms.round.progress_token = request.meta("progressToken").and_then(Id::from_node);
    } else {
        terms.round.log_level = None;
        if era == Era::Handshake {
            terms.round.capabilities = ClientCapabilities::NONE;
        }
    }
    Ok(terms)
}

fn of_session(session: &Session) -> Terms {
    let round = Round {
        capabilities: session.capabilities,
        progress_token: None,
        log_level: Some(LogLevel::Info),
    };
    let client = ClientInfo { name: session.client.clone(), ..ClientInfo::default() };
    Terms { revision: session.revision, client, round, handshake: None }
}

fn text<'n>(object: Option<&'n Node<'_>>, key: &str) -> &'n str {
    object.and_then(|object| object.get(key)?.as_str()).unwrap_or_default()
}

fn handshake(params: &Node<'_>, peer: &Peer<'_>) -> Result<Session, Error> {
    let requested = params.get("protocolVersion").and_then(Node::as_str);
    let requested =
        requested.ok_or_else(|| Error::invalid_params("`protocolVersion` must be a string"))?;
    let revision =
        Revision::parse(requested).unwrap_or(Revision::LATEST).min(Revision::LATEST_HANDSHAKE);
    let declared = params.get("capabilities").unwrap_or(&Node::Null);
    Ok(Session {
        nonce: peer.key().map_or_else(crate::base::seal::random, |key| key.nonce),
        issued: since_epoch().as_secs(),
        revision,
        capabilities: ClientCapabilities::from_node(declared, revision),
        client: short_name(text(params.get("clientInfo"), "name")),
        is_assumed: false,
    })
}

fn per_request(request: &Request<'_>) -> Result<Terms, Error> {
    let meta = request.params.get("_meta").unwrap_or(&Node::Null);
    let lacks = |key: &str, kind: &str| {
        Error::invalid_params(format!("`params._meta` needs `{key}`, {kind}"))
    };
    let version = meta.get(meta_key::PROTOCOL_VERSION).and_then(Node::as_str);
    let revision = match version {
        Some(version) => Revision::parse(version)
            .filter(|revision| revision.era() == Era::PerRequest)
            .ok_or_else(|| encode::unsupported_version(version))?,
        None if matches!(&*request.method, "initialize" | "ping") => {
            return Err(no_such_method(&request.method, Revision::LATEST));
        }
        None => return Err(lacks(meta_key::PROTOCOL_VERSION, "a string")),
    };
    let declared = meta.get(meta_key::CLIENT_CAPABILITIES).filter(|declared| declared.is_object());
    let declared = declared.ok_or_else(|| lacks(meta_key::CLIENT_CAPABILITIES, "an object"))?;
    let log_level = meta.get(meta_key::LOG_LEVEL).map(log_level).transpose()?;
    let info = meta.get(meta_key::CLIENT_INFO);
    Ok(Terms {
        revision,
        client: ClientInfo {
            name: short_name(text(info, "name")),
            version: short_name(text(info, "version")),
        },
        round: Round {
            capabilities: ClientCapabilities::from_node(declared, revision),
            progress_token: None,
            log_level,
        },
        handshake: None,
    })
}

pub(super) fn log_level(level: &Node<'_>) -> Result<LogLevel, Error> {
    let level = Node::String(level.as_str().unwrap_or_default().into());
    LogLevel::deserialize(level).map_err(|_| {
        Error::invalid_params("a log level is one of debug, info, notice, warning, error, critical, alert and emergency")
    })
}

pub(super) fn no_such_method(method: &str, revision: Revision) -> Error {
    let method = crate::base::excerpt(method);
    Error::new(
        code::METHOD_NOT_FOUND,
        format!("this server has no method `{method}` at {revision}"),
    )
}
