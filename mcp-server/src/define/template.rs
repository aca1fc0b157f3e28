//! URI templates: the part of RFC 6570 that can be matched without ambiguity.

use mcp_types::json::{Member, Node};
use percent_encoding::percent_decode_str;

/// No client needs more, and it bounds the time that matching takes.
const MOST_URI_BYTES: usize = 64 * 1024;

struct Variable {
    name: String,
    /// Whether it is written `{+name}`, and so may span segments.
    reserved: bool,
    /// The text between it and the next variable, the query or the end.
    then: String,
}

pub(crate) struct Template {
    start: String,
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
        let start = pieces.next().unwrap_or_default().to_owned();
        let mut template = Self { start, path: Vec::new(), query: Vec::new() };
        for piece in pieces {
            let (expression, then) = piece.split_once('}').ok_or("a `{` is not closed")?;
            let follows_variable = template.path.last().is_some_and(|last| last.then.is_empty());
            match expression.strip_prefix('?') {
                _ if !template.query.is_empty() => return Err("`{?..}` must come last".into()),
                Some(_) if !then.is_empty() => return Err("`{?..}` must come last".into()),
                Some(names) => template.query = names.split(',').map(str::to_owned).collect(),
                None if follows_variable => {
                    return Err("two variables need text between them".into());
                }
                None => {
                    let name = expression.strip_prefix('+').unwrap_or(expression).to_owned();
                    template.path.push(Variable {
                        reserved: name != expression,
                        name,
                        then: then.into(),
                    });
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

    /// The URI with these variables in its path, neither encoded nor followed by a query.
    pub fn plain_uri(&self, variables: &Node<'_>) -> String {
        self.path.iter().fold(
            self.start.clone(),
            |uri, Variable { name, then, .. }| match variables.get(name).unwrap_or(&Node::Null) {
                Node::String(text) => format!("{uri}{text}{then}"),
                other => format!("{uri}{other}{then}"),
            },
        )
    }

    /// The variables of a URI that fits, percent-decoded, as an object of strings.
    ///
    /// A value in the path that would climb out of a folder it is joined to does not fit. Values in
    /// the query are free text.
    pub fn capture<'a>(&'a self, uri: &'a str) -> Option<Node<'a>> {
        let rest = uri.strip_prefix(&self.start).filter(|_| uri.len() <= MOST_URI_BYTES)?;
        let (mut rest, query) = match rest.split_once('?') {
            Some((_, query)) if !self.query.is_empty() && query.contains('#') => return None,
            Some(parts) if !self.query.is_empty() => parts,
            _ => (rest, ""),
        };
        // Variables before `{+path}` take from the front and those after it from the back.
        let greedy = self.path.iter().position(|variable| variable.reserved);
        let greedy = greedy.or(self.path.len().checked_sub(1));
        let mut members: Vec<Member<'a>> = Vec::new();
        let mut keep = |at: usize, raw: &'a str| {
            let Variable { name, reserved, .. } = &self.path[at];
            let before = at.checked_sub(1).map_or(&self.start, |earlier| &self.path[earlier].then);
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
                let (raw, after) = rest.split_once(&self.path[at].then)?;
                keep(at, raw)?;
                rest = after;
            }
            rest = rest.strip_suffix(&self.path.last()?.then)?;
            for at in (greedy + 1..self.path.len()).rev() {
                let (before, raw) = rest.rsplit_once(&self.path[at - 1].then)?;
                keep(at, raw)?;
                rest = before;
            }
            keep(greedy, rest)?;
        } else if !rest.is_empty() {
            return None;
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
