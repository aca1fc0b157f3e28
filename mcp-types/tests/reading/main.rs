//! Reading JSON, envelopes and versions, under any features of `serde_json`.

mod deserializing;
mod envelopes;
mod parsing;
mod random;
mod versions;
