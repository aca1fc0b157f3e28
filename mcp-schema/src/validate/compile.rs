//! Compiles a JSON Schema (2020-12, and what differs in draft-07) into rules.

use std::{
    collections::{HashMap, HashSet},
    ops::Bound,
};

use mcp_types::json::Node;
use serde_json::Value;

use super::{
    choices::Choices,
    format::Format,
    kinds::Kinds,
    number::{Number, NumberType},
    rule::{
        ANY, Condition, Contains, Count, NEVER, PatternProperty, Property, Rule, RuleId, Union,
    },
};
use crate::{
    error::{SchemaError, excerpt},
    marks::{self, Clearable, OptionalGroup},
    pattern::PatternCompiler,
    profile::normal::ANNOTATIONS,
    walk::{Object, REFERENCES, descendants, integer_range, list, resolve, types},
};

/// How far subschemas and references may lead from the root. It bounds the stack.
const MOST_LEVELS: usize = 256;

type Compiled<T> = Result<T, SchemaError>;

/// The rules, and which of them is the root.
pub(super) fn compile(schema: &Value, is_derived: bool) -> Compiled<(Vec<Rule>, RuleId)> {
    let any = Rule { kinds: Kinds::ALL, guards_losses: true, ..Rule::default() };
    let never = Rule::default();
    let mut compiler = Compiler {
        root: schema,
        is_derived,
        rules: vec![any, never],
        compiled: HashMap::new(),
        patterns: PatternCompiler::new(),
        levels: 0,
    };
    let root = compiler.rule(schema)?;
    Ok((compiler.rules, root))
}

struct Compiler<'a> {
    root: &'a Value,
    is_derived: bool,
    rules: Vec<Rule>,
    /// By address, so that a reference back to a schema finds its rule.
    compiled: HashMap<*const Value, RuleId>,
    patterns: PatternCompiler,
    levels: usize,
}

impl<'a> Compiler<'a> {
    fn rule(&mut self, schema: &'a Value) -> Compiled<RuleId> {
        let object = match schema {
            Value::Bool(allowed) => return Ok(if *allowed { ANY } else { NEVER }),
            Value::Object(object) => object,
            other => {
                let other = excerpt(&other.to_string());
                return Err(SchemaError(format!(
                    "`{other}` is not a schema in JSON Schema 2020-12"
                )));
            }
        };
        if let Some(id) = self.compiled.get(&std::ptr::from_ref(schema)) {
            return Ok(*id);
        }
        refuse_unsupported(object, std::ptr::eq(schema, self.root))?;
        if self.levels == MOST_LEVELS {
            return Err(SchemaError::new("the schema is nested too deeply"));
        }
        let id = self.add(Rule::default());
        self.compiled.insert(schema, id);
        self.levels += 1;
        let mut rule = Box::default();
        self.add_scalar_keywords(&mut rule, object)?;
        self.add_array_keywords(&mut rule, object)?;
        self.add_object_keywords(&mut rule, object)?;
        self.add_combinators(&mut rule, object)?;
        self.add_conditions(&mut rule, object)?;
        self.levels -= 1;
        rule.guards_losses = self.is_derived && !rule.delegates();
        std::mem::swap(&mut self.rules[id], &mut rule);
        Ok(id)
    }

    fn add(&mut self, rule: Rule) -> RuleId {
        self.rules.push(rule);
        self.rules.len() - 1
    }

    fn one(&mut self, schema: &'a Object, keyword: &str) -> Compiled<Option<RuleId>> {
        schema.get(keyword).map(|child| self.rule(child)).transpose()
    }

    fn many(&mut self, schemas: &'a [Value]) -> Compiled<Vec<RuleId>> {
        let mut ids = Vec::new();
        for schema in schemas {
            ids.push(self.rule(schema)?);
        }
        Ok(ids)
    }

    fn add_scalar_keywords(&mut self, rule: &mut Rule, schema: &Object) -> Compiled<()> {
        rule.kinds = kinds(schema)?;
        rule.choices = listed_values(schema).map(Choices::new);

        let format = schema.get("format").and_then(Value::as_str).unwrap_or_default();
        let range = integer_range(format);
        rule.number_type = match format {
            "float" => NumberType::F32,
            "double" => NumberType::F64,
            _ if range.is_some() => NumberType::Integer,
            _ => NumberType::Json,
        };
        let least = [number(schema, "minimum")?, range.map(|range| Number::Integer(range.least))];
        let most = [number(schema, "maximum")?, range.map(|range| Number::unsigned(range.most))];
        rule.minimum = tightest(least, number(schema, "exclusiveMinimum")?, Number::ge);
        rule.maximum = tightest(most, number(schema, "exclusiveMaximum")?, Number::le);
        rule.multiple_of = number(schema, "multipleOf")?;

        rule.length = count(schema, "minLength", "maxLength")?;
        rule.format = Format::named(format);
        if let Some(Value::String(pattern)) = schema.get("pattern") {
            rule.pattern = Some(self.patterns.compile(pattern)?);
            rule.format = rule.format.map(Format::beside_pattern);
        }
        Ok(())
    }

    fn add_array_keywords(&mut self, rule: &mut Rule, schema: &'a Object) -> Compiled<()> {
        let is_draft_07_tuple = schema.get("items").is_some_and(Value::is_array);
        let (first, rest) =
            if is_draft_07_tuple { ("items", "additionalItems") } else { ("prefixItems", "items") };
        rule.prefix_items = self.many(list(schema, first))?;
        rule.items = self.one(schema, rest)?;
        rule.unevaluated_items = self.one(schema, "unevaluatedItems")?;
        rule.item_count = count(schema, "minItems", "maxItems")?;
        rule.unique_items = schema.get("uniqueItems").is_some_and(|unique| unique == true);
        let mut count = count(schema, "minContains", "maxContains")?;
        count.least.get_or_insert(1);
        rule.contains = self.one(schema, "contains")?.map(|rule| Contains { rule, count });
        Ok(())
    }

    fn add_object_keywords(&mut self, rule: &mut Rule, schema: &'a Object) -> Compiled<()> {
        rule.required = distinct_names(list(schema, "required"));
        let required: HashSet<&String> = rule.required.iter().collect();
        for (name, property) in named(schema, "properties") {
            let refers = |below: &&Value| below.get("$ref").is_some();
            rule.properties.push(Property {
                name: name.clone(),
                rule: self.rule(property)?,
                required: required.contains(name),
                is_recursive: self.is_derived && descendants(property).iter().any(refers),
                clearable: Clearable::of(property).filter(|_| self.is_derived),
            });
        }
        rule.properties.sort_by(|left, right| left.name.cmp(&right.name));
        for (pattern, property) in named(schema, "patternProperties") {
            let pattern = self.patterns.compile(pattern)?;
            rule.pattern_properties.push(PatternProperty { pattern, rule: self.rule(property)? });
        }
        rule.additional_properties = self.one(schema, "additionalProperties")?;
        if self.is_derived {
            rule.serde_ignores_unknown_keys =
                schema.contains_key(marks::SERDE_IGNORES_UNKNOWN_KEYS);
            rule.optional_groups = OptionalGroup::all_of(schema);
        }
        rule.unevaluated_properties = self.one(schema, "unevaluatedProperties")?;
        rule.property_names = self.one(schema, "propertyNames")?;
        rule.property_count = count(schema, "minProperties", "maxProperties")?;
        Ok(())
    }

    fn add_combinators(&mut self, rule: &mut Rule, schema: &'a Object) -> Compiled<()> {
        rule.all_of = self.many(list(schema, "allOf"))?;
        for reference in REFERENCES.iter().filter_map(|keyword| schema.get(*keyword)) {
            let Some(target) = reference.as_str().and_then(|text| resolve(self.root, text)) else {
                let reason = format!("the reference {reference} points at nothing in the schema");
                return Err(SchemaError(reason));
            };
            rule.all_of.push(self.rule(target)?);
        }
        for (keyword, exclusive) in [("anyOf", false), ("oneOf", true)] {
            if schema.contains_key(keyword) {
                let branches = self.branches(list(schema, keyword))?;
                rule.unions.push(Union { branches, exclusive });
            }
        }
        Ok(())
    }

    /// An enum whose values have titles or docs has a branch for each. Those become one branch,
    /// which is checked in constant time.
    fn branches(&mut self, schemas: &'a [Value]) -> Compiled<Vec<RuleId>> {
        let values: Vec<_> = schemas.iter().filter_map(mere_values).flatten().collect();
        let count = values.len();
        let choices = Choices::new(values);
        // Under `oneOf`, a value that is listed twice fits neither time.
        if count < 2 || choices.listed().len() < count {
            return self.many(schemas);
        }
        let mut kinds = choices.kinds();
        if kinds.overlaps(Kinds::NUMBER) {
            kinds = kinds | Kinds::INTEGER;
        }
        let guards_losses = self.is_derived;
        let merged = Rule { kinds, choices: Some(choices), guards_losses, ..Rule::default() };
        let mut branches = vec![self.add(merged)];
        for schema in schemas.iter().filter(|schema| mere_values(schema).is_none()) {
            branches.push(self.rule(schema)?);
        }
        Ok(branches)
    }

    fn add_conditions(&mut self, rule: &mut Rule, schema: &'a Object) -> Compiled<()> {
        if let Some(test) = self.one(schema, "not")? {
            rule.conditions.push(Condition { test, then: NEVER, otherwise: ANY });
        }
        if let Some(test) = self.one(schema, "if")? {
            let then = self.one(schema, "then")?.unwrap_or(ANY);
            let otherwise = self.one(schema, "else")?.unwrap_or(ANY);
            rule.conditions.push(Condition { test, then, otherwise });
        }
        for keyword in ["dependentSchemas", "dependentRequired", "dependencies"] {
            for (name, dependent) in named(schema, keyword) {
                let test = self.requiring(vec![name.clone()]);
                let then = match dependent {
                    Value::Array(others) => self.requiring(distinct_names(others)),
                    schema => self.rule(schema)?,
                };
                rule.conditions.push(Condition { test, then, otherwise: ANY });
            }
        }
        Ok(())
    }

    fn requiring(&mut self, required: Vec<String>) -> RuleId {
        self.add(Rule { kinds: Kinds::OBJECT, required, ..Rule::default() })
    }
}

fn refuse_unsupported(schema: &Object, is_root: bool) -> Compiled<()> {
    for keyword in ["required", "enum", "allOf", "anyOf", "oneOf", "prefixItems"] {
        if schema.get(keyword).is_some_and(|value| !value.is_array()) {
            return Err(SchemaError(format!("`{keyword}` must be an array")));
        }
    }
    if schema.contains_key("$recursiveRef") {
        let reason = "`$recursiveRef` is not part of JSON Schema 2020-12; use `$ref`";
        return Err(SchemaError::new(reason));
    }
    let id = schema.get("$id").and_then(Value::as_str);
    if id.is_some_and(|id| !id.starts_with('#')) && !is_root {
        return Err(SchemaError::new("`$id` is supported only at the root of a schema"));
    }
    Ok(())
}

fn kinds(schema: &Object) -> Compiled<Kinds> {
    if !schema.contains_key("type") {
        return Ok(Kinds::ALL);
    }
    let mut kinds = Kinds::NONE;
    for name in types(schema) {
        let unknown = || SchemaError(format!("`{}` is not a JSON type", excerpt(name)));
        kinds = kinds | Kinds::named(name).ok_or_else(unknown)?;
    }
    Ok(kinds)
}

/// What `const` and `enum` together allow.
fn listed_values(schema: &Object) -> Option<Vec<Node<'static>>> {
    let listed = schema.get("enum").map(|_| list(schema, "enum"));
    match (schema.get("const"), listed) {
        (Some(only), Some(listed)) if !listed.contains(only) => Some(Vec::new()),
        (Some(only), _) => Some(vec![only.into()]),
        (None, listed) => listed.map(|listed| listed.iter().map(Node::from).collect()),
    }
}

/// The values of a schema that allows them all, and says nothing else.
fn mere_values(schema: &Value) -> Option<Vec<Node<'static>>> {
    let schema = schema.as_object()?;
    let is_plain = |keyword: &str| {
        ["const", "enum", "type"].contains(&keyword) || ANNOTATIONS.contains(&keyword)
    };
    let kinds = kinds(schema).ok().filter(|_| schema.keys().all(|keyword| is_plain(keyword)))?;
    listed_values(schema).filter(|values| values.iter().all(|value| kinds.allows(value)))
}

fn named<'a>(
    schema: &'a Object,
    keyword: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema.get(keyword).and_then(Value::as_object).into_iter().flatten()
}

fn distinct_names(list: &[Value]) -> Vec<String> {
    let mut seen = HashSet::new();
    let names = list.iter().filter_map(Value::as_str);
    names.filter(|name| seen.insert(*name)).map(str::to_owned).collect()
}

fn number(schema: &Object, keyword: &str) -> Compiled<Option<Number>> {
    match schema.get(keyword) {
        None => Ok(None),
        Some(Value::Number(number)) => Ok(Some(Number::parse(&number.to_string()))),
        Some(other) => {
            let other = excerpt(&other.to_string());
            Err(SchemaError(format!("`{keyword}` must be a number, not {other}")))
        }
    }
}

fn count(schema: &Object, least: &str, most: &str) -> Compiled<Count> {
    let whole = |number: Number| number.as_f64() as usize;
    Ok(Count { least: number(schema, least)?.map(whole), most: number(schema, most)?.map(whole) })
}

fn tightest(
    inclusive: [Option<Number>; 2],
    exclusive: Option<Number>,
    is_as_tight: fn(&Number, &Number) -> bool,
) -> Option<Bound<Number>> {
    let inclusive = inclusive.into_iter().flatten();
    let inclusive = inclusive.reduce(|a, b| if is_as_tight(&a, &b) { a } else { b });
    match (inclusive, exclusive) {
        (Some(bound), Some(strict)) if !is_as_tight(&strict, &bound) => {
            Some(Bound::Included(bound))
        }
        (_, Some(strict)) => Some(Bound::Excluded(strict)),
        (bound, None) => bound.map(Bound::Included),
    }
}
