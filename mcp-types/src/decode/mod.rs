//! Reads the [`model`](crate::model) from what a peer of any revision sent.
//!
//! It mirrors [`encode`](crate::encode), but is lenient where the meaning is certain:
//!
//! - A member that the model has no field for is kept in an [`Extra`](crate::model::Extra), and a
//!   content block of an unknown type as [`ContentKind::Other`](crate::model::ContentKind::Other).
//! - A member that is `null` is absent, and `[]` is an empty object.
//! - A missing `text` is empty, and a tool's hint that is no boolean is absent.
//! - An integer may be written as `12.0`, and Base64 may have line breaks or lack its padding.
//!
//! Anything else that is wrong is an error that names its path.
//!
//! ```
//! use mcp_types::{decode, json::Node};
//!
//! let sent = br#"{"content":[{"type":"text","text":"3","annotations":null}],"took":12}"#;
//! let result = decode::tool_result(Node::parse(sent, 8)?)?;
//! assert_eq!(result.content[0].as_text(), Some("3"));
//! assert_eq!(result.extra.get("took").unwrap().as_str(), "12");
//!
//! let error = decode::tool_result(Node::parse(br#"{"content":[{"type":"image"}]}"#, 8)?);
//! assert_eq!(error.unwrap_err().to_string(), "`content[0]`: `data` is missing");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod content;
mod introduction;
mod listing;
mod notification;
mod object;
mod question;
mod result;
mod task;
mod values;

pub(crate) use content::{annotations, content, prompt_message, resource_contents};
pub use introduction::{introduction, supported_versions};
pub(crate) use listing::{icon, implementation, prompt, prompt_argument, resource, tool};
pub use listing::{prompts, resources, templates, tools};
pub use notification::{Received, notification};
pub use question::{input_request, question, roots, sampled};
pub(crate) use question::{root, sampling};
pub use result::{
    InputRequired, Reply, completion, custom_result, prompt_result, reply, resource_result,
    tool_result,
};
pub use task::task;

use crate::json::DecodeError;

type Decoded<T> = Result<T, DecodeError>;
