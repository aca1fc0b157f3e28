//! The `portable` profile. A rewrite may loosen what is advertised; enforcement never sees it.

use serde_json::{Value, json};

use super::{
    Direction,
    normal::{set_branches, take_annotations, without_null},
    prose, root_union,
};
use crate::{
    arguments::headers::HEADER_KEYWORD,
    marks::{CLEARABLE, PROPERTY_ORDER},
    walk::{Object, extend_distinct, into_object, list, take_list, type_of, types},
};

/// The keywords that every client takes, with the types that each applies to.
const KEYWORDS: [(&str, &[&str]); 20] = [
    ("type", &[]),
    ("description", &[]),
    ("title", &[]),
    ("default", &[]),
    ("enum", &[]),
    ("anyOf", &[]),
    ("$ref", &[]),
    (HEADER_KEYWORD, &[]),
    ("minimum", &["integer", "number"]),
    ("maximum", &["integer", "number"]),
    ("minLength", &["string"]),
    ("maxLength", &["string"]),
    ("pattern", &["string"]),
    ("items", &["array"]),
    ("minItems", &["array"]),
    ("maxItems", &["array"]),
    ("properties", &["object"]),
    ("required", &["object"]),
    (PROPERTY_ORDER, &["object"]),
    ("additionalProperties", &["object"]),
];

/// How many levels of arrays the stand-in for "any value" spells out.
const ANY_VALUE_DEPTH: usize = 2;

pub(super) fn rewrite(normal: Value, direction: Direction) -> Value {
    let mut root = into_object(normal);
    let definitions = root.remove("$defs");
    let mut root = convert(root, direction);
    let branches = list(&root, "anyOf");
    if !branches.is_empty() && branches.iter().all(|branch| branch["type"] == "object") {
        root_union::merge_objects(&mut root);
    }
    if types(&root) == ["object"] {
        root.entry("properties").or_insert(json!({}));
    }
    if let Some(Value::Object(mut definitions)) = definitions {
        definitions.values_mut().for_each(|schema| convert_in_place(schema, direction));
        root.insert("$defs".into(), definitions.into());
    }
    root.into()
}

fn convert_in_place(schema: &mut Value, direction: Direction) {
    *schema = convert(into_object(schema.take()), direction).into();
}

fn convert(mut schema: Object, direction: Direction) -> Object {
    if let Some(only) = schema.remove("const") {
        schema.insert("enum".into(), json!([only]));
    }
    // An `f32` has been widened on its way here, which shows digits that nobody wrote.
    if schema.get("format").is_some_and(|format| format == "float")
        && let Some(default) = schema.get_mut("default")
        && let Some(short) =
            default.as_f64().and_then(|wide| (wide as f32).to_string().parse::<f64>().ok())
    {
        *default = short.into();
    }
    infer_type(&mut schema);
    split_types(&mut schema);
    let mut branches = take_list(&mut schema, "anyOf");
    if branches.is_empty() {
        convert_array(&mut schema, direction);
        convert_object(&mut schema, direction);
    } else {
        branches.iter_mut().for_each(|branch| convert_in_place(branch, direction));
        let branches = merge_string_choices(&mut schema, flatten(branches));
        set_branches(&mut schema, branches);
    }
    if !["type", "anyOf", "$ref"].iter().any(|keyword| schema.contains_key(*keyword)) {
        schema.append(&mut into_object(any_value(ANY_VALUE_DEPTH, direction)));
    }
    if direction == Direction::Input {
        prose::describe_constraints(&mut schema);
    }
    keep_portable_keywords(&mut schema);
    schema
}

fn infer_type(schema: &mut Object) {
    if schema.contains_key("type") {
        return;
    }
    let mut names = Vec::new();
    let name = |value: &Value| json!(type_of(value));
    extend_distinct(&mut names, list(schema, "enum").iter().map(name));
    names.extend(schema.get("properties").map(name));
    if !names.is_empty() {
        schema.insert("type".into(), names.into());
    }
}

/// Turns a list of types into a union with one branch for each.
fn split_types(schema: &mut Object) {
    if !schema.get("type").is_some_and(Value::is_array) {
        return;
    }
    let names = take_list(schema, "type");
    let annotations = take_annotations(schema);
    let constraints = std::mem::replace(schema, annotations);
    let branch = |name: Value| {
        let mut branch = if name == "null" { Object::new() } else { constraints.clone() };
        if let Some(Value::Array(choices)) = branch.get_mut("enum") {
            choices.retain(|choice| !choice.is_null() && choice.is_string() == (name == "string"));
        }
        branch.insert("type".into(), name);
        Value::Object(branch)
    };
    set_branches(schema, names.into_iter().map(branch).collect());
}

/// The distinct branches of a union, some of whose branches are unions themselves.
pub(super) fn flatten(branches: Vec<Value>) -> Vec<Value> {
    let mut flat = Vec::new();
    for branch in branches {
        let inner = branch["anyOf"].as_array().cloned();
        extend_distinct(&mut flat, inner.unwrap_or_else(|| vec![branch]));
    }
    flat
}

/// Joins the branches that are choices of strings, and moves their docs into the description.
pub(super) fn merge_string_choices(schema: &mut Object, branches: Vec<Value>) -> Vec<Value> {
    let is_choice = |branch: &Value| branch["type"] == "string" && branch["enum"].is_array();
    let (choices, mut others): (Vec<_>, Vec<_>) = branches.into_iter().partition(is_choice);
    let mut values = Vec::new();
    for choice in choices.into_iter().map(into_object) {
        let names = list(&choice, "enum");
        if let Some(Value::String(doc)) = choice.get("description").or(choice.get("title")) {
            let names: Vec<&str> = names.iter().filter_map(Value::as_str).collect();
            prose::append(schema, "\n", &format!("- {}: {doc}", names.join(", ")));
        }
        extend_distinct(&mut values, names.iter().cloned());
    }
    if !values.is_empty() {
        others.insert(0, json!({"type": "string", "enum": values}));
    }
    others
}

fn convert_array(schema: &mut Object, direction: Direction) {
    if types(schema) != ["array"] {
        return;
    }
    let mut items = take_list(schema, "prefixItems");
    let is_tuple = !items.is_empty();
    let is_fixed = is_tuple && schema.get("maxItems") == Some(&json!(items.len()));
    let rest = schema.remove("items").unwrap_or(Value::Bool(!is_fixed));
    items.extend((rest != false || !is_tuple).then_some(rest));
    items.iter_mut().for_each(|item| convert_in_place(item, direction));
    if is_tuple {
        let order: Vec<&str> =
            items.iter().map(|item| item["type"].as_str().unwrap_or("value")).collect();
        prose::add_sentence(schema, &format!("In order: {}", order.join(", ")));
        items = flatten(items);
    }
    let mut item = Object::new();
    set_branches(&mut item, items);
    schema.insert("items".into(), item.into());
}

fn convert_object(schema: &mut Object, direction: Direction) {
    let required = list(schema, "required").to_vec();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|_, property| *property != false);
        for (name, property) in properties {
            // Leaving a property out says the same as `null`, in a way that every client takes.
            if let Value::Object(property) = property
                && direction == Direction::Input
                && !property.contains_key(CLEARABLE)
                && !required.iter().any(|required| required == name)
            {
                without_null(property);
            }
            convert_in_place(property, direction);
        }
    }
    let mut values = Vec::new();
    let mut others = schema.remove("additionalProperties");
    if let Some(Value::Object(mut patterns)) = schema.remove("patternProperties") {
        patterns.sort_keys();
        for (pattern, value) in patterns {
            prose::add_sentence(schema, &format!("Keys match `{pattern}`"));
            values.push(value);
        }
        others.get_or_insert(true.into());
    }
    values.extend(others.filter(|others| *others != false));
    if !values.is_empty() {
        values.iter_mut().for_each(|value| convert_in_place(value, direction));
        let mut others = Object::new();
        set_branches(&mut others, if values.len() > 1 { flatten(values) } else { values });
        schema.insert("additionalProperties".into(), others.into());
    }
}

/// Output must stay true to arrays of any depth, so its innermost ones go without `items`.
fn any_value(depth: usize, direction: Direction) -> Value {
    let names = ["string", "number", "boolean", "object", "null"];
    let mut branches: Vec<Value> = names.iter().map(|name| json!({ "type": name })).collect();
    match (depth, direction) {
        (0, Direction::Input) => {}
        (0, Direction::Output) => branches.push(json!({"type": "array"})),
        _ => branches.push(json!({"type": "array", "items": any_value(depth - 1, direction)})),
    }
    json!({ "anyOf": branches })
}

fn keep_portable_keywords(schema: &mut Object) {
    let kind = schema.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
    for (exclusive, inclusive, step) in
        [("exclusiveMinimum", "minimum", 1), ("exclusiveMaximum", "maximum", -1)]
    {
        if let Some(bound) = schema.remove(exclusive) {
            let next =
                bound.as_i64().filter(|_| kind == "integer").and_then(|n| n.checked_add(step));
            schema.insert(inclusive.into(), next.map_or(bound, Value::from));
        }
    }
    schema.retain(|keyword, value| match keyword.as_str() {
        "format" => *value == "date-time",
        "default" => !value.is_null(),
        "required" => *value != json!([]),
        _ => KEYWORDS.iter().any(|(portable, kinds)| {
            portable == keyword && (kinds.is_empty() || kinds.contains(&kind.as_str()))
        }),
    });
}
