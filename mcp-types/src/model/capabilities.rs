//! What each side can do.

use std::ops::BitOr;

use serde::{Deserialize, Serialize};

use crate::{Revision, json::Node};

/// The name of the Tasks extension.
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// The things that a server may need from a client, as a set.
///
/// ```
/// use mcp_types::model::ClientCapabilities as Can;
///
/// assert!((Can::FORMS | Can::ROOTS).contains(Can::ROOTS));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClientCapabilities(u16);

impl ClientCapabilities {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// It shows forms to the user.
    pub const FORMS: Self = Self(1);
    /// It sends the user to a URL.
    pub const URLS: Self = Self(1 << 1);
    /// It runs its model for the server.
    pub const SAMPLING: Self = Self(1 << 2);
    /// It lists its roots.
    pub const ROOTS: Self = Self(1 << 3);
    /// It polls tasks.
    pub const TASKS: Self = Self(1 << 4);

    /// Reads a client's `capabilities`, ignoring what its revision does not have.
    pub fn from_node(declared: &Node<'_>, revision: Revision) -> Self {
        if declared.members().is_empty() {
            return Self::NONE;
        }
        let elicitation = declared.get("elicitation");
        let mode = |name| elicitation.and_then(|modes| modes.get(name)).is_some();
        // Naming no mode means forms, as it did before there were modes.
        let forms = mode("form") || (elicitation.is_some() && !mode("url"));
        let tasks = declared.get("extensions").and_then(|named| named.get(TASKS_EXTENSION));
        [
            (Self::FORMS, forms && revision >= Revision::V2025_06_18),
            (Self::URLS, mode("url") && revision >= Revision::V2025_11_25),
            (Self::SAMPLING, declared.get("sampling").is_some()),
            (Self::ROOTS, declared.get("roots").is_some()),
            (Self::TASKS, tasks.is_some() && revision >= Revision::V2026_07_28),
        ]
        .into_iter()
        .filter(|(_, present)| *present)
        .fold(Self::NONE, |all, (one, _)| all | one)
    }

    /// Whether all of `other` is in this set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The set as bits, which keep their meaning in later releases.
    pub const fn bits(self) -> u16 {
        self.0
    }

    /// The set that [`bits`](Self::bits) gave.
    pub const fn from_bits(bits: u16) -> Self {
        Self(bits)
    }
}

impl BitOr for ClientCapabilities {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What a server offers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerCapabilities {
    /// It has tools.
    pub tools: bool,
    /// It has prompts.
    pub prompts: bool,
    /// It has resources.
    pub resources: bool,
    /// It announces changes to its lists and to single resources.
    pub changes: bool,
    /// It completes arguments.
    pub completions: bool,
    /// It sends log messages.
    pub logging: bool,
    /// It runs tools as tasks.
    pub tasks: bool,
}
