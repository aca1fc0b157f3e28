//! URI templates: the part of RFC 6570 that can be matched without ambiguity.

use mcp_types::json::{Member, Node};
use percent_encoding::percent_decode_str;

use crate::base::uri;

/// No client needs more, and it bounds the time that matching takes.
pub(crate) const MOST_URI_BYTES: usize = 64 * 1024;

struct Variable {
    name: String,
    /// Whether it is written `{+name}`, and so may span segments.
    reserved: bool,
    /// The text between it and the next variable, the query or the end.
    then: Literal,
}

/// A template's own text.
struct Literal {
    written: String,
    /// As it stands in a URI of normal form.
    normal: String,
}

pub(crate) struct Template {
    start: Literal,
    path: Vec<Variable>,
    query: Vec<String>,
}

impl Template {
    /// A URI without variables is no template.
    pub fn parse(uri: &str) -> Result<Option<Self>, String> {
        let scheme = uri.split_once(':').map_or("", |(scheme, _)| scheme);
        let in_scheme = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
        if !scheme.starts_with(|c: char| c.is_ascii_alphabetic()) || !scheme.chars().all(in_scheme)
        {
            return Err("a URI starts with a scheme, as in `note://`".into());
        }
        let mut pieces = uri.split('{');
        let start = pieces.next().unwrap_or_default();
        let is_whole_path = uri[start.len()..].starts_with("{?");
        let start =
            Literal { written: start.into(), normal: uri::normalize_start(start, is_whole_path) };
        let mut template = Self { start, path: Vec::new(), query: Vec::new() };
        let mut is_in_web_host = uri::ends_in_web_host(&template.start.written);
        for piece in pieces {
            let (expression, then) = piece.split_once('}').ok_or("a `{` is not closed")?;
            let follows_variable =
                template.path.last().is_some_and(|last| last.then.written.is_empty());
            match expression.strip_prefix('?') {
                _ if !template.query.is_empty() => return Err("`{?..}` must come last".into()),
                Some(_) if !then.is_empty() => return Err("`{?..}` must come last".into()),
                Some(names) => template.query = names.split(',').map(str::to_owned).collect(),
                None if follows_variable => {
                    return Err("two variables need text between them".into());
                }
                None => {
                    let name = expression.strip_prefix('+').unwrap_or(expression).to_owned();
                    let reserved = name != expression;
                    is_in_web_host &= !reserved;
                    let normal = match is_in_web_host {
                        true => uri::normalize_rest_of_host(then),
                        false => uri::normal_escapes(then).into(),
                    };
                    is_in_web_host &= !then.contains(['/', '?', '#']);
                    let then = Literal { written: then.into(), normal };
                    template.path.push(Variable { name, reserved, then });
                }
            }
        }
        let variables = template.variables();
        for (at, name) in variables.iter().enumerate() {
            if name.is_empty()
                || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            {
                return Err(format!(
                    "`{name}` is not a variable; write `{{id}}`, `{{+path}}` or `{{?query}}`"
                ));
            }
            if variables[..at].contains(name) {
                return Err(format!("the variable `{name}` stands twice"));
            }
        }
        if uri.matches('}').count() != uri.matches('{').count() {
            return Err("a `}` closes nothing".into());
        }
        if template.path.iter().filter(|variable| variable.reserved).count() > 1 {
            return Err("with two `{+..}` variables a URI has several readings; keep one".into());
        }
        Ok((!variables.is_empty()).then_some(template))
    }

    pub fn variables(&self) -> Vec<&str> {
        let path = self.path.iter().map(|variable| &variable.name);
        path.chain(&self.query).map(String::as_str).collect()
    }

    /// The URI with these variables in its path and no query, each variable written by `write`.
    fn fill(&self, variables: &Node<'_>, write: impl Fn(&mut String, &Variable, &str)) -> String {
        let mut uri = self.start.written.clone();
        for variable in &self.path {
            match variables.get(&variable.name).unwrap_or(&Node::Null) {
                Node::String(text) => write(&mut uri, variable, text),
                other => write(&mut uri, variable, &other.to_string()),
            }
            uri.push_str(&variable.then.written);
        }
        uri
    }

    /// The one spelling of the URI with these variables, without a query.
    pub fn encoded_uri(&self, variables: &Node<'_>) -> String {
        self.fill(variables, |uri, variable, value| {
            let delimiters: &[u8] = if variable.reserved { b"?#" } else { b"/?#" };
            uri::push_encoded(uri, value, delimiters);
        })
    }

    /// The query of a URI that fits, with its `?`, if the template has one.
    pub fn query_of<'a>(&self, uri: &'a str) -> &'a str {
        if self.query.is_empty() {
            return "";
        }
        uri.find('?').map_or("", |at| &uri[at..])
    }

    /// A URI that fits, without that query.
    pub fn without_query<'a>(&self, uri: &'a str) -> &'a str {
        &uri[..uri.len() - self.query_of(uri).len()]
    }

    /// The URI with these variables as the handler gets them.
    pub fn decoded_uri(&self, variables: &Node<'_>) -> String {
        self.fill(variables, |uri, _, value| uri.push_str(value))
    }

    /// The URI with these variables as a file system reads them.
    pub fn uri_as_path(&self, variables: &Node<'_>) -> String {
        self.fill(variables, |uri, _, value| uri.push_str(&as_path(value)))
    }

    /// The same, spelled as a client would ask for that file.
    pub fn encoded_uri_as_path(&self, variables: &Node<'_>) -> String {
        self.fill(variables, |uri, _, value| uri::push_encoded(uri, &as_path(value), b"?#"))
    }

    /// The variables of a URI of normal form that fits, percent-decoded, as an object of strings.
    ///
    /// A value in the path that would climb out of a folder it is joined to does not fit. Values in
    /// the query are free text.
    pub fn capture<'a>(&'a self, uri: &'a str) -> Option<Node<'a>> {
        let rest = uri.strip_prefix(&self.start.normal)?;
        let (mut rest, query) = match self.query.is_empty() {
            true => (rest, ""),
            false => rest.split_once('?').unwrap_or((rest, "")),
        };
        if query.contains('#') {
            return None;
        }
        // Variables before `{+path}` take from the front and those after it from the back.
        let greedy = self.path.iter().position(|variable| variable.reserved);
        let greedy = greedy.or(self.path.len().checked_sub(1));
        let mut members: Vec<Member<'a>> = Vec::new();
        let mut keep = |at: usize, raw: &'a str| {
            let Variable { name, reserved, .. } = &self.path[at];
            let before = at.checked_sub(1).map_or(&self.start, |earlier| &self.path[earlier].then);
            let before = &before.normal;
            let value = percent_decode_str(raw).decode_utf8().ok()?;
            // Joining an absolute path drops the folder, so only `file://{+path}` and
            // `app://host{+path}`, which ask for one, take it.
            let wants_absolute = *reserved && (before == "file://" || !before.ends_with('/'));
            let is_absolute = value.starts_with(['/', '\\']) && !wants_absolute;
            let escapes = is_absolute
                || value.contains('\0')
                || value.split(['/', '\\']).any(|part| part == "..");
            let fits = !raw.is_empty() && (*reserved || !raw.contains(['/', '?', '#'])) && !escapes;
            fits.then(|| members.push((name.into(), Node::String(value))))
        };
        if let Some(greedy) = greedy {
            for at in 0..greedy {
                let (raw, after) = rest.split_once(&self.path[at].then.normal)?;
                keep(at, raw)?;
                rest = after;
            }
            rest = rest.strip_suffix(&self.path.last()?.then.normal)?;
            for at in (greedy + 1..self.path.len()).rev() {
                let (before, raw) = rest.rsplit_once(&self.path[at - 1].then.normal)?;
                keep(at, raw)?;
                rest = before;
            }
            keep(greedy, rest)?;
        } else if !rest.is_empty() {
            return None;
        }
        if query.is_empty() {
            return Some(Node::Object(members));
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let decode = |text| percent_decode_str(text).decode_utf8().ok();
            // The query must not stand in for a variable of the path, whose value was checked.
            let key = decode(key).filter(|key| self.path.iter().all(|taken| taken.name != *key))?;
            members.push((key, Node::String(decode(value)?)));
        }
        Some(Node::Object(members))
    }
}

/// A value as a file system reads it, to which `a//b`, `a/./b` and perhaps `a\b` are all `a/b`.
fn as_path(value: &str) -> String {
    // A variable that holds a whole URL keeps the two slashes of its own.
    let path_start = value.find("://").map_or(0, |at| at + "://".len());
    let (origin, path) = value.split_at(path_start);
    let mut plain = origin.to_owned();
    let mut parts = path.split(['/', '\\']).peekable();
    let mut is_first = true;
    while let Some(part) = parts.next() {
        let is_last = parts.peek().is_none();
        let is_idle = part == "." || (part.is_empty() && !is_first);
        if !is_idle {
            plain.push_str(part);
            plain.extend((!is_last).then_some('/'));
        }
        is_first = false;
    }
    plain
}
