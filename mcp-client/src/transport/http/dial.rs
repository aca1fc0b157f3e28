//! Opens the byte stream to an origin: TCP, a proxy from the environment, TLS.

use std::{net::IpAddr, time::Duration};

use http::{HeaderValue, Uri};
use hyper_util::client::{
    legacy::connect::{HttpConnector, proxy::Tunnel},
    proxy::matcher::{Intercept, Matcher},
};
use tokio::io::{AsyncRead, AsyncWrite};
use tower_service::Service;
use url::{Host, Url};

use super::{BoxError, HttpSettings};
use crate::{Error, ErrorKind};

const CONNECT_TIME: Duration = Duration::from_secs(20);
/// How long a quiet stream goes before the system checks that its peer is still there.
const KEEPALIVE_TIME: Duration = Duration::from_secs(45);

pub(super) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub(super) struct Dialed {
    pub socket: Box<dyn Socket>,
    /// The server's address, unless a proxy hides it.
    pub peer: Option<IpAddr>,
}

pub(super) struct Dialer {
    origin: Uri,
    tcp: HttpConnector,
    proxy: Option<Intercept>,
    #[cfg(feature = "tls")]
    tls: Option<super::tls::Tls>,
}

impl Dialer {
    #[cfg_attr(not(feature = "tls"), expect(unused_variables, reason = "they are about TLS"))]
    pub fn new(url: &Url, settings: &HttpSettings) -> Result<Self, Error> {
        let invalid = |message: &str| Error::new(ErrorKind::InvalidInput, message);
        if cfg!(not(feature = "tls")) && url.scheme() == "https" {
            return Err(invalid("an https URL needs the `tls` feature of mcp-client"));
        }
        let origin = Uri::try_from(url.origin().ascii_serialization())
            .map_err(|cause| invalid("the URL's host is not valid").with_source(cause))?;

        let proxy = Matcher::from_env().intercept(&origin).filter(|_| !is_loopback(url));
        if proxy.as_ref().is_some_and(|proxy| proxy.uri().scheme_str() != Some("http")) {
            return Err(invalid("the proxy that the environment names is not an http:// proxy"));
        }

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEPALIVE_TIME));
        tcp.set_connect_timeout(Some(CONNECT_TIME));
        Ok(Self {
            origin,
            tcp,
            proxy,
            #[cfg(feature = "tls")]
            tls: super::tls::Tls::for_url(url, &settings.root_certificates)?,
        })
    }

    /// Whether requests go to a proxy as they are, and so must name the whole URL.
    pub fn is_forwarded(&self) -> bool {
        self.proxy.is_some() && self.origin.scheme_str() == Some("http")
    }

    /// The `Proxy-Authorization` of forwarded requests.
    pub fn proxy_credentials(&self) -> Option<&HeaderValue> {
        self.proxy.as_ref().filter(|_| self.is_forwarded())?.basic_auth()
    }

    pub async fn dial(&self) -> Result<Dialed, Error> {
        self.open().await.map_err(|cause| {
            let origin = self.origin.authority().map_or("", |authority| authority.as_str());
            Error::new(ErrorKind::Connect, format!("cannot connect to {origin}")).with_source(cause)
        })
    }

    async fn open(&self) -> Result<Dialed, BoxError> {
        // These services are always ready, so `poll_ready` is left out.
        let mut tcp = self.tcp.clone();
        let stream = match &self.proxy {
            None => tcp.call(self.origin.clone()).await?,
            Some(proxy) if self.is_forwarded() => tcp.call(proxy.uri().clone()).await?,
            Some(proxy) => {
                let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                if let Some(credentials) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(credentials.clone());
                }
                tunnel.call(self.origin.clone()).await?
            }
        };
        let stream = stream.into_inner();
        let peer = self.proxy.is_none().then_some(stream.peer_addr()?.ip());
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            return Ok(Dialed { socket: Box::new(tls.secure(stream).await?), peer });
        }
        Ok(Dialed { socket: Box::new(stream), peer })
    }
}

/// Whether a URL names this machine, for which no proxy is asked.
pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        None => false,
    }
}
