//! The `openai-strict` profile, as a last step after `portable`.

use serde_json::{Value, json};

use super::{fragile, normal::take_annotations};
use crate::{
    arguments::headers::HEADER_KEYWORD,
    walk::{Object, each_mut, extend_distinct, list, take_list, types},
};

/// An open map has no strict form. It stays as it is, and the lint names it.
pub(super) fn rewrite(portable: &mut Value) {
    each_mut(portable, &mut |schema| {
        schema.remove("default");
        fragile::remove_lookaround(schema);
        // Strict mode takes no keyword beside a reference.
        if schema.len() > 1
            && let Some(reference) = schema.remove("$ref")
        {
            schema.insert("anyOf".into(), json!([{ "$ref": reference }]));
        }
        let required = list(schema, "required").to_vec();
        let is_object = types(schema) == ["object"];
        let Some(Value::Object(properties)) = schema.get_mut("properties").filter(|_| is_object)
        else {
            return;
        };
        let mut names: Vec<String> = properties.keys().cloned().collect();
        names.sort();
        for (name, property) in properties {
            if let Value::Object(property) = property
                && !required.iter().any(|required| required == name)
            {
                allow_null(property);
            }
        }
        schema.insert("required".into(), names.into());
        schema.entry("additionalProperties").or_insert(false.into());
    });
}

fn allow_null(schema: &mut Object) {
    let mut outer = take_annotations(schema);
    // A mirrored header needs a plain type, which this property no longer has.
    outer.remove(HEADER_KEYWORD);
    let mut branches = take_list(schema, "anyOf");
    if branches.is_empty() {
        branches.push(std::mem::take(schema).into());
    }
    extend_distinct(&mut branches, [json!({"type": "null"})]);
    outer.insert("anyOf".into(), branches.into());
    *schema = outer;
}
