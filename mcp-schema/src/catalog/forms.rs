//! Takes a schema in normal form apart into forms: alternatives with one type each.

use serde_json::{Value, json};

use crate::walk::{Object, descendants, into_object, list, resolve, take_list, type_of, types};

/// The types, each with the keywords that concern only it.
pub(super) const TYPES: [(&str, &[&str]); 6] = [
    ("null", &[]),
    ("boolean", &[]),
    ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
    ("string", &["minLength", "maxLength", "pattern"]),
    ("array", &["items", "prefixItems", "minItems", "maxItems", "uniqueItems"]),
    ("object", &["properties", "required", "additionalProperties", "patternProperties"]),
];

pub(super) fn member<'s>(schema: &'s Object, keyword: &str, name: &str) -> Option<&'s Value> {
    schema.get(keyword)?.get(name)
}

/// The alternatives of a schema, with references followed and each listed value on its own.
pub(super) fn forms(schema: &Value, root: &Value, references: usize) -> Vec<Object> {
    const MOST_REFERENCES: usize = 8;
    let mut own = into_object(schema.clone());
    let is_impossible = own.get("not") == Some(&json!({})) || own.get("type") == Some(&json!([]));
    if is_impossible || references > MOST_REFERENCES {
        return Vec::new();
    }
    let target = own.remove("$ref").and_then(|reference| resolve(root, reference.as_str()?));
    let branches = take_list(&mut own, "anyOf");
    if target.is_some() || !branches.is_empty() {
        let depth = references + usize::from(target.is_some());
        let mut inner: Vec<_> =
            branches.iter().chain(target).flat_map(|one| forms(one, root, depth)).collect();
        for form in &mut inner {
            for (keyword, value) in &own {
                form.entry(keyword).or_insert_with(|| value.clone());
            }
        }
        return inner;
    }
    let mut values = take_list(&mut own, "enum");
    values.retain(|value| own.get("const").is_none_or(|only| only == value));
    let with = |keyword: &str, value: Value| {
        let mut form = own.clone();
        form.insert(keyword.into(), value);
        form
    };
    match (&values[..], &types(&own)[..]) {
        ([], [] | [_]) => vec![own],
        ([], names) => names.iter().map(|name| with("type", json!(name))).collect(),
        _ => values.into_iter().map(|value| with("const", value)).collect(),
    }
}

/// A form once for each type that it allows.
pub(super) fn with_type(form: Object) -> Vec<Object> {
    let names = match (form.get("const"), types(&form)) {
        (Some(value), _) if value.is_i64() || value.is_u64() => vec!["integer"],
        (Some(value), _) => vec![type_of(value)],
        (None, names) if names.is_empty() => TYPES.map(|(name, _)| name).into(),
        (None, names) => names,
    };
    let typed = |name: &str| {
        let mut form = form.clone();
        form.insert("type".into(), name.into());
        form
    };
    names.into_iter().map(typed).collect()
}

/// The required properties that allow one value.
pub(super) fn tags(form: &Object) -> impl Iterator<Item = (&str, &Value)> {
    list(form, "required").iter().filter_map(Value::as_str).filter_map(|name| {
        let property = member(form, "properties", name)?.as_object()?;
        let listed = Some(list(property, "enum")).filter(|values| values.len() == 1);
        Some((name, property.get("const").or(listed.map(|values| &values[0]))?))
    })
}

/// Whether two forms have the same type, value and tag, so that comparing them makes sense.
pub(super) fn is_same_kind(wide: &Object, narrow: &Object) -> bool {
    let allowed = types(wide);
    let kind = types(narrow).concat();
    let is_typed = allowed.is_empty()
        || allowed.contains(&kind.as_str())
        || (kind == "integer" && allowed.contains(&"number"));
    is_typed
        && wide.get("const").is_none_or(|value| narrow.get("const") == Some(value))
        && tags(wide).all(|(name, value)| tags(narrow).all(|tag| tag.0 != name || tag.1 == value))
}

/// The `oneOf`s that say more than an `anyOf`, which is all that the normal form keeps of them.
pub(super) fn overlapping_choices(root: &Value) -> Vec<&Vec<Value>> {
    let lacks_key = |one: &Object, other: &Object| {
        let mut names = list(other, "required").iter().filter_map(Value::as_str);
        types(one) == ["object"]
            && one.get("additionalProperties").is_none_or(|rest| *rest == false)
            && one.contains_key("properties")
            && names.any(|name| member(one, "properties", name).is_none())
    };
    let overlap = |a: &Object, b: &Object| {
        (is_same_kind(a, b) || is_same_kind(b, a)) && !(lacks_key(a, b) && lacks_key(b, a))
    };
    let choices = descendants(root).into_iter().filter_map(|schema| schema["oneOf"].as_array());
    let overlaps = |branches: &&Vec<Value>| {
        let typed = |branch| forms(branch, root, 0).into_iter().flat_map(with_type).collect();
        let all: Vec<Vec<Object>> = branches.iter().map(typed).collect();
        let mut pairs = (0..all.len()).flat_map(|at| (0..at).map(move |earlier| (at, earlier)));
        pairs.any(|(a, b)| all[a].iter().any(|a| all[b].iter().any(|b| overlap(a, b))))
    };
    choices.filter(overlaps).collect()
}
