//! Who uses which transport and revision.

use std::{
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use compact_str::CompactString;
use mcp_types::Revision;

use crate::base::{Table, caller::Transport, seal::since_epoch};

/// Clients name themselves, so the names are capped. Further ones are counted as [`OTHER`].
const MOST_ROWS: usize = 512;
const OTHER: &str = "(other)";

/// What one kind of client has done since this process started.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// How it connects.
    pub transport: Transport,
    /// What it speaks.
    pub revision: Revision,
    /// What it calls itself. This is empty if it gave no name.
    pub client: String,
    /// Tool calls, prompts and reads: the work that someone would miss.
    pub calls: u64,
    /// Handshakes, discoveries and opened streams, which idle clients cause too.
    pub connects: u64,
    /// Lists, pings and all other requests.
    pub other_requests: u64,
    /// When it last made a call.
    pub last_call: Option<SystemTime>,
}

#[derive(Clone, Copy)]
pub(crate) enum Activity {
    Call,
    Connect,
    Other,
}

#[cfg(feature = "metrics")]
impl Activity {
    fn metric_name(self) -> &'static str {
        match self {
            Self::Call => "mcp_calls_total",
            Self::Connect => "mcp_connects_total",
            Self::Other => "mcp_other_requests_total",
        }
    }
}

#[derive(Default)]
struct Counters {
    calls: AtomicU64,
    connects: AtomicU64,
    other_requests: AtomicU64,
    /// In seconds since 1970.
    last_call: AtomicU64,
}

#[derive(Default)]
pub(crate) struct UsageTable {
    rows: Table<(Transport, Revision, CompactString), Counters>,
    named_rows: AtomicUsize,
}

impl UsageTable {
    pub fn count(
        &self,
        transport: Transport,
        revision: Revision,
        client: &CompactString,
        activity: Activity,
    ) {
        let mut key = (transport, revision, client.clone());
        let row = self.rows.get(&key).unwrap_or_else(|| {
            let one_more = |rows: usize| (rows < MOST_ROWS).then_some(rows + 1);
            if self.named_rows.fetch_update(Relaxed, Relaxed, one_more).is_err() {
                key.2 = OTHER.into();
            }
            self.rows.entry(key).or_default().downgrade()
        });
        let counter = match activity {
            Activity::Call => &row.calls,
            Activity::Connect => &row.connects,
            Activity::Other => &row.other_requests,
        };
        counter.fetch_add(1, Relaxed);
        if let Activity::Call = activity {
            row.last_call.store(since_epoch().as_secs(), Relaxed);
        }
        #[cfg(feature = "metrics")]
        metrics::counter!(
            activity.metric_name(),
            "transport" => transport.as_str(),
            "revision" => revision.as_str(),
            "client" => row.key().2.to_string(),
        )
        .increment(1);
    }

    pub fn snapshot(&self) -> Vec<Usage> {
        let mut rows: Vec<Usage> = Vec::new();
        for row in &self.rows {
            let (transport, revision, client) = row.key().clone();
            let calls = row.calls.load(Relaxed);
            let last_call =
                (calls > 0).then(|| UNIX_EPOCH + Duration::from_secs(row.last_call.load(Relaxed)));
            rows.push(Usage {
                transport,
                revision,
                client: client.into(),
                calls,
                connects: row.connects.load(Relaxed),
                other_requests: row.other_requests.load(Relaxed),
                last_call,
            });
        }
        rows.sort_by(|a, b| {
            (a.transport, a.revision, &a.client).cmp(&(b.transport, b.revision, &b.client))
        });
        rows
    }
}
