//! Those who share a proxy's state, and the way to tell only them of a change.

use std::{
    fmt,
    sync::{Arc, Weak},
    time::Duration,
};

use mcp_types::model::{ClientCapabilities, LogLevel, Meta, Notification};
use tokio::time::Instant;

use crate::{
    Caller, Ctx, Server, Transport,
    base::{
        ids::{Owner, SessionKey, Topic},
        uri,
    },
    server::{live::Live, request::RequestScope},
    session::buffer::ReplayBuffer,
};

/// A session's subscription is recorded only after the proxy has heard of it.
const RECORDING_TIME: Duration = Duration::from_secs(2);

/// Tells one [`Party`] from another, as the key of a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PartyId(Members);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Members {
    Session(SessionKey),
    /// The requests of this owner that have no session.
    Owner(Owner),
    Everyone,
}

/// The senders of requests who count as one: a session, or else a principal, or else all who have
/// neither. It does not keep its server alive.
#[derive(Clone)]
pub struct Party {
    members: Members,
    live: Weak<Live>,
    transport: Transport,
    capabilities: ClientCapabilities,
    extensions: Option<Arc<Meta>>,
}

impl Ctx {
    /// The party that the caller belongs to.
    pub fn party(&self) -> Party {
        Party::new(self.server(), self.caller(), self.info().session(), self.capabilities())
    }
}

impl RequestScope<'_> {
    /// It must be taken before the call's context is, which takes the caller with it.
    pub fn party(&self) -> Party {
        let session = self.session().filter(|_| !self.peer.has_no_session_id);
        let capabilities = match self.peer.session.filter(|_| session.is_some()) {
            Some(session) => session.capabilities,
            None => self.negotiated.round.capabilities,
        };
        Party::new(self.server, &self.peer.caller, session, capabilities)
    }
}

impl Party {
    fn new(
        server: &Server,
        caller: &Caller,
        session: Option<SessionKey>,
        capabilities: ClientCapabilities,
    ) -> Self {
        Self {
            members: session.map_or(Members::Owner(caller.owner()), Members::Session),
            live: server.weak_live(),
            transport: caller.transport,
            capabilities,
            extensions: caller.client_extensions.clone(),
        }
    }

    /// All of the server's callers as one party, with what this one has declared.
    #[must_use]
    pub fn with_everyone(self) -> Self {
        Self { members: Members::Everyone, ..self }
    }

    /// What tells it from other parties.
    pub fn id(&self) -> PartyId {
        PartyId(self.members)
    }

    /// Whether both belong to the same principal, as two of its sessions do.
    pub fn shares_principal_with(&self, other: &Self) -> bool {
        self.principal().is_some() && self.principal() == other.principal()
    }

    fn principal(&self) -> Option<Owner> {
        match self.members {
            Members::Session(SessionKey { owner, .. }) | Members::Owner(owner) => {
                Some(owner).filter(|owner| *owner != Owner::NOBODY)
            }
            Members::Everyone => None,
        }
    }

    /// Whether it is a session, and so one client.
    pub fn is_session(&self) -> bool {
        matches!(self.members, Members::Session(_))
    }

    /// What the client can be asked whose request this came from.
    pub fn capabilities(&self) -> ClientCapabilities {
        self.capabilities
    }

    /// What that client declared for the extensions that this server has.
    pub fn extensions(&self) -> Option<&Meta> {
        self.extensions.as_deref()
    }

    /// Whether it is known to send no more requests: its session was deleted, the connection that
    /// was its session has closed, or the server is shutting down.
    pub fn has_left(&self) -> bool {
        let Some(live) = self.live.upgrade().filter(|live| !live.draining.is_raised()) else {
            return true;
        };
        let Members::Session(session) = self.members else { return false };
        let is_connection = matches!(self.transport, Transport::HttpSse | Transport::Stdio);
        live.sessions.is_deleted(session) || (is_connection && !live.streams.is_listening(session))
    }

    /// Whether it is a session that has a stream open for its notifications.
    pub fn is_listening(&self) -> bool {
        let Members::Session(session) = self.members else { return false };
        self.live.upgrade().is_some_and(|live| live.streams.is_listening(session))
    }

    /// Sends a notification that belongs to no call to those of its clients that want it, on this
    /// replica. It takes changes of lists and resources, and for sessions also log messages and
    /// the end of a URL elicitation. Any other is dropped.
    pub fn tell(&self, notification: Notification<'_>) {
        let Some(live) = self.live.upgrade() else { return };
        let mut listeners = live.listeners.all();
        listeners.retain(|listener| match self.members {
            Members::Session(_) => false,
            Members::Owner(owner) => listener.owner() == owner,
            Members::Everyone => true,
        });
        let streams: Vec<Arc<ReplayBuffer>> = match self.members {
            Members::Session(session) => live.streams.one_of(session).into_iter().collect(),
            Members::Owner(_) => Vec::new(),
            Members::Everyone => live.streams.one_of_each_session(),
        };
        match notification {
            Notification::ListChanged(kind) => {
                listeners.iter().for_each(|listener| listener.list_changed(kind));
                streams.iter().for_each(|stream| stream.list_changed(kind));
            }
            Notification::ResourceUpdated(updated) => {
                let key = uri::key(updated);
                listeners.iter().for_each(|listener| listener.resource_updated(&key));
                for stream in &streams {
                    stream.resource_updated(updated, &key, &live.sessions);
                }
            }
            Notification::Log { level, .. } => {
                for stream in &streams {
                    if level >= live.sessions.log_level(stream.key).unwrap_or(LogLevel::Info) {
                        stream.notify(notification);
                    }
                }
            }
            Notification::UrlCompleted(_) => {
                for stream in &streams {
                    if stream.session().capabilities.contains(ClientCapabilities::URLS) {
                        stream.notify(notification);
                    }
                }
            }
            _ => {}
        }
    }
}

impl fmt::Debug for Party {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Party").field("is_session", &self.is_session()).finish_non_exhaustive()
    }
}

/// A client that wants to hear of the changes to one resource, or to the lists.
#[derive(Clone, Debug)]
pub struct Subscriber {
    party: Party,
    uri: Option<String>,
    stay: Stay,
}

#[derive(Clone, Debug)]
enum Stay {
    /// Until its session's record no longer has it.
    Recorded { session: SessionKey, topic: Topic, since: Instant },
    /// Until its `subscriptions/listen` request drops this.
    Listening(Weak<()>),
}

impl Subscriber {
    /// One that `resources/subscribe` makes. There is none without a session.
    pub(crate) fn of_session(party: Party, uri: &str) -> Option<Self> {
        let Members::Session(session) = party.members else { return None };
        let topic = Topic::of(&uri::key(uri));
        let stay = Stay::Recorded { session, topic, since: Instant::now() };
        Some(Self { party, uri: Some(uri.to_owned()), stay })
    }

    /// One that lasts as long as `request` does.
    pub(crate) fn of_listener(party: Party, uri: Option<&str>, request: &Arc<()>) -> Self {
        Self { party, uri: uri.map(str::to_owned), stay: Stay::Listening(Arc::downgrade(request)) }
    }

    /// The party that it belongs to.
    pub fn party(&self) -> &Party {
        &self.party
    }

    /// The resource, as the client spelled it. A subscriber to lists has none.
    pub fn uri(&self) -> Option<&str> {
        self.uri.as_deref()
    }

    /// Whether it has unsubscribed, or its request or session has ended.
    pub fn has_ended(&self) -> bool {
        match &self.stay {
            Stay::Listening(request) => request.strong_count() == 0,
            Stay::Recorded { session, topic, since } => {
                let is_recorded =
                    |live: Arc<Live>| live.sessions.subscription(*session, *topic).is_some();
                let is_new = since.elapsed() < RECORDING_TIME;
                self.party.has_left()
                    || !(is_new || self.party.live.upgrade().is_some_and(is_recorded))
            }
        }
    }

    /// Whether it has a stream open on which it would hear of a change now.
    pub fn is_listening(&self) -> bool {
        match &self.stay {
            Stay::Listening(request) => request.strong_count() > 0,
            Stay::Recorded { .. } => self.party.is_listening(),
        }
    }
}
