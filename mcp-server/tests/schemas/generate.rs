//! Seeded values, for a schema or at random.

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub const KEYS: [&str; 3] = ["a", "b", "cd"];
const TEXTS: [&str; 11] = ["", "a", "ab", "5", "null", "true", "[1]", "fast", "é\"\n", "{}", "1.5"];

pub fn pick<T: Clone>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())].clone()
}

pub fn any(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 9 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 | 3 => {
            pick(rng, &[json!(-1), json!(0), json!(1), json!(2), json!(4), json!(300), json!(1.5)])
        }
        4 | 5 => pick(rng, &TEXTS).into(),
        6 => (0..rng.u8(..4)).map(|_| any(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (pick(rng, &KEYS), any(rng, depth - 1))).collect(),
    }
}

/// A value that mostly fits a derived schema. The caller lets serde judge.
pub fn fitting(rng: &mut Rng, schema: &Value, root: &Value, depth: usize) -> Value {
    if let Some(values) = schema["enum"].as_array() {
        return pick(rng, values);
    }
    if let Some(only) = schema.get("const") {
        return only.clone();
    }
    let mut parts: Vec<&Value> = schema["allOf"].as_array().into_iter().flatten().collect();
    parts.extend(schema["$ref"].as_str().and_then(|path| root.pointer(&path[1..])));
    for union in ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()) {
        parts.push(&union[rng.usize(..union.len())]);
    }
    let kind = schema["type"].as_array().map_or(schema["type"].clone(), |all| pick(rng, all));
    let Some(deeper) = depth.checked_sub(1) else { return Value::Null };
    let below = |rng: &mut Rng, schema: &Value| fitting(rng, schema, root, deeper);
    let mut value = match kind.as_str().unwrap_or_default() {
        "null" => Value::Null,
        "boolean" => rng.bool().into(),
        "integer" => integer(rng, schema),
        "number" => pick(rng, &[0.0, -0.1, 1e30, 16_777_216.0, 2.5e-9]).into(),
        "string" => text(rng, schema).into(),
        "array" => match schema["prefixItems"].as_array() {
            Some(items) => items.iter().map(|item| below(rng, item)).collect(),
            None => {
                let count = schema["maxItems"].as_u64().unwrap_or(rng.u64(..3));
                (0..count).map(|_| below(rng, &schema["items"])).collect()
            }
        },
        "object" => {
            let mut members = Map::new();
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                let required =
                    schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
                if required || rng.bool() {
                    members.insert(name.clone(), below(rng, property));
                }
            }
            for rest in schema["patternProperties"].as_object().into_iter().flat_map(Map::values) {
                members.insert(rng.u8(..).to_string(), below(rng, rest));
            }
            if schema["additionalProperties"].is_object() && rng.bool() {
                members
                    .insert(pick(rng, &KEYS).into(), below(rng, &schema["additionalProperties"]));
            }
            members.into()
        }
        _ if *schema == true => any(rng, 1),
        _ => json!({}),
    };
    for part in parts {
        match (&mut value, below(rng, part)) {
            (Value::Object(members), Value::Object(mut more)) => members.append(&mut more),
            (value, other) => *value = other,
        }
    }
    value
}

fn integer(rng: &mut Rng, schema: &Value) -> Value {
    let edge = match schema["format"].as_str() {
        Some("uint64" | "uint128") => json!(u64::MAX),
        Some("int64" | "int128") => json!(i64::MIN),
        _ => schema.get("maximum").cloned().unwrap_or(json!(7)),
    };
    pick(rng, &[edge, json!(1), json!(100)])
}

fn text(rng: &mut Rng, schema: &Value) -> &'static str {
    match schema["format"].as_str() {
        Some("uuid") => "67e55044-10b1-426f-9247-bb680e5fe0c8",
        Some("uri") => pick(rng, &["https://example.com/a?b=é", "mailto:a@example.com"]),
        Some("date-time") => pick(rng, &["2026-07-28T09:30:00.25+02:00", "2016-12-31T23:59:60Z"]),
        Some("date") => pick(rng, &["2024-02-29", "0001-01-01"]),
        Some("partial-date-time") => "2026-07-28T09:30:00.5",
        Some("partial-time") => "23:59:59",
        Some("ip") => pick(rng, &["::1", "192.0.2.1"]),
        _ if schema.get("minLength").is_some() => pick(rng, &["é", "5", "🦀"]),
        _ => pick(rng, &TEXTS),
    }
}

/// Changes one place in a value.
pub fn mutate(rng: &mut Rng, value: &mut Value) {
    let inside: Vec<&mut Value> = match &mut *value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    };
    if rng.u8(..4) > 0
        && let Some(next) = rng.choice(inside)
    {
        return mutate(rng, next);
    }
    match (rng.u8(..4), value) {
        (0, value) => *value = value.to_string().into(),
        (1, Value::Object(members)) => drop(members.insert("stray".into(), any(rng, 0))),
        (2, Value::Object(members)) => members.retain(|_, _| rng.u8(..3) > 0),
        (1, Value::Array(items)) => items.extend(items.first().cloned()),
        (1, Value::String(text)) => *text = text.to_uppercase(),
        (_, value) => *value = any(rng, 1),
    }
}

/// A hand-written schema, from the whole vocabulary.
pub fn schema(rng: &mut Rng, depth: usize) -> Value {
    if rng.u8(..12) == 0 {
        return rng.bool().into();
    }
    let below = |rng: &mut Rng| schema(rng, depth.saturating_sub(1));
    let kinds = ["null", "boolean", "integer", "number", "string", "array", "object"];
    let mut keywords = Map::new();
    for _ in 0..rng.u8(1..4) {
        let (names, value): (&[&str], _) = match rng.u8(..if depth == 0 { 10 } else { 21 }) {
            0 | 1 => (&["type"], json!(pick(rng, &kinds))),
            2 => (&["type"], json!([pick(rng, &kinds[..3]), pick(rng, &kinds[3..])])),
            3 => (&["enum"], json!([pick(rng, &TEXTS), any(rng, 1)])),
            4 => (
                &[
                    "minimum",
                    "maximum",
                    "exclusiveMinimum",
                    "exclusiveMaximum",
                    "multipleOf",
                    "const",
                ],
                json!(rng.u8(1..3)),
            ),
            5 => (
                &[
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                    "maxProperties",
                    "minContains",
                    "maxContains",
                ],
                json!(rng.u8(..3)),
            ),
            6 => (&["pattern"], json!(pick(rng, &["^a", r"\d", "^.{2}$"]))),
            7 => (&["required"], json!([pick(rng, &KEYS)])),
            8 => (&["uniqueItems"], json!(true)),
            9 => (&["dependentRequired"], json!({pick(rng, &KEYS): [pick(rng, &KEYS)]})),
            10..=12 => {
                (&["allOf", "anyOf", "oneOf", "prefixItems"], json!([below(rng), below(rng)]))
            }
            13..=15 => (
                &["properties", "properties", "patternProperties", "dependentSchemas"],
                json!({pick(rng, &KEYS): below(rng)}),
            ),
            16 => {
                keywords.insert("if".into(), below(rng));
                (&["then", "else"], below(rng))
            }
            _ => (
                &[
                    "items",
                    "contains",
                    "not",
                    "additionalProperties",
                    "propertyNames",
                    "unevaluatedProperties",
                    "unevaluatedItems",
                ],
                below(rng),
            ),
        };
        keywords.insert(pick(rng, names).into(), value);
    }
    keywords.into()
}
