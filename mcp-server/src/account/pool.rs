//! An amount that callers share fairly, and give back on drop.

use std::{
    collections::HashMap,
    fmt,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use tokio::sync::{Notify, futures::Notified};

use super::{Holder, line::Lines};
use crate::base::lock;

/// One holder can have all of a limit but this fraction of it, which is kept for the others.
pub(super) const RESERVE_DIVISOR: usize = 8;
/// A principal that has nothing can take this fraction, whatever one other holder has.
pub(super) const NEWCOMERS_DIVISOR: usize = 16;
/// Sessions and connections are free to make, so all callers without a principal together leave
/// this fraction of each limit to those who have one.
pub(super) const PRINCIPALS_DIVISOR: usize = 32;

#[derive(Default)]
pub(super) struct Pool {
    /// The sum of all shares, which can be read without their lock.
    used: AtomicUsize,
    shares: Mutex<Shares>,
    freed: Notify,
    pub lines: Lines,
}

#[derive(Default)]
struct Shares {
    held: HashMap<Holder, usize, foldhash::fast::RandomState>,
    /// The holder that last overtook the others, with what it has now.
    heaviest: Option<(Holder, usize)>,
    /// What all holders without a principal have together.
    anonymous: usize,
}

/// How much of a pool there is for one holder.
#[derive(Clone, Copy)]
pub(super) struct Cap {
    pub total: usize,
    pub per_holder: usize,
    /// What it must leave free if it holds much.
    pub reserve: usize,
    /// What it must leave free however little it holds.
    pub least_reserve: usize,
    /// The same once it holds more than a newcomer's share.
    pub least_reserve_if_heavy: usize,
}

/// Why a pool gives no more.
pub(super) enum Shortage {
    Total,
    PerHolder,
}

impl Cap {
    /// The rule of fair shares: a holder must leave free about twice what it has, or else the whole
    /// reserve. So the one who holds most is refused first, and a newcomer can take what is left.
    fn check(self, used: usize, held: usize, more: usize) -> Result<(), Shortage> {
        let free = self.total.checked_sub(used.saturating_add(more)).ok_or(Shortage::Total)?;
        if held.saturating_add(more) > self.per_holder {
            return Err(Shortage::PerHolder);
        }
        let owed_to_others = held.saturating_mul(2).saturating_add(more / 2);
        let is_heavy = held.saturating_add(more) > self.total / NEWCOMERS_DIVISOR;
        let least = if is_heavy { self.least_reserve_if_heavy } else { self.least_reserve };
        if free < owed_to_others.min(self.reserve).max(least) {
            return Err(Shortage::Total);
        }
        Ok(())
    }
}

impl Shares {
    fn of(&self, holder: Holder) -> usize {
        self.held.get(&holder).copied().unwrap_or(0)
    }

    fn check(&self, holder: Holder, used: usize, more: usize, cap: Cap) -> Result<(), Shortage> {
        cap.check(used - self.overdraft_of_others(holder, cap.total), self.of(holder), more)
    }

    /// What exists already is charged whatever the limit, so others can overdraw their shares. That
    /// is not taken out of what is kept for this holder.
    fn overdraft_of_others(&self, holder: Holder, total: usize) -> usize {
        let heaviest = self.heaviest.filter(|(other, _)| *other != holder);
        let largest_share = total - total / RESERVE_DIVISOR;
        let of_heaviest = heaviest.map_or(0, |(_, held)| held.saturating_sub(largest_share));
        if !holder.is_principal() {
            return of_heaviest;
        }
        // Callers without a principal may take what the heaviest has left, so they count together.
        let heaviest_principal = heaviest.filter(|(other, _)| other.is_principal());
        let crowd = self.anonymous + heaviest_principal.map_or(0, |(_, held)| held);
        let of_crowd = crowd.saturating_sub(total - total / PRINCIPALS_DIVISOR);
        of_heaviest.max(of_crowd)
    }

    fn replace(&mut self, holder: Holder, before: usize, after: usize) {
        let share = self.held.entry(holder).or_default();
        *share = *share - before + after;
        let held = *share;
        if held == 0 {
            self.held.remove(&holder);
        }
        if !holder.is_principal() {
            self.anonymous = self.anonymous - before + after;
        }
        if self.heaviest.is_none_or(|(other, most)| other == holder || held > most) {
            self.heaviest = Some((holder, held));
        }
    }
}

impl Pool {
    pub fn used(&self) -> usize {
        self.used.load(Ordering::Acquire)
    }

    pub fn held_by(&self, holder: Holder) -> usize {
        if self.used() == 0 { 0 } else { lock(&self.shares).of(holder) }
    }

    pub fn check(&self, holder: Holder, more: usize, cap: Cap) -> Result<(), Shortage> {
        // What would pass if this holder had all that is used needs no look at the table.
        let used = self.used();
        if cap.check(used, used, more).is_ok() {
            return Ok(());
        }
        let shares = lock(&self.shares);
        shares.check(holder, self.used(), more, cap)
    }

    /// Is ready when anything is given back after this call.
    pub fn freed(&self) -> Notified<'_> {
        self.freed.notified()
    }
}

/// A holder's share of a pool, which is given back when this is dropped.
pub(crate) struct Permit {
    pool: Arc<Pool>,
    holder: Holder,
    amount: usize,
}

impl Permit {
    pub(super) fn empty(pool: &Arc<Pool>, holder: Holder) -> Self {
        Self { pool: Arc::clone(pool), holder, amount: 0 }
    }

    pub(super) fn holder(&self) -> Holder {
        self.holder
    }

    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Moves the whole amount into a new permit.
    pub fn split_off(&mut self) -> Self {
        let amount = std::mem::take(&mut self.amount);
        Self { pool: Arc::clone(&self.pool), holder: self.holder, amount }
    }

    /// Changes the amount, whatever the limit: for giving back, and for what exists already.
    pub fn set(&mut self, amount: usize) {
        let changed = self.change(amount, None);
        debug_assert!(changed.is_ok(), "nothing is refused without a cap");
    }

    pub(super) fn change(&mut self, amount: usize, cap: Option<Cap>) -> Result<(), Shortage> {
        if amount == self.amount {
            return Ok(());
        }
        let mut shares = lock(&self.pool.shares);
        let used = self.pool.used();
        if let Some(cap) = cap.filter(|_| amount > self.amount) {
            shares.check(self.holder, used, amount - self.amount, cap)?;
        }
        shares.replace(self.holder, self.amount, amount);
        self.pool.used.store(used - self.amount + amount, Ordering::Release);
        drop(shares);
        if amount < self.amount {
            self.pool.freed.notify_waiters();
        }
        self.amount = amount;
        Ok(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Permit").field(&self.amount).finish()
    }
}
