//! Looks up the subject and the description of each type and field in `glossary.txt`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::item::Items;

const SPECIFICATION: &str = "https://modelcontextprotocol.io/specification";
const TASKS_EXTENSION: &str = "https://github.com/modelcontextprotocol/ext-tasks";

/// A part of the protocol, whose types share a file.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub name: &'static str,
    /// The page of the specification, then `REVISION=PAGE` for each time that it moved.
    pages: &'static str,
}

impl Subject {
    /// Where a revision or an extension specifies this subject.
    pub fn link(self, edition: &str) -> String {
        if edition == "ext-tasks" {
            return TASKS_EXTENSION.to_owned();
        }
        let page = (self.pages.split(' ').rev())
            .map(|page| page.split_once('=').unwrap_or(("", page)))
            .find_map(|(since, page)| (since <= edition).then_some(page));
        format!("{SPECIFICATION}/{edition}/{}", page.unwrap_or_default())
    }
}

pub struct Glossary(BTreeMap<&'static str, (Subject, &'static str)>);

impl Glossary {
    pub fn load() -> Result<Self> {
        let mut entries = BTreeMap::new();
        let mut subject = Subject::default();
        for line in include_str!("glossary.txt").lines() {
            if let Some((name, pages)) =
                line.strip_prefix('[').and_then(|rest| rest.split_once("] "))
            {
                subject = Subject { name, pages };
            } else if !line.is_empty() && !line.starts_with('#') {
                let (terms, text) =
                    line.split_once(": ").with_context(|| format!("glossary.txt: {line}"))?;
                entries.extend(terms.split(' ').map(|term| (term, (subject, text))));
            }
        }
        Ok(Self(entries))
    }

    /// The subject and the description of a type.
    pub fn item(&self, name: &str, items: &Items) -> Result<(Subject, String)> {
        if let Some(&(subject, text)) = self.0.get(name) {
            return Ok((subject, text.to_owned()));
        }
        let parts = [
            ("Params", "", "The parameters of"),
            ("Result", "Request", "The result of"),
            ("Outcome", "Request", "The result, or a demand for more input, that answers"),
            ("ResultResponse", "Request", "The whole JSON-RPC response to"),
        ];
        for (suffix, message_suffix, text) in parts {
            if let Some(stem) = name.strip_suffix(suffix)
                && let message = format!("{stem}{message_suffix}")
                && let Some(method) =
                    items.get(&message).and_then(|item| item.shape.as_struct()?.method())
            {
                return Ok((self.item(&message, items)?.0, format!("{text} `{method}`.")));
            }
        }
        let (holder, key) = items[name].holder.as_ref().with_context(|| missing(name))?;
        Ok((self.item(holder, items)?.0, self.member(holder, key)?.to_owned()))
    }

    /// The description of a field, or of a value of an enum.
    pub fn member(&self, holder: &str, key: &str) -> Result<&'static str> {
        let qualified = format!("{holder}.{key}");
        let entry = self.0.get(qualified.as_str()).or(self.0.get(format!(".{key}").as_str()));
        Ok(entry.with_context(|| missing(&qualified))?.1)
    }
}

fn missing(term: &str) -> String {
    format!("describe {term} in xtask/src/codegen/glossary.txt")
}
