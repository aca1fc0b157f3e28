//! Whether one schema allows everything that another does.
//!
//! A new input must cover the old one, and an old output must cover the new one. Both are the same
//! question, about a `wide` and a `narrow` schema in normal form.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    forms::{TYPES, forms, is_same_kind, member, overlapping_choices, tags, with_type},
    implied::is_implied,
    join,
};
use crate::{
    arguments::headers::HEADER_KEYWORD,
    error::excerpt,
    profile::{
        Direction,
        normal::{ANNOTATIONS, normalize},
        prose,
    },
    walk::{Object, each_mut, into_object, list, types},
};

/// Keywords that are compared as part of the structure.
const STRUCTURE: [&str; 9] = [
    "type",
    "const",
    "items",
    "prefixItems",
    "properties",
    "required",
    "additionalProperties",
    "patternProperties",
    "$defs",
];
/// Keywords whose meaning depends on those beside them.
const CONTEXTUAL: [&str; 4] = ["unevaluatedItems", "contains", "then", "else"];

pub(super) struct Difference {
    pub breaking: bool,
    pub path: String,
    pub message: String,
}

pub(super) fn compare(
    path: &str,
    direction: Direction,
    is_strict: bool,
    old: &Value,
    new: &Value,
) -> Vec<Difference> {
    let is_input = direction == Direction::Input;
    let (wide, narrow) = if is_input { (new, old) } else { (old, new) };
    let prepared = |schema| {
        let mut normal = normalize(schema);
        if is_input {
            each_mut(&mut normal, &mut prose::restore_keywords);
        }
        normal
    };
    let (wide_root, narrow_root) = (&prepared(wide), &prepared(narrow));
    let mut subsumption = Subsumption {
        wide_root,
        narrow_root,
        is_input,
        is_strict,
        assumed: Vec::new(),
        found: Vec::new(),
    };
    subsumption.schema(path, wide_root, narrow_root);
    let kept = overlapping_choices(narrow);
    if overlapping_choices(wide).iter().any(|choice| !kept.contains(choice)) {
        let message = "a `oneOf` has changed, and a value may fit several of its branches";
        subsumption.note(true, path, message);
    }
    subsumption.found
}

pub(super) fn changed(old: Option<&Value>, new: Option<&Value>) -> String {
    let shown =
        |value: Option<&Value>| value.map_or("absent".into(), |one| excerpt(&one.to_string()));
    format!("was {}, is now {}", shown(old), shown(new))
}

struct Subsumption<'a> {
    wide_root: &'a Value,
    narrow_root: &'a Value,
    is_input: bool,
    is_strict: bool,
    /// The pairs with a reference that have been met. Each is compared once, which ends cycles.
    assumed: Vec<Pair>,
    found: Vec<Difference>,
}

#[derive(PartialEq)]
struct Pair {
    wide: Value,
    narrow: Value,
}

/// What came of comparing a narrow form with one of the wide ones.
struct Attempt {
    breaks: usize,
    found: Vec<Difference>,
    assumed: Vec<Pair>,
}

impl Subsumption<'_> {
    fn note(&mut self, breaking: bool, path: &str, message: impl Into<String>) {
        self.found.push(Difference { breaking, path: path.into(), message: message.into() });
    }

    /// Notes a breaking change, in the words for an input or those for an output.
    fn breaks(&mut self, path: &str, input: &str, output: &str, detail: &str) {
        self.note(true, path, format!("{}{detail}", if self.is_input { input } else { output }));
    }

    fn keyword_breaks(&mut self, path: &str, keyword: &str, wide: &Object, narrow: &Object) {
        let (old, new) = if self.is_input { (narrow, wide) } else { (wide, narrow) };
        self.note(
            true,
            path,
            format!("`{keyword}` {}", changed(old.get(keyword), new.get(keyword))),
        );
    }

    fn schema(&mut self, path: &str, wide: &Value, narrow: &Value) {
        if self.is_input {
            self.default_and_header(path, &into_object(wide.clone()), &into_object(narrow.clone()));
        }
        let refers = |one: &Value| {
            let mut branches = one["anyOf"].as_array().into_iter().flatten().chain([one]);
            branches.any(|branch| branch.get("$ref").is_some())
        };
        if refers(wide) || refers(narrow) {
            let pair = Pair { wide: wide.clone(), narrow: narrow.clone() };
            if self.assumed.contains(&pair) {
                return;
            }
            self.assumed.push(pair);
        }
        let wides = forms(wide, self.wide_root, 0);
        if wides.iter().any(|form| form.keys().all(|key| ANNOTATIONS.contains(&key.as_str()))) {
            return;
        }
        for narrow in forms(narrow, self.narrow_root, 0).into_iter().flat_map(with_type) {
            self.form(path, &wides, &narrow);
        }
    }

    /// Leaving an argument out must go on meaning the same, and so must a mirrored header.
    fn default_and_header(&mut self, path: &str, new: &Object, old: &Object) {
        let old_default = prose::stated_default(old);
        let new_default = prose::stated_default(new);
        if old_default.is_some() && old_default != new_default {
            let change = changed(old_default.as_ref(), new_default.as_ref());
            self.note(true, path, format!("`default` {change}"));
        }
        if new.get(HEADER_KEYWORD) != old.get(HEADER_KEYWORD) {
            self.keyword_breaks(path, HEADER_KEYWORD, new, old);
        }
    }

    /// Finds the form that covers this one, or else reports on the one that comes closest.
    fn form(&mut self, path: &str, wides: &[Object], narrow: &Object) {
        let earlier = std::mem::take(&mut self.found);
        let mut best: Option<Attempt> = None;
        for wide in wides.iter().filter(|wide| is_same_kind(wide, narrow)) {
            let assumed_before = self.assumed.len();
            self.constraints(path, wide, narrow);
            let found = std::mem::take(&mut self.found);
            let assumed = self.assumed.split_off(assumed_before);
            let breaks = found.iter().filter(|one| one.breaking).count();
            if best.as_ref().is_none_or(|best| breaks < best.breaks) {
                best = Some(Attempt { breaks, found, assumed });
            }
            if breaks == 0 {
                break;
            }
        }
        self.found = earlier;
        let Some(Attempt { found, assumed, .. }) = best else {
            let what = match (narrow.get("const"), tags(narrow).next()) {
                (Some(value), _) => value.to_string(),
                (_, Some((name, value))) => format!("an object whose `{name}` is {value}"),
                _ => format!("of type {}", types(narrow).concat()),
            };
            return self.breaks(path, "may no longer be ", "may now be ", &what);
        };
        self.found.extend(found);
        self.assumed.extend(assumed);
    }

    fn constraints(&mut self, path: &str, wide: &Object, narrow: &Object) {
        let kind = types(narrow).concat().replace("integer", "number");
        let concerns = |keyword: &str| {
            let owner = TYPES.iter().find(|(_, keywords)| keywords.contains(&keyword));
            owner.is_none_or(|(owner, _)| *owner == kind)
                && !(keyword == "format" && kind == "null")
        };
        let is_alike = wide.keys().chain(narrow.keys()).all(|key| {
            key == "type" || ANNOTATIONS.contains(&key.as_str()) || wide.get(key) == narrow.get(key)
        });
        let keywords: BTreeSet<&str> = wide.keys().map(String::as_str).collect();
        for keyword in keywords {
            if concerns(keyword)
                && !(STRUCTURE.contains(&keyword) || ANNOTATIONS.contains(&keyword))
                && !(is_implied(keyword, &wide[keyword], narrow)
                    && (is_alike || !CONTEXTUAL.contains(&keyword)))
            {
                self.keyword_breaks(path, keyword, wide, narrow);
            }
        }
        let kept = prose::stand_ins(narrow);
        for sentence in prose::stand_ins(wide).into_iter().filter(|one| !kept.contains(one)) {
            self.breaks(path, "has the new rule: ", "has lost the rule: ", sentence);
        }
        match kind.as_str() {
            "array" => self.array(path, wide, narrow),
            "object" => self.object(path, wide, narrow),
            _ => {}
        }
    }

    fn array(&mut self, path: &str, wide: &Object, narrow: &Object) {
        let fixed = list(wide, "prefixItems").len().max(list(narrow, "prefixItems").len());
        let most = narrow.get("maxItems").and_then(Value::as_u64).unwrap_or(u64::MAX);
        for at in (0..=fixed).filter(|at| (*at as u64) < most) {
            let [wide, narrow] = [wide, narrow].map(|array| {
                list(array, "prefixItems")
                    .get(at)
                    .or(array.get("items"))
                    .unwrap_or(&Value::Bool(true))
            });
            let step = if at < fixed { at.to_string() } else { String::new() };
            self.schema(&format!("{path}[{step}]"), wide, narrow);
        }
    }

    fn object(&mut self, path: &str, wide: &Object, narrow: &Object) {
        self.required(path, wide, narrow);
        // A new pattern may match keys that had another rule.
        let patterns = names("patternProperties", wide, narrow);
        if patterns.iter().any(|pattern| member(narrow, "patternProperties", pattern).is_none()) {
            self.keyword_breaks(path, "patternProperties", wide, narrow);
        }
        for keyword in ["properties", "patternProperties"] {
            for name in names(keyword, wide, narrow) {
                self.property(path, keyword, name, wide, narrow);
            }
        }
        self.other_keys(path, wide, narrow);
    }

    fn required(&mut self, path: &str, wide: &Object, narrow: &Object) {
        let kept = list(narrow, "required");
        let others = list(wide, "required").iter().filter(|name| !kept.contains(name));
        for name in others.filter_map(Value::as_str) {
            // Under `openai-strict`, what takes `null` may in truth be left out.
            let branches = member(wide, "properties", name).and_then(|one| one["anyOf"].as_array());
            let takes_null = branches.is_some_and(|all| all.contains(&json!({"type": "null"})));
            if !(self.is_input && self.is_strict && takes_null) {
                let is_kept = member(narrow, "properties", name).is_some();
                let output = if is_kept { "may now be absent" } else { "removed" };
                self.breaks(&join(path, name), "is now required", output, "");
            }
        }
    }

    /// Compares one entry of `properties` or `patternProperties`, which one side may lack.
    fn property(&mut self, path: &str, keyword: &str, name: &str, wide: &Object, narrow: &Object) {
        let is_named = keyword == "properties";
        let path = join(path, if is_named { name } else { "*" });
        let wide_own = member(wide, keyword, name);
        let wide_rest = wide.get("additionalProperties");
        let narrow_rest = narrow.get("additionalProperties");
        let narrow_schema = member(narrow, keyword, name).or(narrow_rest);

        let Some(narrow_schema) = narrow_schema.filter(|schema| **schema != false) else {
            let took_anything = narrow_rest.is_none() && !(is_named && is_struct(narrow));
            if took_anything {
                self.schema(&path, wide_own.unwrap_or(&Value::Null), &Value::Bool(true));
            } else if self.found.iter().all(|known| known.path != path) {
                self.note(!self.is_input, &path, if self.is_input { "added" } else { "removed" });
            }
            return;
        };
        // An undeclared key is refused in arguments, and overlooked in output.
        let refuses_others =
            wide_rest.map_or(self.is_input && is_struct(wide), |rest| *rest == false);
        match wide_own.or(wide_rest) {
            _ if wide_own.is_none() && refuses_others => self.breaks(&path, "removed", "added", ""),
            Some(wide_schema) => self.schema(&path, wide_schema, narrow_schema),
            None if self.is_input => {}
            None => self.note(false, &path, "added"),
        }
    }

    fn other_keys(&mut self, path: &str, wide: &Object, narrow: &Object) {
        let narrow_rest = narrow.get("additionalProperties");
        if let Some(wide_rest) = wide.get("additionalProperties") {
            // A hand-written schema that is silent about other keys takes them.
            self.schema(&join(path, "*"), wide_rest, narrow_rest.unwrap_or(&Value::Bool(true)));
            return;
        }
        let took_others = narrow_rest.map_or(!is_struct(narrow), |rest| *rest != false);
        if self.is_input && is_struct(wide) && took_others {
            self.note(true, path, "no longer takes keys that it does not list");
        }
    }
}

fn is_struct(schema: &Object) -> bool {
    schema.contains_key("properties")
}

/// The names that either schema has under a keyword.
fn names<'s>(keyword: &str, wide: &'s Object, narrow: &'s Object) -> BTreeSet<&'s String> {
    let maps = [wide, narrow].into_iter().filter_map(|schema| schema.get(keyword)?.as_object());
    maps.flat_map(Object::keys).collect()
}
