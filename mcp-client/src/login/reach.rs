//! Where a server's metadata may send the client.
//!
//! Each URL of a login comes from the server. Unchecked, a server on the internet could have the
//! client call a service that only the client's network reaches, or send a code in the clear.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::transport::http::dial;

/// What is allowed besides HTTPS to a public address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Reach {
    pub private_addresses: bool,
    pub plain_http: bool,
}

impl Reach {
    /// The reach of a server: it may point to places like its own.
    ///
    /// `peer` is the address that the connection went to. Looking its name up again would not do,
    /// since the server's owner chooses what a second lookup says.
    pub fn of_server(url: &Url, peer: Option<IpAddr>) -> Self {
        Self {
            private_addresses: names_private_address(url) || peer.is_some_and(is_private),
            plain_http: url.scheme() == "http",
        }
    }

    /// The reach of an issuer that the program itself has named, and so trusts.
    pub fn of_named_issuer(url: &Url) -> Self {
        Self { private_addresses: true, plain_http: url.scheme() == "http" }
    }

    /// Says why a URL is out of reach, as far as that shows before its host is looked up.
    pub fn check(self, url: &Url) -> Result<(), &'static str> {
        match url.scheme() {
            "https" => {}
            "http" if self.plain_http => {}
            "http" => return Err("it is plain HTTP, and the server is not"),
            _ => return Err("it is not an HTTP URL"),
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("it holds a user name or a password");
        }
        if !self.private_addresses && names_private_address(url) {
            return Err(PRIVATE);
        }
        Ok(())
    }
}

pub(super) const PRIVATE: &str = "it is at a private address, and the server is not";

fn names_private_address(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_private_v4(address),
        Some(Host::Ipv6(address)) => is_private_v6(address),
        Some(Host::Domain(_)) | None => dial::is_loopback(url),
    }
}

/// Whether an address is anything but that of one host on the internet.
pub(super) fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_private_v4(address),
        IpAddr::V6(address) => is_private_v6(address),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    let is_reserved = matches!(
        address.octets(),
        [0, ..] // This network.
            | [100, 64..=127, ..] // Shared address space, as in carrier NAT and VPNs.
            | [192, 0, 0, _] // Protocol assignments.
            | [198, 18..=19, ..] // Benchmarking.
            | [224..=255, ..] // Multicast, reserved and broadcast.
    );
    is_reserved || address.is_loopback() || address.is_private() || address.is_link_local()
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    let embeds_private = |high: u16, low: u16| {
        is_private_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
    };
    match address.segments() {
        // IPv4 in disguise: mapped, through NAT64, and through 6to4.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => embeds_private(high, low),
        // Teredo, which can also carry any IPv4 address.
        [0x2001, 0, ..] => true,
        // Global unicast.
        [0x2000..=0x3fff, ..] => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    //! These judge URLs, and connect to none.

    use super::*;

    fn allows(server: &str, peer: Option<&str>, target: &str) -> bool {
        let peer = peer.map(|peer| peer.parse().unwrap());
        Reach::of_server(&server.parse().unwrap(), peer).check(&target.parse().unwrap()).is_ok()
    }

    #[test]
    fn a_public_server_cannot_point_to_a_private_address_in_any_spelling() {
        let private = [
            "localhost",
            "LOCALHOST.",
            "a.localhost",
            "127.0.0.1",
            "127.1",
            "0x7f000001",
            "2130706433",
            "0.0.0.0",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.0.1",
            "169.254.0.1",
            "100.64.0.1",
            "224.0.0.1",
            "[::1]",
            "[::]",
            "[fd00::1]",
            "[fe80::1]",
            "[::ffff:10.0.0.1]",
            "[64:ff9b::10.0.0.1]",
            "[2002:a00:1::]",
        ];
        for host in private {
            let target = format!("https://{host}/token");
            assert!(!allows("https://example.com/mcp", Some("203.0.113.1"), &target), "{host}");
            assert!(allows("https://localhost/mcp", None, &target), "{host}");
            assert!(allows("https://intranet.example/mcp", Some("10.0.0.1"), &target), "{host}");
        }
        for host in ["example.org", "localhost.example.org", "203.0.113.9", "[2001:db8::1]"] {
            assert!(allows("https://example.com/mcp", None, &format!("https://{host}/")), "{host}");
        }
    }

    #[test]
    fn only_a_plain_server_can_point_to_plain_http_and_none_to_another_scheme() {
        assert!(!allows("https://example.com/mcp", None, "http://example.com/token"));
        assert!(!allows("https://localhost/mcp", None, "http://localhost/token"));
        assert!(allows("http://localhost/mcp", None, "http://localhost:9/token"));
        assert!(!allows("http://example.com/mcp", None, "http://localhost/token"));
        for target in ["file:///a", "javascript:a", "https://user@example.com/"] {
            assert!(!allows("http://localhost/mcp", None, target), "{target}");
        }
    }
}
