//! What replicas tell each other and keep in the store, as JSON.

use std::time::{Duration, SystemTime};

use mcp_types::{
    jsonrpc::Id,
    model::{ListKind, LogLevel, Task, TaskState},
};
use serde::{Deserialize, Serialize};

use crate::{
    base::{caller::Owner, session::SessionKey},
    ctx::{questions::Answer, state::Round},
};

/// Answers by the key of their question, each as JSON text.
pub(crate) type Answers = Vec<(String, String)>;

/// Every list that can change.
pub(crate) const LISTS: [ListKind; 3] = [ListKind::Tools, ListKind::Prompts, ListKind::Resources];

/// An encoded message, as notes and frames hold it.
pub(crate) fn text(json: Vec<u8>) -> String {
    String::from_utf8(json).expect("JSON is written as UTF-8")
}

/// Something that subscribers hear of.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    List(ListKind),
    Resource(String),
    Task(Owner, TaskRecord),
}

/// Something about a session that its id cannot carry. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fact {
    Deleted,
    LogLevel(LogLevel),
    /// Each holds the digest of a URI.
    Subscribed(u128),
    Unsubscribed(u128),
}

/// A task. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TaskRecord {
    pub id: String,
    pub state: TaskState,
    pub status_message: Option<String>,
    pub created: SystemTime,
    pub updated: SystemTime,
    pub ttl: Duration,
}

impl From<TaskRecord> for Task {
    fn from(record: TaskRecord) -> Self {
        const POLL_INTERVAL: Duration = Duration::from_secs(1);
        let mut task = Task::new(record.id, record.created, record.ttl, POLL_INTERVAL);
        (task.state, task.status_message, task.updated) =
            (record.state, record.status_message, record.updated);
        task
    }
}

/// The retry of a call that waits for answers.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Retry {
    pub handle: u128,
    pub id: Id,
    pub round: Round,
    pub answers: Answers,
}

/// A request to another replica, which answers with a stream of frames.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Errand {
    /// Go on with a waiting call.
    Retry(Retry),
    /// Read a stream from after this event.
    Resume { session: SessionKey, log: u128, after: u64 },
    /// Tell the session of an HTTP+SSE stream, and keep the stream open while this errand lasts.
    Attach { owner: Owner, log: u128 },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Frame {
    /// The errand is under way.
    Alive,
    Message(String),
    /// The final response, and its error code if it has one.
    Reply(String, Option<i32>),
    /// The stream was found.
    Resumed {
        is_finished: bool,
    },
    /// An event of a stream, with its number.
    Event(u64, String),
    /// The session of an HTTP+SSE stream.
    Session {
        id: String,
        is_assumed: bool,
        is_closing: bool,
    },
    End,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Note {
    /// Asks nothing: being heard is the answer.
    Probe,
    Change(Change),
    Fact(SessionKey, Fact),
    /// The sender now has this session's stream for notifications.
    Listening(SessionKey),
    Cancel(SessionKey, Id),
    Answer(SessionKey, Id, Answer),
    /// A message for an HTTP+SSE stream, and its new session id after a handshake.
    Deliver {
        owner: Owner,
        log: u128,
        session: Option<String>,
        message: String,
    },
    UpdateTask(Owner, String, Answers),
    CancelTask(Owner, String),
    Open(u64, Errand),
    /// A frame of a relay, with its number, so that a gap is noticed.
    Frame(u64, u64, Frame),
    Close(u64),
}
