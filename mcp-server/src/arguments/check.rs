//! Walks a value along its rules, repairing what it can and noting every fault.

use std::collections::HashSet;

use mcp_types::json::{Member, Node};

use super::{
    fault::{Faults, Path, Problem, got},
    number::whole_digits,
    repair,
    rule::{ANY, NEVER, Rule, RuleId, canonical, kind, kind_of},
    rules::Rules,
};

/// Bounds the stack where rules lead to each other without going into the value.
const MOST_LEVELS: usize = 600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Does the value fit, as JSON Schema defines it?
    Exact,
    /// Can serde read it as it stands? Unlike `Exact`, `5.0` is no integer here.
    Clean,
    /// Repair it, and note every fault that is left.
    Repair,
}

/// A key that serde takes in place of a property of one rule's.
pub(super) struct Alias {
    pub object: RuleId,
    pub key: String,
    pub property: String,
}

/// What a server says about reading arguments.
#[derive(Clone, Copy)]
pub(crate) struct Leniency<'a> {
    /// Keys to drop where they are unknown.
    pub ignored: &'a [String],
    /// How deep a value inside a string may be.
    pub nesting: usize,
    /// The size of the message, which bounds the work.
    pub bytes: usize,
}

pub(super) struct Checker<'r> {
    pub rules: &'r Rules,
    pub leniency: Leniency<'r>,
    pub aliases: Vec<Alias>,
    pub mode: Mode,
    pub faults: Faults,
    pub repaired: bool,
    /// Steps left. Unions inside unions could otherwise take exponential time.
    pub fuel: usize,
    levels: usize,
    depth: usize,
}

impl<'r> Checker<'r> {
    pub fn new(rules: &'r Rules, leniency: Leniency<'r>) -> Self {
        Self {
            rules,
            leniency,
            aliases: Vec::new(),
            mode: Mode::Repair,
            faults: Faults::default(),
            repaired: false,
            fuel: 200_000 + 16 * leniency.bytes,
            levels: 0,
            depth: 0,
        }
    }

    /// Tests a value without changing it or noting a fault.
    pub fn fits(&mut self, mode: Mode, id: RuleId, value: &mut Node<'_>) -> bool {
        let outer = std::mem::replace(&mut self.mode, mode);
        let fits = self.check(id, value, &Path::Root);
        self.mode = outer;
        fits
    }

    /// Notes a fault, and returns false.
    #[cold]
    pub fn fail(&mut self, path: &Path<'_>, problem: impl FnOnce() -> Problem) -> bool {
        if self.mode == Mode::Repair {
            self.faults.add(path, problem);
        }
        false
    }

    /// Whether a walk that has gone as `fits` says has more to learn.
    #[inline]
    fn goes_on(&self, fits: bool) -> bool {
        fits || (self.mode == Mode::Repair && self.fuel > 0)
    }

    pub fn check(&mut self, id: RuleId, value: &mut Node<'_>, path: &Path<'_>) -> bool {
        if self.fuel == 0 || self.levels >= MOST_LEVELS {
            self.fuel = 0;
            return false;
        }
        self.fuel -= 1;
        let rule = &self.rules[id];
        let is_typed = kind_of(value) & rule.kinds != 0 && rule.is_choice(value);
        if !((is_typed || self.mend(rule, value)) && rule.bounds_allow(value)) {
            return self.fail(path, || Problem::Mismatch(vec![id], got(value)));
        }
        self.levels += 1;
        let mut fits = match value {
            Node::Number(digits) if !rule.delegates() && !rule.holder.holds(digits) => {
                let text = || format!("{} cannot be held without losing digits", got(value));
                self.fail(path, || Problem::Other(text()))
            }
            Node::Array(items) => self.inside(|this| this.check_items(rule, items, path)),
            Node::Object(members) => self.inside(|this| this.check_members(id, members, path)),
            _ => true,
        };
        if (rule.delegates() || !rule.conditions.is_empty() || rule.unevaluated.is_some())
            && self.goes_on(fits)
        {
            fits &= self.check_combinators(id, value, path);
        }
        self.levels -= 1;
        fits
    }

    #[inline]
    fn inside(&mut self, check: impl FnOnce(&mut Self) -> bool) -> bool {
        self.depth += 1;
        let fits = check(self);
        self.depth -= 1;
        fits
    }

    /// How many more levels a value that is unpacked from a string may have.
    pub fn nesting_left(&self) -> usize {
        self.leniency.nesting.saturating_sub(self.depth)
    }

    /// Deals with a value that is not of the rule's type, or not among its choices.
    #[cold]
    fn mend(&mut self, rule: &Rule, value: &mut Node<'_>) -> bool {
        match (self.mode, &*value) {
            (Mode::Exact, Node::Number(digits)) => {
                return rule.kinds & kind::INTEGER != 0
                    && whole_digits(digits).is_some()
                    && rule.is_choice(value);
            }
            (Mode::Exact | Mode::Clean, _) => return false,
            (Mode::Repair, _) => {}
        }
        // Where the choices are all that a rule says, they tell the type.
        let choice_kinds = rule.choices.iter().flatten().fold(0, |all, one| all | kind_of(one));
        let kinds = if rule.choices.is_some() { rule.kinds & choice_kinds } else { rule.kinds };
        let mended = repair::recased(value, rule).cloned();
        let mended = mended.or_else(|| repair::retyped(value, kinds, self.nesting_left()));
        let Some(mended) = mended.filter(|new| kind_of(new) & kinds != 0 && rule.is_choice(new))
        else {
            return false;
        };
        *value = mended;
        self.repaired = true;
        true
    }

    fn check_items(&mut self, rule: &Rule, items: &mut [Node<'_>], path: &Path<'_>) -> bool {
        let rest = rule.items.or((!rule.delegates()).then_some(ANY));
        let mut fits = true;
        for (at, item) in items.iter_mut().enumerate() {
            if let Some(id) = rule.prefix.get(at).copied().or(rest) {
                fits &= self.check(id, item, &Path::Index(path, at));
            }
            if !self.goes_on(fits) {
                return false;
            }
        }
        if rule.unique {
            let mut seen = HashSet::new();
            if let Some(at) = items.iter().position(|item| !seen.insert(canonical(item))) {
                let text = "repeats an earlier item; all must differ";
                fits = self.fail(&Path::Index(path, at), || Problem::Other(text.into()));
            }
        }
        if let Some((wanted, count)) = rule.contains {
            let found = items.iter_mut().map(|item| self.fits(Mode::Exact, wanted, item));
            let found = found.filter(|found| *found).count();
            if !count.allows(found) {
                let text = || format!("{found} such items, which is too few or too many");
                fits = self.fail(path, || Problem::Mismatch(vec![wanted], text()));
            }
        }
        fits
    }

    fn check_members(
        &mut self,
        id: RuleId,
        members: &mut Vec<Member<'_>>,
        path: &Path<'_>,
    ) -> bool {
        let rule = &self.rules[id];
        if !self.aliases.is_empty() && self.mode == Mode::Repair {
            self.resolve_aliases(id, members);
        }
        let object = Node::Object(std::mem::take(members));
        let mut fits = object.repeated_key().is_none_or(|key| {
            self.fail(&Path::Key(path, key), || Problem::Other("given twice".into()))
        });
        if let Node::Object(all) = object {
            *members = all;
        }

        let mut required_seen = 0;
        members.retain_mut(|(key, value)| {
            if !self.goes_on(fits) {
                return true;
            }
            let path = Path::Key(path, key);
            let property = rule.property(key);
            required_seen += usize::from(property.is_some_and(|property| property.required));
            let dropped = match property {
                _ if self.mode != Mode::Repair => false,
                // `null` for an optional value that cannot be null asks for its default.
                Some(optional) => !optional.required && self.means_absent(optional.rule, value),
                None => {
                    rule.additional == Some(NEVER) && self.leniency.ignored.iter().any(|k| k == key)
                }
            };
            if dropped {
                self.repaired = true;
                return false;
            }
            let mut declared = property.is_some();
            if let Some(property) = property {
                fits &= self.check(property.rule, value, &path);
            }
            for (_, matched) in rule.patterns.iter().filter(|(pattern, _)| pattern.is_match(key)) {
                declared = true;
                fits &= self.check(*matched, value, &path);
            }
            if let Some(rest) = rule.additional.or((!rule.delegates()).then_some(ANY)) {
                fits &= declared || self.check_undeclared(id, rest, value, &path);
            }
            if let Some(names) = rule.names
                && !self.fits(Mode::Exact, names, &mut Node::String(key.clone()))
            {
                fits = self.fail(&path, || Problem::Mismatch(vec![names], "this key".into()));
            }
            true
        });
        if (required_seen < rule.required.len() || !fits) && self.goes_on(fits) {
            for name in
                rule.required.iter().filter(|name| members.iter().all(|(key, _)| key != *name))
            {
                let wanted = rule.property(name).map_or(ANY, |property| property.rule);
                fits = self.fail(&Path::Key(path, name), || Problem::Missing(wanted));
            }
        }
        fits
    }

    #[inline]
    fn means_absent(&mut self, id: RuleId, value: &mut Node<'_>) -> bool {
        repair::is_blank(value)
            && !self.fits(Mode::Exact, id, value)
            && (*value == Node::Null || !self.rules.takes_text(id))
    }

    fn check_undeclared(
        &mut self,
        object: RuleId,
        rest: RuleId,
        value: &mut Node<'_>,
        path: &Path<'_>,
    ) -> bool {
        match rest {
            NEVER => self.fail(path, || Problem::Unknown(object)),
            rest => self.check(rest, value, path),
        }
    }

    fn resolve_aliases(&mut self, id: RuleId, members: &mut [Member<'_>]) {
        for (key, _) in members {
            if let Some(alias) =
                self.aliases.iter().find(|alias| alias.object == id && alias.key == *key)
            {
                *key = alias.property.clone().into();
            }
        }
    }

    fn check_combinators(&mut self, id: RuleId, value: &mut Node<'_>, path: &Path<'_>) -> bool {
        let rule = &self.rules[id];
        let mut fits = true;
        for part in &rule.all {
            fits &= self.goes_on(fits) && self.check(*part, value, path);
        }
        for union in &rule.unions {
            fits &= self.goes_on(fits) && self.check_union(union, value, path);
        }
        for condition in &rule.conditions {
            let holds = self.fits(Mode::Exact, condition.test, value);
            fits &= match if holds { condition.then } else { condition.otherwise } {
                ANY => true,
                NEVER => {
                    self.fail(path, || Problem::Other(format!("{} is not allowed", got(value))))
                }
                next => self.check(next, value, path),
            };
        }
        if let Some(rest) = rule.unevaluated.filter(|_| fits) {
            let mut applied = Vec::new();
            self.collect_applied(id, value, &mut applied);
            let declares = |other: &RuleId, key: &str| {
                let rule = &self.rules[*other];
                rule.property(key).is_some()
                    || rule.additional.is_some()
                    || (rule.unevaluated.is_some() && *other != id)
                    || rule.patterns.iter().any(|(pattern, _)| pattern.is_match(key))
            };
            if let Node::Object(members) = value {
                let left: Vec<_> = members
                    .iter_mut()
                    .filter(|(key, _)| !applied.iter().any(|rule| declares(rule, key)))
                    .collect();
                for (key, value) in left {
                    fits &= self.check_undeclared(id, rest, value, &Path::Key(path, key));
                }
            }
        }
        fits
    }

    /// The rules whose properties count as evaluated for `unevaluatedProperties`.
    fn collect_applied(&mut self, id: RuleId, value: &mut Node<'_>, applied: &mut Vec<RuleId>) {
        if applied.contains(&id) {
            return;
        }
        applied.push(id);
        let rule = &self.rules[id];
        let mut next = rule.all.clone();
        let branches = rule.unions.iter().flat_map(|union| &union.branches);
        next.extend(branches.filter(|branch| self.fits(Mode::Exact, **branch, value)));
        for condition in &rule.conditions {
            if self.fits(Mode::Exact, condition.test, value) {
                next.extend([condition.test, condition.then]);
            } else {
                next.push(condition.otherwise);
            }
        }
        next.into_iter().for_each(|id| self.collect_applied(id, value, applied));
    }
}
