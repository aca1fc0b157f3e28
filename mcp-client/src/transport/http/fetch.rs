//! One HTTP request, with its credentials, through redirects and logins.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use futures_util::FutureExt;
use http::{
    HeaderMap, HeaderValue, Method, Request, StatusCode, Uri,
    header::{AUTHORIZATION, CONTENT_TYPE, HOST, LOCATION, PROXY_AUTHORIZATION, USER_AGENT},
};
use http_body_util::Full;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::{
    AGENT, Authorizer, HttpSettings, Refusal,
    dial::Dialer,
    pool::{Pool, Response},
};
use crate::{Error, ErrorKind, session::Interactions};

const REDIRECTS: u32 = 5;
const REFUSALS: u32 = 8;
/// How long the end of a body that nobody needs is awaited, so that its connection can be reused.
const DRAIN_TIME: Duration = Duration::from_millis(500);
const DRAIN_BYTES: usize = 64 << 10;

/// A URL on the server's origin.
#[derive(Clone)]
pub(super) struct Address {
    url: Url,
    /// The same, as a request line names it.
    target: Uri,
}

/// Sends requests to one origin, and to no other.
pub(super) struct Fetcher {
    pub server: Address,
    pool: Arc<Pool>,
    is_forwarded: bool,
    fixed_headers: HeaderMap,
    authorizer: Option<Arc<dyn Authorizer>>,
}

impl Fetcher {
    pub fn new(mut url: Url, settings: &HttpSettings) -> Result<Self, Error> {
        let dialer = Dialer::new(&url, settings)?;
        let mut headers = settings.headers.clone();
        let host = &url[Position::BeforeHost..Position::AfterPort];
        headers.entry(HOST).or_insert(host.try_into().expect("a parsed host is ASCII"));
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(AGENT));
        if let Some(credentials) = take_credentials(&mut url) {
            headers.entry(AUTHORIZATION).or_insert(credentials);
        }
        if let Some(credentials) = dialer.proxy_credentials() {
            headers.insert(PROXY_AUTHORIZATION, credentials.clone());
        }
        let make_authorizer = settings.make_authorizer.as_ref();
        let authorizer = make_authorizer.map(|make| make(&url, &settings.root_certificates));
        let is_forwarded = dialer.is_forwarded();
        Ok(Self {
            server: Address::new(url, is_forwarded)?,
            pool: Arc::new(Pool::new(dialer)),
            is_forwarded,
            fixed_headers: headers,
            authorizer: authorizer.transpose()?,
        })
    }

    /// The address that a redirect or an `endpoint` event names.
    ///
    /// Another origin is refused. It would get the credentials, the session id and the arguments,
    /// and could be an address that only this machine can reach.
    pub fn resolve(&self, base: &Address, reference: &[u8]) -> Result<Address, Error> {
        let url = base.url.join(String::from_utf8_lossy(reference).trim()).map_err(|cause| {
            Error::new(ErrorKind::Protocol, "the server points to a bad URL").with_source(cause)
        })?;
        if url.origin() != self.server.url.origin() {
            let origin = url.origin().ascii_serialization();
            let path = url.path();
            let message = format!(
                "the server points to {origin}{path:.200}, which is another origin; \
                 connect to that URL if you trust it"
            );
            return Err(Error::new(ErrorKind::Connect, message));
        }
        Address::new(url, self.is_forwarded)
    }

    /// Sends a request, to which `add_headers` adds the protocol's headers. It also returns the
    /// address that answered, if a redirect led there.
    pub async fn fetch(
        &self,
        method: Method,
        address: &Address,
        add_headers: &(dyn Fn(&mut HeaderMap) + Sync),
        body: Bytes,
        interactions: &Interactions,
    ) -> Result<(Response, Option<Address>), Error> {
        let mut redirected = None;
        let mut redirects = 0;
        let mut refusals = 0;
        loop {
            let address = redirected.as_ref().unwrap_or(address);
            let credentials = match &self.authorizer {
                Some(authorizer) => {
                    let mut headers = authorizer.headers(&method, &address.url);
                    match (&mut headers).now_or_never() {
                        Some(headers) => headers?,
                        None => {
                            let _renewal = interactions.begin();
                            headers.await?
                        }
                    }
                }
                None => HeaderMap::new(),
            };
            let mut request = Request::new(Full::new(body.clone()));
            *request.method_mut() = method.clone();
            *request.uri_mut() = address.target.clone();
            *request.headers_mut() = self.headers(&credentials);
            add_headers(request.headers_mut());
            let response = self.pool.send(request).await?;

            let is_refused =
                matches!(response.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
            // Nobody wants to log in just to end a session.
            let may_renew = refusals < REFUSALS && method != Method::DELETE;
            match &self.authorizer {
                Some(authorizer) if is_refused && may_renew => {
                    refusals += 1;
                    let refusal = Refusal {
                        server: &self.server.url,
                        peer: response.peer,
                        method: &method,
                        url: &address.url,
                        status: response.status,
                        headers: &response.headers,
                        sent: &credentials,
                        attempt: refusals,
                    };
                    let _login = interactions.begin_login();
                    if authorizer.refused(refusal).await? {
                        discard(response);
                        continue;
                    }
                }
                Some(authorizer) if !is_refused => {
                    authorizer.accepted(&address.url, &response.headers);
                }
                _ => {}
            }

            let Some(location) = redirection(&method, &response) else {
                return Ok((response, redirected));
            };
            redirects += 1;
            if redirects > REDIRECTS {
                let error = Error::new(ErrorKind::Http, "the server redirects again and again");
                return Err(error.with_status(response.status.as_u16()));
            }
            redirected = Some(self.resolve(address, location.as_bytes())?);
            discard(response);
        }
    }

    pub fn close_idle_connections(&self) {
        self.pool.clear();
    }

    fn headers(&self, credentials: &HeaderMap) -> HeaderMap {
        const PROTOCOL_HEADERS: usize = 6;
        let mut headers = HeaderMap::with_capacity(self.fixed_headers.len() + PROTOCOL_HEADERS);
        for (name, value) in &self.fixed_headers {
            headers.append(name, value.clone());
        }
        for (name, value) in credentials {
            headers.insert(name, value.clone());
        }
        headers
    }
}

impl Address {
    fn new(mut url: Url, is_forwarded: bool) -> Result<Self, Error> {
        url.set_fragment(None);
        let start = if is_forwarded { Position::BeforeScheme } else { Position::BeforePath };
        let target = Uri::try_from(&url[start..]).map_err(|cause| {
            Error::new(ErrorKind::InvalidInput, "the URL cannot be requested").with_source(cause)
        })?;
        Ok(Self { url, target })
    }
}

/// Moves the user and the password of a URL into a `Basic` header, out of sight of logs.
fn take_credentials(url: &mut Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let pair: Vec<u8> = percent_decode_str(&pair).collect();
    url.set_username("").ok()?;
    url.set_password(None).ok()?;
    let mut value = HeaderValue::try_from(format!("Basic {}", STANDARD.encode(pair))).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Where a response says to send the same request. After 301 to 303, a POST may have been acted on.
fn redirection<'a>(method: &Method, response: &'a Response) -> Option<&'a HeaderValue> {
    match response.status.as_u16() {
        307 | 308 => response.headers.get(LOCATION),
        301..=303 if method == Method::GET => response.headers.get(LOCATION),
        _ => None,
    }
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    const EVENT_STREAM: &[u8] = b"text/event-stream";
    let content_type = response.headers.get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    let start = content_type.get(..EVENT_STREAM.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(EVENT_STREAM))
}

/// Reads the rest of a body without making anyone wait, so that its connection can be reused.
pub(super) fn discard(mut response: Response) {
    if response.bytes(DRAIN_BYTES).now_or_never().is_none() {
        tokio::spawn(async move {
            let _ = tokio::time::timeout(DRAIN_TIME, response.bytes(DRAIN_BYTES)).await;
        });
    }
}
