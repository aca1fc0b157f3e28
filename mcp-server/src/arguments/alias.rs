//! Finds out whether an unknown key is a serde alias.
//!
//! A schema does not list aliases, and serde has no way to ask for them. But a type that takes a
//! key for one of its fields refuses that field a second time, while it ignores a strange key
//! however often it comes. So the type is tried on copies of the arguments.

use mcp_types::json::Node;

use super::{
    check::{Alias, Checker},
    choice::size,
    fault::{Fault, Path, Problem, Step},
    rule::RuleId,
};

/// Reads arguments into the handler's types, and gives their complaints.
pub(super) type Trial<'t> = &'t dyn Fn(Node<'_>) -> Vec<String>;

/// Learns the aliases among the unknown keys of the last check, and says whether there were any.
pub(super) fn learn(checker: &mut Checker<'_>, arguments: &Node<'_>, trial: Trial<'_>) -> bool {
    let faults = std::mem::take(&mut checker.faults);
    let known = checker.aliases.len();
    let mut tried = Vec::new();
    for Fault { path, problem } in &faults.first {
        if let (Problem::Unknown(object), Some((Step::Key(key), place))) =
            (problem, path.split_last())
            && !tried.contains(&(object, key))
            && !checker.aliases.iter().any(|alias| alias.object == *object && alias.key == *key)
        {
            tried.push((object, key));
            let mut experiment = Experiment { checker, arguments, trial, place, key };
            if let Some(property) = experiment.property_of_key(*object) {
                checker.aliases.push(Alias { object: *object, key: key.clone(), property });
            }
        }
    }
    checker.faults = faults;
    checker.aliases.len() > known
}

struct Experiment<'e, 'r, 'a> {
    checker: &'e mut Checker<'r>,
    arguments: &'e Node<'a>,
    trial: Trial<'e>,
    /// The path of the object that has the key.
    place: &'e [Step],
    key: &'e str,
}

impl<'a> Experiment<'_, '_, 'a> {
    fn property_of_key(&mut self, object: RuleId) -> Option<String> {
        let rules = self.checker.rules;
        let properties = &rules[object].properties;
        let twice = |complaints: &[String], name: &str| {
            complaints.iter().any(|complaint| *complaint == format!("duplicate field `{name}`"))
        };
        let key = self.key;
        let mut holder = self.arguments.clone();
        let holder = locate(&mut holder, self.place)?;
        let value = holder.members().iter().find(|(name, _)| name == key)?.1.clone();

        let complaints = self.try_with(&[key, key], &value)?;
        if complaints.is_empty() {
            return None;
        }
        if let Some(property) = properties.iter().find(|one| twice(&complaints, &one.name)) {
            return Some(property.name.clone());
        }
        // The value needs a repair first, or an untagged enum has swallowed the complaint.
        for property in properties.iter().filter(|one| holder.get(&one.name).is_none()) {
            let (name, mut value) = (property.name.as_str(), value.clone());
            self.checker.check(property.rule, &mut value, &Path::Root);
            let complaints = self.try_with(&[name, key], &value)?;
            if twice(&complaints, name)
                || (!complaints.is_empty()
                    && self.try_with(&[key], &value)?.is_empty()
                    && self.try_with(&[name, "\0"], &value)?.is_empty())
            {
                return Some(name.to_owned());
            }
        }
        None
    }

    /// The complaints about the arguments with these keys, all holding `value`, in place of the key.
    fn try_with(&mut self, keys: &[&str], value: &Node<'a>) -> Option<Vec<String>> {
        // Copying and reading a value costs about as much as this many steps of a check.
        const COST: usize = 4;
        self.checker.fuel = self.checker.fuel.checked_sub(COST * size(self.arguments) + 1)? + 1;
        let mut copy = self.arguments.clone();
        if let Node::Object(members) = locate(&mut copy, self.place)? {
            members.retain(|(name, _)| name != self.key);
            members.splice(..0, keys.iter().map(|key| (key.to_string().into(), value.clone())));
        }
        Some((self.trial)(copy))
    }
}

/// Follows a path, and moves each key on it to the front so that serde gets there before any fault.
fn locate<'n, 'a>(value: &'n mut Node<'a>, path: &[Step]) -> Option<&'n mut Node<'a>> {
    path.iter().try_fold(value, |value, step| match (value, step) {
        (Node::Array(items), Step::Index(at)) => items.get_mut(*at),
        (Node::Object(members), Step::Key(key)) => {
            let at = members.iter().position(|(name, _)| name == key)?;
            members.swap(0, at);
            Some(&mut members[0].1)
        }
        _ => None,
    })
}
