//! What a handler and the code that drives it share.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
    task::Waker,
};

use compact_str::CompactString;
use mcp_types::{
    Revision, encode,
    json::JsonText,
    jsonrpc::Id,
    model::{ClientCapabilities, LogLevel, Notification},
};
use serde::{Deserialize, Serialize};

use super::{ClientInfo, Ctx, questions::Questions};
use crate::base::{
    caller::Caller, limits::Limits, lock, quota::Permit, seal::Keys, signal::Signal,
};

/// Unsent bytes above which a progress report replaces the one before it.
const PROGRESS_BACKLOG: usize = 64 * 1024;
/// Unsent bytes above which log messages are counted instead of kept.
const LOG_BACKLOG: usize = 4 << 20;

/// The part of a server's configuration that calls need.
#[derive(Clone)]
pub(crate) struct Settings {
    pub keys: Keys,
    pub limits: Limits,
    /// Tells this server's ids from those of other replicas and earlier runs.
    pub instance: u64,
}

/// What a request says about itself. A retry brings it anew.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Round {
    pub capabilities: ClientCapabilities,
    pub progress_token: Option<Id>,
    pub log_level: Option<LogLevel>,
}

pub(crate) struct Call {
    pub settings: Arc<Settings>,
    pub revision: Revision,
    pub client: ClientInfo,
    pub caller: Caller,
    pub method: &'static str,
    pub name: CompactString,
    pub cancelled: Signal,
    pub state: Mutex<State>,
}

/// A call's place among the concurrent calls, and the room that its request takes.
pub(crate) type Permits = [Option<Permit>; 2];

#[derive(Default)]
pub(crate) struct State {
    pub round: Round,
    pub permits: Permits,
    /// Made at the first question, since most calls ask none.
    pub questions: Option<Box<Questions>>,
    pub wants_task: bool,
    /// Present once the call is a task: the status message that it shows, if any.
    pub status: Option<Option<String>>,
    /// The client has given the call up, so nothing more is sent for it.
    pub abandoned: bool,
    /// No answer can arrive any more.
    pub hung_up: bool,
    pub driver: Option<Waker>,
    last_progress: Option<f64>,
    outbox: VecDeque<Vec<u8>>,
    outbox_bytes: usize,
    last_is_progress: bool,
    dropped_logs: usize,
}

impl State {
    pub fn new(round: Round, permits: Permits) -> Self {
        Self { round, permits, ..Self::default() }
    }

    /// Takes the terms of a retry.
    pub fn begin_round(&mut self, round: Round) {
        self.round = round;
        self.last_progress = None;
    }

    /// Moves out what the request has yet to send. Nothing more is sent until the next round.
    pub fn end_round(&mut self, revision: Revision) -> VecDeque<Vec<u8>> {
        self.confess_dropped_logs(revision);
        (self.round.progress_token, self.round.log_level) = (None, None);
        self.take_outbox()
    }

    pub fn questions(&mut self) -> &mut Questions {
        self.questions.get_or_insert_default()
    }

    pub fn push(&mut self, message: Vec<u8>) {
        if !self.abandoned {
            self.outbox_bytes += message.capacity();
            self.outbox.push_back(message);
            self.last_is_progress = false;
        }
        self.wake_driver();
    }

    pub fn pop(&mut self) -> Option<Vec<u8>> {
        let message = self.outbox.pop_front()?;
        self.outbox_bytes -= message.capacity();
        Some(message)
    }

    fn take_outbox(&mut self) -> VecDeque<Vec<u8>> {
        self.outbox_bytes = 0;
        std::mem::take(&mut self.outbox)
    }

    pub fn unsent_bytes(&self) -> usize {
        self.outbox_bytes
    }

    pub fn wake_driver(&mut self) {
        if let Some(driver) = self.driver.take() {
            driver.wake();
        }
    }

    /// Tells the client of a gap in the log, so that it is never a silent one.
    fn confess_dropped_logs(&mut self, revision: Revision) {
        if self.dropped_logs == 0 {
            return;
        }
        let count = std::mem::take(&mut self.dropped_logs);
        let text =
            format!("{count} log messages were dropped: they came faster than they were read");
        let data = JsonText::new(&text).expect("a string is JSON");
        let level = self.round.log_level.unwrap_or(LogLevel::Warning).max(LogLevel::Warning);
        let warning = Notification::Log { level, logger: None, data: &data };
        self.push(encode::notification(revision, warning, None));
    }
}

impl Ctx {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.settings.limits
    }

    pub(crate) fn wake_driver(&self) {
        self.state().wake_driver();
    }

    /// The client no longer wants the call.
    pub(crate) fn abandon(&self) {
        let mut state = self.state();
        state.abandoned = true;
        state.take_outbox();
        drop(state);
        self.0.cancelled.raise();
        self.hang_up();
    }

    /// Fails every question, now and later.
    pub(crate) fn hang_up(&self) {
        let mut state = self.state();
        state.hung_up = true;
        state.questions.iter_mut().for_each(|questions| questions.wake_all());
        state.wake_driver();
    }

    pub(super) fn report(&self, progress: f64, total: Option<f64>, message: Option<&str>) {
        let mut state = self.state();
        if let (Some(status), Some(message)) = (&mut state.status, message) {
            *status = Some(message.to_owned());
            state.wake_driver();
        }
        let has_grown =
            progress.is_finite() && state.last_progress.is_none_or(|last| progress > last);
        let Some(token) = state.round.progress_token.as_ref().filter(|_| has_grown) else {
            return;
        };
        let report = Notification::Progress { token, progress, total, message };
        let report = encode::notification(self.0.revision, report, None);
        if state.outbox_bytes > PROGRESS_BACKLOG
            && state.last_is_progress
            && let Some(superseded) = state.outbox.pop_back()
        {
            state.outbox_bytes -= superseded.capacity();
        }
        state.push(report);
        state.last_progress = Some(progress);
        state.last_is_progress = true;
    }

    pub(super) fn send_log(&self, log: Notification<'_>) {
        let mut message = encode::notification(self.0.revision, log, None);
        message.shrink_to_fit();
        let mut state = self.state();
        if state.outbox_bytes > LOG_BACKLOG {
            state.dropped_logs += 1;
        } else {
            state.confess_dropped_logs(self.0.revision);
            state.push(message);
        }
    }
}
