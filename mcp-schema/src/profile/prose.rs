//! Constraints in words, for hosts that drop keywords and for messages about bad arguments.

use std::fmt::Display;

use serde_json::Value;

use crate::walk::{Object, integer_range, list};

/// "from 1 to 5", "at least 1" or "at most 5".
pub(crate) fn range(least: Option<impl Display>, most: Option<impl Display>) -> Option<String> {
    Some(match (least.map(|n| n.to_string()), most.map(|n| n.to_string())) {
        (Some(least), Some(most)) if least == most => format!("exactly {least}"),
        (Some(least), Some(most)) => format!("from {least} to {most}"),
        (Some(least), None) => format!("at least {least}"),
        (None, Some(most)) => format!("at most {most}"),
        (None, None) => return None,
    })
}

/// How the sentences begin that stand in for keywords which `portable` drops.
const STAND_INS: [&str; 9] = [
    "Greater than ",
    "Less than ",
    "A multiple of ",
    "Not: ",
    "Format: ",
    "No repeats",
    "In order: ",
    "Keys match `",
    "Needs `",
];

/// The constraints of a schema that only its description states.
pub(crate) fn stand_ins(schema: &Object) -> Vec<&str> {
    let text = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let starts = STAND_INS.iter().flat_map(|start| text.match_indices(start));
    let sentences = starts.filter_map(|(at, _)| text[at..].lines().next()?.split(". ").next());
    sentences.map(|sentence| sentence.trim_end_matches('.')).collect()
}

/// The default of a schema, which under `openai-strict` only its description states.
pub(crate) fn stated_default(schema: &Object) -> Option<Value> {
    let in_words = || {
        let (_, text) = schema.get("description")?.as_str()?.rsplit_once("Default: ")?;
        let text = text.rsplit_once(" One of: ").map_or(text, |(default, _)| default);
        super::parse(text.strip_suffix('.')?.as_bytes()).ok()
    };
    schema.get("default").cloned().or_else(in_words).filter(|default| !default.is_null())
}

/// States a schema's `enum` in its description.
pub(super) fn describe_choices(schema: &mut Object) {
    let choices: Vec<String> =
        list(schema, "enum").iter().map(|one| sorted(one).to_string()).collect();
    add_sentence(schema, &format!("One of: {}", choices.join(", ")));
}

/// Puts back the keywords that `portable` has left to the description, so that they can be compared.
pub(crate) fn restore_keywords(schema: &mut Object) {
    let Some(Value::String(text)) = schema.get("description").cloned() else { return };
    let after = |start| text.rsplit_once(start).map(|(_, rest)| rest);
    let mut restored = Object::new();
    let choices = after("One of: ").and_then(|rest| rest.strip_suffix('.'));
    if let Some(Ok(choices)) =
        choices.map(|choices| super::parse(format!("[{choices}]").as_bytes()))
    {
        restored.insert("enum".into(), choices);
    }
    if let Some((pattern, _)) = after("Matches `").and_then(|rest| rest.rsplit_once("`.")) {
        restored.insert("pattern".into(), pattern.into());
    }
    for (start, least, most) in
        [("Length: ", "minLength", "maxLength"), ("Items: ", "minItems", "maxItems")]
    {
        let range = after(start).and_then(|rest| rest.split('.').next()).unwrap_or_default();
        let bounds = match range.split(' ').collect::<Vec<_>>()[..] {
            ["exactly", both] => vec![(least, both), (most, both)],
            ["from", low, "to", high] => vec![(least, low), (most, high)],
            ["at", "least", low] => vec![(least, low)],
            ["at", "most", high] => vec![(most, high)],
            _ => Vec::new(),
        };
        for (keyword, digits) in bounds {
            restored.extend(digits.parse::<u64>().map(|bound| (keyword.into(), bound.into())));
        }
    }
    for (keyword, value) in restored {
        schema.entry(keyword).or_insert(value);
    }
}

/// JSON that does not depend on whether maps keep their order.
fn sorted(value: &Value) -> Value {
    let mut value = value.clone();
    value.sort_all_objects();
    value
}

/// Adds text to a schema's description.
pub(crate) fn append(schema: &mut Object, separator: &str, sentence: &str) {
    let text = match schema.get("description").and_then(Value::as_str) {
        Some(earlier) => format!("{earlier}{separator}{sentence}"),
        None => sentence.to_owned(),
    };
    schema.insert("description".into(), text.into());
}

/// States a schema's bounds, format and default in its description.
pub(crate) fn describe_constraints(schema: &mut Object) {
    let format = schema.get("format").and_then(Value::as_str);
    let implied = format.and_then(integer_range);
    let chosen = |keyword, implied: Option<f64>| {
        schema.get(keyword).filter(|bound| bound.as_f64() != implied)
    };
    let least = chosen("minimum", implied.map(|range| range.least as f64));
    let most = chosen("maximum", implied.map(|range| range.most as f64));
    let between = |least, most| range(schema.get(least), schema.get(most));
    let shown = |keyword| schema.get(keyword).filter(|value| !value.is_null());
    let text_format = format.filter(|_| schema.get("type").is_some_and(|kind| kind == "string"));

    let sentences = [
        range(least, most).map(|range| format!("{}{}", range[..1].to_uppercase(), &range[1..])),
        shown("exclusiveMinimum").map(|bound| format!("Greater than {bound}")),
        shown("exclusiveMaximum").map(|bound| format!("Less than {bound}")),
        shown("multipleOf").map(|step| format!("A multiple of {step}")),
        between("minLength", "maxLength").map(|range| format!("Length: {range}")),
        shown("pattern").and_then(Value::as_str).map(|pattern| format!("Matches `{pattern}`")),
        shown("not").and_then(|not| not.get("const")).map(|one| format!("Not: {}", sorted(one))),
        text_format.map(|format| match format {
            "partial-date-time" => "Format: 2026-07-28T09:30:00, without a time zone".into(),
            "partial-time" => "Format: 09:30:00".into(),
            _ => format!("Format: {format}"),
        }),
        between("minItems", "maxItems").map(|range| format!("Items: {range}")),
        shown("uniqueItems").filter(|unique| **unique == true).map(|_| "No repeats".to_owned()),
        list(schema, "examples").first().map(|example| format!("Example: {}", sorted(example))),
        shown("default").map(|default| format!("Default: {}", sorted(default))),
    ];
    for sentence in sentences.into_iter().flatten() {
        add_sentence(schema, &sentence);
    }
}

/// Ends a schema's description with one more sentence.
pub(crate) fn add_sentence(schema: &mut Object, sentence: &str) {
    let earlier = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let separator = match earlier.chars().last() {
        _ if earlier.lines().last().is_some_and(|line| line.starts_with("- ")) => "\n",
        Some('.' | '!' | '?' | ':') => " ",
        _ if earlier.contains('\n') => "\n",
        _ => ". ",
    };
    append(schema, separator, &format!("{sentence}."));
}
