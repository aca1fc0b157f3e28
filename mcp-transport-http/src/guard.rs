//! `Host` and `Origin`: the defence against DNS rebinding and against foreign pages.

use std::net::IpAddr;

use http::{
    HeaderValue, Uri,
    header::{HOST, ORIGIN},
    request::Parts,
};

use crate::{
    response::{Response, forbidden},
    service::ConnectionInfo,
};

pub(crate) struct OriginGuard {
    /// The hosts that pass besides loopback names.
    hosts: Vec<String>,
    host_check: HostCheck,
    /// Whether any listener is on loopback, for a request that does not say which one it came to.
    has_loopback_bind: bool,
    origins: Vec<String>,
}

/// Where `Host` is checked.
enum HostCheck {
    /// There is a list.
    Everywhere,
    /// There is none, and only a server on loopback knows what it may be called.
    OnLoopback,
    /// The list has `*`.
    Nowhere,
}

/// `example.com` of `example.com:8080`, and `[::1]` of `[::1]:8080`.
fn without_port(authority: &str) -> &str {
    let without_digits = authority.trim_end_matches(|last: char| last.is_ascii_digit());
    without_digits.strip_suffix(':').unwrap_or(authority)
}

pub(crate) fn is_loopback(host: &str) -> bool {
    let address = || {
        host.strip_prefix('[')
            .and_then(|host| host.strip_suffix(']'))
            .unwrap_or(host)
            .parse::<IpAddr>()
    };
    host == "127.0.0.1"
        || host.strip_suffix('.').unwrap_or(host).eq_ignore_ascii_case("localhost")
        || address().is_ok_and(|address| address.to_canonical().is_loopback())
}

/// An origin as a browser writes it: in lower case, without a slash or a default port.
fn normal_origin(origin: &str) -> Option<String> {
    let uri: Uri = origin
        .to_ascii_lowercase()
        .parse()
        .ok()
        .filter(|uri: &Uri| matches!(uri.path(), "" | "/"))?;
    let scheme = uri.scheme_str()?;
    let authority = uri.authority()?.as_str();
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    Some(format!("{scheme}://{}", authority.strip_suffix(default_port).unwrap_or(authority)))
}

impl OriginGuard {
    pub fn new(
        mut hosts: Vec<String>,
        public_host: Option<&str>,
        origins: Vec<String>,
        has_loopback_bind: bool,
    ) -> Result<Self, String> {
        if let Some(wrong) = hosts.iter().find(|host| *host != "*" && host.contains(['/', '*'])) {
            return Err(format!(
                "the allowed host `{wrong}` must look like example.com or example.com:8080"
            ));
        }
        let host_check = if hosts.is_empty() {
            HostCheck::OnLoopback
        } else if hosts.iter().any(|host| host == "*") {
            HostCheck::Nowhere
        } else {
            HostCheck::Everywhere
        };
        hosts.extend(public_host.map(str::to_owned));
        let normal = |origin: String| match origin.as_str() {
            "*" => Ok(origin),
            other => normal_origin(other).filter(|_| !other.contains('*')).ok_or_else(|| {
                format!("the allowed origin `{other}` must look like https://app.example.com")
            }),
        };
        let origins = origins.into_iter().map(normal).collect::<Result<_, _>>()?;
        Ok(Self { hosts, host_check, has_loopback_bind, origins })
    }

    /// Refuses a request for a foreign host or from a foreign page. It gives the page's origin.
    pub fn check(
        &self,
        request: &Parts,
        connection: Option<&ConnectionInfo>,
    ) -> Result<Option<HeaderValue>, Response> {
        let is_host_checked = match self.host_check {
            HostCheck::Everywhere => true,
            HostCheck::OnLoopback => {
                connection.map_or(self.has_loopback_bind, |known| known.is_loopback_bind)
            }
            HostCheck::Nowhere => false,
        };
        if is_host_checked {
            self.check_host(request)?;
        }
        self.check_origin(request)
    }

    fn check_host(&self, request: &Parts) -> Result<(), Response> {
        let in_headers = request.headers.get_all(HOST).iter().map(text);
        let in_target = request.uri.authority().map(|authority| authority.as_str());
        for host in in_headers.chain(in_target) {
            let name = without_port(host);
            let is_listed = |listed: &String| {
                listed.eq_ignore_ascii_case(host) || listed.eq_ignore_ascii_case(name)
            };
            if !is_loopback(name) && !self.hosts.iter().any(is_listed) {
                let message = format!(
                    "the host `{host:.200}` is not allowed; add it to `Http::allow_hosts`, or to \
                     MCP_ALLOWED_HOSTS if the code has no such list"
                );
                return Err(forbidden(&request.headers, message));
            }
        }
        Ok(())
    }

    fn check_origin(&self, request: &Parts) -> Result<Option<HeaderValue>, Response> {
        let mut allowed = None;
        for header in request.headers.get_all(ORIGIN) {
            let origin = text(header);
            let normal = normal_origin(origin).unwrap_or_default();
            let authority =
                normal.strip_prefix("http://").or_else(|| normal.strip_prefix("https://"));
            let is_local = authority.is_some_and(|authority| is_loopback(without_port(authority)));
            let is_listed = self.origins.iter().any(|listed| listed == "*" || *listed == normal);
            if !is_local && !is_listed {
                let message = format!(
                    "the origin `{origin:.200}` is not allowed; add it to `Http::allow_origins`, \
                     or to MCP_ALLOWED_ORIGINS if the code has no such list"
                );
                return Err(forbidden(&request.headers, message));
            }
            allowed = Some(header.clone());
        }
        Ok(allowed)
    }
}

/// A header's text. One that is not text reads as something that nothing will match.
fn text(header: &HeaderValue) -> &str {
    header.to_str().unwrap_or("?")
}
