//! Small pieces that every layer uses.

pub(crate) mod caller;
pub(crate) mod error;
pub(crate) mod limits;
pub(crate) mod quota;
pub(crate) mod seal;
pub(crate) mod session;
pub(crate) mod signal;

use std::{
    pin::Pin,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// A boxed future that can move between threads.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Locks a table. None is left half-changed by a panic, so poison means nothing here.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The start of a client's text, for quoting it in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const MOST: usize = 80;
    let mut start: String = text.chars().take(MOST).flat_map(printable).collect();
    start.extend(text.chars().nth(MOST).map(|_| '…'));
    start
}

fn printable(character: char) -> Vec<char> {
    if character.is_control() { character.escape_debug().collect() } else { vec![character] }
}
