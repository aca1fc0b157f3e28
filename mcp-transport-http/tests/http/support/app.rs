//! A server on a free port.

use std::{io, net::SocketAddr};

use mcp_server::{Limits, ListKind, MemoryStore, Principal, Server};
use mcp_transport_http::{Auth, HttpService, VerifyError};
use tokio::{net::TcpListener, sync::oneshot, task::JoinHandle};

use super::{Client, Fixture, Http, soon};

pub const SECRET: &str = "a secret for tests, and long enough";

pub struct App {
    pub address: SocketAddr,
    pub server: Server,
    pub tools: Fixture,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<io::Result<()>>,
}

/// Takes tokens of the form `good.SUBJECT.SCOPE.SCOPE…`.
pub fn tokens() -> Auth {
    let verify = |token: String| async move {
        match token.split('.').collect::<Vec<_>>()[..] {
            ["good", subject, ref scopes @ ..] => {
                Ok(Principal::new("issuer", subject).with_scopes(scopes.iter().copied()))
            }
            ["down", ..] => Err(VerifyError::unavailable(format!("no answer from /check/{token}"))),
            _ => Err(VerifyError::invalid("it is \"unknown\"\r\n")),
        }
    };
    Auth::new(verify).authorization_server("https://login.example")
}

impl App {
    pub async fn start() -> Self {
        Self::with(|http| http).await
    }

    pub async fn with(settings: impl FnOnce(Http) -> Http) -> Self {
        Self::of(|server| server, settings).await
    }

    pub async fn limited(change: impl FnOnce(&mut Limits)) -> Self {
        Self::of(|server| server.limits(change), |http| http).await
    }

    pub async fn replicas() -> [Self; 2] {
        let store = MemoryStore::default();
        let replica = || Self::of(|server| server.secret(SECRET).store(store.clone()), |http| http);
        [replica().await, replica().await]
    }

    pub async fn of(
        configure: impl FnOnce(Server) -> Server,
        settings: impl FnOnce(Http) -> Http,
    ) -> Self {
        let (tools, listener) =
            (Fixture::default(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (server, address) = (configure(tools.server()), listener.local_addr().unwrap());
        server.start().await.unwrap();
        let (stop, stopped) = oneshot::channel();
        let serving =
            settings(Http::new(server.clone())).serve_on(listener, async { drop(stopped.await) });
        Self { address, server, tools, stop, serving: tokio::spawn(serving) }
    }

    /// The service inside an axum app.
    pub async fn mounted(
        settings: impl FnOnce(Http) -> Http,
        router: impl FnOnce(HttpService) -> axum::Router,
    ) -> Self {
        let (tools, listener) =
            (Fixture::default(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (server, address) = (tools.server(), listener.local_addr().unwrap());
        let router = router(settings(Http::new(server.clone())).into_service().await.unwrap());
        let ((stop, stopped), handle) = (oneshot::channel(), server.clone());
        let serving = axum::serve(listener, router).with_graceful_shutdown(async move {
            drop(stopped.await);
            handle.shut_down().await;
        });
        Self { address, server, tools, stop, serving: tokio::spawn(serving.into_future()) }
    }

    pub fn client(&self) -> Client {
        Client::new(self.address)
    }

    pub fn modern(&self) -> Client {
        self.client().modern()
    }

    pub async fn session(&self) -> Client {
        self.client().initialize("2025-11-25").await
    }

    pub fn change_tools(&self) {
        self.server.registry().list_changed(ListKind::Tools);
    }

    pub fn change_note(&self, name: &str) {
        self.server.registry().resource_updated(format!("note://{name}"));
    }

    /// Begins to shut down. The future is ready when serving has ended.
    pub fn stop(self) -> impl Future<Output = ()> {
        drop(self.stop);
        async { soon(self.serving).await.unwrap().unwrap() }
    }
}
