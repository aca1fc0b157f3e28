//! The requests of a login, each held to the server's [`Reach`].

use std::{collections::HashMap, net::SocketAddr, sync::Mutex, time::Duration};

use http::{HeaderMap, Method, StatusCode, header};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use serde::{Deserialize, de::DeserializeOwned};
use url::{Position, Url};

use super::{
    BoxError, failure, lock, quoted,
    reach::{self, Reach},
};
use crate::{
    Error,
    transport::http::{AGENT, dial},
};

const REQUEST_TIME: Duration = Duration::from_secs(30);
const RESPONSE_BYTES: usize = 1 << 20;
const REDIRECTS: usize = 5;

pub(super) struct Network {
    root_certificates: Vec<Vec<u8>>,
    /// Each is built when it is first needed, since that reads the system's certificates.
    clients: Mutex<HashMap<Route, reqwest::Client>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Route {
    Direct,
    /// Direct, and only to a name whose addresses are all public.
    PublicOnly,
    /// Through the proxy that the environment names.
    Proxy,
}

pub(super) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Vec<u8>,
}

/// An issuer's refusal, as RFC 6749 has it.
#[derive(Deserialize)]
pub(super) struct OAuthError {
    pub error: String,
    pub error_description: Option<String>,
}

impl Network {
    pub fn new(root_certificates: &[Vec<u8>]) -> Self {
        Self { root_certificates: root_certificates.to_vec(), clients: Mutex::default() }
    }

    /// Fetches a public document. Redirects are followed, each within reach.
    pub async fn get(&self, reach: Reach, url: &Url) -> Result<Response, Error> {
        let mut url = url.clone();
        for _ in 0..=REDIRECTS {
            let response = self.send(reach, Method::GET, &url, HeaderMap::new(), None).await?;
            let location = response.headers.get(header::LOCATION);
            let next = location.and_then(|location| url.join(location.to_str().ok()?).ok());
            match next {
                Some(next) if response.status.is_redirection() => url = next,
                _ => return Ok(response),
            }
        }
        Err(failure(format!("{} redirects again and again", shown(&url))))
    }

    /// Sends what may be secret, so no redirect is followed.
    pub async fn post(
        &self,
        reach: Reach,
        url: &Url,
        headers: HeaderMap,
        body: String,
    ) -> Result<Response, Error> {
        self.send(reach, Method::POST, url, headers, Some(body)).await
    }

    async fn send(
        &self,
        reach: Reach,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<String>,
    ) -> Result<Response, Error> {
        let route = route(reach, url);
        match route {
            Route::Proxy => check_for_others(reach, url).await?,
            Route::Direct | Route::PublicOnly => check(reach, url)?,
        }
        let exchange = async {
            let mut request = self.client(route)?.request(method, url.clone()).headers(headers);
            request = request.header(header::ACCEPT, "application/json");
            if let Some(body) = body {
                request = request.body(body);
            }
            read(request.send().await.map_err(reqwest::Error::without_url)?).await
        };
        let failed =
            |cause| failure(format!("a request to {} failed", shown(url))).with_source(cause);
        exchange.await.map_err(failed)
    }

    fn client(&self, route: Route) -> Result<reqwest::Client, BoxError> {
        if let Some(client) = lock(&self.clients).get(&route) {
            return Ok(client.clone());
        }
        let mut builder = reqwest::Client::builder()
            .user_agent(AGENT)
            .redirect(reqwest::redirect::Policy::none())
            // Logins are rare, and a connection that went stale meanwhile would fail the next.
            .pool_max_idle_per_host(0)
            .timeout(REQUEST_TIME);
        for pem in &self.root_certificates {
            builder = builder.tls_certs_merge(reqwest::Certificate::from_pem_bundle(pem)?);
        }
        let builder = match route {
            Route::Direct => builder.no_proxy(),
            Route::PublicOnly => builder.no_proxy().dns_resolver(PublicResolver),
            Route::Proxy => builder,
        };
        let client = builder.build()?;
        lock(&self.clients).insert(route, client.clone());
        Ok(client)
    }
}

fn route(reach: Reach, url: &Url) -> Route {
    let proxy = url.as_str().parse().ok().and_then(|uri| Matcher::from_env().intercept(&uri));
    if proxy.is_some() && !dial::is_loopback(url) {
        Route::Proxy
    } else if reach.private_addresses {
        Route::Direct
    } else {
        Route::PublicOnly
    }
}

async fn read(mut response: reqwest::Response) -> Result<Response, BoxError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > RESPONSE_BYTES {
            return Err("the response is larger than 1 MiB".into());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Response { status: response.status(), headers: response.headers().clone(), body })
}

fn check(reach: Reach, url: &Url) -> Result<(), Error> {
    reach.check(url).map_err(|reason| out_of_reach(url, reason))
}

/// Checks a URL that a proxy or a browser will connect to. They look its name up themselves, and
/// may know names that this machine does not, so only a name that is private here is refused.
pub(super) async fn check_for_others(reach: Reach, url: &Url) -> Result<(), Error> {
    check(reach, url)?;
    if let Some(name) = url.domain().filter(|_| !reach.private_addresses)
        && let Ok(mut addresses) = tokio::net::lookup_host((name, 0)).await
        && addresses.any(|address| reach::is_private(address.ip()))
    {
        return Err(out_of_reach(url, reach::PRIVATE));
    }
    Ok(())
}

fn out_of_reach(url: &Url, reason: &str) -> Error {
    failure(format!("the server's metadata points to {}, but {reason}", shown(url)))
}

/// A URL for an error message, without the query, which may hold a key.
pub(super) fn shown(url: &Url) -> String {
    format!("{:.300}", &super::without_credentials(url.clone())[..Position::AfterPath])
}

/// Refuses a name that has a private address. The addresses that pass are the very ones that are
/// dialled, so a name cannot change in between.
struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if found.iter().any(|address| reach::is_private(address.ip())) {
                return Err(reach::PRIVATE.into());
            }
            let addresses: Addrs = Box::new(found.into_iter());
            Ok(addresses)
        })
    }
}

impl Response {
    pub fn json<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body))
    }

    /// The error for a response that is not the hoped-for one.
    pub fn refusal(&self, what: &str) -> Error {
        match self.json::<OAuthError>() {
            Ok(error) => error.refusal(what),
            Err(_) => failure(format!("{what} was answered with HTTP {}", self.status)),
        }
    }
}

impl OAuthError {
    pub fn refusal(&self, what: &str) -> Error {
        let mut message = format!("{what} was refused with {}", quoted(&self.error));
        if let Some(description) = &self.error_description {
            message = format!("{message}: {}", quoted(description));
        }
        failure(message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_with_a_private_address_does_not_resolve() {
        let refusal = PublicResolver.resolve("localhost".parse().unwrap()).await.err().unwrap();
        assert_eq!(refusal.to_string(), reach::PRIVATE);
    }

    #[tokio::test]
    async fn a_url_out_of_reach_is_not_dialled() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}/a?key=secret", listener.local_addr().unwrap());
        let reach = Reach { private_addresses: false, plain_http: true };
        let error = Network::new(&[]).get(reach, &url.parse().unwrap()).await.err().unwrap();
        assert!(error.to_string().ends_with(&format!("/a, but {}", reach::PRIVATE)), "{error}");
        assert!(listener.accept().is_err());
    }
}
