//! Small pieces that every layer uses.

pub(crate) mod caller;
pub(crate) mod error;
pub(crate) mod ids;
pub(crate) mod limits;
pub(crate) mod principal;
pub(crate) mod seal;
pub(crate) mod signal;
pub(crate) mod tool_error;
pub(crate) mod uri;

use std::{
    pin::Pin,
    sync::{Mutex, MutexGuard, PoisonError},
};

pub(crate) use mcp_schema::excerpt;

/// A boxed future that can move between threads.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// A map with many locks, so that calls do not wait for each other.
pub(crate) type Table<K, V> = dashmap::DashMap<K, V, foldhash::fast::RandomState>;

/// Locks a mutex, and ignores poison: no value under these locks is left half-changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
