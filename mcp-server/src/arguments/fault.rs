//! What is wrong with arguments, in words from which a model can fix its call.

use std::{fmt::Write, ops::Bound};

use mcp_types::json::Node;

use super::{
    number::Number,
    rule::{Count, Rule, RuleId, kind},
    rules::Rules,
};
use crate::{base::excerpt, schema::prose};

const MOST_SHOWN: usize = 12;
const MOST_LISTED: usize = 30;

/// Where a value is, as a list on the stack, so that it costs nothing until there is a fault.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Key(String),
    Index(usize),
}

impl Path<'_> {
    pub fn steps(&self) -> Vec<Step> {
        let (parent, step) = match self {
            Self::Root => return Vec::new(),
            // Longer keys are never an alias, and copying them for each fault would add up.
            Self::Key(parent, key) => {
                (parent, Step::Key(key[..key.floor_char_boundary(256)].into()))
            }
            Self::Index(parent, at) => (parent, Step::Index(*at)),
        };
        let mut steps = parent.steps();
        steps.push(step);
        steps
    }
}

#[derive(Clone, Debug)]
pub(super) enum Problem {
    /// The value, described here, fits none of these rules.
    Mismatch(Vec<RuleId>, String),
    Missing(RuleId),
    /// The object of this rule has no such key.
    Unknown(RuleId),
    Other(String),
}

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub path: Vec<Step>,
    pub problem: Problem,
}

/// The first faults of a call, and the count of all.
#[derive(Debug, Default)]
pub(super) struct Faults {
    pub first: Vec<Fault>,
    pub count: usize,
}

impl Faults {
    #[cold]
    pub fn add(&mut self, path: &Path<'_>, problem: impl FnOnce() -> Problem) {
        self.count += 1;
        if self.first.len() < MOST_SHOWN {
            self.first.push(Fault { path: path.steps(), problem: problem() });
        }
    }

    pub fn append(&mut self, others: Self) {
        self.count += others.count;
        self.first.extend(others.first.into_iter().take(MOST_SHOWN - self.first.len()));
    }

    /// One line for each fault.
    pub fn describe(&self, rules: &Rules) -> String {
        let mut lines: Vec<String> = Vec::new();
        for Fault { path, problem } in &self.first {
            let text = match problem {
                Problem::Mismatch(ids, got) => {
                    format!("expected {}, got {got}", expected(rules, ids))
                }
                Problem::Missing(id) => format!("missing; expected {}", expected(rules, &[*id])),
                Problem::Unknown(id) => unknown(&rules[*id], path.last()),
                Problem::Other(text) => text.clone(),
            };
            let line = line(&render(path), &text);
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        if self.count > self.first.len() {
            lines.push(format!("- and {} more", self.count - self.first.len()));
        }
        lines.join("\n")
    }
}

pub(super) fn line(path: &str, text: &str) -> String {
    match path.trim_start_matches('.') {
        "" => format!("- {text}"),
        path => format!("- `{path}`: {text}"),
    }
}

fn render(path: &[Step]) -> String {
    const MOST_BYTES: usize = 200;
    let mut text = String::new();
    for step in path {
        let _ = match step {
            Step::Key(key) => write!(text, ".{}", excerpt(key)),
            Step::Index(at) => write!(text, "[{at}]"),
        };
    }
    match text.ceil_char_boundary(text.len().saturating_sub(MOST_BYTES)) {
        0 => text,
        start => format!("…{}", &text[start..]),
    }
}

/// What came, briefly.
pub(super) fn got(value: &Node<'_>) -> String {
    match value {
        Node::Array(items) => format!("an array of {} items", items.len()),
        Node::Object(members) => format!("an object with {} keys", members.len()),
        Node::String(text) => match text.chars().count() {
            length @ 41.. => format!("\"{}\" ({length} characters)", excerpt(text)),
            _ => value.to_string(),
        },
        Node::Number(digits) => excerpt(digits),
        Node::Null | Node::Bool(_) => value.to_string(),
    }
}

fn unknown(object: &Rule, key: Option<&Step>) -> String {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let names = object.properties.iter().map(|property| property.name.as_str());
    if let Some(Step::Key(key)) = key {
        let likeness =
            |name| (strsim::normalized_damerau_levenshtein(&plain(key), &plain(name)), name);
        let closest = names.clone().map(likeness).max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((0.6.., name)) = closest {
            return format!("unknown key; did you mean `{name}`?");
        }
    }
    let patterns = object
        .patterns
        .iter()
        .map(|(pattern, _)| format!("keys that match `{}`", pattern.as_str()));
    match listing(names.map(|name| format!("`{name}`")).chain(patterns).collect()) {
        none if none.is_empty() => "unknown key; none is taken here".into(),
        known => format!("unknown key; expected one of {known}"),
    }
}

fn listing(mut items: Vec<String>) -> String {
    if items.len() > MOST_LISTED {
        let more = format!("and {} more", items.len() - MOST_LISTED);
        items.splice(MOST_LISTED.., [more]);
    }
    items.join(", ")
}

fn expected(rules: &Rules, ids: &[RuleId]) -> String {
    let (mut choices, mut shapes) = (Vec::new(), Vec::new());
    for rule in ids.iter().flat_map(|id| rules.alternatives(*id)) {
        let (list, phrases) = match &rule.choices {
            Some(allowed) => (&mut choices, allowed.iter().map(Node::to_string).collect()),
            None if rule.delegates() && rule.kinds == kind::ALL => continue,
            None => (&mut shapes, self::shapes(rule)),
        };
        phrases.into_iter().for_each(|phrase| {
            if !list.contains(&phrase) {
                list.push(phrase);
            }
        });
    }
    match choices.len() {
        0 => {}
        1 => shapes.insert(0, choices.remove(0)),
        _ => shapes.insert(0, format!("one of {}", listing(choices))),
    }
    shapes.truncate(MOST_SHOWN);
    if shapes.is_empty() { "nothing here".into() } else { shapes.join(" or ") }
}

fn shapes(rule: &Rule) -> Vec<String> {
    let counted = |count: Count, unit: &str| {
        prose::range(count.least, count.most).map(|range| format!("has {range} {unit}"))
    };
    let phrase = |noun: &str, clauses: Vec<Option<String>>| match clauses
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" and ")
    {
        none if none.is_empty() => noun.to_owned(),
        clauses => format!("{noun} that {clauses}"),
    };
    let mut text = vec![counted(rule.length, "characters")];
    text.extend(rule.formats.iter().map(|format| Some(format.describe())));
    let keys = listing(rule.required.iter().map(|name| format!("`{name}`")).collect());
    let object = vec![
        (!keys.is_empty()).then(|| format!("has {keys}")),
        counted(rule.property_count, "keys"),
    ];
    let number = if rule.kinds & kind::FRACTION == 0 { "an integer" } else { "a number" };
    let all = [
        (kind::NUMBER, phrase(number, number_clauses(rule))),
        (kind::STRING, phrase("a string", text)),
        (kind::BOOLEAN, "true or false".into()),
        (kind::ARRAY, phrase("an array", vec![counted(rule.item_count, "items")])),
        (kind::OBJECT, phrase("an object", object)),
        (kind::NULL, "null".into()),
    ];
    all.into_iter().filter(|(kinds, _)| rule.kinds & kinds != 0).map(|(_, text)| text).collect()
}

fn number_clauses(rule: &Rule) -> Vec<Option<String>> {
    let split = |bound: Option<Bound<Number>>| match bound {
        Some(Bound::Included(bound)) => (Some(bound), None),
        Some(Bound::Excluded(bound)) => (None, Some(bound)),
        _ => (None, None),
    };
    let ((least, above), (most, below)) = (split(rule.least), split(rule.most));
    vec![
        prose::range(least, most).map(|range| format!("is {range}")),
        above.map(|bound| format!("is greater than {bound}")),
        below.map(|bound| format!("is less than {bound}")),
        rule.multiple_of.map(|step| format!("is a multiple of {step}")),
    ]
}
