//! A flag that can be awaited.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

/// Starts lowered and is raised once. It allocates nothing, since every call has one.
#[derive(Default)]
pub(crate) struct Signal {
    raised: AtomicBool,
    waiters: Notify,
}

impl Signal {
    pub fn raise(&self) {
        self.raised.store(true, Ordering::SeqCst);
        self.waiters.notify_waiters();
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(Ordering::SeqCst)
    }

    pub async fn raised(&self) {
        let notified = self.waiters.notified();
        if !self.is_raised() {
            notified.await;
        }
    }
}
