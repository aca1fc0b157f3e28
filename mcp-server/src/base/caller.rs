//! Who is calling, and how.

use std::{borrow::Cow, fmt, net::IpAddr, sync::Arc};

use http::{HeaderMap, header::COOKIE};
use mcp_types::model::Meta;
use serde_json::Value;

use super::{ids::Owner, principal::Principal};

/// How a message arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Transport {
    /// HTTP+SSE, from 2024.
    HttpSse,
    /// Streamable HTTP, of either era.
    StreamableHttp,
    /// Lines on standard input and output, or on any other pair of streams.
    Stdio,
    /// Anything else.
    Custom,
}

impl Transport {
    /// Its name in metrics and traces.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::HttpSse => "http+sse",
            Self::StreamableHttp => "streamable-http",
            Self::Stdio => "stdio",
            Self::Custom => "custom",
        }
    }
}

/// The sender of a message, and the HTTP request that it came in.
#[derive(Clone)]
#[non_exhaustive]
pub struct Caller {
    /// How the message arrived.
    pub transport: Transport,
    /// Who sent it, if that was verified.
    pub principal: Option<Principal>,
    /// Where it came from, which tells callers without a principal apart for rate limits.
    pub address: Option<IpAddr>,
    /// A number for the connection that it came on. Callers with neither a principal nor a session
    /// get their shares of the limits by it.
    pub connection: Option<u64>,
    /// Values that middleware attached, by type.
    pub extensions: http::Extensions,
    /// The query, and then a line `name:value` for each header. A `HeaderMap` would keep the
    /// connection's whole read buffer alive for as long as a call or a stream lasts.
    pub(crate) head: String,
    /// What the client declared for the extensions that this server has.
    pub(crate) client_extensions: Option<Arc<Meta>>,
}

impl Caller {
    /// An unknown caller on this transport.
    pub fn new(transport: Transport) -> Self {
        Self {
            transport,
            principal: None,
            address: None,
            connection: None,
            extensions: http::Extensions::new(),
            head: String::new(),
            client_extensions: None,
        }
    }

    /// Sets who it is.
    #[must_use]
    pub fn with_principal(mut self, principal: Principal) -> Self {
        self.principal = Some(principal);
        self
    }

    /// Sets the headers of its HTTP request, and the query of that request's URL.
    #[must_use]
    pub fn with_request(mut self, headers: &HeaderMap, query: Option<&str>) -> Self {
        const USUAL_BYTES: usize = 512;
        let mut head = Vec::with_capacity(USUAL_BYTES);
        head.extend(query.unwrap_or_default().bytes().filter(|byte| *byte != b'\n'));
        let mut previous = None;
        for (name, value) in headers {
            if previous == Some(name) {
                head.extend_from_slice(if name == COOKIE { b"; " } else { b", " });
            } else {
                head.push(b'\n');
                head.extend_from_slice(name.as_ref());
                head.push(b':');
            }
            head.extend_from_slice(value.as_bytes());
            previous = Some(name);
        }
        self.head = String::from_utf8(head)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        self
    }

    /// The value of an HTTP header, whatever the case of its name.
    ///
    /// The values of a repeated header are joined with commas, as RFC 9110 does it.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Every HTTP header, with its name in lower case.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.head.split('\n').skip(1).filter_map(|line| line.split_once(':'))
    }

    /// The first value of a parameter in the query of the request's URL, decoded.
    pub fn query(&self, name: &str) -> Option<Cow<'_, str>> {
        let query = self.head.split('\n').next()?;
        let mut pairs = form_urlencoded::parse(query.as_bytes());
        pairs.find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// The settings that the client declared for an extension that this server has.
    pub fn client_extension(&self, id: &str) -> Option<&Value> {
        self.client_extensions.as_ref()?.get(id)
    }

    /// A copy without the headers and the query, which may be large.
    pub(crate) fn without_request(&self) -> Self {
        Self {
            principal: self.principal.clone(),
            extensions: self.extensions.clone(),
            head: String::new(),
            client_extensions: self.client_extensions.clone(),
            ..*self
        }
    }

    pub(crate) fn owner(&self) -> Owner {
        self.principal.as_ref().map_or(Owner::NOBODY, Principal::owner)
    }

    pub(crate) fn scopes(&self) -> &[String] {
        self.principal.as_ref().map_or(&[], Principal::scopes)
    }

    /// The memory that its headers and query take.
    pub(crate) fn head_bytes(&self) -> usize {
        self.head.capacity()
    }
}

/// Leaves out the headers and the query, which may hold a token.
impl fmt::Debug for Caller {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Caller")
            .field("transport", &self.transport)
            .field("principal", &self.principal)
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
