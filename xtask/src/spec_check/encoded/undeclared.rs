//! Finds the keys that a schema does not declare. Validation misses them, as no schema is closed.

use serde_json::Value;

use crate::alternatives::{Definitions, alternatives, properties};

/// The JSON pointers of the undeclared keys, under the alternative of `schema` that has fewest.
pub fn undeclared(
    json: &Value,
    schema: &Value,
    definitions: &Definitions,
    pointer: &str,
) -> Vec<String> {
    // Any JSON at all, such as what is inside a task's result.
    if schema.as_object().is_none_or(|keywords| keywords.is_empty()) {
        return Vec::new();
    }
    let in_form = |form: &Value| match json {
        Value::Array(items) => (items.iter().enumerate())
            .flat_map(|(at, item)| {
                undeclared(item, &form["items"], definitions, &format!("{pointer}/{at}"))
            })
            .collect(),
        Value::Object(members) => (members.iter())
            .flat_map(|(key, value)| {
                let inside = format!("{pointer}/{key}");
                let others = is_free(form, pointer, key).then_some(&form["additionalProperties"]);
                match form["properties"].get(key).or(others) {
                    Some(schema) => undeclared(value, schema, definitions, &inside),
                    None => vec![inside],
                }
            })
            .collect(),
        _ => Vec::new(),
    };
    let forms = alternatives(schema, definitions);
    let findings = forms.iter().filter(|form| fits(json, form)).map(in_form);
    findings.min_by_key(Vec::len).unwrap_or_else(|| vec![format!("{pointer} (no such form)")])
}

/// Whether `key` is the author's to choose.
fn is_free(form: &Value, pointer: &str, key: &str) -> bool {
    match pointer.rsplit('/').next() {
        Some("_meta") => !key.starts_with("io.modelcontextprotocol/"),
        Some("inputSchema" | "outputSchema") => true,
        _ => properties(form).next().is_none(),
    }
}

fn fits(json: &Value, form: &Value) -> bool {
    let is_kind = |kind| form["type"].is_null() || form["type"] == kind;
    match json {
        Value::Array(_) => is_kind("array"),
        Value::Object(members) => {
            is_kind("object")
                && properties(form).all(|(key, schema, required)| match members.get(key) {
                    Some(value) => schema.get("const").is_none_or(|fixed| fixed == value),
                    None => !required,
                })
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_a_leak_at_any_depth_but_not_in_what_is_the_authors() {
        let block =
            json!({"type": "object", "properties": {"text": {}, "_meta": {"type": "object"}}});
        let schema = json!({"type": "array", "items": {"anyOf": [{"type": "string"}, block]}});
        let meta = json!({"mine": 1, "io.modelcontextprotocol/serverInfo": {}});
        let json = json!([{"text": "", "icons": []}, {"_meta": meta}]);
        assert_eq!(
            undeclared(&json, &schema, &Definitions::new(), ""),
            ["/0/icons", "/1/_meta/io.modelcontextprotocol/serverInfo"],
        );
    }
}
