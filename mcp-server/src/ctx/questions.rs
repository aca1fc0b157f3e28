//! The questions of one call: those that are open, and the answers that a replay starts with.

use std::{
    collections::HashSet,
    task::{Poll, Waker},
};

use mcp_types::{
    Revision, encode,
    json::JsonText,
    jsonrpc::Id,
    model::{ClientCapabilities, Question},
};
use serde::{Deserialize, Serialize};

use crate::base::{error::QuestionError, seal::digest};

/// A client's result as JSON text, or why there is none.
pub(crate) type Answer = Result<String, QuestionError>;

/// An answer that a replayed call carries along.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Given {
    pub key: String,
    /// The question that it answers. One that came without state takes the first with its key.
    pub question: Option<u128>,
    pub answer: String,
}

pub(crate) struct Open {
    /// The author's key, with a count from its second use on.
    pub key: String,
    pub question: Question,
    pub encoded: JsonText,
    /// Whether the client has been shown it.
    pub posed: bool,
    /// The request that carried it, before 2026-07-28.
    pub request: Option<Id>,
    answer: Option<Answer>,
    waker: Option<Waker>,
}

impl Open {
    pub fn digest(&self) -> u128 {
        digest(&[self.encoded.as_bytes()])
    }

    pub fn settle(&mut self, answer: Answer) {
        self.answer.get_or_insert(answer);
        self.waker.take().into_iter().for_each(Waker::wake);
    }
}

#[derive(Default)]
pub(crate) struct Questions {
    open: Vec<Open>,
    used_keys: HashSet<String>,
    pub given: Vec<Given>,
    /// What the client would have needed for the questions that it could not be asked.
    pub missing: ClientCapabilities,
}

impl Questions {
    /// Adds a question, answered already if a replay knows the answer, and returns its key.
    pub fn open(&mut self, revision: Revision, key: &str, question: Question) -> String {
        let numbered = (2..).map(|occurrence| format!("{key}#{occurrence}"));
        let mut keys = std::iter::once(key.to_owned()).chain(numbered);
        let key = keys.find(|key| !self.used_keys.contains(key)).expect("the keys never run out");
        self.used_keys.insert(key.clone());

        let encoded = encode::input_request(revision, &question);
        let mut open = Open {
            key: key.clone(),
            question,
            encoded,
            posed: false,
            request: None,
            answer: None,
            waker: None,
        };
        let digest = open.digest();
        self.given
            .retain(|given| given.key != key || given.question.is_none_or(|asked| asked == digest));
        if let Some(given) = self.given.iter_mut().find(|given| given.key == key) {
            given.question = Some(digest);
            open.settle(Ok(given.answer.clone()));
        }
        self.open.push(open);
        key
    }

    pub fn poll(&mut self, key: &str, waker: &Waker) -> Poll<Answer> {
        let Some(open) = self.open.iter_mut().find(|open| open.key == key) else {
            return Poll::Ready(Err(QuestionError::Disconnected));
        };
        open.waker = Some(waker.clone());
        open.answer.clone().map_or(Poll::Pending, Poll::Ready)
    }

    /// Forgets a question, and returns its request if the client has not answered that.
    pub fn close(&mut self, key: &str) -> Option<Id> {
        let closed = self.open.remove(self.open.iter().position(|open| open.key == key)?);
        closed.request.filter(|_| closed.answer.is_none())
    }

    pub fn unanswered(&mut self) -> impl Iterator<Item = &mut Open> {
        self.open.iter_mut().filter(|open| open.answer.is_none())
    }

    /// Marks the unanswered questions as shown to the client, and lists them.
    pub fn pose(&mut self) -> Vec<(String, JsonText)> {
        let pose = |open: &mut Open| {
            open.posed = true;
            (open.key.clone(), open.encoded.clone())
        };
        self.unanswered().map(pose).collect()
    }

    /// Takes the answers to questions that the client was shown, and ignores the others.
    pub fn answer(&mut self, answers: &[(String, String)]) {
        for open in self.unanswered().filter(|open| open.posed) {
            if let Some((_, answer)) = answers.iter().find(|(key, _)| *key == open.key) {
                open.settle(Ok(answer.clone()));
            }
        }
    }

    /// Fails the unanswered questions that the client cannot be asked.
    pub fn refuse(&mut self, is_unsupported: impl Fn(&Open) -> bool) {
        let mut missing = self.missing;
        for open in self.unanswered().filter(|open| is_unsupported(open)) {
            missing = missing | open.question.needs();
            open.settle(Err(QuestionError::Unsupported(open.question.needs())));
        }
        self.missing = missing;
    }

    pub fn wake_all(&mut self) {
        self.open.iter_mut().filter_map(|open| open.waker.take()).for_each(Waker::wake);
    }
}
