//! The transports over HTTP, and the builder's settings for them.

mod authorize;
pub(crate) mod dial;
mod events;
mod failure;
mod fetch;
mod mirror;
mod pool;
mod sse;
mod streamable;
#[cfg(feature = "tls")]
mod tls;

use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue, header::AUTHORIZATION};
use url::Url;

pub use self::authorize::{Authorizer, Refusal};
use self::{
    events::{Event, EventParser, TooLong},
    failure::Failure,
    fetch::{Fetcher, is_event_stream},
    pool::Response,
    sse::SseConnector,
    streamable::StreamableConnector,
};
use super::Connector;
use crate::{Client, ClientBuilder, Error, ErrorKind, session::Router};

const JSON: HeaderValue = HeaderValue::from_static("application/json");
const EVENT_STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");

/// The `User-Agent` of requests to a server, and of those of a login.
pub(crate) const AGENT: &str = concat!("mcp-client/", env!("CARGO_PKG_VERSION"));

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Makes the authorizer for a server's URL and the PEM texts of the extra root certificates.
type MakeAuthorizer = dyn Fn(&Url, &[Vec<u8>]) -> Result<Arc<dyn Authorizer>, Error> + Send + Sync;

/// A transport that a URL can lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HttpTransport {
    /// Streamable HTTP, in the form of 2025 or of 2026.
    Streamable,
    /// HTTP+SSE, the transport of 2024-11-05.
    Sse,
}

/// The builder's settings for HTTP.
#[derive(Clone, Default)]
pub(crate) struct HttpSettings {
    transport: Option<HttpTransport>,
    headers: HeaderMap,
    make_authorizer: Option<Arc<MakeAuthorizer>>,
    /// PEM texts.
    root_certificates: Vec<Vec<u8>>,
    /// The first header that was not valid, for `connect` to report.
    mistake: Option<Error>,
}

impl ClientBuilder {
    /// Uses only this transport, instead of finding out which one the URL has.
    pub fn transport(mut self, transport: HttpTransport) -> Self {
        self.http.transport = Some(transport);
        self
    }

    /// Sends this header with every HTTP request, in place of an earlier one of the same name.
    pub fn header(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        let name = name.as_ref().trim();
        // A value that was read from a file often ends with a line break.
        let value = HeaderValue::from_str(value.as_ref().trim());
        if let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), value) {
            value.set_sensitive(true);
            self.http.headers.insert(name, value);
        } else {
            let message = format!("the header {name:?} has characters that HTTP does not allow");
            self.http.mistake.get_or_insert(Error::new(ErrorKind::InvalidInput, message));
        }
        self
    }

    /// Sends `Authorization: Bearer TOKEN` with every HTTP request.
    pub fn bearer_token(self, token: impl AsRef<str>) -> Self {
        self.header(AUTHORIZATION, format!("Bearer {}", token.as_ref().trim()))
    }

    /// Gets the credentials of each HTTP request from `authorizer`.
    pub fn authorizer(self, authorizer: impl Authorizer) -> Self {
        let authorizer: Arc<dyn Authorizer> = Arc::new(authorizer);
        self.authorizer_with(move |_, _| Ok(authorizer.clone()))
    }

    /// Has each `connect` make its own authorizer, since clones of a builder can reach two servers.
    pub(crate) fn authorizer_with(
        mut self,
        make: impl Fn(&Url, &[Vec<u8>]) -> Result<Arc<dyn Authorizer>, Error> + Send + Sync + 'static,
    ) -> Self {
        self.http.make_authorizer = Some(Arc::new(make));
        self
    }

    /// Connects to the server at an `http` or `https` URL.
    ///
    /// Unless they are pinned, it finds the transport and the revision: it tries
    /// `server/discover`, then `initialize`, and then HTTP+SSE.
    pub async fn connect(self, url: impl AsRef<str>) -> Result<Client, Error> {
        if let Some(mistake) = self.http.mistake {
            return Err(mistake);
        }
        let fetcher = Arc::new(Fetcher::new(parse_url(url.as_ref())?, &self.http)?);
        let streamable: Box<dyn Connector> = Box::new(StreamableConnector(fetcher.clone()));
        let sse: Box<dyn Connector> = Box::new(SseConnector(fetcher));
        let connectors = match self.http.transport {
            Some(HttpTransport::Streamable) => vec![streamable],
            Some(HttpTransport::Sse) => vec![sse],
            None => vec![streamable, sse],
        };
        self.start(connectors).await
    }
}

/// The errors leave the URL out, because it may hold a key.
fn parse_url(text: &str) -> Result<Url, Error> {
    let invalid = || Error::new(ErrorKind::InvalidInput, "the URL must be http://… or https://…");
    let url = Url::parse(text).map_err(|cause| invalid().with_source(cause))?;
    if matches!(url.scheme(), "http" | "https") { Ok(url) } else { Err(invalid()) }
}

/// The response to a GET, if it is the stream that was asked for.
async fn expect_event_stream(response: Response) -> Result<Response, Error> {
    if !response.status.is_success() {
        return Err(Failure::read(response).await.into_error());
    }
    if !is_event_stream(&response) {
        return Err(Error::protocol("the server answered GET with no event stream"));
    }
    Ok(response)
}

/// The next event of a stream. Its end is an error, as a stream is only read while more is due.
async fn next_event(
    stream: &mut Response,
    events: &mut EventParser,
    router: &Router,
) -> Result<Event, Error> {
    loop {
        if let Some(event) = events.next_event().map_err(|TooLong| router.oversized())? {
            return Ok(event);
        }
        let Some(chunk) = stream.chunk().await? else {
            let ended = Error::new(ErrorKind::Disconnected, "the server closed the event stream");
            return Err(ended.after_sending());
        };
        events.push(&chunk);
    }
}
