//! What things are called in Rust, and in which order they are written.

use heck::{ToSnakeCase, ToUpperCamelCase};

use super::item::{Field, Type};

/// Names for types that the schemas leave unnamed, by `Holder.key` or by `key` alone.
const UNNAMED: &[(&str, &str)] = &[
    ("CallToolResult.content", "ContentBlock"),
    ("CreateMessageResult.content", "SamplingContent"),
    ("ElicitResult.content", "ElicitValue"),
    ("JsonRpcError.error", "ErrorObject"),
    ("NumberSchema.type", "NumberType"),
    ("PromptMessage.content", "ContentBlock"),
    ("SamplingMessage.content", "SamplingContent"),
    ("StringSchema.format", "StringFormat"),
    ("_meta", "RequestMetaObject"),
    ("action", "ElicitAction"),
    ("annotations", "Annotations"),
    ("anyOf", "EnumOption"),
    ("argument", "CompletionArgument"),
    ("cacheScope", "CacheScope"),
    ("completion", "Completion"),
    ("contents", "ResourceBody"),
    ("context", "CompletionContext"),
    ("includeContext", "IncludeContext"),
    ("oneOf", "EnumOption"),
    ("ref", "CompletionReference"),
    ("requestedSchema", "RequestedSchema"),
    ("resource", "ResourceBody"),
    ("taskSupport", "TaskSupport"),
];

/// What a variant's name leaves out of its type's name, since the union's name says it.
const VARIANT_SUFFIXES: &[&str] = &[
    "Content",
    "Notification",
    "Params",
    "Reference",
    "Request",
    "ResourceContents",
    "Result",
    "Schema",
    "Task",
];

/// Keys that lead a struct and its constructor, in this order.
const LEADING_KEYS: &[&str] = &[
    "jsonrpc",
    "id",
    "method",
    "type",
    "resultType",
    "taskId",
    "status",
    "uri",
    "uriTemplate",
    "name",
    "role",
    "level",
    "code",
    "progressToken",
    "protocolVersion",
];

/// The module and the feature of a revision or an extension.
pub fn module(schema: &str) -> String {
    let prefix = if schema.starts_with("ext-") { "" } else { "v" };
    format!("{prefix}{}", schema.replace('-', "_"))
}

/// The type of a schema's definition.
pub fn definition(name: &str) -> String {
    match name {
        // A glob import would otherwise hide the standard library's.
        "Result" => "BaseResult".to_owned(),
        "Error" => "ErrorObject".to_owned(),
        _ => name.replace("JSONRPC", "JsonRpc").to_upper_camel_case(),
    }
}

/// The type that the schema writes in place at `key` of `holder`.
pub fn unnamed(holder: &str, key: &str) -> String {
    let qualified = format!("{holder}.{key}");
    if let Some((_, name)) = UNNAMED.iter().find(|(at, _)| *at == qualified || *at == key) {
        return (*name).to_owned();
    }
    let word = key.to_upper_camel_case();
    let stem = |suffix| holder.strip_suffix(suffix);
    if let Some(stem) = stem("Capabilities").or(stem("Capability")) {
        format!("{stem}{word}Capability")
    } else if let Some(stem) = stem("ResultResponse") {
        format!("{stem}Outcome")
    } else if key == "error" {
        format!("{holder}Object")
    } else {
        format!("{}{word}", stem("Object").unwrap_or(holder))
    }
}

/// The variant of a union that holds `ty`.
pub fn variant(ty: &Type) -> String {
    let name = match ty {
        Type::Named(name) if name == "BaseResult" => return "Empty".to_owned(),
        Type::Named(name) => name,
        Type::List(_) => return "List".to_owned(),
        scalar => return format!("{scalar:?}"),
    };
    if let Some(rest) = name.strip_prefix("JsonRpc") {
        return rest.to_owned();
    }
    let stem = VARIANT_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    stem.strip_prefix("ElicitRequest").unwrap_or(stem).to_owned()
}

/// The field for a JSON key.
pub fn field(key: &str) -> String {
    match key {
        "type" => "kind".to_owned(),
        "ref" => "reference".to_owned(),
        "enum" => "values".to_owned(),
        "const" => "value".to_owned(),
        _ => key.trim_start_matches("io.modelcontextprotocol/").to_snake_case(),
    }
}

/// The unit type that stands for a fixed string.
pub fn literal(text: &str) -> String {
    match text {
        "2.0" => "JsonRpc2".to_owned(),
        _ => text.to_upper_camel_case(),
    }
}

/// Puts what identifies a value first, then what is required, and `_meta` last.
pub fn sort_fields(fields: &mut [Field]) {
    fields.sort_by_key(|Field { key, required, .. }| {
        let rank = LEADING_KEYS.iter().position(|leading| leading == key);
        let is_cache_hint = matches!(key.as_str(), "cacheScope" | "ttlMs");
        (key == "_meta", !required, rank.unwrap_or(usize::MAX), is_cache_hint, key.clone())
    });
}
