//! What the rest of the server can do to a call.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    task::Waker,
};

use mcp_types::{
    Era, encode,
    json::{JsonText, Node},
    jsonrpc::{Error, Id},
    model::{ClientCapabilities, LogLevel},
};

use super::{
    Answer, Answers, Ctx, Holdings, RequestInfo, Round, Step,
    ctx::{Shared, View},
    outbox::Outbox,
    state::{State, TaskMode},
    target::{self, Target},
};
use crate::{
    account::{Part, SMALL_BYTES},
    base::{
        error::QuestionError,
        limits::{Limits, too_large},
        lock,
        signal::Signal,
    },
    cluster::message::{Receipt, Sender},
    server::{
        Server,
        access::{Access, Gate},
        request::VALUE_BYTES,
    },
    transport::most_values,
};

impl Ctx {
    #[inline(always)]
    pub(crate) fn new(info: RequestInfo, round: Round, holdings: Holdings) -> Self {
        let shared = Shared {
            info,
            cancelled: Signal::default(),
            hung_up: Signal::default(),
            state: Mutex::new(State::new(round, holdings)),
        };
        Self { call: Arc::new(shared), view: None }
    }

    /// The same call, for code that knows it by another name or runs another target in it.
    pub(crate) fn view(&self, name: &str, target: Option<Arc<dyn Target>>) -> Self {
        let target = target.or_else(|| self.view.as_ref()?.target.clone());
        let view = View { name: name.into(), target, timed_out: Signal::default() };
        Self { call: Arc::clone(&self.call), view: Some(Arc::new(view)) }
    }

    pub(crate) fn info(&self) -> &RequestInfo {
        &self.call.info
    }

    pub(crate) fn server(&self) -> &Server {
        &self.info().server
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.server().current_limits()
    }

    /// What the call runs, unless it is work of the server's own.
    pub(crate) fn target(&self) -> Option<&dyn Target> {
        let own = self.view.as_ref().and_then(|view| view.target.as_deref());
        own.or(self.info().target.as_deref())
    }

    /// The checks that a later request must pass to reach this call, if there are any.
    pub(crate) fn gate(&self) -> Option<Gate> {
        let target = self.target()?;
        Gate::new(self.access(), target.kind(), self.name(), &target.policy().guards)
    }

    /// Admits a message for this call that came to another replica.
    pub(crate) fn admit_remote(&self, sender: &Sender, method: &str) -> Result<(), Receipt> {
        self.gate().map_or(Ok(()), |gate| gate.admit_remote(sender, method))
    }

    pub(crate) fn access(&self) -> Access<'_> {
        Access { server: self.server(), caller: self.caller(), method: self.method() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.call.state)
    }

    pub(super) fn urgent_step(&self, driver: &Waker) -> Option<Step> {
        let mut state = self.state();
        state.set_driver(driver);
        state.urgent_step(self.info())
    }

    /// Whether the whole call was cancelled, as opposed to one run of its handler timing out.
    pub(super) fn is_given_up(&self) -> bool {
        self.call.cancelled.is_raised()
    }

    /// The client no longer wants the call.
    pub(crate) fn cancel(&self) {
        self.call.cancelled.raise();
        self.state().cancel();
        self.hang_up();
    }

    /// The client will send nothing more, so every question fails, now and later.
    pub(crate) fn hang_up(&self) {
        self.fail_questions(QuestionError::Disconnected);
    }

    pub(super) fn fail_questions(&self, error: QuestionError) {
        self.call.hung_up.raise();
        if let Some(questions) = &mut self.state().questions {
            questions.fail_unanswered(&error);
        }
    }

    /// Waits until the client will send nothing more.
    pub(crate) async fn hung_up(&self) {
        self.call.hung_up.raised().await;
    }

    /// Queues a message unless more than `backlog` bytes are unsent, and says whether it did.
    pub(crate) fn try_send(&self, message: Vec<u8>, backlog: usize) -> bool {
        let mut state = self.state();
        let has_room = state.outbox.has_room(self.info(), message.len(), backlog);
        if has_room {
            self.send_locked(&mut state, message);
        }
        has_room
    }

    /// Queues a message that must not be lost.
    pub(crate) fn send(&self, message: Vec<u8>) {
        self.send_locked(&mut self.state(), message);
    }

    pub(super) fn send_locked(&self, state: &mut State, message: Vec<u8>) {
        if state.is_running() {
            state.outbox.push(self.info(), message);
            state.wake_driver();
        }
    }

    /// Follows a session's new log level, if this call sends log messages at all.
    pub(crate) fn follow_log_level(&self, level: LogLevel) {
        if self.revision().era() == Era::Handshake
            && let Some(least) = &mut self.state().round.log_level
        {
            *least = level;
        }
    }
}

/// Its shares of the limits.
impl Ctx {
    /// Charges what was put off, now that the call has not ended at its first poll.
    pub(crate) fn settle_charges(&self) {
        self.state().holdings.settle(self.info());
    }

    /// Readies the call for a long stay, in which it must not crowd out ordinary requests. Only
    /// what it keeps of its request stays charged.
    pub(crate) fn prepare_long_stay(&self) {
        let mut state = self.state();
        // Blocking code has a thread, so it counts as running even while it waits.
        if state.blocking_jobs == 0 {
            state.holdings.slot = None;
            state.holdings.owes_slot = false;
        }
        state.holdings.input = None;
        state.holdings.settle(self.info());
    }

    /// Charges for what the call is about to keep, besides its message.
    pub(crate) fn keep_bytes(&self, more: usize) -> Result<(), Error> {
        let arguments = self.server().budget(Part::Arguments);
        let holdings = &mut self.state().holdings;
        let total = holdings.argument_bytes + more;
        if total > arguments.largest_share() {
            let mut error = too_large("input_bytes", self.limits().input_bytes);
            error.message.push_str(", once its objects are built in memory");
            return Err(error);
        }
        match &mut holdings.arguments {
            Some(permit) => arguments.resize(permit, total)?,
            None if total > SMALL_BYTES => {
                holdings.arguments = Some(arguments.take(self.info().holder, total)?);
            }
            None => {}
        }
        holdings.argument_bytes = total;
        Ok(())
    }

    /// Charges for a copy of the arguments as a `Value`, which a hook gets whatever the limit.
    pub(crate) fn charge_value(&self, arguments: &Node<'_>) {
        let more = target::map_bytes(arguments);
        let holdings = &mut self.state().holdings;
        holdings.argument_bytes += more;
        if let Some(permit) = &mut holdings.arguments {
            permit.set(permit.amount() + more);
        }
    }

    /// Takes room for answers that have come together. Without it, the open questions fail.
    fn admit_answers<'a>(&self, state: &mut State, answers: impl Iterator<Item = &'a String>) {
        let decoded = |json: &String| 2 * json.len() + VALUE_BYTES * most_values(json.as_bytes());
        let arguments = self.server().budget(Part::Arguments);
        let bytes = answers.map(decoded).sum::<usize>().min(arguments.largest_share() / 2);
        let admitted = match &mut state.holdings.answers {
            Some(room) => arguments.resize(room, bytes.max(room.amount())),
            None if bytes <= SMALL_BYTES => Ok(()),
            none => arguments.take(self.info().holder, bytes).map(|room| *none = Some(room)),
        };
        if let Err(refusal) = admitted {
            state.questions().fail_for_limit(refusal);
        }
    }
}

/// Its questions.
impl Ctx {
    /// Sends each new question as a request of its own, as the handshake era does.
    pub(super) fn send_questions(&self, mut next_id: impl FnMut() -> Id) {
        let mut state = self.state();
        let mut requests = Vec::new();
        for open in state.questions().unanswered().filter(|open| open.request.is_none()) {
            let id = next_id();
            requests.push(encode::request(self.revision(), &id, &open.question));
            open.request = Some(id);
        }
        for request in requests {
            self.send_locked(&mut state, request);
        }
    }

    /// Whether a question went out as this request, and is still open.
    pub(super) fn has_asked(&self, request: &Id) -> bool {
        let mut state = self.state();
        let mut open = state.questions.iter_mut().flat_map(|questions| questions.unanswered());
        open.any(|open| open.request.as_ref() == Some(request))
    }

    /// Passes on the client's response to a request of ours.
    pub(crate) fn answer_request(&self, request: &Id, answer: Answer) {
        let mut state = self.state();
        self.admit_answers(&mut state, answer.iter());
        let mut open = state.questions().unanswered();
        if let Some(open) = open.find(|open| open.request.as_ref() == Some(request)) {
            open.settle(Ok(answer));
        }
    }

    pub(crate) fn has_asked_anything(&self) -> bool {
        self.state().questions.is_some()
    }

    /// Lists the unanswered questions by their keys, and takes answers to them from now on.
    pub(crate) fn pose_questions(&self) -> Vec<(String, JsonText)> {
        self.state().questions().pose()
    }

    pub(crate) fn answer_questions(&self, answers: &Answers) {
        let mut state = self.state();
        self.admit_answers(&mut state, answers.iter().map(|(_, answer)| answer));
        state.questions().answer(answers);
        state.wake_driver();
    }

    /// The protocol error that a 2026 client gets for a failure with this text, if any.
    pub(super) fn protocol_error_for(&self, failure: &str) -> Option<Error> {
        if self.revision().era() == Era::Handshake {
            return None;
        }
        self.state().questions.as_ref()?.protocol_error_for(failure)
    }
}

/// Its rounds, and its life as a task.
impl Ctx {
    /// The request is answered, so nothing more is sent until a retry comes.
    pub(super) fn end_round(&self) {
        let mut state = self.state();
        state.round.progress_token = None;
        state.round.log_level = None;
        state.outbox = Outbox::default();
    }

    /// Takes the terms and the answers of a retry.
    pub(super) fn begin_round(&self, round: Round, answers: &Answers, admitted: Holdings) {
        let capabilities = round.capabilities;
        // The answers are all that is kept of the retry, and they get its room.
        drop(admitted.arguments);
        let mut state = self.state();
        state.round = round;
        state.holdings.slot = admitted.slot;
        state.holdings.owes_slot = admitted.owes_slot;
        if !capabilities.contains(ClientCapabilities::TASKS) {
            state.set_task_mode(TaskMode::Impossible);
        }
        self.admit_answers(&mut state, answers.iter().map(|(_, answer)| answer));
        let questions = state.questions();
        questions.answer(answers);
        questions.fail_unsupported(|open| !capabilities.contains(open.question.needs()));
    }

    pub(crate) fn allow_task(&self) {
        self.state().task = TaskMode::Possible;
    }

    pub(super) fn is_task(&self) -> bool {
        self.state().is_task()
    }

    /// The task can be found now, so its handler goes on.
    pub(crate) fn become_task(&self) {
        let mut state = self.state();
        state.set_task_mode(TaskMode::Running { new_status: None });
        state.holdings.waiting_place = None;
    }
}
