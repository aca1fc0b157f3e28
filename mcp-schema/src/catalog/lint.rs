//! Finds what some client or model will stumble over.

use std::fmt;

use serde_json::Value;

use super::{Catalog, SECTIONS, join, write_line};
use crate::{
    profile::{fragile::fragile_keywords, normal::normalize},
    walk::{list, resolve, types},
};

const LONGEST_DESCRIPTION: usize = 2048;
const LARGEST_SCHEMA: usize = 5000;

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Concern {
    /// A type contains itself, and so needs `$ref`.
    Cycle,
    /// An object's keys are not listed, and so need `additionalProperties`.
    Map,
    /// An entry or an argument does not say what it is for.
    MissingDescription,
    /// A description has more than 2,048 characters.
    LongDescription,
    /// An input schema has more than 5,000 bytes.
    LargeSchema,
    /// A property's name is outside `[a-zA-Z0-9_.-]{1,64}`.
    PropertyName,
    /// OpenAI's strict mode cannot express this. Only an `openai-strict` catalog has these.
    NotStrict,
    /// An `enum`, a `pattern` or a length has a value that some client refuses. `Portable`
    /// leaves those to the description, so only other schemas have these.
    FragileKeyword,
}

/// Something that some client or model will stumble over.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub concern: Concern,
    /// What has it, as in "tool `search`".
    pub subject: String,
    /// The argument, as in `items[].qty`. It is empty for the entry itself.
    pub path: String,
    /// Whom it troubles, and what to do.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_line(out, &self.subject, &self.path, &self.message)
    }
}

struct Linter {
    findings: Vec<Finding>,
    subject: String,
    is_strict: bool,
    followed: Vec<String>,
}

pub(super) fn inspect(catalog: &Catalog) -> Vec<Finding> {
    let mut findings = Vec::new();
    for section in &SECTIONS {
        for entry in catalog.entries(section) {
            let mut linter = Linter {
                findings: Vec::new(),
                subject: section.subject(entry),
                is_strict: catalog.is_strict(),
                followed: Vec::new(),
            };
            linter.entry(entry);
            findings.append(&mut linter.findings);
        }
    }
    findings
}

impl Linter {
    /// The stand-in for "any value" repeats itself in arrays, which is worth one finding.
    fn note(&mut self, concern: Concern, path: &str, message: impl Into<String>) {
        let is_known = |known: &Finding| {
            let below = path.strip_prefix(&known.path);
            known.concern == concern && below.is_some_and(|rest| rest.replace("[]", "").is_empty())
        };
        if !self.findings.iter().any(is_known) {
            let subject = self.subject.clone();
            self.findings.push(Finding {
                concern,
                subject,
                path: path.into(),
                message: message.into(),
            });
        }
    }

    fn entry(&mut self, entry: &Value) {
        self.wants_description("", entry);
        self.measure_description("", entry);
        for argument in entry["arguments"].as_array().into_iter().flatten() {
            self.wants_description(argument["name"].as_str().unwrap_or_default(), argument);
        }
        let Some(input) = entry.get("inputSchema") else { return };
        let bytes = input.to_string().len();
        if bytes > LARGEST_SCHEMA {
            let advice = "Codex strips larger ones, so shorten it or split the tool";
            let text =
                format!("its input schema has {bytes} bytes, over {LARGEST_SCHEMA}; {advice}");
            self.note(Concern::LargeSchema, "", text);
        }
        let normal = normalize(input);
        let variants = normal["anyOf"].as_array().into_iter().flatten().chain([&normal]);
        for (name, argument) in variants.filter_map(|one| one["properties"].as_object()).flatten() {
            self.wants_description(name, argument);
        }
        self.schema("", &normal, &normal);
    }

    fn wants_description(&mut self, path: &str, described: &Value) {
        let says =
            |one: &Value| one["description"].as_str().is_some_and(|text| !text.trim().is_empty());
        if !says(described)
            && !described["anyOf"].as_array().is_some_and(|all| all.iter().any(says))
        {
            self.note(Concern::MissingDescription, path, "has no description; add a doc comment");
        }
    }

    fn measure_description(&mut self, path: &str, described: &Value) {
        let length = described["description"].as_str().unwrap_or_default().chars().count();
        if length > LONGEST_DESCRIPTION {
            let limit = format!("Claude Code cuts it at {LONGEST_DESCRIPTION}");
            let text = format!("its description has {length} characters; {limit}");
            self.note(Concern::LongDescription, path, text);
        }
    }

    fn schema(&mut self, path: &str, schema: &Value, root: &Value) {
        let Some(own) = schema.as_object() else { return };
        self.measure_description(path, schema);
        // A catalog for OpenAI's strict mode is not meant for the clients that refuse these.
        let fragile = if self.is_strict { Vec::new() } else { fragile_keywords(own) };
        for fragile in fragile {
            let text = format!("{}; `Profile::Portable` describes it instead", fragile.reason);
            self.note(Concern::FragileKeyword, path, text);
        }
        if let Some(reference) = schema["$ref"].as_str() {
            if self.followed.iter().any(|known| known == reference) {
                return;
            }
            self.followed.push(reference.into());
            let text = "has a type that contains itself, and Gemini refuses `$ref`; \
                        take a flat list with ids, or a fixed depth";
            self.note(Concern::Cycle, path, text);
            if let Some(target) = resolve(root, reference) {
                self.schema(path, target, root);
            }
        }
        let patterns =
            schema["patternProperties"].as_object().into_iter().flat_map(|all| all.values());
        let others = own.get("additionalProperties").filter(|others| **others != false);
        let values: Vec<_> = patterns.chain(others).collect();
        if !values.is_empty() {
            let text = "is a map, and Gemini refuses `additionalProperties`; \
                        take a list of objects with a key and a value";
            self.note(Concern::Map, path, text);
        }
        if self.is_strict
            && types(own).contains(&"object")
            && schema["additionalProperties"] != false
        {
            let text = "takes keys that it does not list, which strict mode cannot express; \
                        take a struct, a list of pairs, or JSON in a string";
            self.note(Concern::NotStrict, path, text);
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
            let path = join(path, name);
            if !(1..=64).contains(&name.len()) || !name.bytes().all(is_allowed) {
                let text = "Anthropic's API takes names of 1 to 64 letters, digits, `_`, `.` and `-`; rename it";
                self.note(Concern::PropertyName, &path, text);
            }
            self.schema(&path, property, root);
        }
        for value in values {
            self.schema(&join(path, "*"), value, root);
        }
        // Objects come before arrays, so that a finding has its shortest path.
        let mut branches: Vec<_> = list(own, "anyOf").iter().collect();
        branches.sort_by_key(|branch| branch["type"] == "array");
        for branch in branches {
            self.schema(path, branch, root);
        }
        for item in list(own, "prefixItems").iter().chain(own.get("items")) {
            self.schema(&format!("{path}[]"), item, root);
        }
    }
}
