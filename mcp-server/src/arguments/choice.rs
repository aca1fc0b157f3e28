//! Finds the branch of a union that a value means.

use mcp_types::json::Node;

use super::{
    check::{Checker, Mode},
    fault::{Fault, Faults, Path, Problem, got},
    repair,
    rule::{Property, RuleId, Union, equal, kind, kind_of},
};

impl Checker<'_> {
    pub(super) fn check_union(
        &mut self,
        union: &Union,
        value: &mut Node<'_>,
        path: &Path<'_>,
    ) -> bool {
        let mut likely = union.branches.iter().filter(|branch| self.is_likely(**branch, value));
        if let (Some(&only), None) = (likely.next(), likely.next())
            && matches!(value, Node::Object(_) | Node::Array(_))
        {
            self.drop_nulls_of_other_branches(union, only, value);
            return self.check(only, value, path);
        }
        let mode = if self.mode == Mode::Repair { Mode::Clean } else { self.mode };
        let fits_as_it_is = (union.branches.iter())
            .any(|branch| self.is_likely(*branch, value) && self.fits(mode, *branch, value));
        if !(fits_as_it_is || (self.mode == Mode::Repair && self.repair_union(union, value, path)))
        {
            return false;
        }
        let fitting =
            union.branches.iter().filter(|branch| self.fits(Mode::Exact, **branch, value));
        if union.exclusive && fitting.count() > 1 {
            return self
                .fail(path, || Problem::Other("fits several forms, but may fit only one".into()));
        }
        true
    }

    /// A quick test by type and tag, which passes every value that fits the branch.
    fn is_likely(&self, id: RuleId, value: &Node<'_>) -> bool {
        let kinds = if matches!(value, Node::Number(_)) { kind::NUMBER } else { kind_of(value) };
        let rule = &self.rules[id];
        let has_key = |name: &String| value.members().iter().any(|(key, _)| key == name);
        rule.kinds & kinds != 0
            && rule.is_choice(value)
            && (!value.is_object()
                || (rule.required.iter().all(has_key)
                    && self.wrong_tag(id, value, false).is_none()))
    }

    /// A required property with a single allowed value, which an object gives another value.
    fn wrong_tag(&self, id: RuleId, object: &Node<'_>, any_case: bool) -> Option<&Property> {
        self.rules[id].properties.iter().find(|property| {
            let tag = &self.rules[property.rule];
            let is_tag =
                property.required && tag.choices.as_ref().is_some_and(|only| only.len() == 1);
            is_tag
                && object.get(&property.name).is_none_or(|given| {
                    !(tag.is_choice(given) || any_case && repair::recased(given, tag).is_some())
                })
        })
    }

    /// A client in strict mode sends `null` for the properties of the variants that it did not pick.
    fn drop_nulls_of_other_branches(
        &mut self,
        union: &Union,
        chosen: RuleId,
        value: &mut Node<'_>,
    ) {
        let declares = |id: &RuleId, key: &str| self.rules[*id].property(key).is_some();
        if let (Mode::Repair, Node::Object(members)) = (self.mode, value) {
            let before = members.len();
            members.retain(|(key, value)| {
                !matches!(value, Node::Null)
                    || declares(&chosen, key)
                    || !union.branches.iter().any(|other| declares(other, key))
            });
            self.repaired |= members.len() < before;
        }
    }

    /// Repairs a value that fits no branch as it is, if all branches that can take it agree how.
    #[cold]
    fn repair_union(&mut self, union: &Union, value: &mut Node<'_>, path: &Path<'_>) -> bool {
        let earlier = std::mem::take(&mut self.faults);
        let (mut meanings, mut nearest) = (Vec::<Node<'_>>::new(), None::<(usize, Faults)>);
        let mut wrong_tags = Vec::new();
        // A string that one branch takes as text is never parsed for another.
        let takes_text = union.branches.iter().any(|id| self.rules.takes_text(*id));
        let branches = union.branches.iter().filter(|_| !(takes_text && value.as_str().is_some()));
        for &branch in branches {
            self.fuel = self.fuel.saturating_sub(size(value));
            if self.fuel == 0 {
                break;
            }
            let mut copy = value.clone();
            self.drop_nulls_of_other_branches(union, branch, &mut copy);
            let fits = self.check(branch, &mut copy, path);
            let faults = std::mem::take(&mut self.faults);
            if fits {
                if !meanings.iter().any(|known| equal(known, &copy)) {
                    meanings.push(copy);
                }
            } else if let Some(tag) =
                self.wrong_tag(branch, &copy, true).filter(|_| copy.is_object())
            {
                wrong_tags.push((tag.name.clone(), tag.rule, copy.get(&tag.name).map(got)));
            } else if faults.first.iter().any(|fault| fault.path.len() > path.steps().len()) {
                let unknown = |fault: &&Fault| matches!(fault.problem, Problem::Unknown(_));
                let distance = faults.count + faults.first.iter().filter(unknown).count();
                if nearest.as_ref().is_none_or(|(least, _)| distance < *least) {
                    nearest = Some((distance, faults));
                }
            }
        }
        self.faults = earlier;

        match (meanings.pop(), nearest, wrong_tags.first()) {
            (Some(only), ..) if meanings.is_empty() => {
                *value = only;
                self.repaired = true;
                true
            }
            (Some(_), ..) => {
                let text = || {
                    format!(
                        "{} could mean several things; send the exact type and spelling",
                        got(value)
                    )
                };
                self.fail(path, || Problem::Other(text()))
            }
            (None, None, Some((name, _, given))) => {
                let tags =
                    wrong_tags.iter().filter(|(other, ..)| other == name).map(|(_, tag, _)| *tag);
                let given = given.clone().unwrap_or_else(|| "nothing".into());
                self.fail(&Path::Key(path, name), || Problem::Mismatch(tags.collect(), given))
            }
            (None, Some((_, faults)), _) => {
                self.faults.append(faults);
                false
            }
            _ => self.fail(path, || Problem::Mismatch(union.branches.clone(), got(value))),
        }
    }
}

/// How many values a value is made of, with long strings counted as many.
pub(super) fn size(value: &Node<'_>) -> usize {
    1 + match value {
        Node::Array(items) => items.iter().map(size).sum(),
        Node::Object(members) => members.iter().map(|(_, value)| size(value)).sum(),
        Node::String(text) => text.len() / 64,
        _ => 0,
    }
}
