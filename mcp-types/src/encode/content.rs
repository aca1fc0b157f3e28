//! Content blocks and resource contents.

use super::{Writer, listing, lower};
use crate::{
    Revision::V2025_06_18,
    model::{Content, ContentKind, PromptMessage, ResourceBody, ResourceContents},
};

pub(super) fn block(w: &mut Writer, content: &Content) {
    lowered_block(w, content, lower::content(w.revision, &content.kind));
}

pub(super) fn prompt_message(w: &mut Writer, message: &PromptMessage) {
    lowered_message(w, message, lower::content(w.revision, &message.content.kind));
}

pub(super) fn sampling_message(w: &mut Writer, message: &PromptMessage) {
    lowered_message(w, message, lower::sampling_content(w.revision, &message.content.kind));
}

fn lowered_message(w: &mut Writer, message: &PromptMessage, stand_in: Option<ContentKind>) {
    let PromptMessage { role, content } = message;
    w.object(|w| {
        w.key("role").value(role);
        lowered_block(w.key("content"), content, stand_in);
    });
}

fn lowered_block(w: &mut Writer, content: &Content, stand_in: Option<ContentKind>) {
    let Content { kind, annotations, meta } = content;
    let media = |w: &mut Writer, kind: &str, data: &[u8], mime_type: &str| {
        w.key("type").raw(kind);
        w.key("mimeType").string(mime_type);
        w.key("data").base64(data);
    };
    w.object(|w| {
        match stand_in.as_ref().unwrap_or(kind) {
            ContentKind::Text(text) => {
                w.raw(r#""type":"text","text":"#);
                w.string(text);
            }
            ContentKind::Image { data, mime_type } => media(w, r#""image""#, data, mime_type),
            ContentKind::Audio { data, mime_type } => media(w, r#""audio""#, data, mime_type),
            ContentKind::Resource(contents) => {
                w.raw(r#""type":"resource""#);
                resource_contents(w.key("resource"), contents);
            }
            ContentKind::Link(link) => {
                // A link and its target share one object, and so one of each of these.
                let mut link = link.clone();
                link.annotations = annotations.as_deref().cloned().or(link.annotations);
                link.labels.meta = meta.clone().or(link.labels.meta);
                w.raw(r#""type":"resource_link""#);
                return listing::resource_members(w, &link, false);
            }
        }
        listing::write_annotations(w, annotations.as_deref());
        w.optional_since(V2025_06_18, "_meta", meta);
    });
}

pub(super) fn resource_contents(w: &mut Writer, contents: &ResourceContents) {
    let ResourceContents { uri, mime_type, body, meta } = contents;
    w.object(|w| {
        w.key("uri").string(uri);
        w.optional("mimeType", mime_type);
        match body {
            ResourceBody::Text(text) => w.key("text").string(text),
            ResourceBody::Blob(data) => w.key("blob").base64(data),
        }
        w.optional_since(V2025_06_18, "_meta", meta);
    });
}
