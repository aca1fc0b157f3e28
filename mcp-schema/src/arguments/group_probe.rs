//! Finds out whether serde would drop a `#[serde(flatten)] Option<Struct>` that a call has given.
//!
//! serde makes it `None` on any error, and a field's own `Deserialize` can reject what fits the
//! schema. So the types are tried on a copy in which each such struct ends with one of its keys a
//! second time. A struct that does not complain of that has failed earlier.

use std::collections::BTreeSet;

use mcp_types::json::Node;

use super::{
    param::Param,
    reader::{Reader, Source},
    type_probe::sample::Objection,
};
use crate::validate::{check::Sighting, value::with_keys_twice};

/// What a type objects to in a group that it would drop.
pub(super) fn hidden_objection(
    sightings: &[Sighting],
    arguments: &Node<'_>,
    sources: &[Source],
    params: &[Param],
) -> Option<String> {
    let mut chosen = BTreeSet::new();
    for sighting in sightings {
        if let Sighting::GroupMember(address) = sighting {
            chosen.insert(*address);
        }
    }
    if chosen.is_empty() {
        return None;
    }
    let mut reader = Reader::new(sources, with_keys_twice(arguments, &chosen, |_| Node::Null));
    let mut groups_read = 0;
    let mut reason = None;
    for (source, param) in sources.iter().zip(params) {
        let trial = (param.try_sample)((&reader.take_value(source)).into());
        // Then nothing is hidden: decoding will say what is wrong.
        if !trial.is_read {
            return None;
        }
        for objection in trial.objections {
            match objection {
                Objection::DuplicateField(_) => groups_read += 1,
                Objection::Other(text) => reason = reason.or(Some(text)),
                _ => {}
            }
        }
    }
    reason.filter(|_| groups_read < chosen.len())
}
