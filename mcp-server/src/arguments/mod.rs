//! Reading arguments: everything that a schema advertises is enforced, and a value is repaired only
//! where it has one possible meaning.
//!
//! [`rules`] compiles a schema once. [`check`] walks a call's arguments along it, and turns to
//! [`repair`] only where a value does not fit, so that clean arguments pay nothing for repairs.
//! [`reader`] then moves the values into the handler's own types.

mod alias;
pub(crate) mod arg;
mod check;
mod choice;
mod combine;
mod experiment;
mod fault;
mod format;
mod number;
mod reader;
mod repair;
mod rule;
mod rules;
pub(crate) mod signature;
mod wording;
