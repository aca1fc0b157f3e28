//! What hosts refuse in a tool as another server has written it.
//!
//! A catalog's own lint names what no profile can mend. A foreign server has had no profile, and no
//! check of its names.

use mcp_schema::catalog::{Catalog, Concern, Finding};
use serde_json::{Map, Value};

const MENDED: &str = "--profile portable mends that";

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// The keywords that Gemini's `parameters` refuse, whatever their values.
const NOT_FOR_GEMINI: [&str; 3] = ["const", "exclusiveMinimum", "exclusiveMaximum"];

/// One line for each finding: the catalog's own, and then those of each tool as it is written.
pub fn findings(catalog: &Catalog) -> Vec<String> {
    let own = catalog.lint();
    let mut lines: Vec<String> = own.iter().map(ToString::to_string).collect();
    let is_strict = catalog.as_json()["profile"] == "openai-strict";
    for tool in catalog.as_json()["tools"].as_array().into_iter().flatten() {
        let name = tool["name"].as_str().unwrap_or_default();
        let subject = format!("tool `{name}`");
        let is_cycle = |one: &Finding| one.concern == Concern::Cycle && one.subject == subject;
        let has_cycle = own.iter().any(is_cycle);
        let mut inspector = Inspector { lines: &mut lines, subject, has_cycle, is_strict };
        inspector.name(name);
        inspector.root(&tool["inputSchema"]);
        inspector.schema("", &tool["inputSchema"]);
    }
    lines
}

struct Inspector<'a> {
    lines: &'a mut Vec<String>,
    subject: String,
    /// Whether its `$ref` has been reported already, as one that nothing can mend.
    has_cycle: bool,
    /// A catalog for OpenAI's strict mode is not meant for Gemini.
    is_strict: bool,
}

impl Inspector<'_> {
    fn note(&mut self, path: &str, message: &str) {
        let line = match path.trim_start_matches('.') {
            "" => format!("{}: {message}", self.subject),
            path => format!("{}, at `{path}`: {message}", self.subject),
        };
        // The branches of a union have one path.
        if self.lines.last() != Some(&line) {
            self.lines.push(line);
        }
    }

    fn unportable(&mut self, path: &str, problem: &str) {
        self.note(path, &format!("{problem}; {MENDED}"));
    }

    fn name(&mut self, name: &str) {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if !(1..=64).contains(&name.len()) || !name.bytes().all(is_allowed) {
            let text = "the APIs of Anthropic and OpenAI take names of 1 to 64 letters, digits, \
                        `_` and `-`; rename it";
            self.note("", text);
        }
    }

    fn root(&mut self, root: &Value) {
        if root["type"] != "object" {
            self.unportable(
                "",
                "the TypeScript SDK refuses an input schema without `\"type\": \"object\"`",
            );
        } else if !root["properties"].is_object() {
            self.unportable("", "OpenAI's API refuses an input schema without `properties`");
        }
        for keyword in ["oneOf", "anyOf", "allOf"].into_iter().filter(|one| root.get(one).is_some())
        {
            self.unportable(
                "",
                &format!("the APIs of Anthropic and OpenAI refuse `{keyword}` at the root"),
            );
        }
        if root.get("$schema").is_some() {
            self.unportable("", "each dialect that `$schema` can name is refused by some host");
        }
    }

    fn schema(&mut self, path: &str, schema: &Value) {
        let Some(own) = schema.as_object() else { return };
        self.validity(path, schema);
        let is_array =
            schema["type"] == "array" || list(&schema["type"]).any(|kind| kind == "array");
        if is_array && !own.contains_key("items") {
            self.unportable(path, "OpenAI's API and VS Code refuse an array without `items`");
        }
        if let Some(format) = schema["format"].as_str().filter(|format| format.starts_with("uint"))
        {
            self.unportable(
                path,
                &format!("hosts that check with Ajv refuse the format `{format:.16}`"),
            );
        }
        if !self.is_strict {
            self.for_gemini(path, own);
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            if property.is_boolean() {
                self.unportable(
                    &path,
                    "the TypeScript SDK refuses a boolean as a property's schema",
                );
            } else if property.as_object().is_some_and(Map::is_empty) {
                self.unportable(&path, "Claude Code sends a string where the schema is `{}`");
            }
            self.schema(&path, property);
        }
        for branch in
            ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|keyword| list(&schema[keyword]))
        {
            self.schema(path, branch);
        }
        for item in list(&schema["prefixItems"]).chain([&schema["items"]]) {
            self.schema(&format!("{path}[]"), item);
        }
        self.schema(&format!("{path}.*"), &schema["additionalProperties"]);
        for keyword in ["$defs", "definitions"] {
            for (name, definition) in schema[keyword].as_object().into_iter().flatten() {
                self.schema(&format!("{path}.{keyword}.{name}"), definition);
            }
        }
    }

    /// The mistakes that schemas written by hand have most often.
    fn validity(&mut self, path: &str, schema: &Value) {
        let mut kinds = list(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str);
        if let Some(kind) = kinds.find(|kind| !TYPES.contains(kind)) {
            self.note(path, &format!("JSON Schema has no type `{kind:.16}`"));
        }
        if schema.get("required").is_some_and(|required| !required.is_array()) {
            self.note(path, "`required` must be a list of names, beside `properties`");
        }
        if schema.get("properties").is_some_and(|properties| !properties.is_object()) {
            self.note(path, "`properties` must be an object");
        }
    }

    fn for_gemini(&mut self, path: &str, schema: &Map<String, Value>) {
        if schema.get("type").is_some_and(Value::is_array) {
            self.unportable(path, "Gemini refuses a list as `type`");
        }
        if schema.contains_key("$ref") && !self.has_cycle {
            self.unportable(path, "Gemini refuses `$ref`");
        }
        // Any other value makes it a map, which is reported as that.
        if schema.get("additionalProperties") == Some(&Value::Bool(false)) {
            self.unportable(path, "Gemini refuses `additionalProperties`");
        }
        for keyword in NOT_FOR_GEMINI.into_iter().filter(|keyword| schema.contains_key(*keyword)) {
            self.unportable(path, &format!("Gemini refuses `{keyword}`"));
        }
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
