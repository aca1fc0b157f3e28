//! The changes between two catalogs.

use std::{collections::BTreeSet, fmt};

use serde_json::{Value, json};

use super::{Catalog, SECTIONS, join, subsumption, write_line};
use crate::{profile::Direction, walk::Object};

/// Members that tell about an entry, and that no call depends on.
const LABELS: [&str; 6] = ["name", "title", "description", "icons", "size", "annotations"];
/// A tool's hints with their defaults, which are also what a host trusts least.
const HINTS: [(&str, bool); 4] = [
    ("readOnlyHint", false),
    ("destructiveHint", true),
    ("idempotentHint", false),
    ("openWorldHint", true),
];

/// One difference between two catalogs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Whether a client that worked before may now fail.
    pub breaking: bool,
    /// What changed, as in "tool `search`".
    pub subject: String,
    /// Where in it, as in `input.items[].qty`. It is empty for the entry itself.
    pub path: String,
    /// How it changed.
    pub message: String,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.breaking { "breaking: " } else { "safe: " })?;
        write_line(out, &self.subject, &self.path, &self.message)
    }
}

struct Differ {
    changes: Vec<Change>,
    subject: String,
    is_strict: bool,
}

pub(super) fn between(old: &Catalog, new: &Catalog) -> Vec<Change> {
    let is_strict = old.is_strict() && new.is_strict();
    let mut differ = Differ { changes: Vec::new(), subject: "the catalog".into(), is_strict };
    for key in ["revision", "profile"].into_iter().filter(|key| old.0[key] != new.0[key]) {
        differ.note(true, key, subsumption::changed(old.0.get(key), new.0.get(key)));
    }
    for section in &SECTIONS {
        let (old, new) = (old.entries(section), new.entries(section));
        let same = |a: &Value, b: &Value| a[section.identity] == b[section.identity];
        for entry in old {
            differ.subject = section.subject(entry);
            match new.iter().find(|other| same(entry, other)) {
                Some(successor) => differ.entry(entry, successor),
                None => differ.note(true, "", "removed"),
            }
        }
        for entry in new.iter().filter(|entry| !old.iter().any(|other| same(entry, other))) {
            differ.subject = section.subject(entry);
            differ.note(false, "", "added");
        }
    }
    differ.changes.sort_by_key(|change| !change.breaking);
    differ.changes
}

impl Differ {
    fn note(&mut self, breaking: bool, path: &str, message: impl Into<String>) {
        let subject = self.subject.clone();
        let change = Change { breaking, subject, path: path.into(), message: message.into() };
        if !self.changes.contains(&change) {
            self.changes.push(change);
        }
    }

    fn entry(&mut self, old: &Value, new: &Value) {
        for (hint, cautious) in HINTS {
            let [was, is] = [old, new].map(|tool| tool["annotations"][hint].as_bool());
            if was == Some(!cautious) && is != was {
                self.note(true, &join("annotations", hint), format!("no longer {}", !cautious));
            }
        }
        let keys: BTreeSet<_> =
            [old, new].into_iter().filter_map(Value::as_object).flat_map(Object::keys).collect();
        for key in keys.into_iter().filter(|key| old.get(key) != new.get(key)) {
            match (key.as_str(), old.get(key), new.get(key)) {
                ("inputSchema", Some(old), Some(new)) => self.schema(Direction::Input, old, new),
                ("outputSchema", Some(old), Some(new)) => self.schema(Direction::Output, old, new),
                ("outputSchema", old, _) => {
                    self.note(
                        old.is_some(),
                        "output",
                        if old.is_some() { "removed" } else { "added" },
                    );
                }
                ("arguments", ..) => {
                    let [old, new] = [old, new].map(|prompt| arguments_schema(&prompt[key]));
                    self.schema(Direction::Input, &old, &new);
                }
                (label, ..) if LABELS.contains(&label) => self.note(false, label, "changed"),
                (other, old, new) => self.note(true, other, subsumption::changed(old, new)),
            }
        }
    }

    fn schema(&mut self, direction: Direction, old: &Value, new: &Value) {
        let root = if direction == Direction::Input { "input" } else { "output" };
        let differences = subsumption::compare(root, direction, self.is_strict, old, new);
        if differences.is_empty() {
            self.note(false, root, "changed in a way that every client survives");
        }
        for difference in differences {
            self.note(difference.breaking, &difference.path, difference.message);
        }
    }
}

/// A prompt's arguments as the schema of an object.
fn arguments_schema(arguments: &Value) -> Value {
    let mut properties = Object::new();
    let mut required = Vec::new();
    for argument in arguments.as_array().into_iter().flatten() {
        let name = argument["name"].as_str().unwrap_or_default();
        properties.insert(name.into(), json!({"description": argument["description"]}));
        required.extend((argument["required"] == true).then_some(name));
    }
    json!({"type": "object", "properties": properties, "required": required})
}
