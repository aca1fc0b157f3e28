//! What is asked even of arguments that no schema checks: that they arrive as they were sent.

use mcp_types::json::Node;

use super::{
    fault::{Faults, Path, Problem, got},
    number::NumberType,
};

/// The faults of arguments that are no object, that repeat a key, or that have a number which
/// would lose digits in a `serde_json::Value`. The last is no fault if the handler `keeps_digits`.
pub(crate) fn faults(arguments: &Node<'_>, keeps_digits: bool) -> Faults {
    let mut faults = Faults::default();
    if !arguments.is_object() {
        let text = format!("expected an object, got {}", got(arguments));
        faults.add(&Path::Root, || Problem::Other(text));
    }
    walk(arguments, &Path::Root, keeps_digits, &mut faults);
    faults
}

fn walk(value: &Node<'_>, path: &Path<'_>, keeps_digits: bool, faults: &mut Faults) {
    match value {
        Node::Number(digits) if !keeps_digits && !NumberType::Json.holds(digits) => {
            faults.add(path, || Problem::too_precise(value));
        }
        Node::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                walk(item, &Path::Index(path, index), keeps_digits, faults);
            }
        }
        Node::Object(members) => {
            // A hook and the handler could each go by a different one of the two.
            if let Some(key) = value.repeated_key() {
                faults.add(&Path::Key(path, key), Problem::repeated_key);
            }
            for (key, member) in members {
                walk(member, &Path::Key(path, key), keeps_digits, faults);
            }
        }
        _ => {}
    }
}
