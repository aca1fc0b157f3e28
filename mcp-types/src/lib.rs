//! What is on the wire in the Model Context Protocol (MCP).
//!
//! | Module | Holds |
//! |---|---|
//! | [`model`] | What servers and clients say, free of any revision |
//! | [`encode`] | The model, written exactly as one revision declares it |
//! | [`decode`] | The model, read leniently from any revision |
//! | [`jsonrpc`], [`json`] | The envelope, and JSON that is read without copying |
//!
//! Features add a module of exact types for each revision.

#![warn(missing_docs, missing_debug_implementations)]

mod blob;
pub mod decode;
pub mod encode;
#[cfg(feature = "_exact")]
pub mod exact;
#[cfg(feature = "_exact")]
mod generated;
mod heap;
pub mod json;
pub mod jsonrpc;
pub mod model;
mod serde_impls;
mod version;

#[cfg(feature = "_exact")]
pub use generated::*;
pub use version::{Era, PerRevision, ProtocolVersion, Revision};

#[cfg(doctest)]
#[doc = include_str!("../../docs/message-types.md")]
struct MessageTypesGuide;
