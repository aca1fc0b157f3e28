//! Content blocks and resource contents.

use serde::{Deserialize, de::Error as _};

use super::{
    Decoded, listing,
    object::Object,
    values::{self, base64, float, string},
};
use crate::{
    json::{DecodeError, JsonText, Node},
    model::{
        Annotations, Content, ContentKind, PromptMessage, ResourceBody, ResourceContents, Role,
    },
};

/// The `type` of a block.
enum BlockType {
    Text,
    Image,
    Audio,
    Resource,
    Link,
}

pub(crate) fn content(node: Node<'_>) -> Decoded<Content> {
    let block_type = match node.get("type").and_then(Node::as_str) {
        Some("text") => BlockType::Text,
        Some("image") => BlockType::Image,
        Some("audio") => BlockType::Audio,
        Some("resource") => BlockType::Resource,
        Some("resource_link") => BlockType::Link,
        Some(_) => return Ok(Content::new(ContentKind::Other(JsonText::from(&node)))),
        None => return Err(values::expected("an object with a `type`", &node)),
    };
    let mut block = Object::new(node)?;
    block.take("type");
    let kind = match block_type {
        // Go leaves out what is empty, here and in a resource.
        BlockType::Text => ContentKind::Text(block.optional("text", string)?.unwrap_or_default()),
        BlockType::Image => ContentKind::Image {
            data: block.required("data", base64)?,
            mime_type: block.required("mimeType", string)?,
        },
        BlockType::Audio => ContentKind::Audio {
            data: block.required("data", base64)?,
            mime_type: block.required("mimeType", string)?,
        },
        BlockType::Resource => {
            ContentKind::Resource(Box::new(block.required("resource", resource_contents)?))
        }
        BlockType::Link => return listing::resource_members(block).map(Content::link),
    };
    Ok(Content {
        kind,
        annotations: block.optional("annotations", annotations)?.map(Box::new),
        meta: block.meta()?,
        extra: block.into_extra()?,
    })
}

pub(crate) fn resource_contents(node: Node<'_>) -> Decoded<ResourceContents> {
    let mut contents = Object::new(node)?;
    let body = match (contents.optional("text", string)?, contents.optional("blob", base64)?) {
        (Some(text), None) => ResourceBody::Text(text),
        (None, Some(bytes)) => ResourceBody::Blob(bytes),
        (None, None) => ResourceBody::Text(String::new()),
        // A sender with one struct for both kinds writes the unused member empty.
        (Some(text), Some(bytes)) if bytes.is_empty() => ResourceBody::Text(text),
        (Some(text), Some(bytes)) if text.is_empty() => ResourceBody::Blob(bytes),
        _ => return Err(DecodeError::custom("expected either `text` or `blob`")),
    };
    Ok(ResourceContents {
        uri: contents.required("uri", string)?,
        mime_type: contents.optional("mimeType", string)?,
        body,
        meta: contents.meta()?,
        extra: contents.into_extra()?,
    })
}

pub(crate) fn prompt_message(node: Node<'_>) -> Decoded<PromptMessage> {
    let mut message = Object::new(node)?;
    Ok(PromptMessage {
        role: message.required("role", Role::deserialize)?,
        content: message.required("content", content)?,
        extra: message.into_extra()?,
    })
}

pub(crate) fn annotations(node: Node<'_>) -> Decoded<Annotations> {
    let mut annotations = Object::new(node)?;
    Ok(Annotations {
        audience: annotations.optional("audience", Vec::<Role>::deserialize)?,
        priority: annotations.optional("priority", float)?,
        last_modified: annotations.optional("lastModified", string)?,
        extra: annotations.into_extra()?,
    })
}
