//! All the rules of one schema, and what can be said about them as a whole.

use std::collections::HashSet;

use mcp_types::json::Node;
use serde_json::Value;

use super::{
    compile,
    kinds::Kinds,
    rule::{ANY, NEVER, Property, Rule, RuleId},
};
use crate::error::SchemaError;

#[derive(Debug)]
pub(crate) struct Rules {
    rules: Vec<Rule>,
    pub root: RuleId,
    /// Whether the schema is the normal form of Rust types, which serde will read.
    pub is_derived: bool,
}

impl std::ops::Index<RuleId> for Rules {
    type Output = Rule;

    #[inline]
    fn index(&self, id: RuleId) -> &Rule {
        &self.rules[id]
    }
}

impl Rules {
    /// The rules of a schema, and nothing more.
    pub fn exact(schema: &Value) -> Result<Self, SchemaError> {
        Self::new(schema, false)
    }

    /// The rules for arguments of Rust types, from their closed normal form.
    pub fn derived(schema: &Value) -> Result<Self, SchemaError> {
        let mut rules = Self::new(schema, true)?;
        rules.find_text_rules();
        Ok(rules)
    }

    /// The rules for the arguments of a hand-written schema.
    pub fn written(schema: &Value) -> Result<Self, SchemaError> {
        let mut rules = Self::exact(schema)?;
        // Many rules may see one value here, or none, so one last pass guards against losses.
        let root = Rule { kinds: Kinds::ALL, all_of: vec![rules.root, ANY], ..Rule::default() };
        rules.root = rules.rules.len();
        rules.rules.push(root);
        rules.find_text_rules();
        Ok(rules)
    }

    fn new(schema: &Value, is_derived: bool) -> Result<Self, SchemaError> {
        let (rules, root) = compile::compile(schema, is_derived)?;
        let mut rules = Self { rules, root, is_derived };
        // This looks at other rules, which were not all there while each was compiled.
        for id in rules.ids() {
            rules.rules[id].tags = rules.tags(id);
        }
        Ok(rules)
    }

    pub fn ids(&self) -> std::ops::Range<RuleId> {
        0..self.rules.len()
    }

    /// Works out [`Rule::takes_text`], which repairs need. Rules can lead to each other in circles,
    /// so each starts with what its own keywords say, and rounds clear the flag until none changes.
    fn find_text_rules(&mut self) {
        for rule in &mut self.rules {
            rule.takes_text = rule.kinds.overlaps(Kinds::STRING)
                && rule.choices.is_none()
                && rule.format.is_none();
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for id in self.ids().rev() {
                let takes_text = |id: &RuleId| self[*id].takes_text;
                let others_agree = self[id].all_of.iter().all(takes_text)
                    && self[id].unions.iter().all(|union| union.branches.iter().any(takes_text));
                if self[id].takes_text && !others_agree {
                    self.rules[id].takes_text = false;
                    has_changed = true;
                }
            }
        }
    }

    fn tags(&self, id: RuleId) -> Vec<usize> {
        let properties = &self[id].properties;
        let is_tag = |property: &Property| {
            property.required && matches!(self[property.rule].listed_choices(), [Node::String(_)])
        };
        (0..properties.len()).filter(|index| is_tag(&properties[*index])).collect()
    }

    pub fn all_properties(&self) -> impl Iterator<Item = &Property> {
        self.rules.iter().flat_map(|rule| &rule.properties)
    }

    /// Whether one value can take much longer than reading it did: a string that is matched, or any
    /// value that many rules look at.
    pub fn is_costly(&self) -> bool {
        const MANY_RULES: usize = 32;
        self.rules.iter().any(|rule| {
            let branches: usize = rule.unions.iter().map(|union| union.branches.len()).sum();
            rule.matches_text()
                || !rule.pattern_properties.is_empty()
                || branches + rule.all_of.len() + rule.conditions.len() > MANY_RULES
        })
    }

    /// Whether some object may have keys that its schema does not list.
    pub fn takes_unlisted_keys(&self) -> bool {
        let is_open = |rule: &Rule| {
            let takes = |kinds| rule.kinds.overlaps(kinds) && !rule.delegates();
            let has_free_items = rule.prefix_items.is_empty() && rule.items.is_none();
            (takes(Kinds::OBJECT) && !rule.is_closed())
                || (takes(Kinds::ARRAY) && has_free_items)
                || rule.items == Some(ANY)
                || rule.prefix_items.contains(&ANY)
                || rule.properties.iter().any(|property| property.rule == ANY)
        };
        !self.is_derived || self.rules[NEVER..].iter().any(is_open)
    }

    /// A rule, and those that a value must fit as well.
    pub fn parts(&self, id: RuleId) -> Vec<RuleId> {
        self.reach(id, false)
    }

    /// A rule, and those that it passes the same value on to.
    pub fn alternatives(&self, id: RuleId) -> Vec<&Rule> {
        self.reach(id, true).into_iter().map(|id| &self[id]).collect()
    }

    fn reach(&self, start: RuleId, through_unions: bool) -> Vec<RuleId> {
        let mut ids = vec![start];
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(rule) = ids.get(next).map(|id| &self[*id]) {
            let unions = rule.unions.iter().filter(|_| through_unions);
            let inner = rule.all_of.iter().chain(unions.flat_map(|union| &union.branches));
            ids.extend(inner.filter(|id| **id != start && seen.insert(**id)));
            next += 1;
        }
        ids
    }
}
