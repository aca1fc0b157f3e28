//! Turns the definitions of one JSON Schema into Rust types.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{
    amendments,
    item::{Field, Item, Items, Shape, Struct, Type, Variant},
    names,
    spec::{elements, reference},
};

type Definitions = BTreeMap<String, Value>;

/// A type for each definition, and for each object or union that is written in place.
pub fn lower(definitions: &Definitions) -> Result<Items> {
    let mut lowering = Lowering { definitions, items: Items::new() };
    for (name, schema) in definitions {
        let name = names::definition(name);
        let shape = match amendments::definition(&name) {
            Some(shape) => shape,
            None => lowering.definition(&name, schema).with_context(|| format!("in {name}"))?,
        };
        lowering.add(&name, shape, None)?;
    }
    Ok(lowering.items)
}

struct Lowering<'a> {
    definitions: &'a Definitions,
    items: Items,
}

impl Lowering<'_> {
    fn add(&mut self, name: &str, shape: Shape, holder: Option<(String, String)>) -> Result<()> {
        match self.items.get(name) {
            Some(known) => {
                ensure!(known.shape == shape, "two types are called {name}: name one in names.rs")
            }
            None => drop(self.items.insert(name.to_owned(), Item { shape, holder })),
        }
        Ok(())
    }

    fn definition(&mut self, name: &str, schema: &Value) -> Result<Shape> {
        // The schemas write a union of one message as a copy of that message.
        let is_direction = name.starts_with("Client") || name.starts_with("Server");
        if is_direction && schema["properties"].get("method").is_some() {
            return self.union(name, std::slice::from_ref(schema));
        }
        match self.shape(name, schema)? {
            Some(shape) => Ok(shape),
            None => self.plain(name, "item", schema).map(Shape::Alias),
        }
    }

    /// The type at `key` of `holder`.
    fn ty(&mut self, holder: &str, key: &str, schema: &Value) -> Result<Type> {
        let is_composite = schema.get("anyOf").or(schema.get("allOf")).is_some();
        if is_composite && let Some(name) = self.original(holder, schema) {
            return Ok(Type::Named(name));
        }
        let name =
            self.common_params(holder, key, schema).unwrap_or_else(|| names::unnamed(holder, key));
        match self.shape(&name, schema)? {
            Some(shape) => {
                self.add(&name, shape, Some((holder.to_owned(), key.to_owned())))?;
                Ok(Type::Named(name))
            }
            None => self.plain(holder, key, schema),
        }
    }

    /// The definition, other than `user`, of which `schema` is a copy.
    fn original(&self, user: &str, schema: &Value) -> Option<String> {
        (self.definitions.iter())
            .filter(|(_, definition)| *definition == schema)
            .map(|(name, _)| names::definition(name))
            .find(|name| name != user)
    }

    /// Older revisions repeat the parameters that later ones name: they get the later name.
    fn common_params(&self, holder: &str, key: &str, schema: &Value) -> Option<String> {
        let properties = schema["properties"].as_object().filter(|_| key == "params")?;
        let keys: Vec<_> = properties.keys().filter(|key| *key != "_meta").collect();
        let name = match keys[..] {
            [] => format!("{}Params", message_kind(holder)),
            [only] if only == "cursor" => "PaginatedRequestParams".to_owned(),
            _ => return None,
        };
        (!self.definitions.contains_key(&name)).then_some(name)
    }

    /// The shape of a schema that needs a type of its own.
    fn shape(&mut self, name: &str, schema: &Value) -> Result<Option<Shape>> {
        let members = alternatives(schema);
        let constants: Vec<_> = members.iter().map(|member| member["const"].clone()).collect();
        let values: Vec<_> = (elements(&schema["enum"]).iter().chain(&constants))
            .filter_map(|value| Some(value.as_str()?.to_owned()))
            .collect();
        let has_fields = schema["properties"].as_object().is_some_and(|all| !all.is_empty());
        let is_empty = schema["additionalProperties"].get("not").is_some();

        Ok(if !values.is_empty() {
            Some(Shape::Enum { values, open: false })
        } else if !members.is_empty() && !is_nullable_integer(schema) {
            Some(self.union(name, &members)?)
        } else if has_fields || is_empty || schema.get("allOf").is_some() {
            let open = !is_empty
                && (schema.get("additionalProperties").is_some()
                    || amendments::is_open(name)
                    || amendments::is_input_request(name, self.definitions));
            Some(Shape::Struct(Struct { open, ..self.structure(name, schema)? }))
        } else {
            None
        })
    }

    /// The type of a schema that needs none of its own.
    fn plain(&mut self, holder: &str, key: &str, schema: &Value) -> Result<Type> {
        if let Some(name) = reference(schema).map(names::definition) {
            return Ok(amendments::plain_json(&name).unwrap_or(Type::Named(name)));
        }
        if let Some(text) = schema["const"].as_str() {
            return Ok(Type::Literal(text.to_owned()));
        }
        if let Some(code) = schema["const"].as_i64() {
            return Ok(Type::Code(code));
        }
        let mut inner = |keyword| self.ty(holder, key, &schema[keyword]).map(Box::new);
        Ok(match schema["type"].as_str() {
            Some("array") => Type::List(inner("items")?),
            Some("object") => Type::Map(inner("additionalProperties")?),
            Some("boolean") => Type::Boolean,
            Some("integer") if schema["minimum"] == 0 => Type::Unsigned,
            Some("integer") => amendments::integer(holder),
            Some("number") => Type::Number,
            Some("string") => amendments::string(key),
            None if is_nullable_integer(schema) => Type::NullableInteger,
            None if schema.as_object().is_none_or(|keywords| keywords.is_empty()) => Type::Any,
            _ => bail!("no Rust type for {schema} at {key}"),
        })
    }

    fn union(&mut self, name: &str, members: &[Value]) -> Result<Shape> {
        let mut types = Vec::new();
        for member in members {
            let has_parts = member.get("properties").or(member.get("items")).is_some();
            match self.original(name, member).filter(|_| has_parts) {
                Some(original) => types.push(Type::Named(original)),
                None if member["type"].is_array() => {
                    for scalar in alternatives(member) {
                        types.push(self.plain(name, "item", &scalar)?);
                    }
                }
                None => types.push(self.ty(name, "item", member)?),
            }
        }
        // `A | B | (A | B)[]` is one or many of a union that has a name.
        if let (Some(Type::List(one)), [singles @ .., _]) = (types.last(), members)
            && let Some(union) = self.original(name, &json!({ "anyOf": singles }))
            && one.name() == Some(&union)
        {
            let variant = |name: &str, ty| Variant { name: name.to_owned(), ty };
            let many = Type::List(one.clone());
            return Ok(Shape::Union(vec![variant("One", *one.clone()), variant("Many", many)]));
        }
        let variant = |ty| Variant { name: names::variant(&ty), ty };
        let other = amendments::is_outcome(name).then(|| Variant {
            name: "Other".to_owned(),
            ty: Type::Named(names::definition("Result")),
        });
        Ok(Shape::Union(types.into_iter().map(variant).chain(other).collect()))
    }

    fn structure(&mut self, name: &str, schema: &Value) -> Result<Struct> {
        let mut structure = Struct::default();
        let mut properties = BTreeMap::new();
        let mut required = Vec::new();
        // A later part of an `allOf` narrows the earlier ones.
        for part in elements(&schema["allOf"]).iter().chain([schema]) {
            let part = reference(part).map_or(part, |name| &self.definitions[name]);
            if part.get("anyOf").is_some() {
                structure.flattened =
                    Some(self.original(name, part).context("unnamed union in allOf")?);
            }
            properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
            required.extend(elements(&part["required"]));
        }
        if properties.get("method").is_some_and(|method| method.get("const").is_some()) {
            structure.result = self.result_of(name);
        }
        if let Some(params) = properties.get_mut("params") {
            self.inherit_meta(name, params);
        }
        for (key, schema) in properties {
            structure.fields.push(Field {
                ty: self.ty(name, &key, &schema)?,
                required: required.iter().any(|required| **required == key),
                key,
            });
        }
        names::sort_fields(&mut structure.fields);
        Ok(structure)
    }

    /// Every message may carry `_meta`, but parameters that are written in place do not repeat it.
    fn inherit_meta(&self, message: &str, params: &mut Value) {
        let kind = message_kind(message);
        let base = match self.definitions.get(&format!("{kind}Params")) {
            Some(base) => base,
            None => &self.definitions[kind]["properties"]["params"],
        };
        if let Some(Value::Object(properties)) = params.get_mut("properties") {
            properties.entry("_meta").or_insert_with(|| base["properties"]["_meta"].clone());
        }
    }

    fn result_of(&self, message: &str) -> Option<String> {
        let result = format!("{}Result", message.strip_suffix("Request")?);
        let response = format!("{result}Response");
        let has_outcomes = |schema: &Value| schema["properties"]["result"].get("anyOf").is_some();
        Some(if self.definitions.get(&response).is_some_and(has_outcomes) {
            names::unnamed(&response, "result")
        } else if self.definitions.contains_key(&result) {
            result
        } else {
            "EmptyResult".to_owned()
        })
    }
}

fn message_kind(message: &str) -> &'static str {
    if message.ends_with("Notification") { "Notification" } else { "Request" }
}

/// The members of an `anyOf`, or of a list of types.
fn alternatives(schema: &Value) -> Vec<Value> {
    let types = elements(&schema["type"]).iter().map(|ty| json!({ "type": ty }));
    elements(&schema["anyOf"]).iter().cloned().chain(types).collect()
}

fn is_nullable_integer(schema: &Value) -> bool {
    matches!(&alternatives(schema)[..], [first, second] if first["type"] == "integer" && second["type"] == "null")
}
