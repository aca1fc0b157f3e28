//! What a handler and the driver of its call share. Only this module's siblings see it.

use std::task::Waker;

use mcp_types::{
    jsonrpc::{Error, Id},
    model::{ClientCapabilities, LogLevel},
};
use serde::{Deserialize, Serialize};

use super::{RequestInfo, Step, outbox::Outbox, plain_fn::PlainFnStage, questions::Questions};
use crate::{
    account::{Budget, Holder, Part, Permit, SMALL_BYTES},
    define::outcome::Outcome,
};

/// What a call costs once it has to wait, whatever its request: its state, its future and its task.
const CALL_BYTES: usize = 3 * 1024;

/// What a request says about itself. A retry brings it anew.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Round {
    pub capabilities: ClientCapabilities,
    pub progress_token: Option<Id>,
    pub log_level: Option<LogLevel>,
}

/// A call's shares of the server's limits.
///
/// Most calls end at their first poll. So while there is plenty of room, a small one is charged only
/// once it has to wait, and takes no lock until then.
#[derive(Debug, Default)]
pub(crate) struct Holdings {
    /// Its place among the concurrent calls.
    pub slot: Option<Permit>,
    /// Whether that place is yet to be charged.
    pub owes_slot: bool,
    /// The bytes of its request.
    pub input: Option<Permit>,
    /// What it keeps of its request, once that is charged.
    pub arguments: Option<Permit>,
    /// How much it keeps, charged or not.
    pub argument_bytes: usize,
    /// The room for the largest answer that it was given, which its handler may keep.
    pub answers: Option<Permit>,
    /// Its place among the calls that wait for an answer.
    pub waiting_place: Option<Permit>,
}

impl Holdings {
    /// Takes room for what a call keeps of its request, or leaves a little to be charged later.
    pub fn for_request(arguments: Budget<'_>, holder: Holder, bytes: usize) -> Result<Self, Error> {
        let permit = if bytes > SMALL_BYTES {
            Some(arguments.take(holder, bytes)?)
        } else if arguments.is_under_pressure() {
            Some(arguments.take_small(holder, bytes + CALL_BYTES)?)
        } else {
            None
        };
        Ok(Self { arguments: permit, argument_bytes: bytes, ..Self::default() })
    }

    /// Charges what was put off, now that the call stays.
    pub(super) fn settle(&mut self, info: &RequestInfo) {
        if std::mem::take(&mut self.owes_slot) {
            self.slot = Some(info.server.budget(Part::Calls).charge(info.holder, 1));
        }
        if self.arguments.is_none() && self.argument_bytes > 0 {
            let arguments = info.server.budget(Part::Arguments);
            self.arguments = Some(arguments.charge(info.holder, self.argument_bytes + CALL_BYTES));
        }
    }
}

/// Whether a call is a task.
#[derive(Default)]
pub(super) enum TaskMode {
    #[default]
    Impossible,
    /// It becomes one if its handler asks to.
    Possible,
    /// Its handler has asked, and waits.
    Requested(Vec<Waker>),
    /// Its driver is storing it, and its handler still waits.
    Starting(Vec<Waker>),
    Running {
        /// A status message that the driver has yet to show.
        new_status: Option<String>,
    },
}

#[derive(Default)]
enum Phase {
    #[default]
    Running,
    /// The handler has ended. This holds its outcome until the driver takes it.
    Ended(Option<Outcome>),
    Cancelled,
}

#[derive(Default)]
pub(super) struct State {
    pub round: Round,
    pub holdings: Holdings,
    pub outbox: Outbox,
    pub task: TaskMode,
    /// Made at the first question, since most calls ask none.
    pub questions: Option<Box<Questions>>,
    /// Blocking code that has not returned. It keeps the call's holdings, even past a cancellation.
    pub blocking_jobs: usize,
    /// Present if the handler is a plain `fn`.
    pub plain_fn: Option<PlainFnStage>,
    phase: Phase,
    is_closed: bool,
    driver: Option<Waker>,
    /// The tokio task that polls the handler, once it has one.
    background: Option<Waker>,
}

impl State {
    #[inline(always)]
    pub fn new(round: Round, holdings: Holdings) -> Self {
        Self { round, holdings, ..Self::default() }
    }

    pub fn questions(&mut self) -> &mut Questions {
        self.questions.get_or_insert_default()
    }

    pub fn is_task(&self) -> bool {
        matches!(self.task, TaskMode::Running { .. })
    }

    /// Whether what the handler sends can still reach a client.
    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    pub fn is_cancelled(&self) -> bool {
        matches!(self.phase, Phase::Cancelled)
    }

    /// Whether the handler has been told that a question will get no answer, and has not ended.
    pub fn is_cleaning_up(&self) -> bool {
        self.is_running() && self.questions.as_ref().is_some_and(|all| all.has_lost_answer)
    }

    pub fn end(&mut self, outcome: Outcome) {
        if self.is_running() {
            self.phase = Phase::Ended(Some(outcome));
        }
    }

    pub fn take_outcome(&mut self) -> Option<Outcome> {
        match &mut self.phase {
            Phase::Ended(outcome) => outcome.take(),
            _ => None,
        }
    }

    pub fn cancel(&mut self) {
        self.phase = Phase::Cancelled;
        self.outbox = Outbox::default();
        self.wake_driver();
        if let Some(background) = self.background.take() {
            background.wake();
        }
    }

    /// The call is over. A clone of its `Ctx` may live on, but it holds nothing and reaches nobody.
    pub fn close(&mut self) {
        self.is_closed = true;
        self.take_outcome();
        self.outbox = Outbox::default();
        self.driver = None;
        self.set_task_mode(TaskMode::Impossible);
        if let Some(questions) = &mut self.questions {
            questions.hang_up();
        }
        if let Some(background) = self.background.take() {
            background.wake();
        }
        self.release_if_idle();
    }

    pub fn release_if_idle(&mut self) {
        if self.is_closed && self.blocking_jobs == 0 {
            self.holdings = Holdings::default();
        }
    }

    /// Changes the mode, and wakes a handler that waited for that.
    pub fn set_task_mode(&mut self, mode: TaskMode) {
        if let TaskMode::Requested(waiters) | TaskMode::Starting(waiters) =
            std::mem::replace(&mut self.task, mode)
        {
            for waiter in waiters {
                waiter.wake();
            }
        }
    }

    /// A step that comes before all others.
    pub fn urgent_step(&mut self, info: &RequestInfo) -> Option<Step> {
        if self.is_cancelled() {
            return Some(Step::Cancelled);
        }
        self.outbox.pop(info, self.round.log_level).map(Step::Send)
    }

    /// A step that the handler has asked for.
    pub fn requested_step(&mut self) -> Option<Step> {
        match &mut self.task {
            TaskMode::Requested(waiters) => {
                self.task = TaskMode::Starting(std::mem::take(waiters));
                return Some(Step::BecomeTask);
            }
            TaskMode::Running { new_status: status @ Some(_) } => {
                return status.take().map(Step::StatusMessage);
            }
            _ => {}
        }
        let questions = self.questions.as_mut()?;
        std::mem::take(&mut questions.has_changed).then_some(Step::Ask)
    }

    fn wants_attention(&self) -> bool {
        matches!(self.task, TaskMode::Requested(_) | TaskMode::Running { new_status: Some(_) })
            || self.questions.as_ref().is_some_and(|questions| questions.has_changed)
    }

    pub fn set_driver(&mut self, waker: &Waker) {
        set_waker(&mut self.driver, waker);
    }

    pub fn set_background(&mut self, waker: &Waker) {
        set_waker(&mut self.background, waker);
    }

    pub fn background_if_attention_is_wanted(&self) -> Option<Waker> {
        self.background.as_ref().filter(|_| self.wants_attention()).cloned()
    }

    pub fn wake_driver(&self) {
        if let Some(driver) = &self.driver {
            driver.wake_by_ref();
        }
    }

    pub fn wake_driver_if_attention_is_wanted(&self) {
        if self.wants_attention() || !self.is_running() {
            self.wake_driver();
        }
    }
}

fn set_waker(place: &mut Option<Waker>, waker: &Waker) {
    match place {
        Some(known) => known.clone_from(waker),
        None => *place = Some(waker.clone()),
    }
}
