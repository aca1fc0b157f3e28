//! The user's callbacks, for a whole client or for one call.

mod answer;
mod notifications;

use std::{
    future::poll_fn,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::Arc,
    task::Poll,
};

use futures_util::future::BoxFuture;
use mcp_types::{
    Revision,
    json::JsonText,
    jsonrpc::{Error as RpcError, code},
    model::{ClientCapabilities, LogLevel, Question, ServerNotification},
};

pub use self::{
    answer::{Answer, Form, UrlRequest},
    notifications::{Log, Progress},
};

type Callback<T> = Arc<dyn Fn(T) + Send + Sync>;
type QuestionCallback =
    Arc<dyn Fn(Question) -> BoxFuture<'static, Result<Answer, RpcError>> + Send + Sync>;
type RoundCallback = Arc<
    dyn Fn(Vec<(String, Question)>) -> BoxFuture<'static, Result<Vec<Answer>, RpcError>>
        + Send
        + Sync,
>;

#[derive(Clone, Default)]
pub(crate) struct Handlers {
    /// Each with the kinds of question that it takes. The last that takes one gets it.
    questions: Vec<(ClientCapabilities, QuestionCallback)>,
    /// It takes all questions of a round, in place of the callbacks above.
    pub on_round: Option<RoundCallback>,
    pub on_progress: Option<Callback<Progress>>,
    /// With the least severe level that it wants.
    pub on_log: Option<(LogLevel, Callback<Log>)>,
    pub on_notification: Option<Callback<ServerNotification>>,
}

impl Handlers {
    pub fn add_question_callback<F>(
        &mut self,
        kinds: ClientCapabilities,
        callback: impl Fn(Question) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<Answer, RpcError>> + Send + 'static,
    {
        self.questions.push((kinds, Arc::new(move |question| Box::pin(callback(question)))));
    }

    /// What these callbacks let the client declare.
    pub fn capabilities(&self) -> ClientCapabilities {
        self.questions.iter().fold(ClientCapabilities::NONE, |all, (kinds, _)| all | *kinds)
    }

    pub fn log_level(&self) -> Option<LogLevel> {
        self.on_log.as_ref().map(|(level, _)| *level)
    }

    fn question_callback(&self, question: &Question) -> Option<&QuestionCallback> {
        let found = self.questions.iter().rfind(|(kinds, _)| kinds.contains(question.needs()));
        found.map(|(_, callback)| callback)
    }
}

/// The callbacks that apply to one message: those of its call where it has them, or the client's.
#[derive(Clone, Copy)]
pub(crate) struct Audience<'a> {
    pub call: Option<&'a Handlers>,
    pub client: &'a Handlers,
}

impl<'a> Audience<'a> {
    fn find<T>(self, pick: impl Fn(&'a Handlers) -> Option<T>) -> Option<T> {
        self.call.and_then(&pick).or_else(|| pick(self.client))
    }

    /// Puts a question to its callback, and encodes the answer for this revision.
    pub async fn ask(self, question: Question, revision: Revision) -> Result<JsonText, RpcError> {
        let Some(callback) = self.find(|handlers| handlers.question_callback(&question)) else {
            let message = format!("this client has no callback for {}", describe(&question));
            return Err(RpcError::new(code::METHOD_NOT_FOUND, message));
        };
        catching_panics(async { callback(question).await }).await?.encode(revision)
    }

    /// Answers the questions of an `input_required`, in their order.
    pub async fn ask_round(
        self,
        round: Vec<(String, Question)>,
        revision: Revision,
    ) -> Result<Vec<JsonText>, RpcError> {
        let count = round.len();
        if let Some(callback) = self.find(|handlers| handlers.on_round.as_ref()) {
            let answers = catching_panics(async { callback(round).await }).await?;
            if answers.len() != count {
                return Err(RpcError::internal("`on_round` must give one answer to each question"));
            }
            return answers.iter().map(|answer| answer.encode(revision)).collect();
        }
        // One at a time, because a person can fill in only one form at a time.
        let mut answers = Vec::with_capacity(count);
        for (_, question) in round {
            answers.push(self.ask(question, revision).await?);
        }
        Ok(answers)
    }

    pub fn report_progress(self, progress: Progress) {
        if let Some(callback) = self.find(|handlers| handlers.on_progress.as_ref()) {
            shielded(|| callback(progress));
        }
    }

    pub fn report_log(self, log: Log) {
        if let Some((level, callback)) = self.find(|handlers| handlers.on_log.as_ref())
            && log.level >= *level
        {
            shielded(|| callback(log));
        }
    }

    pub fn report_other(self, notification: ServerNotification) {
        if let Some(callback) = self.find(|handlers| handlers.on_notification.as_ref()) {
            shielded(|| callback(notification));
        }
    }
}

fn describe(question: &Question) -> &'static str {
    match question {
        Question::Form { .. } => "forms (`on_form`)",
        Question::Url { .. } => "URLs (`on_url`)",
        Question::Sampling(_) => "sampling (`on_sampling`)",
        Question::Roots => "roots (`on_roots`)",
        _ => "this question",
    }
}

/// A server that has asked must get an answer, even from a callback that panics.
async fn catching_panics<T>(
    answer: impl Future<Output = Result<T, RpcError>>,
) -> Result<T, RpcError> {
    let mut answer = pin!(answer);
    let panicked = |_| Poll::Ready(Err(RpcError::internal("the client's callback panicked")));
    poll_fn(|task| {
        catch_unwind(AssertUnwindSafe(|| answer.as_mut().poll(task))).unwrap_or_else(panicked)
    })
    .await
}

/// Runs a callback on the task that reads for all calls, which its panic must not end.
pub(crate) fn shielded(callback: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(callback)).is_err() {
        tracing::error!("a callback of the MCP client panicked");
    }
}
