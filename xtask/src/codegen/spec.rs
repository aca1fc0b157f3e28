//! Reads the official JSON Schemas.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The folder of official data.
#[derive(clap::Args)]
pub struct Spec {
    /// A folder with `schema/<revision>/schema.json` and `ext-tasks/schema.json`.
    #[arg(long = "spec", value_name = "DIR")]
    pub folder: PathBuf,
}

/// The definitions of one revision or extension.
pub struct Schema {
    /// The revision's date, or the extension's name.
    pub name: String,
    /// Each definition by its name, without prose.
    pub definitions: BTreeMap<String, Value>,
}

impl Spec {
    /// The revision that the Tasks extension builds on.
    pub const TASKS_BASE: &str = "2026-07-28";

    /// The schema of every dated revision, oldest first.
    pub fn revisions(&self) -> Result<Vec<Schema>> {
        let mut revisions = Vec::new();
        for folder in entries(&self.folder.join("schema"))? {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with(|first: char| first.is_ascii_digit()) {
                revisions.push(Schema::read(&name, &folder)?);
            }
        }
        ensure!(!revisions.is_empty(), "no revision in {:?}", self.folder);
        Ok(revisions)
    }

    /// The schema of the Tasks extension, which repeats the core definitions that it uses.
    pub fn tasks(&self) -> Result<Schema> {
        Schema::read("ext-tasks", &self.folder.join("ext-tasks"))
    }
}

impl Schema {
    fn read(name: &str, folder: &Path) -> Result<Self> {
        let mut document = read_json(&folder.join("schema.json"))?;
        strip_prose(&mut document);
        let definitions = document.get("$defs").unwrap_or(&document["definitions"]);
        Ok(Self {
            name: name.to_owned(),
            definitions: serde_json::from_value(definitions.clone())
                .with_context(|| format!("no definitions in the schema of {name}"))?,
        })
    }
}

/// The name of the definition that `schema` refers to, if it is a reference.
pub fn reference(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// The elements of an array. Anything else has none.
pub fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What a folder holds, sorted by name.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = fs::read_dir(folder).with_context(|| format!("cannot list {folder:?}"))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The JSON in a file.
pub fn read_json(path: &Path) -> Result<Value> {
    let text = fs::read(path).with_context(|| format!("cannot read {path:?}"))?;
    serde_json::from_slice(&text).with_context(|| format!("{path:?} is not JSON"))
}

fn strip_prose(schema: &mut Value) {
    match schema {
        Value::Object(members) => {
            // A property with one of these names holds a schema, never a string.
            members.retain(|key, value| {
                !(matches!(key.as_str(), "description" | "$schema") && value.is_string())
            });
            members.values_mut().for_each(strip_prose);
        }
        Value::Array(items) => items.iter_mut().for_each(strip_prose),
        _ => {}
    }
}
