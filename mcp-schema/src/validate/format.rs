//! The values of `format` that are enforced. Any other is a mere annotation.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::LazyLock,
};

use crate::pattern::{Pattern, PatternCompiler};

const DAY: &str = r"[+-]?\d{4,6}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])";
const CLOCK: &str = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?";
const MINUTE: &str = r"([01]\d|2[0-3]):[0-5]\d";
const OFFSET: &str = r"([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)";

/// Whether a whole text matches a pattern, which is compiled when it is first needed.
macro_rules! has_shape {
    ($text:expr, $pattern:literal) => {{
        static SHAPE: LazyLock<Pattern> = LazyLock::new(|| shape(&format!($pattern)));
        SHAPE.is_match($text)
    }};
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Ip,
    Ipv4,
    Ipv6,
    Date,
    Time,
    PartialTime,
    DateTime,
    PartialDateTime,
    /// With or without seconds and an offset.
    AnyTime,
    AnyDateTime,
    Email,
    Uri,
    Uuid,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "ip" => Some(Self::Ip),
            "ipv4" => Some(Self::Ipv4),
            "ipv6" => Some(Self::Ipv6),
            "date" => Some(Self::Date),
            "time" => Some(Self::Time),
            "partial-time" => Some(Self::PartialTime),
            "date-time" => Some(Self::DateTime),
            "partial-date-time" => Some(Self::PartialDateTime),
            "email" => Some(Self::Email),
            "uri" => Some(Self::Uri),
            "uuid" => Some(Self::Uuid),
            _ => None,
        }
    }

    /// The format beside a pattern. zod names these two for times that lack what RFC 3339 asks for,
    /// and its pattern says which parts they have.
    pub fn beside_pattern(self) -> Self {
        match self {
            Self::Time => Self::AnyTime,
            Self::DateTime => Self::AnyDateTime,
            other => other,
        }
    }

    pub fn matches(self, text: &str) -> bool {
        match self {
            Self::Ip => text.parse::<IpAddr>().is_ok(),
            Self::Ipv4 => text.parse::<Ipv4Addr>().is_ok(),
            Self::Ipv6 => text.parse::<Ipv6Addr>().is_ok(),
            Self::Date => has_shape!(text, "{DAY}") && day_exists(text),
            Self::Time => has_shape!(text, "{CLOCK}{OFFSET}"),
            Self::PartialTime => has_shape!(text, "{CLOCK}"),
            Self::DateTime => has_shape!(text, "{DAY}[Tt ]{CLOCK}{OFFSET}") && day_exists(text),
            Self::PartialDateTime => has_shape!(text, "{DAY}T{CLOCK}") && day_exists(text),
            Self::AnyTime => has_shape!(text, "({CLOCK}|{MINUTE}){OFFSET}?"),
            Self::AnyDateTime => {
                has_shape!(text, "{DAY}[Tt ]({CLOCK}|{MINUTE}){OFFSET}?") && day_exists(text)
            }
            Self::Email => has_shape!(text, r"[^@\t-\r ]+@[^@\t-\r ]+"),
            Self::Uri => has_shape!(text, r"[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x1f]*"),
            Self::Uuid => {
                has_shape!(text, r"[\dA-Fa-f]{{8}}(-[\dA-Fa-f]{{4}}){{4}}[\dA-Fa-f]{{8}}")
            }
        }
    }

    /// Completes "a string that is ...".
    pub fn description(self) -> &'static str {
        match self {
            Self::Ip => "an IP address",
            Self::Ipv4 => "an IPv4 address",
            Self::Ipv6 => "an IPv6 address",
            Self::Date => "a date such as 2026-07-28",
            Self::Time => "a time such as 09:30:00Z",
            Self::PartialTime => "a time such as 09:30:00",
            Self::DateTime => "a date and time such as 2026-07-28T09:30:00Z",
            Self::PartialDateTime => "a date and time such as 2026-07-28T09:30:00",
            Self::AnyTime => "a time",
            Self::AnyDateTime => "a date and time",
            Self::Email => "an email address",
            Self::Uri => "an absolute URI",
            Self::Uuid => "a UUID with hyphens",
        }
    }
}

fn shape(pattern: &str) -> Pattern {
    PatternCompiler::new()
        .compile(&format!("^(?:{pattern})$"))
        .expect("the patterns here are valid")
}

/// Whether the month of a text that begins with a [`DAY`] has that day.
fn day_exists(text: &str) -> bool {
    let parts = text.split(|one: char| !one.is_ascii_digit());
    let mut numbers = parts.filter_map(|part| part.parse::<u32>().ok());
    let (Some(year), Some(month), Some(day)) = (numbers.next(), numbers.next(), numbers.next())
    else {
        return false;
    };
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    day <= days
}
