//! Schemas, the reading of arguments, and catalogs.

mod aliases;
mod arguments;
mod catalog;
mod diff;
mod generate;
mod hostile;
mod probe;
mod profiles;
mod properties;
mod types;
mod written;
