//! What the specification says in its prose or its TypeScript source, and its JSON Schemas lose.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    item::{Shape, Type},
    spec::{elements, reference},
};

/// The key that tells results apart, from 2026-07-28.
pub const RESULT_TYPE: &str = "resultType";

/// The definition to use in place of the schema's.
pub fn definition(name: &str) -> Option<Shape> {
    let strings = |values: &[&str], open| Shape::Enum {
        values: values.iter().map(|&value| value.to_owned()).collect(),
        open,
    };
    match name {
        "ResultType" => Some(strings(&["complete", "input_required"], true)),
        // By severity, where the schemas sort by name.
        "LoggingLevel" => Some(strings(
            &["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"],
            false,
        )),
        _ => plain_json(name).map(Shape::Alias),
    }
}

/// Definitions that stand for any JSON. The schemas omit `null` and fractions from them.
pub fn plain_json(name: &str) -> Option<Type> {
    match name {
        "JsonValue" => Some(Type::Any),
        "JsonObject" | "MetaObject" => Some(Type::object()),
        _ => None,
    }
}

/// The type of a string, which for some keys is more than any text.
pub fn string(key: &str) -> Type {
    match key {
        RESULT_TYPE => Type::Named("ResultType".to_owned()),
        "protocolVersion"
        | "io.modelcontextprotocol/protocolVersion"
        | "supportedVersions"
        | "supported"
        | "requested" => Type::Version,
        _ => Type::String,
    }
}

/// The type of an integer. A form can ask for any number, so its answer can hold a fraction.
pub fn integer(holder: &str) -> Type {
    if holder == "ElicitValue" { Type::Number } else { Type::Integer }
}

/// Whether a struct keeps undeclared keys although its schema does not mention them.
pub fn is_open(name: &str) -> bool {
    let suffixes = [
        "MetaObject",
        "Capabilities",
        "InputSchema",
        "OutputSchema",
        "RequestedSchema",
        "SubscriptionFilter",
    ];
    suffixes.iter().any(|suffix| name.ends_with(suffix))
}

/// Whether a struct is a request inside a result. These keep undeclared keys too: an official
/// example gives one an `id`.
pub fn is_input_request(name: &str, definitions: &BTreeMap<String, Value>) -> bool {
    let members =
        definitions.get("InputRequest").map_or(&[][..], |union| elements(&union["anyOf"]));
    members.iter().any(|member| reference(member) == Some(name))
}

/// Whether a union is the `result` of a response. These get a variant for any other result, which
/// the schema admits through `InputRequiredResult`, and which extensions send.
pub fn is_outcome(name: &str) -> bool {
    name.ends_with("Outcome")
}

/// The `resultType` that marks a result as something other than complete.
pub fn result_type(name: &str) -> Option<&'static str> {
    (name == "InputRequiredResult").then_some("input_required")
}
