//! Finds out whether an undeclared key is a serde alias.
//!
//! A schema does not list aliases, and serde has no way to ask for them. But a type that takes a
//! key for one of its fields refuses that field a second time, while it ignores a strange key
//! however often it comes. So the type is tried on copies of the arguments.

use std::collections::{BTreeMap, BTreeSet};

use mcp_types::json::Node;

use crate::validate::{
    alias::{Alias, Aliases, Suspect},
    check::{Checker, Sighting},
    fault::{Path, Step},
    value::{Address, size, with_keys_twice},
};

/// No tuple or array that serde knows is longer, so a longer list can be cut without harm.
const LONGEST_TUPLE: usize = 32;
const LARGEST_STRUCT: usize = 256;
/// Copying and reading a value costs about as much as this many steps of a check.
const TRIAL_COST: usize = 4;

/// Reads arguments into the handler's types, and gives their complaints.
pub(super) type Complaints<'t> = &'t dyn Fn(Node<'_>) -> Vec<String>;

/// Learns the aliases among the suspected keys, and says whether there were any.
pub(super) fn learn(
    checker: &mut Checker<'_>,
    arguments: &Node<'_>,
    complaints: Complaints<'_>,
) -> bool {
    let faults = std::mem::take(&mut checker.faults);
    let known_before = checker.aliases.known.len();
    checker.refuel();
    for suspect in std::mem::take(&mut checker.aliases.suspects) {
        if checker.has_given_up()
            || checker.aliases.property(suspect.object, &suspect.key).is_some()
        {
            continue;
        }
        let Some(sample) = sample(arguments, &suspect.place, &checker.aliases) else { continue };
        let mut probe = AliasProbe { checker, sample, complaints, suspect: &suspect };
        if let Some(property) = probe.property_of_key(arguments) {
            checker.aliases.known.push(Alias {
                object: suspect.object,
                key: suspect.key,
                property,
            });
        }
    }
    // What the probes themselves met has no place in the arguments.
    checker.aliases.suspects.clear();
    checker.faults = faults;
    checker.aliases.known.len() > known_before
}

/// A field that serde would fill from a member that the checker took for a flattened map's, and
/// so did not hold to that field's rule.
pub(super) fn field_among_extras(
    checker: &mut Checker<'_>,
    arguments: &Node<'_>,
    complaints: Complaints<'_>,
) -> Option<String> {
    if checker.sightings.is_empty() {
        return None;
    }
    // An extra may hold others. Those of one depth do not, so together they double the size at most.
    let mut by_depth: BTreeMap<usize, BTreeSet<Address>> = BTreeMap::new();
    for sighting in &checker.sightings {
        if let Sighting::Extra { depth, address } = *sighting {
            by_depth.entry(depth).or_default().insert(address);
        }
    }
    for extras in by_depth.values() {
        if !checker.spend(size(arguments)) {
            return None;
        }
        let complaints = complaints(with_keys_twice(arguments, extras, Node::clone));
        if let Some(field) = complaints.iter().find_map(|complaint| repeated_field(complaint)) {
            return Some(field.into());
        }
    }
    None
}

fn repeated_field(complaint: &str) -> Option<&str> {
    complaint.strip_prefix("duplicate field `")?.strip_suffix('`')
}

fn is_repeated(complaints: &[String], field: &str) -> bool {
    complaints.iter().any(|complaint| repeated_field(complaint) == Some(field))
}

/// The trials of one suspected key.
struct AliasProbe<'p, 'r, 'a> {
    checker: &'p mut Checker<'r>,
    /// The arguments, cut short.
    sample: Node<'a>,
    complaints: Complaints<'p>,
    suspect: &'p Suspect,
}

impl<'a> AliasProbe<'_, '_, 'a> {
    fn property_of_key(&mut self, arguments: &Node<'a>) -> Option<String> {
        let Suspect { object, key, place } = self.suspect;
        let rules = self.checker.rules;
        let mut holder = arguments;
        for step in place {
            (_, holder) = follow(holder, step, &self.checker.aliases)?;
        }
        let (_, value) = holder.members().iter().find(|(name, _)| name == key)?;
        let value = sample(value, &[], &self.checker.aliases)?;

        let complaints = self.try_with(&[key, key], &value)?;
        if complaints.is_empty() {
            return None;
        }
        let properties = &rules[*object].properties;
        if let Some(property) = properties.iter().find(|one| is_repeated(&complaints, &one.name)) {
            return Some(property.name.clone());
        }
        // The value needs a repair first, or an untagged enum has swallowed the complaint.
        for property in properties.iter().filter(|one| holder.get(&one.name).is_none()) {
            let mut repaired = value.clone();
            self.checker.check(property.rule, &mut repaired, &Path::Root);
            if self.clashes_with(&property.name, &repaired)? {
                return Some(property.name.clone());
            }
        }
        None
    }

    /// Whether the type takes the key alone, and this property alone, but not both.
    fn clashes_with(&mut self, property: &str, value: &Node<'a>) -> Option<bool> {
        const NO_FIELD: &str = "\0";
        let key = self.suspect.key.as_str();
        let complaints = self.try_with(&[property, key], value)?;
        if is_repeated(&complaints, property) {
            return Some(true);
        }
        let clashes = !complaints.is_empty()
            && self.try_with(&[key], value)?.is_empty()
            && self.try_with(&[property, NO_FIELD], value)?.is_empty();
        Some(clashes)
    }

    /// The complaints about the sample with these keys, all holding `value`, in place of the key.
    fn try_with(&mut self, keys: &[&str], value: &Node<'a>) -> Option<Vec<String>> {
        if !self.checker.spend(TRIAL_COST * size(&self.sample)) {
            return None;
        }
        let mut copy = self.sample.clone();
        let mut holder = &mut copy;
        for step in &self.suspect.place {
            holder = match (holder, step) {
                (Node::Array(items), Step::Index(index)) => {
                    let was_cut = items.len() == 1;
                    items.get_mut(if was_cut { 0 } else { *index })?
                }
                (Node::Object(members), _) => &mut members.first_mut()?.1,
                _ => return None,
            };
        }
        if let Node::Object(members) = holder {
            members.retain(|(name, _)| *name != self.suspect.key);
            members.splice(..0, keys.iter().map(|key| (key.to_string().into(), value.clone())));
        }
        Some((self.complaints)(copy))
    }
}

/// Takes one step, whose key may have come as an alias. It gives the position and the value.
fn follow<'n, 'a>(
    value: &'n Node<'a>,
    step: &Step,
    aliases: &Aliases,
) -> Option<(usize, &'n Node<'a>)> {
    match (value, step) {
        (Node::Array(items), Step::Index(index)) => Some((*index, items.get(*index)?)),
        (Node::Object(members), Step::Key(key)) => {
            let stands_for_key = |name: &str| {
                aliases.known.iter().any(|alias| alias.key == name && alias.property == *key)
            };
            let index = members.iter().position(|(name, _)| name == key);
            let index =
                index.or_else(|| members.iter().position(|(name, _)| stands_for_key(name)))?;
            Some((index, &members[index].1))
        }
        _ => None,
    }
}

/// A copy with its long lists cut short. Each key on the path comes first in its object, so that
/// serde gets there before any fault.
fn sample<'a>(value: &Node<'a>, path: &[Step], aliases: &Aliases) -> Option<Node<'a>> {
    let on_path = match path.first() {
        Some(step) => Some(follow(value, step, aliases)?.0),
        None => None,
    };
    let inner = |index: usize, inner: &Node<'a>| {
        sample(inner, if on_path == Some(index) { &path[1..] } else { &[] }, aliases)
    };
    match value {
        Node::Array(items) => {
            let only = on_path.unwrap_or(0);
            let kept = if items.len() > LONGEST_TUPLE { only..only + 1 } else { 0..items.len() };
            let mut copy = Vec::new();
            for index in kept {
                copy.push(inner(index, &items[index])?);
            }
            Some(Node::Array(copy))
        }
        Node::Object(members) => {
            let others =
                (0..members.len().min(LARGEST_STRUCT)).filter(|index| on_path != Some(*index));
            let mut copy = Vec::new();
            for index in on_path.into_iter().chain(others) {
                let (key, member) = &members[index];
                copy.push((key.clone(), inner(index, member)?));
            }
            Some(Node::Object(copy))
        }
        scalar => Some(scalar.clone()),
    }
}
