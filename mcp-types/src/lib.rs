//! What is on the wire in the Model Context Protocol (MCP).

mod version;

pub use version::{Era, ProtocolVersion, Revision};
