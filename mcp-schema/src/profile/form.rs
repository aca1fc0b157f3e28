//! The flat dialect of elicitation forms.

use std::{
    any::TypeId,
    collections::BTreeMap,
    sync::{Arc, PoisonError, RwLock},
};

use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::normal::{normalize, without_null};
use crate::{
    Arg, ArgList, Argument, Blanks, Profile, SchemaError, Signature,
    marks::PROPERTY_ORDER,
    walk::{Object, into_object, list, types},
};

const FORMATS: [&str; 4] = ["date", "date-time", "email", "uri"];

/// The last form of each type, with the schema that it was made from. Making one takes longer than
/// all the rest of a question.
type Remembered = RwLock<BTreeMap<TypeId, (Value, Arc<Form>)>>;

/// A form to put to the user, and the reading of its answer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Form {
    /// The `requestedSchema` of the elicitation.
    pub schema: Value,
    /// Checks and decodes the answer.
    pub signature: Signature,
}

impl Form {
    /// The form whose fields are those of `T`, and the parameter that takes its answer.
    pub fn derive<T: Argument>() -> Result<(Arc<Self>, Arg<T>), SchemaError> {
        static DERIVED: Remembered = RwLock::new(BTreeMap::new());
        // A hand-written `JsonSchema` may give other choices each time, so it is always asked.
        let mut generator = SchemaSettings::draft2020_12().for_deserialize().into_generator();
        let root = T::json_schema(&mut generator).to_value();
        let source = Value::Array(vec![root, generator.take_definitions(false).into()]);
        let arg = Arg::<T>::flattened();
        let form = recall::<T>(&DERIVED, source, |_| Self::of_type(&arg))?;
        Ok((form, arg))
    }

    fn of_type<T: Argument>(arg: &Arg<T>) -> Result<Self, SchemaError> {
        let exact = Profile::Exact.input_schema::<T>();
        if normalize(&exact)["type"] != "object" {
            return Err(SchemaError::new("a form is a struct with named fields"));
        }
        let signature = Signature::derive(arg.params())?;
        let schema = rewrite(&normalize(&signature.advertised(None))).map_err(SchemaError)?;
        Ok(Self { schema, signature })
    }

    /// A hand-written form, and the parameter that takes its answer.
    pub fn written<T: DeserializeOwned + 'static>(
        schema: Value,
    ) -> Result<(Arc<Self>, Arg<T>), SchemaError> {
        static WRITTEN: Remembered = RwLock::new(BTreeMap::new());
        let arg = Arg::<T>::all_arguments();
        let form = recall::<T>(&WRITTEN, schema, |schema| Self::of_schema(schema, &arg))?;
        Ok((form, arg))
    }

    fn of_schema<T: 'static>(schema: &Value, arg: &Arg<T>) -> Result<Self, SchemaError> {
        let mut signature = Signature::written(schema.clone(), arg.params())?;
        signature.set_blanks(Blanks::Absent);
        let mut schema = signature.advertised(None);
        if schema.get("properties").is_none() {
            schema["properties"] = json!({});
        }
        for (name, field) in schema["properties"].as_object_mut().into_iter().flatten() {
            if !is_flat(field) {
                return Err(SchemaError(cannot_hold(name)));
            }
            // The protocol's schema allows no other format. The answer is still held to it.
            if let Some(field) = field.as_object_mut() {
                field.retain(|keyword, value| keyword != "format" || is_form_format(value));
            }
        }
        Ok(Self { schema, signature })
    }
}

/// The form that was last made for `T`, if that was from the same source, or else a new one.
fn recall<T: 'static>(
    remembered: &Remembered,
    source: Value,
    make: impl FnOnce(&Value) -> Result<Form, SchemaError>,
) -> Result<Arc<Form>, SchemaError> {
    let forms = remembered.read().unwrap_or_else(PoisonError::into_inner);
    if let Some((known, form)) = forms.get(&TypeId::of::<T>())
        && is_same(known, &source)
    {
        return Ok(Arc::clone(form));
    }
    drop(forms);
    let form = Arc::new(make(&source)?);
    let mut forms = remembered.write().unwrap_or_else(PoisonError::into_inner);
    forms.insert(TypeId::of::<T>(), (source, Arc::clone(&form)));
    Ok(form)
}

/// Under `preserve_order` the order of keys is that of the fields, which `==` would ignore.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(one), Value::Object(other)) => {
            one.keys().eq(other.keys())
                && one.values().zip(other.values()).all(|(one, other)| is_same(one, other))
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len()
                && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        _ => one == other,
    }
}

/// Whether a hand-written field has one of the shapes that the specification lists.
fn is_flat(field: &Value) -> bool {
    let is_list_of = |list: &Value, test: fn(&Value) -> bool| {
        list.as_array().is_some_and(|items| items.iter().all(test))
    };
    let items = &field["items"];
    match field["type"].as_str() {
        Some("string" | "integer" | "number" | "boolean") => true,
        Some("array") => {
            is_list_of(&items["enum"], Value::is_string)
                || is_list_of(&items["anyOf"], |option| option["const"].is_string())
        }
        _ => false,
    }
}

fn is_form_format(format: &Value) -> bool {
    FORMATS.iter().any(|known| format == known)
}

fn cannot_hold(field: &str) -> String {
    format!(
        "the field `{field}` cannot be in a form, which holds only text, numbers, booleans, enums \
         without data and lists of such enums"
    )
}

fn rewrite(normal: &Value) -> Result<Value, String> {
    if normal["type"] != "object" {
        return Err("a form is a struct with named fields".into());
    }
    let mut fields = Object::new();
    for (name, schema) in normal["properties"].as_object().into_iter().flatten() {
        let field = field(into_object(schema.clone())).ok_or_else(|| cannot_hold(name))?;
        fields.insert(name.clone(), field.into());
    }
    let mut form = json!({"type": "object", "properties": fields});
    for keyword in ["required", PROPERTY_ORDER] {
        if let Some(names) = normal.get(keyword) {
            form[keyword] = names.clone();
        }
    }
    Ok(form)
}

fn field(mut schema: Object) -> Option<Object> {
    without_null(&mut schema);
    let (mut field, keywords): (Object, &[&str]) =
        match (choices(&schema, "oneOf"), &*types(&schema)) {
            (Some(choices), _) => (choices, &["enumNames"]),
            (_, ["string"]) => (Object::new(), &["type", "minLength", "maxLength", "format"]),
            (_, ["integer" | "number"]) => (Object::new(), &["type", "minimum", "maximum"]),
            (_, ["boolean"]) => (Object::new(), &["type"]),
            (_, ["array"]) => {
                let mut items = choices(schema.get("items")?.as_object()?, "anyOf")?;
                if items.contains_key("anyOf") {
                    items.remove("type");
                }
                (into_object(json!({ "items": items })), &["type", "minItems", "maxItems"])
            }
            _ => return None,
        };
    schema.retain(|keyword, value| match keyword.as_str() {
        "title" | "description" | "default" => true,
        "format" if !is_form_format(value) => false,
        other => keywords.contains(&other),
    });
    field.append(&mut schema);
    Some(field)
}

/// A choice of strings. Where variants have docs they become titles, listed under `titled`.
fn choices(schema: &Object, titled: &str) -> Option<Object> {
    let branches = list(schema, "anyOf").iter().filter_map(Value::as_object);
    let is_union = schema.contains_key("anyOf");
    let mut options = Vec::new();
    for branch in branches.chain((!is_union).then_some(schema)) {
        let title = branch.get("title").or(branch.get("description")).filter(|_| is_union);
        let values: Vec<_> = list(branch, "enum").iter().chain(branch.get("const")).collect();
        if values.is_empty() || !values.iter().all(|value| value.is_string()) {
            return None;
        }
        options.extend(values.into_iter().map(|value| (value, title)));
    }
    let (keyword, options): (_, Vec<Value>) = if options.iter().any(|(_, title)| title.is_some()) {
        let option = |(value, title): (_, Option<_>)| json!({"const": value, "title": title.unwrap_or(value)});
        (titled, options.into_iter().map(option).collect())
    } else {
        ("enum", options.into_iter().map(|(value, _)| value.clone()).collect())
    };
    Some(into_object(json!({"type": "string", keyword: options})))
}
