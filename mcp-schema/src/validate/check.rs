//! Walks a value along its rules, repairing what it can and noting every fault.

use std::collections::BTreeMap;

use mcp_types::json::Node;

use super::{
    alias::Aliases,
    fault::{Faults, Path, Problem, got},
    kinds::Kinds,
    number::{may_be_rounded, whole_digits},
    repair::Blanks,
    rule::{Rule, RuleId},
    rules::Rules,
    union_repair::Copies,
    value::{Address, is_container},
};

/// Bounds the stack: how many rules a walk may be inside of, for each level that a value may have
/// and in all. Rules can lead to each other without going into the value.
const FRAMES_PER_LEVEL: usize = 4;
const SPARE_FRAMES: usize = 64;
/// How far rules may lead to each other on one value before each step costs fuel.
const FREE_FRAMES: usize = 2;

/// The question that a walk answers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    /// Does the value fit, as JSON Schema defines it?
    Exact,
    /// Can serde read it as it stands, and lose nothing? Unlike `Exact`, `5.0` is no integer here.
    Clean,
    /// Would serde read it, perhaps by passing over some keys?
    Lossy,
    /// Can it be made clean? This is the only mode that changes the value.
    Repair,
}

/// The bounds within which arguments are checked and repaired.
#[derive(Clone, Copy, Debug)]
pub struct CheckOptions<'a> {
    /// Keys to drop where they are unknown.
    pub ignored_keys: &'a [String],
    /// How deep the arguments may be, with what their strings unpack to.
    pub nesting: usize,
    /// How many values all strings together may unpack to.
    pub values: usize,
    /// The size of the message, which bounds the work.
    pub bytes: usize,
}

impl CheckOptions<'_> {
    /// For a value of about this many bytes, whose strings are not to be unpacked.
    pub(crate) fn without_repairs(nesting: usize, bytes: usize) -> Self {
        Self { ignored_keys: &[], nesting, values: 0, bytes }
    }

    fn fuel(&self) -> usize {
        self.bytes.saturating_mul(16).saturating_add(200_000)
    }
}

/// A value that a clean walk has met, and that needs care when serde reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sighting {
    /// A member that a flattened map takes, at this depth. Its key may be a field's alias.
    Extra { depth: usize, address: Address },
    /// A `null` that must be read as `Some(None)`.
    WrappedNull(Address),
    /// One member of each flattened `Option` that is given.
    GroupMember(Address),
}

pub(crate) struct Checker<'r> {
    pub rules: &'r Rules,
    pub blanks: Blanks,
    pub aliases: Aliases,
    pub faults: Faults,
    pub sightings: Vec<Sighting>,
    pub(super) options: CheckOptions<'r>,
    pub(super) mode: Mode,
    /// False in a mere test, which ends at the first fault.
    notes_faults: bool,
    /// Steps left. Unions inside unions could otherwise take exponential time.
    fuel: usize,
    /// What a step costs here.
    pub(super) step_cost: usize,
    pub(super) copies: Copies,
    /// The results of earlier tests, while nothing changes.
    verdicts: BTreeMap<(Address, RuleId, Mode), bool>,
    /// How many arrays and objects the walk is inside of.
    pub(super) depth: usize,
    /// How many rules it is inside of.
    frames: usize,
    /// How many of those are about the value that it is at.
    frames_on_value: usize,
}

impl<'r> Checker<'r> {
    pub fn new(rules: &'r Rules, options: CheckOptions<'r>) -> Self {
        Self {
            rules,
            blanks: Blanks::Absent,
            aliases: Aliases::default(),
            faults: Faults::default(),
            sightings: Vec::new(),
            options,
            mode: Mode::Repair,
            notes_faults: true,
            fuel: options.fuel(),
            step_cost: 1,
            copies: Copies::default(),
            verdicts: BTreeMap::new(),
            depth: 0,
            frames: 0,
            frames_on_value: 0,
        }
    }

    pub fn refuel(&mut self) {
        self.fuel = self.options.fuel();
    }

    /// Pays for some steps, and says whether any fuel is left.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(steps.saturating_mul(self.step_cost));
        self.fuel > 0
    }

    /// Whether the work was too much, so that no verdict counts.
    pub fn has_given_up(&self) -> bool {
        self.fuel == 0
    }

    /// Ends the walk, and returns false.
    pub(super) fn give_up(&mut self) -> bool {
        self.fuel = 0;
        false
    }

    /// Tests a value without changing it or noting a fault.
    pub fn fits(&mut self, mode: Mode, id: RuleId, value: &mut Node<'_>) -> bool {
        let outer_mode = std::mem::replace(&mut self.mode, mode);
        let outer_notes_faults = std::mem::replace(&mut self.notes_faults, false);
        let earlier_sightings = self.sightings.len();
        let fits = self.check(id, value, &Path::Root);
        self.mode = outer_mode;
        self.notes_faults = outer_notes_faults;
        if !fits {
            self.sightings.truncate(earlier_sightings);
        }
        // The caller may go on to change the value, or to drop it.
        if outer_mode == Mode::Repair && !self.verdicts.is_empty() {
            self.verdicts.clear();
        }
        fits
    }

    /// Walks a whole value in this mode, and notes every fault.
    pub fn walk(&mut self, mode: Mode, id: RuleId, value: &mut Node<'_>) {
        let outer_mode = std::mem::replace(&mut self.mode, mode);
        self.check(id, value, &Path::Root);
        self.mode = outer_mode;
    }

    /// Notes a fault, and returns false.
    #[cold]
    pub fn fail(&mut self, path: &Path<'_>, problem: impl FnOnce() -> Problem) -> bool {
        if self.notes_faults {
            self.faults.add(path, problem);
        }
        false
    }

    /// Notes a fault that has no other details than this text, and returns false.
    #[cold]
    pub(super) fn fail_with(&mut self, path: &Path<'_>, text: &str) -> bool {
        self.fail(path, || Problem::Other(text.into()))
    }

    /// Whether a walk that has gone as `fits` says has more to learn.
    #[inline]
    pub(super) fn goes_on(&self, fits: bool) -> bool {
        fits || (self.notes_faults && self.fuel > 0 && !self.faults.is_full())
    }

    /// Checks a value in the current mode, which for a new checker is [`Mode::Repair`].
    pub fn check(&mut self, id: RuleId, value: &mut Node<'_>, path: &Path<'_>) -> bool {
        let rule = &self.rules[id];
        let steps = match value {
            Node::Array(items) => 1 + items.len(),
            Node::Object(members) => 1 + members.len(),
            Node::String(text) if rule.matches_text() => text.len() / 8,
            _ => 0,
        };
        if !self.spend(steps) {
            return false;
        }
        let is_typed = rule.kinds.allows(value) && rule.is_choice(value);
        if !is_typed && !self.accept_mistyped(rule, value) {
            return self.fail_mistyped(id, value, path);
        }
        let mut fits = rule.bounds_allow(value) || self.fail_mismatch(id, value, path);
        if !self.goes_on(fits) {
            return false;
        }
        fits &= match value {
            Node::Number(digits) if fits && self.guards_losses(rule) => {
                rule.number_type.holds(digits) || self.fail_too_precise(value, path)
            }
            Node::Array(items) => self.inside(|this| this.check_items(id, items, path)),
            Node::Object(_) => self.inside(|this| this.check_members(id, value, path)),
            _ => true,
        };
        if rule.combines() && self.goes_on(fits) {
            fits &= self.check_combined(id, value, path);
        }
        fits
    }

    /// Whether this walk must refuse, at this rule, what would not arrive as it was sent.
    #[inline]
    pub(super) fn guards_losses(&self, rule: &Rule) -> bool {
        rule.guards_losses && matches!(self.mode, Mode::Clean | Mode::Repair)
    }

    /// Goes one level into a value.
    #[inline]
    pub(super) fn inside(&mut self, check: impl FnOnce(&mut Self) -> bool) -> bool {
        self.depth += 1;
        self.frames += 1;
        let frames_on_value = std::mem::take(&mut self.frames_on_value);
        let fits = check(self);
        self.frames_on_value = frames_on_value;
        self.frames -= 1;
        self.depth -= 1;
        fits
    }

    /// Applies the keywords that lead to further rules, or recalls how that went before.
    fn check_combined(&mut self, id: RuleId, value: &mut Node<'_>, path: &Path<'_>) -> bool {
        let levels = self.options.nesting.max(self.depth);
        if self.frames >= levels.saturating_mul(FRAMES_PER_LEVEL).saturating_add(SPARE_FRAMES) {
            return self.give_up();
        }
        // One pass takes fewer steps than there are bytes, so beyond that, work is being repeated.
        // For a derived type serde would repeat it too, so there it is left to run out of fuel.
        let remembers = !self.rules.is_derived
            && !self.notes_faults
            && self.options.fuel() - self.fuel > self.options.bytes
            && is_container(value);
        let key = (Address::of(value), id, self.mode);
        if remembers && let Some(verdict) = self.verdicts.get(&key) {
            return *verdict;
        }
        // A scalar is free, so that it can meet many rules, but not rules that fan out without end.
        if self.frames_on_value >= FREE_FRAMES && !self.spend(1) {
            return false;
        }
        self.frames += 1;
        self.frames_on_value += 1;
        let fits = self.check_combinators(id, value, path);
        self.frames_on_value -= 1;
        self.frames -= 1;
        if remembers {
            self.verdicts.insert(key, fits);
        }
        fits
    }

    /// Whether a value that is not of the rule's type, or not among its choices, will do after all.
    #[cold]
    fn accept_mistyped(&mut self, rule: &Rule, value: &mut Node<'_>) -> bool {
        match (self.mode, &*value) {
            (Mode::Exact, Node::Number(digits)) => {
                rule.kinds.overlaps(Kinds::INTEGER)
                    && whole_digits(digits).is_some()
                    && rule.is_choice(value)
            }
            (Mode::Repair, _) => self.repair_type(rule, value),
            _ => false,
        }
    }

    #[cold]
    fn fail_mistyped(&mut self, id: RuleId, value: &Node<'_>, path: &Path<'_>) -> bool {
        match value {
            Node::Number(digits)
                if self.mode == Mode::Repair
                    && self.rules[id].kinds.overlaps(Kinds::INTEGER)
                    && may_be_rounded(digits) =>
            {
                let advice = "send an integer this large in plain digits, without `.` or `e`";
                self.fail_with(path, &format!("{} may have been rounded; {advice}", got(value)))
            }
            _ => self.fail_mismatch(id, value, path),
        }
    }

    #[cold]
    fn fail_mismatch(&mut self, id: RuleId, value: &Node<'_>, path: &Path<'_>) -> bool {
        self.fail(path, || Problem::Mismatch { expected: vec![id], got: got(value) })
    }

    #[cold]
    fn fail_too_precise(&mut self, value: &Node<'_>, path: &Path<'_>) -> bool {
        self.fail(path, || Problem::too_precise(value))
    }
}
