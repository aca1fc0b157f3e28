//! Check 1: each definition has a type with the same fields, required ones and kinds of value.
//!
//! The official schema and the one that schemars derives are each reduced to a set of facts.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    Report,
    alternatives::{Definitions, alternatives, properties},
    referee::Referee,
};

type Facts = BTreeSet<String>;

pub fn check(referees: &[Referee]) -> Report {
    let mut faults = Vec::new();
    let [mut core, mut extension] = [0; 2];
    for referee in referees {
        let edition = &referee.name;
        faults.extend(referee.untyped().map(|name| format!("{edition} {name} has no type")));
        let definitions = as_in_typescript(&referee.definitions);
        for (name, ty) in referee.typed() {
            *(if referee.is_extension { &mut extension } else { &mut core }) += 1;
            let derived = (ty.schema)();
            let derived_definitions =
                serde_json::from_value(derived["$defs"].clone()).unwrap_or_default();
            let official = facts(name, &definitions[name], &definitions);
            let ours = facts(name, &derived, &derived_definitions);
            faults.extend(official.difference(&ours).map(|fact| format!("{edition} lacks {fact}")));
            let added = ours.difference(&official).filter(|fact| !is_intended(fact, &official));
            faults.extend(added.map(|fact| format!("{edition} adds {fact}")));
        }
    }
    let summary = format!(
        "{core} definitions, and {extension} of the Tasks extension, compared with their types"
    );
    Report { summary, faults }
}

/// The JSON Schemas narrow two definitions of their TypeScript source, which is what peers follow.
fn as_in_typescript(definitions: &Definitions) -> Definitions {
    let mut definitions = definitions.clone();
    definitions.insert("JSONValue".to_owned(), json!({}));
    let answer = "/properties/content/additionalProperties";
    if let Some(answer) =
        definitions.get_mut("ElicitResult").and_then(|result| result.pointer_mut(answer))
    {
        let mut forms = alternatives(answer, &Definitions::new());
        for form in forms.iter_mut().filter(|form| form["type"] == "integer") {
            form["type"] = json!("number");
        }
        *answer = json!({ "anyOf": forms });
    }
    definitions
}

/// Our types name the known values of `resultType`, and repeat the `_meta` that `params` inherits.
fn is_intended(fact: &str, official: &Facts) -> bool {
    if let Some((holder, _)) = fact.split_once(" = ")
        && holder.to_lowercase().ends_with("resulttype")
    {
        return official.contains(&format!("{holder}: \"string\""));
    }
    fact.split_once("._meta").is_some_and(|(holder, _)| {
        let is_params = holder.rsplit_once('{').is_some_and(|(path, _)| path.ends_with(".params"));
        is_params && !official.contains(&format!("{holder}._meta"))
    })
}

fn facts(name: &str, schema: &Value, definitions: &Definitions) -> Facts {
    let mut facts = Facts::new();
    collect(name, schema, true, definitions, &mut facts);
    facts
}

fn collect(
    path: &str,
    schema: &Value,
    required: bool,
    definitions: &Definitions,
    facts: &mut Facts,
) {
    for form in alternatives(schema, definitions) {
        // schemars describes an absent `Option` as `null`.
        let is_null = form["type"] == "null" || form.get("const") == Some(&Value::Null);
        if is_null && !required {
            continue;
        }
        if let Some(value) = form.get("const") {
            facts.insert(format!("{path} = {value}"));
            continue;
        }
        if form["type"].is_null() {
            continue;
        }
        facts.insert(format!("{path}: {}", form["type"]));
        collect(&format!("{path}[]"), &form["items"], true, definitions, facts);
        collect(&format!("{path}.*"), &form["additionalProperties"], true, definitions, facts);

        // An object is labelled with what it requires, which also keeps a union's members apart.
        let label: BTreeSet<_> = (properties(&form).filter(|(_, _, required)| *required))
            .map(|(key, schema, _)| {
                schema.get("const").map_or(key.to_owned(), |value| format!("{key}={value}"))
            })
            .collect();
        let label = Vec::from_iter(label).join(",");
        for (key, schema, required) in properties(&form) {
            let path = format!("{path}{{{label}}}.{key}");
            collect(&path, schema, required, definitions, facts);
            facts.insert(path);
        }
    }
}
