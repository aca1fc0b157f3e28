//! One official schema, with a validator for its definitions.

use anyhow::{Result, anyhow};
use jsonschema::Validator;
use serde_json::{Map, Value, json};

use crate::{
    alternatives::Definitions,
    exact_type::ExactType,
    registry,
    spec::{Schema, Spec},
};

pub struct Referee {
    /// The revision's date, or the extension's name.
    pub name: String,
    pub definitions: Definitions,
    pub is_extension: bool,
    /// Each definition that is this schema's own, and its type if it has one.
    types: Vec<(String, Option<ExactType>)>,
    validator: Validator,
}

impl Referee {
    /// Every revision, oldest first, and then the Tasks extension.
    pub fn all(spec: &Spec) -> Result<Vec<Self>> {
        let revisions = spec.revisions()?.into_iter().map(|schema| Self::new(schema, None));
        let mut all = revisions.collect::<Result<Vec<_>>>()?;
        let base = all.iter().find(|referee| referee.name == Spec::TASKS_BASE);
        all.push(Self::new(spec.tasks()?, base)?);
        Ok(all)
    }

    fn new(Schema { name, definitions }: Schema, base: Option<&Self>) -> Result<Self> {
        // One validator serves every definition: the instance is wrapped in that definition's name.
        let by_name: Map<_, _> = (definitions.keys())
            .map(|name| (name.clone(), json!({ "$ref": format!("#/$defs/{name}") })))
            .collect();
        let root = json!({
            "properties": by_name,
            "additionalProperties": false,
            "$defs": definitions,
            "definitions": definitions,
        });
        let options = jsonschema::draft202012::options().should_validate_formats(true);
        let validator = options.build(&root).map_err(|error| anyhow!("{name}: {error}"))?;
        let is_borrowed = |name: &str| {
            base.is_some_and(|base| base.definitions.get(name) == definitions.get(name))
        };
        let types = (definitions.keys().filter(|definition| !is_borrowed(definition)))
            .map(|definition| (definition.clone(), registry::find(&name, definition)))
            .collect();
        Ok(Self { name, definitions, is_extension: base.is_some(), types, validator })
    }

    /// The definitions that have a type, with it.
    pub fn typed(&self) -> impl Iterator<Item = (&str, &ExactType)> {
        self.types.iter().filter_map(|(name, ty)| Some((name.as_str(), ty.as_ref()?)))
    }

    /// The definitions that have none.
    pub fn untyped(&self) -> impl Iterator<Item = &str> {
        self.types.iter().filter(|(_, ty)| ty.is_none()).map(|(name, _)| name.as_str())
    }

    pub fn validate(&self, definition: &str, json: &Value) -> Result<(), String> {
        (self.validator.validate(&json!({ definition: json })))
            .map_err(|error| format!("invalid at {}: {error}", error.instance_path()))
    }
}
