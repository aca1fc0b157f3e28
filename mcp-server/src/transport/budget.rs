//! Memory for messages on their way in and out.

use mcp_types::{
    Revision,
    jsonrpc::{Error, Id},
};

use crate::{
    base::{
        limits::{reached, too_large},
        quota::Permit,
    },
    dispatch::reply::{Reply, Status},
    server::Server,
};

/// Messages up to this size are bounded by the limits on connections and calls alone, so that
/// large ones can never crowd them out.
const SMALL_MESSAGE_BYTES: usize = 8 * 1024;

pub(super) fn refusal(revision: Option<Revision>, id: Option<&Id>, error: &Error) -> Reply {
    match Reply::error(revision, id, error) {
        busy if busy.status == Status::Overloaded => busy,
        other => other.with_status(Status::TooLarge),
    }
}

/// For transports.
impl Server {
    /// Makes room for a message that has grown to `bytes`, or refuses it.
    pub fn reserve_input(
        &self,
        room: &mut Option<Permit>,
        bytes: usize,
        revision: Option<Revision>,
    ) -> Result<(), Reply> {
        self.make_room(room, bytes).map_err(|error| refusal(revision, None, &error))
    }

    pub(super) fn make_room(&self, room: &mut Option<Permit>, bytes: usize) -> Result<(), Error> {
        let limits = self.current_limits();
        if bytes > limits.message_bytes {
            return Err(too_large("message_bytes", limits.message_bytes));
        }
        let most = limits.input_budget();
        let granted = match room {
            _ if bytes <= SMALL_MESSAGE_BYTES => true,
            Some(room) => room.grow(bytes.saturating_sub(room.amount()), most),
            None => {
                *room = self.live().input.take(bytes, most);
                room.is_some()
            }
        };
        granted.then_some(()).ok_or_else(|| reached("input_bytes", most))
    }

    /// Makes room for an answer until its client has read it. A small one needs none.
    pub fn reserve_output(&self, bytes: usize) -> Result<Option<Permit>, Error> {
        const SMALL_ANSWER_BYTES: usize = 64 * 1024;
        if bytes <= SMALL_ANSWER_BYTES {
            return Ok(None);
        }
        let limits = self.current_limits();
        let error = || {
            let mut error = reached("output_bytes", limits.output_bytes);
            error
                .message
                .insert_str(0, "the request was carried out, but its answer cannot be sent: ");
            error
        };
        self.live().logs.reserve(bytes, limits).map(Some).ok_or_else(error)
    }
}
