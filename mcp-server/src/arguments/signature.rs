//! A handler's parameters as one schema, and the reading of a call's arguments into them.

use mcp_types::json::{DecodeError, Node};
use serde_json::{Value, json};

pub(crate) use super::check::Leniency;
use super::{
    alias,
    check::{Checker, Mode},
    fault::{self, Path},
    rule::{NEVER, canonical},
    rules::Rules,
};
use crate::{
    base::excerpt,
    schema::{
        self, Direction, SchemaFn,
        normal::{close, normalize, without_null},
        walk::{Object, into_object, resolve},
    },
};

/// What some hosts send to a tool that takes nothing.
const FILLER: &str = "random_string";

/// A parameter without its type.
#[doc(hidden)]
#[derive(Clone)]
pub struct Param {
    /// A flattened parameter has none.
    pub(super) name: Option<String>,
    pub(super) optional: bool,
    schema: SchemaFn,
    keywords: Object,
    trial: fn(Node<'_>) -> Result<(), DecodeError>,
    problem: Option<String>,
}

impl Param {
    pub(super) fn new(schema: SchemaFn, trial: fn(Node<'_>) -> Result<(), DecodeError>) -> Self {
        Self { name: None, optional: false, schema, keywords: Object::new(), trial, problem: None }
    }

    pub(super) fn set(&mut self, keyword: &str, value: serde_json::Result<Value>) {
        match value {
            Ok(value) => drop(self.keywords.insert(keyword.into(), value)),
            Err(error) => self.problem = Some(format!("its `{keyword}` is not JSON: {error}")),
        }
    }

    /// The schema of its type, narrowed by its own keywords.
    fn schema(&self, generator: &mut schemars::SchemaGenerator) -> Value {
        let mut schema = into_object((self.schema)(generator).to_value());
        if self.keywords.contains_key("x-mcp-header") {
            // Clients look for the header's type right beside it.
            let mut whole = Value::Object(schema);
            whole["$defs"] = generator.definitions().clone().into();
            schema = into_object(schema::Profile::Portable.apply(&whole, Direction::Output));
            schema.extend(whole.get("format").map(|format| ("format".into(), format.clone())));
            without_null(&mut schema);
        }
        for (keyword, value) in &self.keywords {
            let is_looser = |own: &Value| match (own.as_f64(), value.as_f64()) {
                (Some(own), Some(new)) if keyword.starts_with("min") => new < own,
                (Some(own), Some(new)) if keyword.starts_with("max") => new > own,
                _ => false,
            };
            if !schema.get(keyword).is_some_and(is_looser) {
                schema.insert(keyword.clone(), value.clone());
            }
        }
        schema.into()
    }
}

/// Where a parameter's value comes from.
enum Source {
    Named {
        name: String,
        default: Option<Node<'static>>,
    },
    /// Every key that no other parameter has. It is listed with those that it declares.
    Flattened(Vec<String>),
}

pub(crate) struct Signature {
    /// The schema as it was derived or written.
    pub schema: Value,
    pub is_derived: bool,
    rules: Rules,
    sources: Vec<Source>,
    params: Vec<Param>,
}

/// One argument, as prompts and URI templates list them.
pub(crate) struct Field {
    pub name: String,
    pub required: bool,
    /// The values of an enum.
    pub choices: Vec<String>,
}

impl Signature {
    /// The signature of typed parameters.
    pub fn derive(params: Vec<Param>) -> Result<Self, String> {
        let mut flattened = Vec::new();
        let schema = schema::derive(Direction::Input, |generator| {
            let (mut properties, mut required) = (Object::new(), Vec::new());
            for param in &params {
                let schema = param.schema(generator);
                match &param.name {
                    None => flattened.push(schema),
                    Some(name) => {
                        properties.insert(name.clone(), schema);
                        let is_required =
                            !param.optional && !param.keywords.contains_key("default");
                        required.extend(is_required.then_some(name));
                    }
                }
            }
            let mut root = into_object(json!({"type": "object", "properties": properties}));
            root.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
            flattened.iter().for_each(|part| add_flattened(&mut root, part.clone(), params.len()));
            root.into()
        });

        let mut flattened = flattened.into_iter();
        let (mut sources, mut taken) = (Vec::new(), Vec::new());
        for param in &params {
            let (source, keys) = match &param.name {
                Some(name) => {
                    let default = param.keywords.get("default").map(Node::from);
                    (Source::Named { name: name.clone(), default }, vec![name.clone()])
                }
                None => {
                    let keys = declared_keys(flattened.next().unwrap_or_default(), &schema)?;
                    (Source::Flattened(keys.clone()), keys)
                }
            };
            if let Some(problem) = &param.problem {
                return Err(format!("parameter `{}`: {problem}", keys.join("`, `")));
            }
            if let Some(key) = keys.iter().find(|key| taken.contains(*key)) {
                return Err(format!("two parameters are named `{key}`; rename one"));
            }
            taken.extend(keys);
            sources.push(source);
        }
        let rules = Rules::compile(&close(normalize(&schema)))?;
        let signature = Self { schema, is_derived: true, rules, sources, params };
        signature.check_defaults()?;
        Ok(signature)
    }

    /// The signature of a hand-written schema, whose arguments all go to one parameter.
    pub fn written(schema: Value, params: Vec<Param>) -> Result<Self, String> {
        if schema["type"] != "object" {
            return Err("its schema must have `\"type\": \"object\"` at the root".into());
        }
        let dialect = schema["$schema"].as_str().unwrap_or("2020-12");
        if !dialect.contains("2020-12") && !dialect.contains("draft-07") {
            return Err(format!(
                "the dialect `{dialect}` is not supported; use JSON Schema 2020-12"
            ));
        }
        let rules = Rules::compile(&schema)?;
        Ok(Self {
            schema,
            is_derived: false,
            rules,
            sources: vec![Source::Flattened(Vec::new())],
            params,
        })
    }

    fn check_defaults(&self) -> Result<(), String> {
        for source in &self.sources {
            let Source::Named { name, default: Some(default) } = source else { continue };
            let objects = self.rules.alternatives(self.rules.root);
            let rule = objects.iter().find_map(|object| object.property(name));
            let leniency = Leniency { ignored: &[], nesting: 0, bytes: default.to_string().len() };
            let mut checker = Checker::new(&self.rules, leniency);
            let path = Path::Key(&Path::Root, name);
            if !checker.check(rule.map_or(NEVER, |rule| rule.rule), &mut default.clone(), &path) {
                return Err(format!(
                    "a default breaks its own rules:\n{}",
                    checker.faults.describe(&self.rules)
                ));
            }
        }
        Ok(())
    }

    /// Every argument, in the order of the parameters.
    pub fn fields(&self) -> Vec<Field> {
        let objects = self.rules.alternatives(self.rules.root);
        let objects: Vec<_> = objects.into_iter().filter(|rule| !rule.delegates()).collect();
        let names = self.sources.iter().flat_map(|source| match source {
            Source::Named { name, .. } => std::slice::from_ref(name),
            Source::Flattened(keys) => keys,
        });
        let field = |name: &String| {
            let properties = objects.iter().filter_map(|object| object.property(name));
            let rules = properties.flat_map(|property| self.rules.alternatives(property.rule));
            let mut choices: Vec<String> = Vec::new();
            for choice in
                rules.flat_map(|rule| rule.choices.iter().flatten()).filter_map(Node::as_str)
            {
                if !choices.iter().any(|known| known == choice) {
                    choices.push(choice.to_owned());
                }
            }
            let required = objects.iter().all(|object| object.required.contains(name));
            Field { name: name.clone(), required, choices }
        };
        names.map(field).collect()
    }

    /// Checks and repairs arguments, and has `read` move them into their types.
    ///
    /// The error has one line for each fault.
    pub fn read<T>(
        &self,
        mut arguments: Node<'_>,
        leniency: Leniency<'_>,
        read: impl FnOnce(&mut Reader<'_, '_>) -> Option<T>,
    ) -> Result<T, String> {
        self.check(&mut arguments, leniency)?;
        let mut reader = Reader { sources: &self.sources, next: 0, arguments, faults: Vec::new() };
        read(&mut reader).ok_or_else(|| {
            let line = |(name, error): &(&str, DecodeError)| {
                let reason: String = error.reason().chars().take(300).collect();
                fault::line(&excerpt(&format!("{name}{}", error.path())), &reason)
            };
            reader.faults.iter().map(line).collect::<Vec<_>>().join("\n")
        })
    }

    fn check(&self, arguments: &mut Node<'_>, leniency: Leniency<'_>) -> Result<(), String> {
        let root = &self.rules[self.rules.root];
        if let Node::Object(members) = arguments {
            if root.properties.is_empty() && root.additional == Some(NEVER) && self.is_derived {
                members.retain(|(key, _)| key != FILLER);
            }
        } else if super::repair::is_blank(arguments) {
            *arguments = Node::Object(Vec::new());
        }
        let mut checker = Checker::new(&self.rules, leniency);
        let trial = |arguments: Node<'_>| self.complaints(arguments);
        while !checker.check(self.rules.root, arguments, &Path::Root) {
            if checker.fuel == 0 {
                return Err(fault::line("", "the arguments are too complex to check"));
            }
            if !(self.is_derived && alias::learn(&mut checker, arguments, &trial)) {
                return Err(checker.faults.describe(&self.rules));
            }
            checker.faults = fault::Faults::default();
        }
        // Where several rules see one value, a repair for one may have broken another.
        if (checker.repaired && !checker.fits(Mode::Exact, self.rules.root, arguments))
            || checker.fuel == 0
        {
            return Err(fault::line(
                "",
                "the arguments do not have the types that the schema gives",
            ));
        }
        Ok(())
    }

    fn complaints(&self, arguments: Node<'_>) -> Vec<String> {
        let mut reader = Reader { sources: &self.sources, next: 0, arguments, faults: Vec::new() };
        for param in &self.params {
            reader.read(param.trial);
        }
        reader.faults.into_iter().map(|(_, error)| error.reason().to_owned()).collect()
    }
}

/// Adds the schema of a flattened parameter to the root.
fn add_flattened(root: &mut Object, part: Value, params: usize) {
    let mut part = into_object(part);
    part.remove("description");
    part.remove("title");
    if params == 1 {
        root.extend(part);
        root.insert("type".into(), "object".into());
        return;
    }
    // The part must not refuse its neighbours' keys, and what it takes besides goes for all.
    for keyword in ["additionalProperties", "unevaluatedProperties"] {
        if let Some(others) = part.remove(keyword).filter(|others| *others != false) {
            root.insert("unevaluatedProperties".into(), others);
        }
    }
    if let Value::Array(parts) = root.entry("allOf").or_insert(json!([])) {
        parts.push(part.into());
    }
}

/// The keys that a flattened parameter declares.
fn declared_keys(mut part: Value, root: &Value) -> Result<Vec<String>, String> {
    if let (Value::Object(part), Some(definitions)) = (&mut part, resolve(root, "#/$defs")) {
        part.insert("$defs".into(), definitions.clone());
    }
    let normal = normalize(&part);
    let branches = normal["anyOf"].as_array().map_or(std::slice::from_ref(&normal), Vec::as_slice);
    if branches.iter().any(|branch| branch.get("type").is_some_and(|kind| kind != "object")) {
        return Err("a flattened parameter must be a struct, a map or an enum whose variants are \
                    objects; otherwise give it a name"
            .into());
    }
    let mut keys = Vec::new();
    for key in
        branches.iter().filter_map(|branch| branch["properties"].as_object()).flat_map(Object::keys)
    {
        if !keys.contains(key) {
            keys.push(key.clone());
        }
    }
    Ok(keys)
}

/// Hands out checked arguments, one parameter after the other.
#[doc(hidden)]
pub struct Reader<'s, 'a> {
    sources: &'s [Source],
    next: usize,
    arguments: Node<'a>,
    faults: Vec<(&'s str, DecodeError)>,
}

impl<'s, 'a> Reader<'s, 'a> {
    pub(super) fn read<T>(&mut self, decode: fn(Node<'_>) -> Result<T, DecodeError>) -> Option<T> {
        let (name, value) = self.next_value();
        decode(value).map_err(|error| self.faults.push((name, error))).ok()
    }

    fn next_value(&mut self) -> (&'s str, Node<'a>) {
        let (sources, at) = (self.sources, self.next);
        self.next += 1;
        match (&sources[at], &mut self.arguments) {
            (Source::Named { name, default }, arguments) => {
                (name, arguments.take(name).or_else(|| default.clone()).unwrap_or_default())
            }
            (Source::Flattened(own), Node::Object(members)) if sources.len() > 1 => {
                let is_claimed = |key: &str| {
                    sources.iter().any(|source| match source {
                        Source::Named { name, .. } => name == key,
                        Source::Flattened(keys) => keys.iter().any(|declared| declared == key),
                    })
                };
                // Undeclared keys go to the maps, which declare none, or else to everyone.
                let has_map = sources
                    .iter()
                    .any(|source| matches!(source, Source::Flattened(keys) if keys.is_empty()));
                let takes_rest = own.is_empty() || !has_map;
                let rest = members.iter().filter(|(key, _)| takes_rest && !is_claimed(key));
                let mut taken: Vec<_> = rest.cloned().collect();
                taken.extend(
                    members.extract_if(.., |(key, _)| own.iter().any(|declared| declared == key)),
                );
                ("", Node::Object(taken))
            }
            (Source::Flattened(_), arguments) => ("", std::mem::take(arguments)),
        }
    }
}

/// A digest of arguments that does not depend on the order of keys or the spelling of numbers.
pub(crate) fn fingerprint(arguments: Option<&Node<'_>>) -> u128 {
    let text = arguments.filter(|given| !given.is_object() || !given.members().is_empty());
    let text = text.map(|given| canonical(given).to_string()).unwrap_or_default();
    crate::base::seal::digest(&[text.as_bytes()])
}
