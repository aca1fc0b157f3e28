//! What an older client gets in place of something that its revision cannot hold.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::{
    Revision::{self, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28},
    json::{JsonText, Node},
    jsonrpc::code,
    model::{Content, ContentKind, Question, ResourceBody, ResourceContents, ResourceInfo},
};

/// The stand-in for a block in a result, if it needs one.
pub(super) fn content(revision: Revision, kind: &ContentKind) -> Option<ContentKind> {
    match kind {
        ContentKind::Audio { data, mime_type } if revision < V2025_03_26 => {
            let blob = ResourceContents::blob("audio://embedded", data.clone());
            Some(ContentKind::Resource(Box::new(blob.mime_type(mime_type))))
        }
        ContentKind::Link(link) if revision < V2025_06_18 => Some(link_as_text(link)),
        // A type that is not known is newer than these, whose clients refuse the whole result for it.
        ContentKind::Other(block) if revision < V2026_07_28 => Some(block_as_text(block)),
        _ => None,
    }
}

/// The stand-in for a block in a sampling message, which holds no resources in any revision.
pub(super) fn sampling_content(revision: Revision, kind: &ContentKind) -> Option<ContentKind> {
    let omitted = |what: &str| ContentKind::Text(format!("[{what} omitted]"));
    match kind {
        ContentKind::Audio { mime_type, .. } if revision < V2025_03_26 => Some(omitted(mime_type)),
        ContentKind::Link(link) => Some(link_as_text(link)),
        ContentKind::Resource(resource) => Some(match &resource.body {
            ResourceBody::Text(text) => ContentKind::Text(text.clone()),
            ResourceBody::Blob(_) => omitted(&resource.uri),
        }),
        // These are `tool_use` and `tool_result`, or something newer.
        ContentKind::Other(block) if revision < V2025_11_25 => Some(block_as_text(block)),
        ContentKind::Other(block) if wraps_output(revision) => with_wrapped_output(block),
        _ => None,
    }
}

/// A `tool_result` block with its structured value inside `{"result": …}`, if that is no object.
fn with_wrapped_output(block: &JsonText) -> Option<ContentKind> {
    let Ok(Node::Object(mut members)) = block.to_node() else {
        return None;
    };
    let (_, value) = members.iter_mut().find(|(key, _)| key == "structuredContent")?;
    if value.is_object() {
        return None;
    }
    *value = Node::Object(vec![("result".into(), std::mem::take(value))]);
    Some(ContentKind::Other(JsonText::from(&Node::Object(members))))
}

/// The text that stands for several blocks, where an answer holds only one.
pub(super) fn one_block(blocks: &[Content]) -> Content {
    let as_text = |block: &Content| {
        let oldest = sampling_content(Revision::V2024_11_05, &block.kind);
        match oldest.as_ref().unwrap_or(&block.kind) {
            ContentKind::Text(text) => text.clone(),
            _ => "[image omitted]".to_owned(),
        }
    };
    Content::text(blocks.iter().map(as_text).collect::<String>())
}

fn block_as_text(block: &JsonText) -> ContentKind {
    ContentKind::Text(block.as_str().to_owned())
}

fn link_as_text(link: &ResourceInfo) -> ContentKind {
    ContentKind::Text(format!("{}: {}", link.labels.name, link.uri))
}

pub(super) fn error_code(revision: Revision, code: i32) -> i32 {
    match code {
        code::RESOURCE_NOT_FOUND if revision >= V2026_07_28 => code::INVALID_PARAMS,
        other => other,
    }
}

/// Whether this revision has structured output, but only of objects.
pub(super) fn wraps_output(revision: Revision) -> bool {
    (V2025_06_18..V2026_07_28).contains(&revision)
}

/// Whether a schema says at its root that it allows only objects.
pub fn is_object_schema(schema: &Value) -> bool {
    schema["type"] == "object"
}

/// The schema of `{"result": value}`. Definitions stay at the root, where references find them.
pub(super) fn wrapped_schema(schema: &Value) -> Value {
    let mut inner = schema.as_object().cloned().unwrap_or_default();
    let mut outer = Map::new();
    for key in ["$schema", "$defs", "definitions"] {
        outer.extend(inner.remove_entry(key));
    }
    outer.insert("type".into(), json!("object"));
    outer.insert("properties".into(), json!({ "result": inner }));
    outer.insert("required".into(), json!(["result"]));
    let mut wrapped = Value::Object(outer);
    move_references(&mut wrapped);
    wrapped
}

fn move_references(schema: &mut Value) {
    match schema {
        Value::Object(members) => {
            if let Some(Value::String(target)) = members.get_mut("$ref")
                && (target == "#" || target.starts_with("#/"))
                && !(target.starts_with("#/$defs/") || target.starts_with("#/definitions/"))
            {
                target.insert_str(1, "/properties/result");
            }
            members.values_mut().for_each(move_references);
        }
        Value::Array(items) => items.iter_mut().for_each(move_references),
        _ => {}
    }
}

/// Whether a revision has a way to put this question at all.
pub fn can_ask(revision: Revision, question: &Question) -> bool {
    match question {
        Question::Form { schema, .. } => {
            let mut fields = schema["properties"].as_object().into_iter().flat_map(Map::values);
            let multiple_choice = fields.any(|field| field["type"] == "array");
            revision >= if multiple_choice { V2025_11_25 } else { V2025_06_18 }
        }
        Question::Url { .. } => revision >= V2025_11_25,
        Question::Sampling(_) | Question::Roots => true,
    }
}

/// The first forms had `enumNames` for titled choices, and defaults only on booleans.
pub(super) fn form(revision: Revision, schema: &Value) -> Cow<'_, Value> {
    let Some(root) = schema.as_object().filter(|_| revision < V2025_11_25) else {
        return Cow::Borrowed(schema);
    };
    let mut root = root.clone();
    root.remove("$schema");
    let fields = root.get_mut("properties").and_then(Value::as_object_mut);
    for field in fields.into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
        if let Some(Value::Array(choices)) = field.remove("oneOf") {
            let column = |key| choices.iter().map(|choice| choice[key].clone()).collect();
            field.insert("enum".into(), column("const"));
            field.insert("enumNames".into(), column("title"));
        }
        if field.get("type").is_none_or(|kind| kind != "boolean") {
            field.remove("default");
        }
    }
    Cow::Owned(root.into())
}
