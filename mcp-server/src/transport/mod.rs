//! The seam between a [`Server`](crate::Server) and whatever carries its messages.
//!
//! A transport with one client per connection needs only [`Connection`]. One that gets each
//! message on its own, as HTTP does, calls [`parse`](crate::Server::parse) and
//! [`dispatch`](crate::Server::dispatch), and uses [`Feed`] and [`Line`] for streams that outlive a
//! request. `mcp-transport-http` is built on nothing else.

mod budget;
mod connection;
mod feed;
mod lifetime;
mod line;
mod replica;

pub use connection::Connection;
pub use feed::{Feed, FeedEvent, Resumed};
pub use line::{Line, LineError};

pub use crate::{
    base::{quota::Permit, session::Session},
    dispatch::{
        call::{Call, Event, Handled},
        message::{Incoming, Peer},
        reply::{Reply, Status},
    },
};
