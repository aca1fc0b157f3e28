//! Finding one's way around a schema.

use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

/// Within one document, a dynamic reference is a plain one.
pub(crate) const REFERENCES: [&str; 2] = ["$ref", "$dynamicRef"];

const ONE_SCHEMA: [&str; 11] = [
    "items",
    "additionalItems",
    "unevaluatedItems",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contains",
    "not",
    "if",
    "then",
    "else",
];
const LIST_OF_SCHEMAS: [&str; 5] = ["anyOf", "oneOf", "allOf", "prefixItems", "items"];
const MAP_OF_SCHEMAS: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

/// Generates a function that lists the direct subschemas of a schema, each with its keyword.
macro_rules! subschemas {
    ($name:ident, $values:ident $(, $mutable:tt)?) => {
        pub(crate) fn $name(schema: &$($mutable)? Object) -> Vec<(&str, &$($mutable)? Value)> {
            let mut found = Vec::new();
            for (keyword, value) in schema {
                let keyword = keyword.as_str();
                if ONE_SCHEMA.contains(&keyword) && !value.is_array() {
                    found.push((keyword, value));
                    continue;
                }
                match value {
                    Value::Array(list) if LIST_OF_SCHEMAS.contains(&keyword) => {
                        found.extend(list.into_iter().map(|one| (keyword, one)));
                    }
                    Value::Object(named) if MAP_OF_SCHEMAS.contains(&keyword) => {
                        found.extend(named.$values().map(|one| (keyword, one)));
                    }
                    _ => {}
                }
            }
            found
        }
    };
}

subschemas!(children, values);
subschemas!(children_mut, values_mut, mut);

/// Visits every schema object, innermost first.
pub(crate) fn each_mut(schema: &mut Value, visit: &mut impl FnMut(&mut Object)) {
    if let Value::Object(object) = schema {
        for (_, child) in children_mut(object) {
            each_mut(child, visit);
        }
        visit(object);
    }
}

/// A schema and everything below it.
pub(crate) fn descendants(schema: &Value) -> Vec<&Value> {
    let mut all = vec![schema];
    let mut next = 0;
    while let Some(schema) = all.get(next) {
        let below = schema.as_object().map(children).unwrap_or_default();
        all.extend(below.into_iter().map(|(_, child)| child));
        next += 1;
    }
    all
}

/// What a `$ref` points at. Only references within the schema are followed, never a URL.
pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    if !document.is_empty() && root["$id"] != document {
        return None;
    }
    let fragment = percent_encoding::percent_decode_str(fragment);
    let fragment = fragment.decode_utf8().ok()?;
    if fragment.is_empty() || fragment.starts_with('/') {
        return root.pointer(&fragment);
    }
    descendants(root)
        .into_iter()
        .find(|schema| schema["$anchor"] == *fragment || schema["$dynamicAnchor"] == *fragment)
}

/// The items under a keyword that holds a list.
pub(crate) fn list<'a>(schema: &'a Object, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Removes a keyword that holds a list, and returns its items.
pub(crate) fn take_list(schema: &mut Object, keyword: &str) -> Vec<Value> {
    match schema.remove(keyword) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    }
}

/// The names under `type`, be there one or several.
pub(crate) fn types(schema: &Object) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::String(one)) => vec![one],
        _ => list(schema, "type").iter().filter_map(Value::as_str).collect(),
    }
}

/// The name under `type` that fits a value.
pub(crate) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// A schema as an object: `true` is the empty one.
pub(crate) fn into_object(schema: Value) -> Object {
    match schema {
        Value::Object(object) => object,
        Value::Bool(false) => Object::from_iter([("not".into(), Object::new().into())]),
        _ => Object::new(),
    }
}

/// Adds the items that a list does not have yet.
pub(crate) fn extend_distinct(list: &mut Vec<Value>, items: impl IntoIterator<Item = Value>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct IntegerRange {
    pub least: i128,
    pub most: u128,
}

/// The range of the Rust integer that schemars names with this `format`.
pub(crate) fn integer_range(format: &str) -> Option<IntegerRange> {
    let (signed, bits) = match format.strip_prefix("uint") {
        Some(bits) => (false, bits),
        None => (true, format.strip_prefix("int")?),
    };
    let bits = if bits.is_empty() { usize::BITS } else { bits.parse().ok()? };
    let unused = 128_u32.checked_sub(bits).filter(|unused| *unused < 128)?;
    let least = if signed { i128::MIN >> unused } else { 0 };
    let most = (u128::MAX >> unused) >> u32::from(signed);
    Some(IntegerRange { least, most })
}
