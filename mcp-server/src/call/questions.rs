//! The questions of one call: those that are open, and the answers that a replay starts with.

use std::{
    cell::OnceCell,
    collections::BTreeSet,
    task::{Poll, Waker},
};

use mcp_types::{
    Revision, encode,
    json::JsonText,
    jsonrpc::{Error, Id},
    model::{ClientCapabilities, Question},
};

use super::request_state::Given;
use crate::base::{error::QuestionError, limits::after_effects, seal::digest};

/// A client's result as JSON text, or its error.
pub(crate) type Answer = Result<String, Error>;

/// Results as JSON text, by the keys of their questions.
pub(crate) type Answers = Vec<(String, String)>;

pub(super) struct OpenQuestion {
    /// The author's key, with a count from its second use on.
    pub key: String,
    pub question: Question,
    revision: Revision,
    /// As an entry of `inputRequests`, once that is needed.
    encoded: OnceCell<JsonText>,
    /// Whether the client has been shown it.
    is_posed: bool,
    /// The request that carried it, before 2026-07-28.
    pub request: Option<Id>,
    answer: Option<Result<Answer, QuestionError>>,
    waker: Option<Waker>,
}

impl OpenQuestion {
    fn encoded(&self) -> &JsonText {
        self.encoded.get_or_init(|| encode::input_request(self.revision, &self.question))
    }

    pub fn digest(&self) -> u128 {
        digest(&[self.encoded().as_bytes()])
    }

    /// Gives it its answer, unless it has one.
    pub fn settle(&mut self, answer: Result<Answer, QuestionError>) {
        self.answer.get_or_insert(answer);
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

/// How a call goes on after a round of questions under 2026-07-28.
#[derive(Default)]
pub(super) struct Resumption {
    /// What its state is bound to, if a retry has worked that out already.
    pub binding: Option<u128>,
    /// For a replayed handler, how many rounds have gone before.
    pub replayed_rounds: u32,
    /// The answers that a replayed handler starts with.
    pub given: Vec<Given>,
}

#[derive(Default)]
pub(super) struct Questions {
    open: Vec<OpenQuestion>,
    used_keys: BTreeSet<String>,
    pub resumption: Resumption,
    /// Whether the driver has yet to see the open questions as they are now.
    pub has_changed: bool,
    /// Whether one has failed because no answer came, so that the handler may be cleaning up.
    pub has_lost_answer: bool,
    /// What the client would have needed for the questions that it could not be asked.
    missing: ClientCapabilities,
    /// The refusal of a question for which the server had no room.
    refusal: Option<Error>,
}

impl Questions {
    /// Adds a question, answered already if a replay knows the answer, and returns its key.
    pub fn open(&mut self, revision: Revision, key: &str, question: Question) -> String {
        let numbered = (2..).map(|occurrence| format!("{key}#{occurrence}"));
        let mut keys = std::iter::once(key.to_owned()).chain(numbered);
        let key = keys.find(|key| !self.used_keys.contains(key)).expect("the keys never run out");
        self.used_keys.insert(key.clone());

        let mut open = OpenQuestion {
            key: key.clone(),
            question,
            revision,
            encoded: OnceCell::new(),
            is_posed: false,
            request: None,
            answer: None,
            waker: None,
        };
        let given = &mut self.resumption.given;
        given.retain(|given| {
            given.key != key || given.question.is_none_or(|asked| asked == open.digest())
        });
        if let Some(given) = given.iter_mut().find(|given| given.key == key) {
            given.question = Some(open.digest());
            open.settle(Ok(Ok(given.answer.clone())));
        }
        self.open.push(open);
        self.has_changed = true;
        key
    }

    pub fn poll(&mut self, key: &str, waker: &Waker) -> Poll<Result<Answer, QuestionError>> {
        let Some(open) = self.open.iter_mut().find(|open| open.key == key) else {
            return Poll::Ready(Err(QuestionError::Disconnected));
        };
        open.waker = Some(waker.clone());
        open.answer.clone().map_or(Poll::Pending, Poll::Ready)
    }

    /// Forgets a question, and returns its request if the client has not answered that.
    pub fn close(&mut self, key: &str) -> Option<Id> {
        let position = self.open.iter().position(|open| open.key == key)?;
        let closed = self.open.remove(position);
        self.has_changed = true;
        closed.request.filter(|_| closed.answer.is_none())
    }

    pub fn unanswered(&mut self) -> impl Iterator<Item = &mut OpenQuestion> {
        self.open.iter_mut().filter(|open| open.answer.is_none())
    }

    pub fn has_unanswered(&self) -> bool {
        self.open.iter().any(|open| open.answer.is_none())
    }

    /// Marks the unanswered questions as shown to the client, and lists them.
    pub fn pose(&mut self) -> Vec<(String, JsonText)> {
        let mut posed = Vec::new();
        for open in self.unanswered() {
            open.is_posed = true;
            posed.push((open.key.clone(), open.encoded().clone()));
        }
        posed
    }

    /// Takes the answers to questions that the client was shown, and ignores the others.
    pub fn answer(&mut self, answers: &Answers) {
        for open in self.unanswered().filter(|open| open.is_posed) {
            if let Some((_, answer)) = answers.iter().find(|(key, _)| *key == open.key) {
                open.settle(Ok(Ok(answer.clone())));
            }
        }
        self.has_changed = true;
    }

    /// Fails the unanswered questions that the client cannot be asked.
    pub fn fail_unsupported(&mut self, is_unsupported: impl Fn(&OpenQuestion) -> bool) {
        let mut missing = self.missing;
        for open in self.unanswered().filter(|open| is_unsupported(open)) {
            missing |= open.question.needs();
            open.settle(Err(QuestionError::Unsupported(open.question.needs())));
        }
        self.missing = missing;
    }

    /// Fails the unanswered questions, for which the server has no room.
    pub fn fail_for_limit(&mut self, refusal: Error) {
        for open in self.unanswered() {
            open.settle(Err(QuestionError::Failed(refusal.message.clone())));
        }
        self.refusal = Some(refusal);
    }

    /// Fails the unanswered questions, whose answers will never come.
    pub fn fail_unanswered(&mut self, error: &QuestionError) {
        self.has_lost_answer |= self.has_unanswered();
        for open in self.unanswered() {
            open.settle(Err(error.clone()));
        }
    }

    pub fn hang_up(&mut self) {
        self.fail_unanswered(&QuestionError::Disconnected);
    }

    /// The protocol error that a 2026 client gets if a handler fails with a question's own error.
    pub fn protocol_error_for(&self, failure: &str) -> Option<Error> {
        const KINDS: [ClientCapabilities; 4] = [
            ClientCapabilities::FORMS,
            ClientCapabilities::URLS,
            ClientCapabilities::SAMPLING,
            ClientCapabilities::ROOTS,
        ];
        let mut missing = KINDS.into_iter().filter(|kind| self.missing.contains(*kind));
        if missing.any(|kind| QuestionError::Unsupported(kind).to_string() == failure) {
            return Some(encode::missing_capabilities(self.missing));
        }
        let refusal = self.refusal.clone()?;
        if QuestionError::Failed(refusal.message.clone()).to_string() != failure {
            return None;
        }
        Some(after_effects("the call stopped at a question, and may have partly run", refusal))
    }
}
