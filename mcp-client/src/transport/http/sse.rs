//! HTTP+SSE, the transport of 2024-11-05: one event stream in, and a POST for each message out.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{
    HeaderMap, Method,
    header::{ACCEPT, CONTENT_TYPE},
};

use super::{
    EVENT_STREAM, JSON,
    events::EventParser,
    expect_event_stream,
    failure::{Failure, lost_session},
    fetch::{Address, Fetcher, discard},
    next_event,
    pool::Response,
};
use crate::{
    Error,
    session::Router,
    transport::{Connector, Link, OwnedTask, RequestHead},
};

pub(super) struct SseConnector(pub Arc<Fetcher>);

impl Connector for SseConnector {
    fn open(&self, router: Arc<Router>) -> BoxFuture<'_, Result<Arc<dyn Link>, Error>> {
        Box::pin(async {
            let link: Arc<dyn Link> = Arc::new(SseLink::open(self.0.clone(), router).await?);
            Ok(link)
        })
    }

    fn has_only_handshake(&self) -> bool {
        true
    }
}

struct SseLink {
    fetcher: Arc<Fetcher>,
    router: Arc<Router>,
    /// Where the stream's first event said to post.
    messages: Address,
    reader: OwnedTask,
}

impl SseLink {
    async fn open(fetcher: Arc<Fetcher>, router: Arc<Router>) -> Result<Self, Error> {
        let add_headers = |headers: &mut HeaderMap| {
            headers.insert(ACCEPT, EVENT_STREAM);
        };
        let server = &fetcher.server;
        let interactions = router.interactions();
        let (response, redirected) =
            fetcher.fetch(Method::GET, server, &add_headers, Bytes::new(), interactions).await?;
        let mut stream = expect_event_stream(response).await?;

        let mut events = EventParser::new(router.limits().message_bytes);
        let endpoint = loop {
            let event = next_event(&mut stream, &mut events, &router).await?;
            if event.name == "endpoint" {
                break event.data;
            }
        };
        let messages = fetcher.resolve(redirected.as_ref().unwrap_or(server), &endpoint)?;
        let reader = OwnedTask::spawn(read_messages(stream, events, router.clone()));
        Ok(Self { fetcher, router, messages, reader })
    }

    async fn post(&self, body: Vec<u8>) -> Result<(), Error> {
        let add_headers = |headers: &mut HeaderMap| {
            headers.insert(CONTENT_TYPE, JSON);
        };
        let messages = &self.messages;
        let interactions = self.router.interactions();
        let post =
            self.fetcher.fetch(Method::POST, messages, &add_headers, body.into(), interactions);
        let (response, _) = post.await?;
        if response.status.is_success() {
            discard(response);
            return Ok(());
        }
        let failure = Failure::read(response).await;
        if failure.is_lost_session() {
            self.router.retire(lost_session());
            return Err(lost_session());
        }
        Err(failure.into_error())
    }
}

/// The stream is the session, so its end is the end of every call in flight.
async fn read_messages(mut stream: Response, mut events: EventParser, router: Arc<Router>) {
    let error = loop {
        match next_event(&mut stream, &mut events, &router).await {
            Ok(event) if event.name.is_empty() => drop(router.receive(event.data, None)),
            Ok(_) => {}
            Err(error) => break error,
        }
    };
    router.disconnect(error);
}

impl Link for SseLink {
    fn request<'a>(
        &'a self,
        _head: &'a RequestHead<'a>,
        body: Vec<u8>,
    ) -> BoxFuture<'a, Result<Option<Bytes>, Error>> {
        Box::pin(async { self.post(body).await.map(|()| None) })
    }

    fn send(&self, body: Vec<u8>) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.post(body))
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.reader.abort();
        self.fetcher.close_idle_connections();
        Box::pin(async {})
    }
}
