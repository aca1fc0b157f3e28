//! What replicas tell each other, as JSON. These have version 2, and are not kept for long.

use std::{fmt, net::IpAddr, time::SystemTime};

use mcp_types::{jsonrpc::Id, model::ListKind};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    base::{
        caller::Caller,
        ids::{Owner, SessionKey, StreamId},
        principal::Principal,
    },
    call::{Answer, retry::Retry},
    session::facts::Fact,
    tasks::{TaskCommand, record::TaskKey},
    transport::Status,
};

/// Something that subscribers hear of.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    List(ListKind),
    Resource(String),
}

/// A message to all other replicas.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Broadcast {
    /// The sender has joined, or is in touch again.
    Hello,
    /// Changes or facts were not told one by one.
    LookAgain,
    Change(Change),
    /// The store has a new state of this task.
    TaskChanged(TaskKey),
    Fact(SessionKey, Fact),
    /// The sender now has this session's stream for notifications.
    Listening(SessionKey),
    /// A request of this session has brought a new token.
    Renewed(SessionKey, Token),
    /// For the replicas that could not be asked.
    Cancel(Cancel),
}

/// What a verified token says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Token {
    issuer: String,
    subject: String,
    scopes: Vec<String>,
    claims: Map<String, Value>,
    expiry: Option<SystemTime>,
}

impl From<&Principal> for Token {
    fn from(principal: &Principal) -> Self {
        Self {
            issuer: principal.issuer().to_owned(),
            subject: principal.subject().to_owned(),
            scopes: principal.scopes().to_vec(),
            claims: principal.claims().clone(),
            expiry: principal.expiry().map(|expiry| expiry.max(SystemTime::UNIX_EPOCH)),
        }
    }
}

impl From<Token> for Principal {
    fn from(token: Token) -> Self {
        let principal = Self::new(token.issuer, token.subject);
        let principal = principal.with_scopes(token.scopes).with_claims(token.claims);
        match token.expiry {
            Some(expiry) => principal.with_expiry(expiry),
            None => principal,
        }
    }
}

/// Who sent a message to another replica than the one that has its call.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sender {
    token: Option<Token>,
    address: Option<IpAddr>,
    head: String,
}

impl From<&Caller> for Sender {
    fn from(caller: &Caller) -> Self {
        Self {
            token: caller.principal.as_ref().map(Token::from),
            address: caller.address,
            head: caller.head.clone(),
        }
    }
}

impl Sender {
    /// The sender as filters see it. What middleware attached cannot travel, so that is taken from
    /// the caller who began the call.
    pub fn as_caller(&self, original: &Caller) -> Caller {
        Caller {
            principal: self.token.clone().map(Principal::from),
            address: self.address,
            head: self.head.clone(),
            ..original.clone()
        }
    }
}

/// Leaves out the token and the headers.
impl fmt::Debug for Sender {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Sender").finish_non_exhaustive()
    }
}

/// A client's cancellation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cancel {
    pub session: SessionKey,
    pub id: Id,
    pub sender: Sender,
}

/// A client's answer to a question.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ClientAnswer {
    pub session: SessionKey,
    pub id: Id,
    pub answer: Answer,
    pub sender: Sender,
}

/// What a relay is opened with. None of these has its effect twice if it comes twice.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RemoteRequest {
    /// Go on with a waiting call, and send its messages and its reply.
    Retry(Retry, Sender),
    /// Send a stream from after this event.
    Resume {
        session: SessionKey,
        stream: StreamId,
        after: u64,
        sender: Sender,
    },
    /// Tell the session of an HTTP+SSE stream, and write what follows to that stream.
    Attach {
        owner: Owner,
        stream: StreamId,
    },
    Cancel(Cancel),
    Answer(ClientAnswer),
    /// Do this to a task, and see to it that the store has its record.
    Task(TaskKey, TaskCommand),
}

/// What became of a cancellation, an answer or a task's command.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Receipt {
    Taken,
    /// That replica does not have what it was for.
    NotHere,
    /// It is for a call that a filter hides from its sender.
    Hidden,
    /// It is for a call that needs these scopes.
    MissingScopes(Vec<String>),
}

/// What goes through a relay. Some frames have a JSON-RPC message as their body.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Frame {
    Request(Box<RemoteRequest>),
    Receipt(Receipt),
    /// The body is a notification or a request for the client.
    Message,
    /// The body is the response. A handshake's has the id of its new session.
    Reply {
        status: RemoteStatus,
        session: Option<String>,
    },
    /// The stream was found.
    Resumed {
        is_finished: bool,
    },
    /// The body is the event of a stream with this number.
    Event(u64),
    /// The session of an HTTP+SSE stream.
    Session {
        id: String,
        is_assumed: bool,
        is_closing: bool,
    },
    /// These requests are about to be served, so the HTTP+SSE stream owes them a response.
    Expect {
        ids: Vec<Id>,
        is_batch: bool,
    },
}

/// The status of a reply that another replica has made.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RemoteStatus {
    Ok,
    BadRequest,
    Forbidden(Vec<String>),
    Overloaded,
}

impl From<Status> for RemoteStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::BadRequest => Self::BadRequest,
            Status::Forbidden(scopes) => Self::Forbidden(scopes),
            Status::Overloaded => Self::Overloaded,
            _ => Self::Ok,
        }
    }
}

impl From<RemoteStatus> for Status {
    fn from(status: RemoteStatus) -> Self {
        match status {
            RemoteStatus::Ok => Self::Ok,
            RemoteStatus::BadRequest => Self::BadRequest,
            RemoteStatus::Forbidden(scopes) => Self::Forbidden(scopes),
            RemoteStatus::Overloaded => Self::Overloaded,
        }
    }
}
