//! The seam between replicas.

use std::{io, time::Duration};

use futures_util::stream::BoxStream;

use crate::base::BoxFuture;

/// The messages on some channels, in order. It ends if any could have been missed.
pub type Subscription = BoxStream<'static, Vec<u8>>;

/// Expiring records and publish/subscribe, shared by the replicas of a server.
///
/// Everything that passes through is encrypted and authenticated with the server's secret. A
/// store that cannot be reached should fail within seconds, and work again once it can.
pub trait Store: Send + Sync + 'static {
    /// Writes a record that disappears after `lifetime`.
    fn put<'a>(
        &'a self,
        key: &'a str,
        value: Vec<u8>,
        lifetime: Duration,
    ) -> BoxFuture<'a, io::Result<()>>;

    /// Reads a record.
    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, io::Result<Option<Vec<u8>>>>;

    /// Removes a record, if it is there.
    fn remove<'a>(&'a self, key: &'a str) -> BoxFuture<'a, io::Result<()>>;

    /// The values of all records whose keys start with `prefix`, in any order.
    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, io::Result<Vec<Vec<u8>>>>;

    /// Sends a message to a channel's subscribers, and says whether it had any.
    fn publish<'a>(&'a self, channel: &'a str, message: Vec<u8>)
    -> BoxFuture<'a, io::Result<bool>>;

    /// Subscribes to channels. What is published after this returns is delivered.
    fn subscribe<'a>(&'a self, channels: &'a [String]) -> BoxFuture<'a, io::Result<Subscription>>;
}
