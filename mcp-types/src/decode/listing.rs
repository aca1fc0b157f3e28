//! Pages of lists, and their entries.

use serde_json::json;

use super::{
    Decoded,
    content::annotations,
    object::Object,
    result::cache_hint,
    values::{boolean, count, schema, string, strings},
};
use crate::{
    json::Node,
    model::{
        CacheHint, Extra, Icon, Labels, Page, PromptArgument, PromptInfo, ResourceInfo, ServerInfo,
        Theme, ToolHints, ToolInfo,
    },
};

/// The result of `tools/list`, and how long it may be kept.
pub fn tools(result: Node<'_>) -> Decoded<(Page<ToolInfo>, Option<CacheHint>)> {
    page(result, "tools", tool)
}

/// The result of `prompts/list`, and how long it may be kept.
pub fn prompts(result: Node<'_>) -> Decoded<(Page<PromptInfo>, Option<CacheHint>)> {
    page(result, "prompts", prompt)
}

/// The result of `resources/list`, and how long it may be kept.
pub fn resources(result: Node<'_>) -> Decoded<(Page<ResourceInfo>, Option<CacheHint>)> {
    page(result, "resources", resource)
}

/// The result of `resources/templates/list`, and how long it may be kept.
pub fn templates(result: Node<'_>) -> Decoded<(Page<ResourceInfo>, Option<CacheHint>)> {
    page(result, "resourceTemplates", resource)
}

fn page<T>(
    result: Node<'_>,
    key: &str,
    entry: fn(Node<'_>) -> Decoded<T>,
) -> Decoded<(Page<T>, Option<CacheHint>)> {
    let mut result = Object::new(result)?;
    let page = Page::new(result.list(key, entry)?, result.optional("nextCursor", string)?);
    Ok((page, cache_hint(&mut result)?))
}

pub(crate) fn tool(node: Node<'_>) -> Decoded<ToolInfo> {
    let mut tool = Object::new(node)?;
    let mut labels = labels(&mut tool)?;
    // For one revision, a tool's title was an annotation.
    if labels.title.is_none() {
        let title = tool.get("annotations").and_then(|annotations| annotations.get("title"));
        labels.title = title.and_then(Node::as_str).map(str::to_owned);
    }
    let (hints, extra_hints) = tool.optional("annotations", tool_hints)?.unwrap_or_default();
    let input_schema = tool.optional("inputSchema", schema)?;
    Ok(ToolInfo {
        labels,
        input_schema: input_schema.unwrap_or_else(|| json!({"type": "object"})),
        output_schema: tool.optional("outputSchema", schema)?,
        hints,
        extra_hints,
        extra: tool.into_extra()?,
    })
}

fn tool_hints(node: Node<'_>) -> Decoded<(ToolHints, Extra)> {
    let mut annotations = Object::new(node)?;
    // Without a hint the most careful value holds, so one that is no boolean need not cost the list.
    let mut hint = |key| annotations.optional(key, boolean).ok().flatten();
    let hints = ToolHints {
        read_only: hint("readOnlyHint"),
        destructive: hint("destructiveHint"),
        idempotent: hint("idempotentHint"),
        open_world: hint("openWorldHint"),
    };
    Ok((hints, annotations.into_extra()?))
}

pub(crate) fn prompt(node: Node<'_>) -> Decoded<PromptInfo> {
    let mut prompt = Object::new(node)?;
    Ok(PromptInfo {
        labels: labels(&mut prompt)?,
        arguments: prompt.list("arguments", prompt_argument)?,
        extra: prompt.into_extra()?,
    })
}

pub(crate) fn prompt_argument(node: Node<'_>) -> Decoded<PromptArgument> {
    let mut argument = Object::new(node)?;
    Ok(PromptArgument {
        name: argument.required("name", string)?,
        title: argument.optional("title", string)?,
        description: argument.optional("description", string)?,
        required: argument.flag("required")?,
        extra: argument.into_extra()?,
    })
}

/// A resource or a resource template.
pub(crate) fn resource(node: Node<'_>) -> Decoded<ResourceInfo> {
    resource_members(Object::new(node)?)
}

pub(super) fn resource_members(mut resource: Object<'_>) -> Decoded<ResourceInfo> {
    let template = resource.optional("uriTemplate", string)?;
    let is_template = template.is_some();
    let uri = match template {
        Some(template) => {
            resource.take("uri");
            template
        }
        None => resource.required("uri", string)?,
    };
    let name = resource.optional("name", string)?.unwrap_or_else(|| uri.clone());
    Ok(ResourceInfo {
        uri,
        labels: named_labels(name, &mut resource)?,
        mime_type: resource.optional("mimeType", string)?,
        size: resource.optional("size", count)?,
        annotations: resource.optional("annotations", annotations)?,
        is_template,
        extra: resource.into_extra()?,
    })
}

/// The name and version of a server or a client.
pub(crate) fn implementation(node: Node<'_>) -> Decoded<ServerInfo> {
    let mut info = Object::new(node)?;
    Ok(ServerInfo {
        name: info.optional("name", string)?.unwrap_or_default(),
        version: info.optional("version", version)?.unwrap_or_default(),
        title: info.optional("title", string)?,
        description: info.optional("description", string)?,
        website_url: info.optional("websiteUrl", string)?,
        icons: info.list("icons", icon)?,
    })
}

/// A version that was read from a YAML file can be a number.
fn version(node: Node<'_>) -> Decoded<String> {
    match node {
        Node::Number(digits) => Ok(digits.into_owned()),
        other => string(other),
    }
}

fn labels(entry: &mut Object<'_>) -> Decoded<Labels> {
    let name = entry.required("name", string)?;
    named_labels(name, entry)
}

fn named_labels(name: String, entry: &mut Object<'_>) -> Decoded<Labels> {
    Ok(Labels {
        name,
        title: entry.optional("title", string)?,
        description: entry.optional("description", string)?,
        icons: entry.list("icons", icon)?,
        meta: entry.meta()?,
    })
}

pub(crate) fn icon(node: Node<'_>) -> Decoded<Icon> {
    let mut icon = Object::new(node)?;
    let theme = match icon.optional("theme", string)?.as_deref() {
        Some("light") => Some(Theme::Light),
        Some("dark") => Some(Theme::Dark),
        _ => None,
    };
    Ok(Icon {
        src: icon.required("src", string)?,
        mime_type: icon.optional("mimeType", string)?,
        sizes: icon.optional("sizes", icon_sizes)?,
        theme,
        extra: icon.into_extra()?,
    })
}

/// Some servers write the sizes as one string, as HTML does.
fn icon_sizes(node: Node<'_>) -> Decoded<Vec<String>> {
    match node.as_str() {
        Some(sizes) => Ok(sizes.split_whitespace().map(str::to_owned).collect()),
        None => strings(node),
    }
}
