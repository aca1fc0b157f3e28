//! Rewrites a schema as plain alternatives: no `$ref`, `allOf`, `anyOf`, `enum` or list of types.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::spec::{elements, reference};

pub type Definitions = BTreeMap<String, Value>;

/// The forms that a value of `schema` can take. Only the top level of each is rewritten.
pub fn alternatives(schema: &Value, definitions: &Definitions) -> Vec<Value> {
    let mut own = schema.as_object().cloned().unwrap_or_default();
    let mut take = |keyword| own.remove(keyword).unwrap_or_default();
    let [_, all, any, one, values] = ["$ref", "allOf", "anyOf", "oneOf", "enum"].map(&mut take);
    let types = if schema["type"].is_array() { take("type") } else { Value::Null };

    // The schema is a conjunction of these choices.
    let mut choices = vec![
        Vec::from_iter(reference(schema).map(|name| definitions[name].clone())),
        elements(&any).to_vec(),
        elements(&one).to_vec(),
        elements(&types).iter().map(|ty| json!({ "type": ty })).collect(),
        elements(&values).iter().map(|value| json!({ "const": value })).collect(),
    ];
    choices.extend(elements(&all).iter().map(|part| vec![part.clone()]));

    let mut forms = vec![Value::Object(own)];
    for choice in choices.iter().filter(|choice| !choice.is_empty()) {
        let options: Vec<_> =
            choice.iter().flat_map(|option| alternatives(option, definitions)).collect();
        forms = forms
            .iter()
            .flat_map(|form| options.iter().map(|option| merge(form, option)))
            .collect();
    }
    // A type that extends `Result` declares its keys like any other.
    if !all.is_null() {
        for form in forms.iter_mut().filter_map(Value::as_object_mut) {
            form.remove("additionalProperties");
        }
    }
    forms
}

/// The declared properties of a form: key, schema, and whether it is required.
pub fn properties(form: &Value) -> impl Iterator<Item = (&str, &Value, bool)> {
    let is_required =
        |key: &str| elements(&form["required"]).iter().any(|required| required == key);
    let properties = form["properties"].as_object().into_iter().flatten();
    properties.map(move |(key, schema)| (key.as_str(), schema, is_required(key)))
}

/// Both at once, where the second only ever narrows the first.
fn merge(first: &Value, second: &Value) -> Value {
    let mut merged = first.clone();
    for (keyword, value) in second.as_object().into_iter().flatten() {
        match (&mut merged[keyword], value.clone()) {
            (Value::Object(known), Value::Object(more)) if keyword == "properties" => {
                known.extend(more)
            }
            (Value::Array(known), Value::Array(more)) if keyword == "required" => {
                known.extend(more)
            }
            (slot, value) => *slot = value,
        }
    }
    merged
}
