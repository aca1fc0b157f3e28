//! Token buckets, one for each caller.

use std::net::IpAddr;

use tokio::time::Instant;

use super::Table;
use crate::base::{caller::Caller, limits::Rate};

const MOST_CALLERS: usize = 100_000;

#[derive(Default)]
pub(crate) struct Rates(Table<u128, (f64, Instant)>);

impl Rates {
    /// Spends one call of a caller's, who is a principal or else an address.
    pub fn allow(&self, caller: &Caller, rate: Rate) -> bool {
        let key = match (caller.owner(), caller.address.map(|address| address.to_canonical())) {
            (0, Some(IpAddr::V4(address))) => address.to_bits().into(),
            // One machine commonly has a whole /64.
            (0, Some(IpAddr::V6(address))) => address.to_bits() | u128::from(u64::MAX),
            (owner, _) => owner,
        };
        let (now, burst) = (Instant::now(), f64::from(rate.burst));
        let refilled = |(saved, at): (f64, Instant)| {
            burst.min(saved + (now - at).as_secs_f64() * rate.per_second)
        };
        if !self.0.contains_key(&key) && self.0.len() >= MOST_CALLERS {
            // Forgetting a caller only forgives it, so drop the rested ones and then any.
            let mut room = MOST_CALLERS / 2;
            self.0.retain(|_, bucket| {
                refilled(*bucket) < burst
                    && room.checked_sub(1).inspect(|left| room = *left).is_some()
            });
        }
        let mut bucket = self.0.entry(key).or_insert((burst, now));
        let saved = refilled(*bucket);
        *bucket = (if saved >= 1.0 { saved - 1.0 } else { saved }, now);
        saved >= 1.0
    }
}
