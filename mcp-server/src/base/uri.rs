//! One spelling for URIs that RFC 3986 calls equivalent (its sections 6.2.2 and 6.2.3).
//!
//! The `url` crate follows the rules of browsers instead. It refuses many URIs of custom schemes,
//! and does not normalise percent-encoding.

use std::{borrow::Cow, fmt::Write};

use super::{ids::Topic, seal::digest};

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

/// Whether a URI can hold this byte as it is.
fn is_allowed(byte: u8) -> bool {
    is_unreserved(byte) || b":/?#[]@!$&'()*+,;=".contains(&byte)
}

fn push_byte(text: &mut String, byte: u8, is_plain: bool) {
    if is_plain {
        text.push(char::from(byte));
    } else {
        write!(text, "%{byte:02X}").expect("writing to a string cannot fail");
    }
}

/// Appends a value, with what a URI cannot hold and the bytes in `also` percent-encoded.
pub(crate) fn push_encoded(uri: &mut String, value: &str, also: &[u8]) {
    for byte in value.bytes() {
        push_byte(uri, byte, is_allowed(byte) && !also.contains(&byte));
    }
}

/// Encodes what a URI cannot hold, decodes what needs no encoding, and writes escapes in upper case.
pub(crate) fn normal_escapes(text: &str) -> Cow<'_, str> {
    if text.bytes().all(is_allowed) {
        return text.into();
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
    let mut normal = String::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let [byte, after @ ..] = rest {
        if let [b'%', high, low, after @ ..] = rest
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            let escaped = high << 4 | low;
            push_byte(&mut normal, escaped, is_unreserved(escaped));
            rest = after;
        } else {
            push_byte(&mut normal, *byte, is_allowed(*byte));
            rest = after;
        }
    }
    normal.into()
}

/// A URI taken apart, with normal escapes.
struct Parts<'a> {
    scheme: &'a str,
    authority: Option<&'a str>,
    path: &'a str,
    /// The query and the fragment, with their `?` and `#`.
    tail: &'a str,
}

impl<'a> Parts<'a> {
    fn split(uri: &'a str) -> Option<Self> {
        let (scheme, rest) = uri.split_once(':')?;
        let (rest, tail) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
        let Some(rest) = rest.strip_prefix("//") else {
            return Some(Self { scheme, authority: None, path: rest, tail });
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        Some(Self { scheme, authority: Some(authority), path, tail })
    }

    /// The scheme and the authority, without a default port.
    fn origin(&self, host_case: HostCase) -> String {
        let mut origin = String::with_capacity(self.path.len() + self.tail.len() + 64);
        origin.push_str(self.scheme);
        origin.make_ascii_lowercase();
        let default_port = default_port(&origin);
        origin.push(':');
        let Some(mut authority) = self.authority else { return origin };
        if let Some(port) = default_port {
            let bare = authority.strip_suffix(port).or(authority.strip_suffix(':'));
            authority = bare.unwrap_or(authority);
        }
        origin.push_str("//");
        let (user, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        origin.push_str(user);
        match host_case {
            HostCase::Kept if default_port.is_none() => origin.push_str(host),
            _ => origin.push_str(&normal_escapes(&host.to_ascii_lowercase())),
        }
        origin
    }
}

/// The port that a scheme of the web implies. The scheme is in lower case.
fn default_port(scheme: &str) -> Option<&'static str> {
    match scheme {
        "http" | "ws" => Some(":80"),
        "https" | "wss" => Some(":443"),
        _ => None,
    }
}

/// What becomes of capitals in a host. A template's variable may stand there, and keeps its case.
///
/// On the web it never does: DNS ignores case, so capitals would get around a guard on a host.
#[derive(Clone, Copy)]
pub(crate) enum HostCase {
    Lower,
    Kept,
}

/// Resolves `.` and `..`. A path that would climb above its root has no normal form.
fn without_dot_segments(path: &str) -> Option<Cow<'_, str>> {
    let is_dots = |segment: &str| matches!(segment, "." | "..");
    if !path.contains('.') || !path.split('/').any(is_dots) {
        return Some(path.into());
    }
    let (root, relative) = path.split_at(usize::from(path.starts_with('/')));
    let mut segments = Vec::new();
    for segment in relative.split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop()?),
            name => segments.push(name),
        }
    }
    if relative.rsplit('/').next().is_some_and(is_dots) {
        segments.push("");
    }
    Some(format!("{root}{}", segments.join("/")).into())
}

/// The normal form of a URI. A path of only `/` after a host is left out.
pub(crate) fn normalize(uri: &str, host_case: HostCase) -> Option<String> {
    let escaped = normal_escapes(uri);
    let parts = Parts::split(&escaped)?;
    let path = without_dot_segments(parts.path)?;
    let mut normal = parts.origin(host_case);
    if path != "/" || parts.authority.is_none_or(str::is_empty) {
        normal.push_str(&path);
    }
    normal.push_str(parts.tail);
    Some(normal)
}

/// A normal URI with `/` for its path, if it has a host and no path.
pub(crate) fn with_root_path(normal: &str) -> Option<String> {
    let parts = Parts::split(normal).filter(|parts| parts.path.is_empty())?;
    Some(format!("{}://{}/{}", parts.scheme, parts.authority?, parts.tail))
}

/// Whether a normal URI has a separator that is encoded or doubled, apart from the `//` of its host.
pub(crate) fn has_odd_separator(normal: &str) -> bool {
    let bytes = normal.as_bytes();
    let scheme_end = bytes.windows(3).position(|three| three == b"://");
    let rest = &bytes[scheme_end.map_or(0, |at| at + "://".len())..];
    rest.windows(2).any(|two| two == b"//")
        || rest.windows(3).any(|three| matches!(three, b"%2F" | b"%5C"))
}

/// The normal form of a template's text up to its first variable, which may end within the host.
pub(crate) fn normalize_start(start: &str, is_whole_path: bool) -> String {
    let escaped = normal_escapes(start);
    let Some(parts) = Parts::split(&escaped) else { return escaped.into_owned() };
    if is_whole_path || !parts.path.is_empty() || !parts.tail.is_empty() {
        return parts.origin(HostCase::Lower) + parts.path + parts.tail;
    }
    if ends_in_web_host(start) {
        return normal_escapes(&start.to_ascii_lowercase()).into_owned();
    }
    parts.scheme.to_ascii_lowercase() + &escaped[parts.scheme.len()..]
}

/// Whether the start of a template ends within the host of a web address.
pub(crate) fn ends_in_web_host(start: &str) -> bool {
    let Some((scheme, host)) = start.split_once("://") else { return false };
    default_port(&scheme.to_ascii_lowercase()).is_some() && !host.contains(['/', '?', '#'])
}

/// The normal form of a template's text that begins within such a host.
pub(crate) fn normalize_rest_of_host(text: &str) -> String {
    let (host, rest) = text.split_at(text.find(['/', '?', '#']).unwrap_or(text.len()));
    normal_escapes(&(host.to_ascii_lowercase() + rest)).into_owned()
}

/// The one key of all spellings of a URI.
pub(crate) fn key(uri: &str) -> String {
    normalize(uri, HostCase::Lower).unwrap_or_else(|| uri.to_owned())
}

impl Topic {
    /// The topic of a URI in exactly this spelling.
    pub(crate) fn of(uri: &str) -> Self {
        Self(digest(&[uri.as_bytes()]))
    }
}
