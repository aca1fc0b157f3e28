//! The normal form of a schema: references inlined except for cycles, and each union a flat
//! `anyOf` whose branches are complete on their own.
//!
//! It reads a schema as serde reads the type behind it: `oneOf` is a plain choice, and the parts
//! of a flattened struct add up to one object.

use serde_json::{Value, json};

use super::algebra;
use crate::{
    arguments::headers::HEADER_KEYWORD,
    marks::{CLEARABLE, SERDE_IGNORES_UNKNOWN_KEYS},
    walk::{
        Object, REFERENCES, children_mut, descendants, each_mut, into_object, list, resolve,
        take_list, types,
    },
};

/// Keywords that say something about a value but allow any.
pub(crate) const ANNOTATIONS: [&str; 9] = [
    "description",
    "title",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    HEADER_KEYWORD,
    CLEARABLE,
];

/// References that share their targets can spell out to exponential size. Beyond this many schemas,
/// or this many references inside each other, they stay references.
const MOST_EXPANDED: usize = 20_000;
const MOST_INLINED_LEVELS: usize = 48;

pub(crate) fn normalize(root: &Value) -> Value {
    let mut normalizer = Normalizer { root, kept: Vec::new(), inlining: Vec::new(), expanded: 0 };
    let mut normal = normalizer.expand(root.clone(), true);
    let mut definitions = Object::new();
    while let Some(KeptReference { reference, name }) =
        normalizer.kept.get(definitions.len()).cloned()
    {
        let target = resolve(root, &reference).cloned().unwrap_or_default();
        definitions.insert(name, normalizer.expand(target, false).into());
    }
    if !definitions.is_empty() {
        normal.insert("$defs".into(), definitions.into());
    }
    normal.into()
}

/// Refuses unknown keys wherever a normal schema lists properties and takes no others.
pub(crate) fn close(mut normal: Value) -> Value {
    each_mut(&mut normal, &mut |schema| {
        let is_silent =
            !schema.contains_key("additionalProperties") && !schema.contains_key("$ref");
        if schema.contains_key("properties") && is_silent {
            schema.insert("additionalProperties".into(), false.into());
            schema.insert(SERDE_IGNORES_UNKNOWN_KEYS.into(), true.into());
        }
    });
    normal
}

/// Takes `null` out of what a normal schema allows, unless that would leave nothing.
pub(crate) fn without_null(schema: &mut Object) {
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
        if let Some(Value::Array(allowed)) = schema.get_mut(keyword)
            && allowed.len() > 1
        {
            allowed.retain(|one| *one != null);
        }
    }
    if let [only] = list(schema, "type") {
        schema.insert("type".into(), only.clone());
    }
    if schema.get("default") == Some(&Value::Null) {
        schema.remove("default");
    }
    let mut branches = take_list(schema, "anyOf");
    branches.retain(|branch| branch["type"] != "null");
    set_branches(schema, branches);
}

/// Makes a schema the union of these branches, or the branch itself if there is only one.
pub(crate) fn set_branches(schema: &mut Object, mut branches: Vec<Value>) {
    if branches.len() > 1 {
        schema.insert("anyOf".into(), branches.into());
    } else if let Some(only) = branches.pop() {
        for (keyword, value) in into_object(only) {
            schema.entry(keyword).or_insert(value);
        }
    }
}

/// Moves the annotations of a schema into a new one.
pub(crate) fn take_annotations(schema: &mut Object) -> Object {
    ANNOTATIONS.into_iter().filter_map(|keyword| schema.remove_entry(keyword)).collect()
}

struct Normalizer<'a> {
    root: &'a Value,
    /// The references that had to stay, and whose targets go under `$defs`.
    kept: Vec<KeptReference>,
    /// The references whose targets are being inlined.
    inlining: Vec<String>,
    expanded: usize,
}

#[derive(Clone)]
struct KeptReference {
    reference: String,
    /// Its name under `$defs`.
    name: String,
}

impl Normalizer<'_> {
    /// With `needs_body`, a reference is inlined even if it is part of a cycle.
    fn expand(&mut self, schema: Value, needs_body: bool) -> Object {
        self.expanded += 1;
        let mut own = into_object(schema);
        for keyword in
            ["$defs", "definitions", "$schema", "$id", "$anchor", "$dynamicAnchor", "$comment"]
        {
            own.remove(keyword);
        }
        if let Some(others) = own.remove("unevaluatedProperties") {
            own.entry("additionalProperties").or_insert(others);
        }
        if let Some(first) = own.get("items").filter(|items| items.is_array()).cloned() {
            let rest = own.remove("additionalItems").unwrap_or(Value::Bool(true));
            own.extend([("prefixItems".into(), first), ("items".into(), rest)]);
        }
        fold_exclusive_flags(&mut own);
        let references = REFERENCES.map(|keyword| own.remove(keyword));
        let all = take_list(&mut own, "allOf");
        let unions = [take_list(&mut own, "oneOf"), take_list(&mut own, "anyOf")];
        let mut annotations = take_annotations(&mut own);
        for (_, child) in children_mut(&mut own).into_iter().filter(|(_, child)| child.is_object())
        {
            *child = self.expand(child.take(), false).into();
        }

        let needs_body = needs_body || own.contains_key("properties");
        let mut parts = Vec::new();
        for reference in references.iter().flatten().filter_map(Value::as_str) {
            parts.push(self.follow(reference.into(), needs_body));
        }
        parts.extend(all.into_iter().map(|part| self.expand(part, needs_body)));
        for union in unions.into_iter().filter(|union| !union.is_empty()) {
            let expanded: Vec<Object> =
                union.into_iter().map(|branch| self.expand(branch, needs_body)).collect();
            parts.push(algebra::union(expanded));
        }
        for mut part in parts {
            for (keyword, value) in take_annotations(&mut part) {
                annotations.entry(keyword).or_insert(value);
            }
            if types(&own) == ["object"] {
                let branches = part.get_mut("anyOf").and_then(Value::as_array_mut);
                branches.into_iter().flatten().for_each(as_flattened);
            }
            own = algebra::intersection(own, part);
        }
        own.append(&mut annotations);
        own
    }

    fn follow(&mut self, reference: String, needs_body: bool) -> Object {
        let has_room = self.expanded < MOST_EXPANDED && self.inlining.len() < MOST_INLINED_LEVELS;
        let is_wanted = needs_body && !self.inlining.contains(&reference);
        if !(has_room && (is_wanted || !self.is_cyclic(&reference))) {
            let name = self.keep(reference);
            return into_object(json!({ "$ref": format!("#/$defs/{name}") }));
        }
        let target = resolve(self.root, &reference).cloned().unwrap_or(Value::Bool(false));
        self.inlining.push(reference);
        let body = self.expand(target, needs_body);
        self.inlining.pop();
        body
    }

    /// The name under `$defs` of a reference that stays.
    fn keep(&mut self, reference: String) -> String {
        if let Some(known) = self.kept.iter().find(|known| known.reference == reference) {
            return known.name.clone();
        }
        let last = reference.rsplit(['/', '#']).next().unwrap_or_default();
        let mut name: String = last.chars().filter(char::is_ascii_alphanumeric).collect();
        while name.is_empty() || self.kept.iter().any(|known| known.name == name) {
            name.push('_');
        }
        self.kept.push(KeptReference { reference, name: name.clone() });
        name
    }

    fn is_cyclic(&self, start: &str) -> bool {
        let mut seen = vec![start];
        let mut next = 0;
        while let Some(reference) = seen.get(next) {
            let below = resolve(self.root, reference).map(descendants).unwrap_or_default();
            let references =
                below.into_iter().flat_map(|one| REFERENCES.map(|key| one[key].as_str()));
            for found in references.flatten() {
                if found == start {
                    return true;
                }
                if !seen.contains(&found) {
                    seen.push(found);
                }
            }
            next += 1;
        }
        false
    }
}

/// Draft-04 and OpenAPI 3.0 have a flag beside a bound, where later drafts have the bound itself.
fn fold_exclusive_flags(schema: &mut Object) {
    for (exclusive, inclusive) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")]
    {
        let Some(&Value::Bool(is_exclusive)) = schema.get(exclusive) else { continue };
        schema.remove(exclusive);
        if is_exclusive && let Some(bound) = schema.remove(inclusive) {
            schema.insert(exclusive.into(), bound);
        }
    }
}

/// Spells out what schemars leaves unsaid about a variant of a flattened enum.
fn as_flattened(variant: &mut Value) {
    if *variant == json!({}) {
        // The `None` of an optional one has no keys.
        *variant = json!({"properties": {}});
    } else if let Some(name) = variant["const"].as_str() {
        *variant = json!({"properties": {name: {"type": "null"}}, "required": [name]});
    }
}
