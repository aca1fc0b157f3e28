//! Patterns, and the string formats that are enforced.

use std::net::{Ipv4Addr, Ipv6Addr};

use regex_lite::Regex;

const DATE: &str = r"[+-]?\d{4,6}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])";
const TIME: &str = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]\d\d:\d\d)";

/// A test on text. Matching takes linear time, so no input can make it slow.
#[derive(Debug)]
pub(super) enum Format {
    Pattern(Regex),
    Named(&'static str, Regex),
    Ipv4,
    Ipv6,
}

impl Format {
    pub fn pattern(pattern: &str) -> Result<Regex, String> {
        Regex::new(pattern)
            .map_err(|error| format!("the pattern `{pattern}` cannot be used: {error}"))
    }

    /// The test for a `format`. Any other name is a mere annotation.
    pub fn named(name: &str) -> Option<Self> {
        let (name, pattern) = match name {
            "ipv4" => return Some(Self::Ipv4),
            "ipv6" => return Some(Self::Ipv6),
            "date" => ("a date such as 2026-07-28", DATE.to_owned()),
            "time" => ("a time such as 09:30:00Z", TIME.to_owned()),
            "date-time" => ("a time such as 2026-07-28T09:30:00Z", format!("{DATE}[Tt ]{TIME}")),
            "email" => ("an email address", r"[^@\s]+@[^@\s]+".to_owned()),
            "uri" => ("an absolute URI", r"[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x1f]*".to_owned()),
            "uuid" => ("a UUID", r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}".to_owned()),
            _ => return None,
        };
        Some(Self::Named(name, Regex::new(&format!("^(?:{pattern})$")).expect("it is ours")))
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Pattern(regex) | Self::Named(_, regex) => regex.is_match(text),
            Self::Ipv4 => text.parse::<Ipv4Addr>().is_ok(),
            Self::Ipv6 => text.parse::<Ipv6Addr>().is_ok(),
        }
    }

    /// Completes "a string that ...".
    pub fn describe(&self) -> String {
        match self {
            Self::Pattern(regex) => format!("matches `{}`", regex.as_str()),
            Self::Named(name, _) => format!("is {name}"),
            Self::Ipv4 => "is an IPv4 address".into(),
            Self::Ipv6 => "is an IPv6 address".into(),
        }
    }
}
