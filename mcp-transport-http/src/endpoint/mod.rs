//! The three generations, and which of them a request belongs to.

mod accept;
mod mirror;
mod read;
mod responder;
mod sessions;
mod sse;
mod stateless;

use http::{HeaderName, Method, StatusCode, request::Parts};
use http_body::Body;
use mcp_server::{
    BoxFuture, Caller, Era, Revision, RpcError, Server,
    transport::{Reply, Session, Sessions},
    types::{encode, jsonrpc::Id},
};

use self::{accept::Accept, responder::Responder};
use crate::{
    response::{self, Response},
    settings::{Generation, Settings},
};

pub(crate) const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

/// A response either way: the error side only ends the work early.
type Answer = Result<Response, Response>;

/// The response to a message. Most are there at once, so the future of every request would carry
/// the wait for the others in vain.
enum Dispatched<'a> {
    Answered(Response),
    Pending(BoxFuture<'a, Response>),
}

/// One request that has passed the guards.
pub(crate) struct EndpointRequest<'a> {
    pub settings: &'a Settings,
    pub request: &'a Parts,
    pub caller: Caller,
}

impl<'a> EndpointRequest<'a> {
    fn server(&self) -> &'a Server {
        &self.settings.server
    }

    fn sessions(&self) -> Sessions<'a> {
        Sessions::of(self.server())
    }

    /// Hands the caller on to the server. What is left here says nothing about it.
    fn take_caller(&mut self) -> Caller {
        let nobody = Caller::new(self.caller.transport);
        std::mem::replace(&mut self.caller, nobody)
    }

    /// A header's text. One that is not text reads as something that nothing will match.
    fn header(&self, name: &HeaderName) -> Option<&'a str> {
        self.request.headers.get(name).map(|value| value.to_str().unwrap_or("?").trim())
    }

    /// The revision in which to write a refusal.
    fn revision(&self) -> Revision {
        response::revision_for(&self.request.headers)
    }

    fn refuse(&self, status: StatusCode, message: impl Into<String>) -> Response {
        response::refuse(&self.request.headers, status, message)
    }

    /// The `Mcp-Session-Id` header, unless it belongs to the platform and not to us.
    fn session_id(&self) -> Option<&'a str> {
        self.header(&SESSION_ID).filter(|_| self.settings.has_session_ids)
    }

    /// The session with this id, if the caller may use it.
    ///
    /// A client that began anonymously keeps its id when it logs in. Its calls and streams are
    /// filed under the caller as well as the id, so the id alone opens nothing of the principal's.
    fn session(&self, id: &str) -> Option<Session> {
        let sessions = self.sessions();
        sessions.get(id, &self.caller).or_else(|| {
            self.caller.principal.as_ref()?;
            let anonymous = sessions.get(id, &Caller::new(self.caller.transport))?;
            // The principal may have deleted it since.
            sessions.get(&sessions.id(&anonymous, &self.caller), &self.caller)
        })
    }

    /// Without the version header, it is the session that says how a body's fault is written.
    async fn refuse_body(&self, body: &[u8], mut refusal: Reply) -> Response {
        let is_named = self.header(&PROTOCOL_VERSION).and_then(Revision::parse).is_some();
        let session = self.session_id().filter(|_| !is_named).and_then(|id| self.session(id));
        if let Some(session) = session
            && let Err(exact) = self.server().parse_in_turn(body, Some(session.revision())).await
        {
            refusal = exact;
        }
        response::reply(refusal)
    }

    fn require(
        &self,
        generation: Generation,
        status: StatusCode,
        id: Option<&Id>,
    ) -> Result<(), Response> {
        if self.settings.serves(generation) {
            return Ok(());
        }
        let error = RpcError::invalid_request(format!(
            "{} is switched off. {}",
            generation.name(),
            self.settings.directions()
        ));
        Err(response::error(status, Some(self.revision()), id, &error))
    }

    /// The revision in the version header. One that is not known is refused.
    fn named_revision(&self, id: Option<&Id>) -> Result<Option<Revision>, Response> {
        let known = |version| {
            Revision::parse(version).ok_or_else(|| {
                let error = match self.settings.serves(Generation::Streamable2026) {
                    true => encode::unsupported_version(version),
                    // The usual error would offer a revision that is switched off.
                    false => RpcError::invalid_request(format!(
                        "protocol version `{version:.64}` is not supported. {}",
                        self.settings.directions()
                    )),
                };
                response::reply(Reply::error(Some(self.revision()), id, &error))
            })
        };
        self.header(&PROTOCOL_VERSION).map(known).transpose()
    }
}

/// Whether this is a message for an HTTP+SSE stream that its client sent beside the endpoint.
pub(crate) fn is_misdirected_sse_post(request: &Parts, settings: &Settings) -> bool {
    request.method == Method::POST
        && sse::address(request, settings).is_some()
        && sse::is_alias(request.uri.path(), settings)
}

pub(crate) async fn serve(
    exchange: &mut EndpointRequest<'_>,
    body: impl Body,
    is_sse_path: bool,
) -> Response {
    let has_session =
        || exchange.session_id().is_some() && exchange.settings.serves(Generation::Streamable2025);
    let is_handshake = || {
        exchange
            .header(&PROTOCOL_VERSION)
            .and_then(Revision::parse)
            .is_none_or(|named| named.era() == Era::Handshake)
    };
    let answer = match exchange.request.method {
        Method::POST => {
            match sse::address(exchange.request, exchange.settings).filter(|_| is_sse_path) {
                Some(address) => Box::pin(sse::post(exchange, address, body)).await,
                None => post(exchange, body).await,
            }
        }
        Method::GET if has_session() && is_handshake() => Box::pin(sessions::get(exchange)).await,
        Method::DELETE if has_session() && is_handshake() => {
            Box::pin(sessions::delete(exchange)).await
        }
        Method::GET if is_sse_path && is_handshake() => sse::open(exchange),
        _ => {
            let others = match exchange.settings.has_session_ids {
                true => "GET and DELETE need a session's Mcp-Session-Id",
                false => "this server has no sessions to GET or DELETE",
            };
            let directions = exchange.settings.directions();
            let message = format!("send messages with POST; {others}. {directions}");
            let allowed = match is_handshake() {
                true if has_session() => "GET, POST, DELETE",
                true if is_sse_path && exchange.settings.serves(Generation::Sse) => "GET, POST",
                _ => "POST",
            };
            Err(response::allowing(
                allowed,
                exchange.refuse(StatusCode::METHOD_NOT_ALLOWED, message),
            ))
        }
    };
    answer.unwrap_or_else(|refusal| refusal)
}

/// A POST of Streamable HTTP, in either era.
async fn post(exchange: &mut EndpointRequest<'_>, body: impl Body) -> Answer {
    let server = exchange.server();
    let accept = Accept::of(&exchange.request.headers)?;
    let named = exchange.header(&PROTOCOL_VERSION).and_then(Revision::parse);
    let (bytes, room) = read::body(exchange, body, named).await?;
    let incoming = match server.parse_in_turn(&bytes, named).await {
        Ok(incoming) => incoming.in_buffer(&bytes),
        Err(refusal) => return Err(Box::pin(exchange.refuse_body(&bytes, refusal)).await),
    };
    let id = incoming.request().and_then(|request| request.id.clone());
    let responder = Responder { server, accept, id };

    let is_per_request = named.map(Revision::era) == Some(Era::PerRequest)
        || incoming.era(exchange.session_id().is_some()) == Era::PerRequest;
    let dispatched = match is_per_request {
        true => stateless::dispatch(exchange, incoming, room, responder)?,
        false => sessions::dispatch(exchange, incoming, room, responder)?,
    };
    drop(bytes);
    Ok(match dispatched {
        Dispatched::Answered(response) => response,
        Dispatched::Pending(response) => response.await,
    })
}
