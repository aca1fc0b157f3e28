//! The final answer to a message.

use mcp_types::{
    Era, Revision, encode,
    jsonrpc::{Error, Id, code},
};

use crate::base::{error::code::OVERLOADED, session::Session};

/// What a transport with status codes should say about a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The request was served, be it with a result or an error.
    Ok,
    /// The message is malformed.
    BadRequest,
    /// The revision has no such method.
    NotFound,
    /// The message is over a limit of size.
    TooLarge,
    /// The caller needs all of these scopes.
    Forbidden(Vec<String>),
    /// A limit is reached for now.
    Overloaded,
}

impl Status {
    pub(crate) fn of(error_code: Option<i32>, revision: Option<Revision>) -> Self {
        match error_code {
            Some(
                code::PARSE_ERROR
                | code::INVALID_REQUEST
                | code::HEADER_MISMATCH
                | code::MISSING_CAPABILITY
                | code::UNSUPPORTED_VERSION,
            ) => Self::BadRequest,
            Some(code::METHOD_NOT_FOUND)
                if revision.map(Revision::era) == Some(Era::PerRequest) =>
            {
                Self::NotFound
            }
            Some(OVERLOADED) => Self::Overloaded,
            _ => Self::Ok,
        }
    }
}

/// An encoded response.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reply {
    /// The JSON, which holds no line break.
    pub body: Vec<u8>,
    /// How it went.
    pub status: Status,
    /// The session that a handshake has begun, which the transport passes with later messages.
    pub session: Option<Box<Session>>,
    pub(crate) error_code: Option<i32>,
}

impl Reply {
    pub(crate) fn new(body: Vec<u8>, error_code: Option<i32>, revision: Option<Revision>) -> Self {
        Self { body, status: Status::of(error_code, revision), session: None, error_code }
    }

    /// An error response, with the status that its code implies.
    pub fn error(revision: Option<Revision>, id: Option<&Id>, error: &Error) -> Self {
        Self::new(encode::error(revision, id, error), Some(error.code), revision)
    }

    pub(crate) fn with_status(mut self, status: Status) -> Self {
        self.status = status;
        self
    }
}
