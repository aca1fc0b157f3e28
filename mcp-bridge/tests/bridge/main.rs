//! The library and the command, between our own client and our own server.

#[cfg(feature = "command")]
mod command;
#[cfg(feature = "command")]
mod config;
mod fixture;
mod guards;
mod isolation;
mod passing;
#[cfg(unix)]
mod scripted;
mod support;
