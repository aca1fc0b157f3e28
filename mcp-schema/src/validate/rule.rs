//! What one schema asks of one value.

use std::ops::{Bound, RangeBounds};

use mcp_types::json::Node;

use super::{
    choices::Choices,
    format::Format,
    kinds::Kinds,
    number::{Number, NumberType},
};
use crate::{
    marks::{Clearable, OptionalGroup},
    pattern::Pattern,
};

/// A rule's place in its [`Rules`](super::rules::Rules).
pub(crate) type RuleId = usize;
/// The rule that allows every value.
pub(crate) const ANY: RuleId = 0;
/// The rule that allows none.
pub(crate) const NEVER: RuleId = 1;

/// The least and the most of something that is counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Count {
    pub least: Option<usize>,
    pub most: Option<usize>,
}

impl Count {
    #[inline]
    pub fn allows(self, count: usize) -> bool {
        self.least.is_none_or(|least| count >= least) && self.most.is_none_or(|most| count <= most)
    }

    /// A character takes one to four bytes, which mostly settles it without counting.
    #[inline]
    pub fn allows_text(self, text: &str) -> bool {
        (self.allows(text.len()) && self.allows(text.len().div_ceil(4)))
            || self.allows(text.chars().count())
    }

    pub fn is_unbounded(self) -> bool {
        self == Self::default()
    }
}

/// An entry of `properties`.
#[derive(Debug)]
pub(crate) struct Property {
    pub name: String,
    pub rule: RuleId,
    pub required: bool,
    /// Whether it leads to a derived type that contains itself.
    pub is_recursive: bool,
    /// Set if `null` means something else here than leaving it out.
    pub clearable: Option<Clearable>,
}

/// An entry of `patternProperties`.
#[derive(Debug)]
pub(crate) struct PatternProperty {
    pub pattern: Pattern,
    pub rule: RuleId,
}

/// `contains`, with `minContains` and `maxContains`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contains {
    pub rule: RuleId,
    pub count: Count,
}

/// `anyOf` or `oneOf`.
#[derive(Debug)]
pub(crate) struct Union {
    pub branches: Vec<RuleId>,
    /// Whether only one branch may fit.
    pub exclusive: bool,
}

/// `if`, and the keywords that can be put as one: `not` and the dependencies of properties.
#[derive(Debug)]
pub(crate) struct Condition {
    pub test: RuleId,
    pub then: RuleId,
    pub otherwise: RuleId,
}

/// One compiled schema. The default allows nothing.
#[derive(Debug, Default)]
pub(crate) struct Rule {
    pub kinds: Kinds,
    pub choices: Option<Choices>,
    /// Whether it falls to this rule to refuse repeated keys and numbers that would lose digits.
    /// Of the rules that see a value, one does.
    pub guards_losses: bool,
    /// Whether it takes free text, as opposed to no strings, listed ones, or those of a format.
    pub takes_text: bool,

    pub minimum: Option<Bound<Number>>,
    pub maximum: Option<Bound<Number>>,
    pub multiple_of: Option<Number>,
    pub number_type: NumberType,

    pub length: Count,
    pub format: Option<Format>,
    pub pattern: Option<Pattern>,

    pub prefix_items: Vec<RuleId>,
    pub items: Option<RuleId>,
    pub item_count: Count,
    pub unevaluated_items: Option<RuleId>,
    pub unique_items: bool,
    pub contains: Option<Contains>,

    /// Sorted by name.
    pub properties: Vec<Property>,
    pub required: Vec<String>,
    /// The indices of the required properties that allow one string, as an enum's tag does.
    pub tags: Vec<usize>,
    pub optional_groups: Vec<OptionalGroup>,
    pub pattern_properties: Vec<PatternProperty>,
    pub additional_properties: Option<RuleId>,
    /// Whether serde would pass over the unknown keys that this rule refuses.
    pub serde_ignores_unknown_keys: bool,
    pub unevaluated_properties: Option<RuleId>,
    pub property_names: Option<RuleId>,
    pub property_count: Count,

    /// `allOf`, and what references lead to.
    pub all_of: Vec<RuleId>,
    pub unions: Vec<Union>,
    pub conditions: Vec<Condition>,
}

impl Rule {
    /// Whether other rules look at the whole value too, and so take care of what is inside it.
    #[inline]
    pub fn delegates(&self) -> bool {
        !self.all_of.is_empty() || !self.unions.is_empty()
    }

    /// Whether it has a keyword that applies further rules to the same value.
    #[inline]
    pub fn combines(&self) -> bool {
        self.delegates()
            || !self.conditions.is_empty()
            || self.unevaluated_properties.is_some()
            || self.unevaluated_items.is_some()
    }

    /// Whether it refuses every key that `properties` does not list.
    pub fn is_closed(&self) -> bool {
        self.additional_properties == Some(NEVER) && self.pattern_properties.is_empty()
    }

    #[inline]
    pub fn property(&self, name: &str) -> Option<&Property> {
        const FEW: usize = 16;
        if self.properties.len() <= FEW {
            return self.properties.iter().find(|property| property.name == name);
        }
        let index = self.properties.binary_search_by(|property| property.name.as_str().cmp(name));
        index.ok().map(|index| &self.properties[index])
    }

    /// Whether its `enum` or `const`, if it has one, lists this value.
    #[inline]
    pub fn is_choice(&self, value: &Node<'_>) -> bool {
        self.choices.as_ref().is_none_or(|choices| choices.contains(value))
    }

    /// The values of its `enum` or `const`.
    pub fn listed_choices(&self) -> &[Node<'static>] {
        self.choices.as_ref().map_or(&[], Choices::listed)
    }

    /// The one choice that a string matches, case aside.
    pub fn recased(&self, value: &Node<'_>) -> Option<&Node<'static>> {
        self.choices.as_ref()?.recased(value)
    }

    /// Whether a value of an allowed type is within the bounds that do not look inside it.
    #[inline]
    pub fn bounds_allow(&self, value: &Node<'_>) -> bool {
        match value {
            Node::Number(digits) => self.allows_number(digits),
            Node::String(text) => self.allows_text(text),
            Node::Array(items) => self.item_count.allows(items.len()),
            Node::Object(members) => self.property_count.allows(members.len()),
            Node::Null | Node::Bool(_) => true,
        }
    }

    /// Whether it reads through a string.
    #[inline]
    pub fn matches_text(&self) -> bool {
        self.format.is_some() || self.pattern.is_some()
    }

    #[inline]
    pub fn bounds_numbers(&self) -> bool {
        self.minimum.is_some() || self.maximum.is_some() || self.multiple_of.is_some()
    }

    #[inline]
    fn allows_text(&self, text: &str) -> bool {
        self.length.allows_text(text)
            && self.format.is_none_or(|format| format.matches(text))
            && self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(text))
    }

    #[inline]
    fn allows_number(&self, digits: &str) -> bool {
        if !self.bounds_numbers() {
            return true;
        }
        let number = Number::parse(digits);
        let minimum = self.minimum.unwrap_or(Bound::Unbounded);
        let maximum = self.maximum.unwrap_or(Bound::Unbounded);
        (minimum, maximum).contains(&number)
            && self.multiple_of.is_none_or(|step| number.is_multiple_of(step))
    }
}
