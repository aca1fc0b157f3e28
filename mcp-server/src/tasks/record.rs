//! A task as the store keeps it. This is a stored format.

use std::time::{Duration, SystemTime};

use mcp_types::{
    json::JsonText,
    jsonrpc::Error,
    model::{Task, TaskState},
};
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        ids::{HexId, Owner, ReplicaId},
        seal::random,
    },
    call::Answers,
};

pub(super) const TABLE: &str = "task";
/// Version 2 adds [`Origin`]. A record without a version has version 1.
const VERSION: u8 = 2;
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const RANDOM_DIGITS: usize = 32;

/// What a task is filed under, so that its id alone opens nothing of another principal's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct TaskKey {
    pub owner: Owner,
    /// The task's replica, and then 128 random bits.
    pub id: String,
}

impl TaskKey {
    pub fn new(owner: Owner, id: &str) -> Self {
        Self { owner, id: id.to_owned() }
    }

    pub(super) fn generate(owner: Owner, replica: ReplicaId) -> Self {
        Self { owner, id: format!("{replica}{:0RANDOM_DIGITS$x}", random()) }
    }

    /// Where the task runs, if the id is one of ours.
    pub(super) fn replica(&self) -> Option<ReplicaId> {
        let (replica, rest) = ReplicaId::split_from(&self.id)?;
        (rest.len() == RANDOM_DIGITS).then_some(replica)
    }

    pub(super) fn store_key(&self) -> String {
        format!("{}:{}", self.owner, self.id)
    }
}

/// A [`TaskState`] as it is stored. The names of its variants are part of the format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StoredState {
    Working,
    /// Each open question under its key.
    InputRequired(Vec<(String, JsonText)>),
    /// The encoded result.
    Completed(JsonText),
    Failed(Error),
    Cancelled,
}

impl StoredState {
    pub(super) fn runner_stopped() -> Self {
        let message = "the server that ran this task has stopped; it may have partly run";
        Self::Failed(Error::internal(message))
    }
}

/// The tool that a task runs, and the scopes that it needed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Origin {
    pub tool: String,
    pub scopes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TaskRecord {
    #[serde(default = "first_version")]
    version: u8,
    pub id: String,
    pub(super) state: StoredState,
    pub(super) status_message: Option<String>,
    created: SystemTime,
    updated: SystemTime,
    pub(super) ttl: Duration,
    #[serde(default)]
    pub(super) origin: Option<Origin>,
}

fn first_version() -> u8 {
    1
}

impl TaskRecord {
    pub(super) fn new(id: String, origin: Origin, ttl: Duration) -> Self {
        let now = SystemTime::now();
        Self {
            version: VERSION,
            id,
            state: StoredState::Working,
            status_message: None,
            created: now,
            updated: now,
            ttl,
            origin: Some(origin),
        }
    }

    pub fn is_working(&self) -> bool {
        self.state == StoredState::Working
    }

    /// When it last changed. Each state of a task has a later time than the one before.
    pub fn updated(&self) -> SystemTime {
        self.updated
    }

    pub(super) fn time_left(&self) -> Duration {
        self.ttl.saturating_sub(self.created.elapsed().unwrap_or_default())
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.state, StoredState::Working | StoredState::InputRequired(_))
    }

    pub(super) fn set_state(&mut self, state: StoredState) {
        self.state = state;
        self.updated = SystemTime::now().max(self.updated + Duration::from_micros(1));
        if self.has_ended() {
            self.status_message = match &self.state {
                StoredState::Failed(error) => Some(error.message.clone()),
                _ => None,
            };
        }
    }

    /// Stops showing the questions that these answer, and says whether there were any.
    pub(super) fn drop_questions(&mut self, answers: &Answers) -> bool {
        let StoredState::InputRequired(asked) = &self.state else { return false };
        let mut open = asked.clone();
        open.retain(|(key, _)| answers.iter().all(|(answered, _)| answered != key));
        if open.len() == asked.len() {
            return false;
        }
        self.set_state(if open.is_empty() {
            StoredState::Working
        } else {
            StoredState::InputRequired(open)
        });
        true
    }

    pub fn to_task(&self) -> Task {
        self.clone().into_task()
    }

    pub(super) fn into_task(self) -> Task {
        let mut task = Task::new(self.id, self.created, self.ttl, POLL_INTERVAL);
        task.updated = self.updated;
        task.status_message = self.status_message;
        task.state = match self.state {
            StoredState::Working => TaskState::Working,
            StoredState::InputRequired(questions) => TaskState::InputRequired(questions),
            StoredState::Completed(result) => TaskState::Completed(result),
            StoredState::Failed(error) => TaskState::Failed(error),
            StoredState::Cancelled => TaskState::Cancelled,
        };
        task
    }
}
