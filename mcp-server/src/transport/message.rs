//! From bytes to a message that can be dispatched.

use bytes::Bytes;
use mcp_types::{
    Era, Revision,
    json::{Node, ParseError},
    jsonrpc::{Error, Id, Message, Request, code, meta_key, salvage_id},
};

use super::Reply;
use crate::{
    account::{Holder, Part, Permit},
    base::limits::too_large,
    server::Server,
};

/// An id comes back in every answer, and a subscription's in every notification.
pub(crate) const MOST_ID_BYTES: usize = 8 * 1024;
/// A message with no more values than this is parsed without a charge.
const FEW_VALUES: usize = 32 * 1024;
/// The most that a value takes in a parsed tree: a member, in a vector that has just doubled.
const NODE_BYTES: usize = 2 * size_of::<mcp_types::json::Member<'static>>();
/// A smaller message is copied when it is kept, so that it does not pin a transport's whole buffer.
const SHARED_BYTES: usize = 32 * 1024;

pub(crate) fn is_short_id(id: &Id) -> bool {
    !matches!(id, Id::String(text) if text.len() > MOST_ID_BYTES)
}

/// How many values JSON text can have at most. Every value but the first follows a separator.
pub(crate) fn most_values(json: &[u8]) -> usize {
    1 + json.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count()
}

/// A parsed message or batch, which borrows from its bytes.
#[derive(Debug)]
pub struct Incoming<'a> {
    pub(crate) content: Content<'a>,
    pub(crate) raw: RawMessage<'a>,
    /// The charge for a large tree.
    _room: Option<Permit>,
}

#[derive(Debug)]
pub(crate) enum Content<'a> {
    One(Message<'a>),
    Batch(Vec<Node<'a>>),
}

/// The bytes of a message, from which a call can read it again.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RawMessage<'a> {
    bytes: &'a [u8],
    shared: Option<&'a Bytes>,
    /// How many JSON values it has.
    pub values: usize,
}

impl<'a> RawMessage<'a> {
    pub fn borrowed(bytes: &'a [u8], values: usize) -> Self {
        Self { bytes, shared: None, values }
    }

    pub fn shared(bytes: &'a Bytes, values: usize) -> Self {
        Self { bytes, shared: Some(bytes), values }
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub fn keep(&self) -> Bytes {
        match self.shared {
            Some(shared) if shared.len() > SHARED_BYTES => shared.clone(),
            _ => Bytes::copy_from_slice(self.bytes),
        }
    }
}

impl<'a> Incoming<'a> {
    /// Names the buffer that was parsed, so that a call that keeps its message need not copy it.
    #[must_use]
    pub fn in_buffer(mut self, buffer: &'a Bytes) -> Self {
        if std::ptr::eq(&buffer[..], self.raw.bytes) {
            self.raw.shared = Some(buffer);
        }
        self
    }

    /// The request or notification, unless this is a response or a batch.
    pub fn request(&self) -> Option<&Request<'a>> {
        match &self.content {
            Content::One(Message::Request(request)) => Some(request),
            _ => None,
        }
    }

    /// Whether the sender may expect an answer.
    pub fn expects_reply(&self) -> bool {
        matches!(
            &self.content,
            Content::Batch(_) | Content::One(Message::Request(Request { id: Some(_), .. }))
        )
    }

    /// The era that the message itself asks for.
    pub fn era(&self, has_session: bool) -> Era {
        self.request().map_or(Era::Handshake, |request| era_of(request, has_session))
    }
}

/// A handshake client that repeats its own revision in `_meta` has not changed era by that.
pub(super) fn era_of(request: &Request<'_>, has_session: bool) -> Era {
    let Some(version) = request.meta(meta_key::PROTOCOL_VERSION) else {
        return Era::Handshake;
    };
    let is_handshake = has_session || request.method == "initialize";
    let named = version.as_str().filter(|_| is_handshake).and_then(Revision::parse);
    named.map_or(Era::PerRequest, Revision::era)
}

impl Server {
    /// Reads a message, for a transport. The revision, if it is known by now, decides the form of
    /// an error.
    ///
    /// The tree of a message with very many values needs much room. If another has that just now,
    /// this holds up its thread, so prefer [`parse_in_turn`](Self::parse_in_turn) where you can await.
    pub fn parse<'a>(
        &self,
        bytes: &'a [u8],
        revision: Option<Revision>,
    ) -> Result<Incoming<'a>, Reply> {
        self.parse_if_small(bytes, revision).unwrap_or_else(|| {
            let parsing = self.budget(Part::Parsing);
            let room = parsing.take_blocking(Holder::Unknown, self.tree_bytes(bytes));
            let room = room.map_err(|error| refusal(revision, salvage_id(bytes), &error))?;
            self.parse_large(bytes, revision, room)
        })
    }

    /// Like [`parse`](Self::parse), but it awaits the room for a large tree.
    pub async fn parse_in_turn<'a>(
        &self,
        bytes: &'a [u8],
        revision: Option<Revision>,
    ) -> Result<Incoming<'a>, Reply> {
        if let Some(parsed) = self.parse_if_small(bytes, revision) {
            return parsed;
        }
        // The worker looks for other requests first, however many large messages are ready.
        tokio::task::yield_now().await;
        let tree_bytes = self.tree_bytes(bytes);
        // A tree lasts only until its message is dispatched, so all callers stand in one line.
        let turn = self.budget(Part::Parsing).wait_for(Holder::Unknown, || tree_bytes);
        self.parse_large(bytes, revision, Box::pin(turn).await)
    }

    /// A tree can be forty times its text, so a large one is given up, to be charged for first.
    #[inline]
    fn parse_if_small<'a>(
        &self,
        bytes: &'a [u8],
        revision: Option<Revision>,
    ) -> Option<Result<Incoming<'a>, Reply>> {
        let most_values = self.current_limits().message_values;
        match self.parse_tree(bytes, most_values.min(FEW_VALUES)) {
            Err(ParseError::TooMany) if most_values > FEW_VALUES => None,
            tree => Some(self.incoming(bytes, revision, tree, None)),
        }
    }

    fn parse_large<'a>(
        &self,
        bytes: &'a [u8],
        revision: Option<Revision>,
        room: Permit,
    ) -> Result<Incoming<'a>, Reply> {
        let tree = self.parse_tree(bytes, self.current_limits().message_values);
        self.incoming(bytes, revision, tree, Some(room))
    }

    /// The most that a message's tree can take.
    fn tree_bytes(&self, bytes: &[u8]) -> usize {
        let values = most_values(bytes).min(self.current_limits().message_values);
        values.saturating_mul(NODE_BYTES).min(self.budget(Part::Parsing).largest_share())
    }

    #[inline]
    fn parse_tree<'a>(&self, bytes: &'a [u8], most_values: usize) -> Result<Tree<'a>, ParseError> {
        let mut values_left = most_values;
        let root = Node::parse_within(bytes, self.current_limits().nesting, &mut values_left)?;
        Ok(Tree { root, values: most_values - values_left })
    }

    #[inline]
    fn incoming<'a>(
        &self,
        bytes: &'a [u8],
        revision: Option<Revision>,
        tree: Result<Tree<'a>, ParseError>,
        room: Option<Permit>,
    ) -> Result<Incoming<'a>, Reply> {
        let limits = self.current_limits();
        let Tree { root, values } = tree.map_err(|error| {
            let error = match error {
                ParseError::TooDeep => too_large("nesting", limits.nesting),
                ParseError::TooMany => too_large("message_values", limits.message_values),
                error => Error::new(code::PARSE_ERROR, error.to_string()),
            };
            refusal(revision, salvage_id(bytes), &error)
        })?;
        let content = match root {
            Node::Array(messages) => Content::Batch(messages),
            root => Content::One(
                Message::from_node(root).map_err(|bad| refusal(revision, bad.id, &bad.error))?,
            ),
        };
        Ok(Incoming { content, raw: RawMessage::borrowed(bytes, values), _room: room })
    }
}

/// Parsed JSON, and how many values it has.
struct Tree<'a> {
    root: Node<'a>,
    values: usize,
}

fn refusal(revision: Option<Revision>, id: Option<Id>, error: &Error) -> Reply {
    Reply::error(revision, id.filter(is_short_id).as_ref(), error)
}
