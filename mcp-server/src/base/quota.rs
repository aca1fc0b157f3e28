//! Counts of what is in use, given back on drop.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use mcp_types::jsonrpc::Error;

use super::{caller::Owner, limits::reached, lock};

/// A total that many share.
#[derive(Default)]
pub(crate) struct Budget(Arc<AtomicUsize>);

impl Budget {
    pub fn used(&self) -> usize {
        self.0.load(Ordering::Acquire)
    }

    /// Takes `amount`, unless the total would then pass `limit`.
    pub fn take(&self, amount: usize, limit: usize) -> Option<Permit> {
        let mut permit = Permit { total: Arc::clone(&self.0), amount: 0 };
        permit.grow(amount, limit).then_some(permit)
    }
}

/// A share of one of a server's limits, which is given back when this is dropped.
#[derive(Debug)]
pub struct Permit {
    total: Arc<AtomicUsize>,
    amount: usize,
}

impl Permit {
    pub(crate) fn grow(&mut self, more: usize, limit: usize) -> bool {
        let add = |used: usize| used.checked_add(more).filter(|total| *total <= limit);
        let granted = self.total.fetch_update(Ordering::AcqRel, Ordering::Acquire, add).is_ok();
        self.amount += if granted { more } else { 0 };
        granted
    }

    pub(crate) fn amount(&self) -> usize {
        self.amount
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.total.fetch_sub(self.amount, Ordering::AcqRel);
    }
}

type Seats = Arc<Mutex<HashMap<Owner, usize>>>;

/// A count with a cap overall and a cap for each principal.
#[derive(Default)]
pub(crate) struct Quota {
    total: Budget,
    seats: Seats,
}

impl Quota {
    /// Callers without a principal cannot be told apart, so only the overall cap holds for them.
    pub fn take(&self, owner: Owner, name: &str, all: usize, each: usize) -> Result<Seat, Error> {
        let permit = self.total.take(1, all).ok_or_else(|| reached(name, all))?;
        let mut seats = lock(&self.seats);
        if owner != 0 && seats.get(&owner).copied().unwrap_or(0) >= each {
            return Err(reached(&format!("{name}_per_principal"), each));
        }
        *seats.entry(owner).or_default() += 1;
        Ok(Seat { seats: Arc::clone(&self.seats), owner, _permit: permit })
    }
}

/// One place in a [`Quota`].
pub(crate) struct Seat {
    seats: Seats,
    owner: Owner,
    _permit: Permit,
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Entry::Occupied(mut taken) = lock(&self.seats).entry(self.owner) {
            *taken.get_mut() -= 1;
            if *taken.get() == 0 {
                taken.remove();
            }
        }
    }
}
