//! Entries of lists, which a server encodes once and shares.

use super::{Writer, lower, object};
use crate::{
    Revision::{self, V2025_03_26, V2025_06_18, V2025_11_25},
    json::JsonText,
    model::{
        Annotations, Icon, Labels, PromptArgument, PromptInfo, ResourceInfo, ServerInfo, Theme,
        ToolHints, ToolInfo,
    },
};

/// A tool's entry in `tools/list`.
pub fn tool(revision: Revision, tool: &ToolInfo) -> JsonText {
    let ToolInfo { labels, input_schema, output_schema, hints } = tool;
    let ToolHints { read_only, destructive, idempotent, open_world } = hints;
    object(revision, |w| {
        write_labels(w, labels);
        w.key("inputSchema").value(input_schema);
        match output_schema {
            Some(schema) if lower::wraps_output(revision) && !lower::is_object_schema(schema) => {
                w.key("outputSchema").value(&lower::wrapped_schema(schema));
            }
            _ => w.optional_since(V2025_06_18, "outputSchema", output_schema),
        }
        // For one revision, a tool's title was an annotation.
        let title = labels.title.as_ref().filter(|_| revision == V2025_03_26);
        if w.since(V2025_03_26) && (title.is_some() || *hints != ToolHints::default()) {
            w.key("annotations").object(|w| {
                w.optional("title", &title);
                w.optional("readOnlyHint", read_only);
                w.optional("destructiveHint", destructive);
                w.optional("idempotentHint", idempotent);
                w.optional("openWorldHint", open_world);
            });
        }
    })
}

/// A prompt's entry in `prompts/list`.
pub fn prompt(revision: Revision, prompt: &PromptInfo) -> JsonText {
    let PromptInfo { labels, arguments } = prompt;
    object(revision, |w| {
        write_labels(w, labels);
        w.key("arguments").array(arguments, |w, argument| {
            let PromptArgument { name, title, description, required } = argument;
            w.object(|w| {
                w.key("name").string(name);
                w.optional_since(V2025_06_18, "title", title);
                w.optional("description", description);
                w.key("required").value(required);
            });
        });
    })
}

/// A resource's entry in `resources/list`.
pub fn resource(revision: Revision, resource: &ResourceInfo) -> JsonText {
    object(revision, |w| resource_members(w, resource, false))
}

/// A template's entry in `resources/templates/list`.
pub fn template(revision: Revision, template: &ResourceInfo) -> JsonText {
    object(revision, |w| resource_members(w, template, true))
}

pub(super) fn resource_members(w: &mut Writer, resource: &ResourceInfo, is_template: bool) {
    let ResourceInfo { uri, labels, mime_type, size, annotations } = resource;
    w.key(if is_template { "uriTemplate" } else { "uri" }).string(uri);
    write_labels(w, labels);
    w.optional("mimeType", mime_type);
    w.optional("size", &size.filter(|_| !is_template));
    write_annotations(w, annotations.as_ref());
}

pub(super) fn server(revision: Revision, server: &ServerInfo) -> JsonText {
    let ServerInfo { name, version, title, description, website_url, icons } = server;
    object(revision, |w| {
        w.key("name").string(name);
        w.key("version").string(version);
        w.optional_since(V2025_06_18, "title", title);
        w.optional_since(V2025_11_25, "description", description);
        w.optional_since(V2025_11_25, "websiteUrl", website_url);
        write_icons(w, icons);
    })
}

fn write_labels(w: &mut Writer, labels: &Labels) {
    let Labels { name, title, description, icons, meta } = labels;
    w.key("name").string(name);
    w.optional_since(V2025_06_18, "title", title);
    w.optional("description", description);
    write_icons(w, icons);
    w.optional_since(V2025_06_18, "_meta", meta);
}

pub(super) fn write_annotations(w: &mut Writer, annotations: Option<&Annotations>) {
    if let Some(Annotations { audience, priority, last_modified }) = annotations {
        w.key("annotations").object(|w| {
            w.optional("audience", audience);
            w.share("priority", *priority);
            w.optional_since(V2025_06_18, "lastModified", last_modified);
        });
    }
}

fn write_icons(w: &mut Writer, icons: &[Icon]) {
    if icons.is_empty() || !w.since(V2025_11_25) {
        return;
    }
    w.key("icons").array(icons, |w, Icon { src, mime_type, sizes, theme }| {
        let theme = theme.map(|theme| match theme {
            Theme::Light => "light",
            Theme::Dark => "dark",
        });
        w.object(|w| {
            w.key("src").string(src);
            w.optional("mimeType", mime_type);
            w.optional("sizes", sizes);
            w.optional("theme", &theme);
        });
    });
}
