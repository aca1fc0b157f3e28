//! The one account of what requests make this process hold: memory, and places such as calls.
//!
//! It has a [`Part`] for each limit. Everything is charged to a [`Holder`], by the one rule of fair
//! shares in [`pool`], and is given back when its [`Permit`] is dropped.

pub(crate) mod fair_queue;
mod line;
pub(crate) mod output;
mod pool;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use mcp_types::jsonrpc::Error;
use tokio::sync::futures::Notified;

pub(crate) use self::pool::Permit;
use self::{
    line::First,
    pool::{Cap, NEWCOMERS_DIVISOR, PRINCIPALS_DIVISOR, Pool, RESERVE_DIVISOR, Shortage},
};
use crate::base::{
    caller::Caller,
    ids::{Owner, SessionNonce},
    limits::{Limits, reached},
};

/// What is no larger than this is bounded by the counts of connections and calls instead, so that
/// large messages can never crowd small ones out.
pub(crate) const SMALL_BYTES: usize = 8 * 1024;
/// The size of tokio's blocking pool, unless the author has changed it.
const BLOCKING_THREADS: usize = 512;
const LONG_CHECKS: usize = 16;
const LONG_CHECKS_PER_HOLDER: usize = 2;

/// Whom a share is charged to. Every permit carries one, so it keeps only half of an id, which is
/// still too much to guess or to collide with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Holder {
    Principal(u64),
    Session(u64),
    Connection(u64),
    /// All who cannot be told apart.
    Unknown,
}

impl Holder {
    pub fn of(caller: &Caller, session: Option<SessionNonce>) -> Self {
        match (&caller.principal, session, caller.connection) {
            (Some(principal), _, _) => Self::of_owner(principal.owner()),
            (None, Some(session), _) => Self::Session(session.0 as u64),
            (None, None, Some(connection)) => Self::Connection(connection),
            (None, None, None) => Self::Unknown,
        }
    }

    pub fn of_owner(owner: Owner) -> Self {
        Self::Principal(owner.0 as u64)
    }

    pub fn is_principal(self) -> bool {
        matches!(self, Self::Principal(_))
    }
}

/// One kind of thing that is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// The bytes of requests that are being read or run.
    Input,
    /// The trees of large messages, while they are dispatched.
    Parsing,
    /// What a call keeps of its request: its arguments, its message and its headers.
    Arguments,
    /// The bytes that are on their way to clients and to other replicas.
    Output,
    /// The part of [`Output`](Self::Output) that has been read, and is kept for resuming.
    History,
    /// What the plain `fn` handlers that are running are expected to return.
    ExpectedResults,
    /// The bytes of the results of tasks.
    TaskResults,
    Calls,
    WaitingCalls,
    Tasks,
    Streams,
    /// The threads that run plain `fn` handlers.
    Threads,
    /// The threads that check large arguments.
    LongChecks,
    /// Work besides calls that a shutdown waits for.
    Deliveries,
}

impl Part {
    const COUNT: usize = Self::Deliveries as usize + 1;
    const MEMORY: [Self; 5] =
        [Self::Input, Self::Parsing, Self::Arguments, Self::Output, Self::TaskResults];
    /// The memory that a caller can make us hold for long. These parts are not all full at once.
    const LASTING_MEMORY: [Self; 4] =
        [Self::Input, Self::Arguments, Self::Output, Self::TaskResults];

    /// The field of [`Limits`] that a refusal names, and its value.
    fn limit(self, limits: &Limits) -> (&'static str, usize) {
        match self {
            Self::Input | Self::Parsing | Self::Arguments => ("input_bytes", limits.input_bytes),
            Self::Output | Self::History | Self::ExpectedResults => {
                ("output_bytes", limits.output_bytes)
            }
            Self::TaskResults => ("task_bytes", limits.task_bytes),
            Self::Calls => ("concurrent_calls", limits.concurrent_calls),
            Self::WaitingCalls => ("waiting_calls", limits.waiting_calls),
            Self::Tasks => ("tasks", limits.tasks),
            Self::Streams => ("open_streams", limits.open_streams),
            Self::Threads => ("blocking threads", BLOCKING_THREADS),
            Self::LongChecks => ("long checks", LONG_CHECKS),
            Self::Deliveries => ("deliveries", usize::MAX),
        }
    }

    fn total(self, limits: &Limits) -> usize {
        // One message of the largest size must fit beside the reserve.
        let largest = limits.message_bytes;
        let for_largest = largest.saturating_add(largest.div_ceil(RESERVE_DIVISOR - 1));
        match self {
            Self::Input | Self::Parsing => limits.input_bytes.max(for_largest),
            Self::Arguments => Self::Input.total(limits).saturating_mul(2),
            Self::History => limits.output_bytes / 2,
            Self::ExpectedResults => limits.output_bytes / 4,
            _ => self.limit(limits).1,
        }
    }

    fn per_holder(self, limits: &Limits, holder: Holder) -> usize {
        match (self, holder) {
            (Self::WaitingCalls, Holder::Principal(_)) => limits.waiting_calls_per_principal,
            (Self::Tasks, Holder::Principal(_)) => limits.tasks_per_principal,
            (Self::Streams, Holder::Principal(_)) => limits.open_streams_per_principal,
            (Self::LongChecks, _) => LONG_CHECKS_PER_HOLDER,
            _ => usize::MAX,
        }
    }
}

#[derive(Default)]
pub(crate) struct Account([Arc<Pool>; Part::COUNT]);

impl Account {
    /// One part, under the limits of one clone of the server.
    pub fn budget<'a>(&'a self, part: Part, limits: &'a Limits) -> Budget<'a> {
        Budget { account: self, part, pool: &self.0[part as usize], limits }
    }

    pub fn memory_in_use(&self) -> usize {
        Part::MEMORY.into_iter().map(|part| self.0[part as usize].used()).sum()
    }
}

/// One part of the account, with its limit.
#[derive(Clone, Copy)]
pub(crate) struct Budget<'a> {
    account: &'a Account,
    part: Part,
    pool: &'a Arc<Pool>,
    limits: &'a Limits,
}

impl<'a> Budget<'a> {
    pub fn total(self) -> usize {
        self.part.total(self.limits)
    }

    /// The most that one holder can have when nobody else has anything.
    pub fn largest_share(self) -> usize {
        self.total() - self.total() / RESERVE_DIVISOR
    }

    /// What a principal that has nothing can take, whatever one other holder has.
    pub fn newcomers_share(self) -> usize {
        self.total() / NEWCOMERS_DIVISOR
    }

    /// Whether so much is used that small amounts must be checked too.
    pub fn is_under_pressure(self) -> bool {
        self.used() > self.total() / 2
    }

    pub fn used(self) -> usize {
        self.pool.used()
    }

    pub fn held_by(self, holder: Holder) -> usize {
        self.pool.held_by(holder)
    }

    /// Whether `amount` could be taken now.
    pub fn check(self, holder: Holder, amount: usize) -> Result<(), Error> {
        let checked = self.pool.check(holder, amount, self.cap(holder));
        checked.map_err(|shortage| self.refusal(holder, shortage))
    }

    pub fn take(self, holder: Holder, amount: usize) -> Result<Permit, Error> {
        let mut permit = Permit::empty(self.pool, holder);
        self.resize(&mut permit, amount)?;
        Ok(permit)
    }

    /// Takes a small amount. It may come out of half of the reserve, so that a holder whose share is
    /// full of large things can still make small calls, such as the one that cancels them.
    pub fn take_small(self, holder: Holder, amount: usize) -> Result<Permit, Error> {
        let mut cap = self.cap(holder);
        cap.reserve /= 2;
        // Nor does the ceiling stop it at once. It never stops a principal that holds little.
        let ceiling = self.ceiling().saturating_add(self.ceiling() / NEWCOMERS_DIVISOR);
        cap.least_reserve_if_heavy = self.lost_to_other_parts(ceiling).max(cap.least_reserve);
        if holder.is_principal() {
            cap.least_reserve = 0;
        }
        let mut permit = Permit::empty(self.pool, holder);
        permit.change(amount, Some(cap)).map_err(|shortage| self.refusal(holder, shortage))?;
        Ok(permit)
    }

    /// Takes an amount as soon as there is room for it. The amount may change meanwhile.
    pub async fn wait_for(self, holder: Holder, amount: impl Fn() -> usize) -> Permit {
        let mut permit = Permit::empty(self.pool, holder);
        let mut try_to_take = || permit.change(amount(), Some(self.cap(holder))).is_ok();
        if !try_to_take() {
            let first = self.reach_front(holder).await;
            loop {
                let freed = self.freed();
                if try_to_take() {
                    break;
                }
                first.pause_in_a_crowd().await;
                freed.await;
            }
        }
        permit
    }

    /// Takes an amount, and holds up this thread until there is room. That is only for a part which
    /// other threads hold while they compute, and never while they wait.
    pub fn take_blocking(self, holder: Holder, amount: usize) -> Result<Permit, Error> {
        const PATIENCE: Duration = Duration::from_secs(2);
        const PAUSE: Duration = Duration::from_millis(1);
        let began = Instant::now();
        loop {
            match self.take(holder, amount) {
                Err(_) if began.elapsed() < PATIENCE => std::thread::sleep(PAUSE),
                taken => return taken,
            }
        }
    }

    /// Waits until all of this holder's who began to wait earlier have stopped.
    pub async fn reach_front(self, holder: Holder) -> First<'a> {
        self.pool.lines.reach_front(holder).await
    }

    /// Changes a permit's amount, unless it would grow beyond its holder's share.
    pub fn resize(self, permit: &mut Permit, amount: usize) -> Result<(), Error> {
        let holder = permit.holder();
        let changed = permit.change(amount, Some(self.cap(holder)));
        changed.map_err(|shortage| self.refusal(holder, shortage))
    }

    /// Charges for what exists already, and so cannot be refused.
    pub fn charge(self, holder: Holder, amount: usize) -> Permit {
        let mut permit = Permit::empty(self.pool, holder);
        permit.set(amount);
        permit
    }

    /// Is ready when anything is given back after this call.
    pub fn freed(self) -> Notified<'a> {
        self.pool.freed()
    }

    /// The error that says that this limit is reached.
    pub fn exhausted(self) -> Error {
        let (name, value) = self.part.limit(self.limits);
        reached(name, value)
    }

    fn cap(self, holder: Holder) -> Cap {
        let total = self.total();
        // As memory fills, heavy holders stop first, and newcomers with a principal last.
        let ceiling = self.ceiling();
        let step = ceiling / RESERVE_DIVISOR;
        let least_reserve = match holder.is_principal() {
            true => self.lost_to_other_parts(ceiling.saturating_add(4 * step)),
            false => {
                let lost = self.lost_to_other_parts(ceiling.saturating_add(step));
                lost.max(total / PRINCIPALS_DIVISOR)
            }
        };
        Cap {
            total,
            per_holder: self.part.per_holder(self.limits, holder),
            reserve: total / RESERVE_DIVISOR,
            least_reserve,
            least_reserve_if_heavy: least_reserve.max(self.lost_to_other_parts(ceiling)),
        }
    }

    /// What the lasting parts of memory may hold together: three quarters of their limits. The
    /// allocator can keep as much again, and the process is to stay under twice those limits.
    fn ceiling(self) -> usize {
        let input = Part::Input.total(self.limits);
        let sum =
            input.saturating_add(self.limits.output_bytes).saturating_add(self.limits.task_bytes);
        // Requests and their decoded forms must fit, however low the other limits are.
        (sum - sum / 4).max(input.saturating_mul(3))
    }

    /// How much of this part must stay free for all parts together to keep under `ceiling`. A quarter
    /// is always left, so that calls which hold one part do not wait for another in vain.
    fn lost_to_other_parts(self, ceiling: usize) -> usize {
        if !Part::LASTING_MEMORY.contains(&self.part) {
            return 0;
        }
        let others = Part::LASTING_MEMORY.into_iter().filter(|part| *part != self.part);
        let used_by_others: usize = others.map(|part| self.account.0[part as usize].used()).sum();
        let total = self.total();
        total.saturating_add(used_by_others).saturating_sub(ceiling).min(total - total / 4)
    }

    fn refusal(self, holder: Holder, shortage: Shortage) -> Error {
        match shortage {
            Shortage::Total => self.exhausted(),
            Shortage::PerHolder => {
                let (name, _) = self.part.limit(self.limits);
                reached(&format!("{name}_per_principal"), self.cap(holder).per_holder)
            }
        }
    }
}
