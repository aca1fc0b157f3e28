//! The one dispatcher: from a message and its sender to an answer.
//!
//! [`terms`] settles the revision under either lifecycle. A method that answers from memory does
//! so at once. One that runs a handler becomes an [`exchange`], which is polled inline.

mod batch;
pub(crate) mod call;
mod complete;
mod exchange;
mod invoke;
mod job;
mod listen;
mod lists;
pub(crate) mod message;
pub(crate) mod reply;
pub(crate) mod retry;
mod rounds;
pub(crate) mod route;
pub(crate) mod sessions;
mod task_runner;
pub(crate) mod tasks;
mod terms;
mod trace;
