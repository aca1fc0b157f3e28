//! Asking the client: one `.await`, in both eras. The questions for its user are in `elicit`.

use std::future::poll_fn;

use mcp_types::{
    Era, encode,
    json::Node,
    jsonrpc::Error,
    model::{Notification, Question, Root, Sampled, Sampling},
};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::timeout;

use super::{Ctx, state::State};
use crate::{
    account::Part,
    base::{error::QuestionError, excerpt},
};

/// Questions for the client and its model. Each takes a key, which names it within the call and may
/// be used again.
impl Ctx {
    /// Has the client's model answer.
    pub async fn sample(&self, key: &str, request: Sampling) -> Result<Sampled, QuestionError> {
        decode(self.put(key, Question::Sampling(Box::new(request))).await?)
    }

    /// Asks which folders the client lets the server work in.
    pub async fn roots(&self, key: &str) -> Result<Vec<Root>, QuestionError> {
        #[derive(Deserialize)]
        struct Roots {
            roots: Vec<Root>,
        }
        decode(self.put(key, Question::Roots).await?).map(|Roots { roots }| roots)
    }

    /// Puts a question to the client, and waits for its answer.
    pub(super) async fn put(
        &self,
        key: &str,
        question: Question,
    ) -> Result<Node<'static>, QuestionError> {
        self.await_answer(key, question).await?.map_err(|error| {
            QuestionError::Failed(format!("the client said: {}", excerpt(&error.message)))
        })
    }

    /// The same, with the client's own error kept whole.
    pub(super) async fn await_answer(
        &self,
        key: &str,
        question: Question,
    ) -> Result<Result<Node<'static>, Error>, QuestionError> {
        let open = self.open(key, question);
        let mut answer = poll_fn(|task| self.state().questions().poll(&open.key, task.waker()));
        let limits = self.limits();
        // A task shows its question for as long as the task lives.
        let was_task = self.is_task();
        let patience = if was_task { limits.task_lifetime } else { limits.question_timeout };
        let mut waited = timeout(patience, &mut answer).await;
        if waited.is_err() && !was_task && self.is_task() {
            waited = timeout(limits.task_lifetime, answer).await;
        }
        let Ok(answer) = waited else {
            self.state().questions().has_lost_answer = true;
            return Err(QuestionError::Expired);
        };
        let result = match answer? {
            Ok(result) => result,
            Err(error) => return Ok(Err(error)),
        };
        let result = Node::parse(result.as_bytes(), limits.nesting);
        let result = result.map_err(|error| QuestionError::Invalid(error.to_string()))?;
        Ok(Ok(result.into_owned()))
    }

    fn open(&self, key: &str, question: Question) -> Asking<'_> {
        let mut state = self.state();
        let can_ask = state.round.capabilities.contains(question.needs())
            && encode::can_ask(self.revision(), &question);
        let key = state.questions().open(self.revision(), key, question);
        // An answer that a replay has already needs no capability.
        state.questions().fail_unsupported(|open| open.key == key && !can_ask);
        if self.call.hung_up.is_raised() || !state.is_running() {
            state.questions().hang_up();
        }
        if let Err(refusal) = self.take_waiting_place(&mut state) {
            state.questions().fail_for_limit(refusal);
        }
        state.wake_driver();
        Asking { ctx: self, key }
    }

    /// A call that stays in memory for an answer counts against `waiting_calls`, unless it is a task.
    fn take_waiting_place(&self, state: &mut State) -> Result<(), Error> {
        let is_replayable = self.info().is_replayable && self.revision().era() == Era::PerRequest;
        let waits = !is_replayable && !state.is_task() && state.questions().has_unanswered();
        if waits && state.holdings.waiting_place.is_none() {
            let place = self.server().budget(Part::WaitingCalls).take(self.info().holder, 1)?;
            state.holdings.waiting_place = Some(place);
        }
        Ok(())
    }
}

fn decode<T: DeserializeOwned>(answer: Node<'_>) -> Result<T, QuestionError> {
    T::deserialize(answer)
        .map_err(|error| QuestionError::Invalid(format!("{:.300}", error.to_string())))
}

/// Withdraws a question when its handler stops waiting for it.
struct Asking<'a> {
    ctx: &'a Ctx,
    key: String,
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let mut state = self.ctx.state();
        if let Some(request) = state.questions().close(&self.key) {
            let withdrawn = Notification::Cancelled(&request);
            let message = encode::notification(self.ctx.revision(), withdrawn, None);
            self.ctx.send_locked(&mut state, message);
        }
        if !state.questions().has_unanswered() {
            state.holdings.waiting_place = None;
        }
        state.wake_driver();
    }
}
