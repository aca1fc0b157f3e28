//! The `tower::Service`: guards, authorization, and the choice of endpoint.

use std::{
    convert::Infallible,
    fmt,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    task::{Context, Poll},
};

use http::{Method, Request, StatusCode, request::Parts};
use http_body::Body;
use mcp_server::{BoxFuture, Caller, Principal, Transport};

use crate::{
    auth::{Attempt, Authenticator},
    body::ResponseBody,
    cors,
    endpoint::{self, EndpointRequest},
    guard::OriginGuard,
    response::{self, Response},
    settings::Settings,
};

/// An MCP server as a `tower::Service`, made by [`Http::into_service`](crate::Http::into_service)
/// or given to the function of [`Http::app`](crate::Http::app).
///
/// What middleware puts in a request's extensions reaches handlers through `Ctx::extension`. A
/// [`Principal`] there is taken as the caller, and an [`IpAddr`] as its address.
#[derive(Clone)]
pub struct HttpService(Arc<Layers>);

struct Layers {
    settings: Settings,
    guard: OriginGuard,
    authenticator: Option<Authenticator>,
}

/// What `serve` knows of the connection that a request came on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ConnectionInfo {
    /// No other connection of this process has it.
    pub number: u64,
    pub peer: SocketAddr,
    /// Whether it was accepted by a listener on loopback.
    pub is_loopback_bind: bool,
}

impl HttpService {
    pub(crate) fn new(
        settings: Settings,
        guard: OriginGuard,
        authenticator: Option<Authenticator>,
    ) -> Self {
        Self(Arc::new(Layers { settings, guard, authenticator }))
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The answer to the health check, if that is what a request is. No guard applies, since a
    /// load balancer's probe names the host as it likes.
    pub(crate) fn health(&self, request: &Parts) -> Option<Response> {
        let settings = self.settings();
        if request.uri.path().trim_end_matches('/') != settings.health_path {
            return None;
        }
        Some(match settings.server.is_shutting_down() {
            false => response::json(StatusCode::OK, r#"{"status":"ok"}"#),
            true => response::json(StatusCode::SERVICE_UNAVAILABLE, r#"{"status":"draining"}"#),
        })
    }

    pub(crate) async fn respond(
        &self,
        request: &mut Parts,
        body: impl Body,
        connection: Option<&ConnectionInfo>,
    ) -> Response {
        let Layers { settings, guard, .. } = &*self.0;
        let origin = match guard.check(request, connection) {
            Ok(origin) => origin,
            Err(refusal) => return refusal,
        };
        let path = request.uri.path().trim_end_matches('/');
        let is_mcp = path == settings.mcp_path;
        let is_sse =
            path == settings.sse_path || endpoint::is_misdirected_sse_post(request, settings);
        let mut response = if request.method == Method::OPTIONS {
            cors::preflight(&request.headers)
        } else if is_mcp || is_sse {
            self.respond_at_endpoint(request, body, connection, is_sse).await
        } else {
            Box::pin(self.respond_elsewhere(request)).await
        };
        if let Some(origin) = origin {
            cors::expose(&mut response, origin);
        }
        response
    }

    async fn respond_at_endpoint(
        &self,
        request: &mut Parts,
        body: impl Body,
        connection: Option<&ConnectionInfo>,
        is_sse_path: bool,
    ) -> Response {
        let Layers { settings, authenticator, .. } = &*self.0;
        let mut caller = Caller::new(Transport::StreamableHttp)
            .with_request(&request.headers, request.uri.query());
        caller.extensions = std::mem::take(&mut request.extensions);
        caller.connection = connection.map(|connection| connection.number);
        let peer_address = connection.map(|connection| connection.peer.ip());
        caller.address = caller.extensions.get::<IpAddr>().copied().or(peer_address);

        let endpoint = if is_sse_path { &settings.sse_path } else { &settings.mcp_path };
        let attempt = Attempt { request, settings, endpoint };
        caller.principal = match authenticator {
            Some(authenticator) => match authenticator.admit(attempt).await {
                Ok(principal) => principal,
                Err(refusal) => return refusal,
            },
            None => caller.extensions.get::<Principal>().cloned(),
        };
        let is_anonymous = caller.principal.is_none();
        let mut exchange = EndpointRequest { settings, request, caller };
        let mut response = endpoint::serve(&mut exchange, body, is_sse_path).await;
        if let Some(authenticator) = authenticator {
            authenticator.challenge_for_scopes(attempt, is_anonymous, &mut response);
        }
        response
    }

    async fn respond_elsewhere(&self, request: &Parts) -> Response {
        let Layers { settings, authenticator, .. } = &*self.0;
        if let Some(authenticator) = authenticator
            && let Some(metadata) = authenticator.metadata(request, settings).await
        {
            return metadata;
        }
        let message = format!("nothing is at this path. {}", settings.directions());
        response::refuse(&request.headers, StatusCode::NOT_FOUND, message)
    }
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: Body<Data: Send, Error: Send> + Send + 'static,
{
    type Response = http::Response<ResponseBody>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let service = self.clone();
        let (mut request, body) = request.into_parts();
        let connection = request.extensions.remove::<ConnectionInfo>();
        Box::pin(async move { Ok(service.respond(&mut request, body, connection.as_ref()).await) })
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("HttpService").field("settings", self.settings()).finish_non_exhaustive()
    }
}
