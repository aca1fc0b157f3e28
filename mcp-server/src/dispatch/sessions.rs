//! What handshake clients change about their sessions.

use std::time::Duration;

use mcp_types::{json::Node, jsonrpc::Error};

use super::{
    invoke::{authorize, find_resource},
    job::{Answered, Job},
    terms,
};
use crate::{
    base::{
        caller::{Caller, Owner},
        seal::since_epoch,
        session::{Session, SessionKey},
    },
    cluster::{
        bus::unavailable,
        note::{Fact, Note},
    },
    ctx::Ctx,
    define::outcome::Done,
    live::{
        log::State,
        sessions::{Forgotten, topic},
    },
    server::Server,
};

/// The store's table of `(SessionKey, Fact)` records.
pub(crate) const TABLE: &str = "session";

pub(super) fn set_log_level(job: &mut Job<'_>) -> Answered {
    let level = terms::log_level(job.params.get("level").unwrap_or(&Node::Null))?;
    record(job, "logging/setLevel", Fact::LogLevel(level))
}

pub(super) fn subscribe(job: &mut Job<'_>) -> Answered {
    let (uri, contents) = (job.text("uri")?, job.server.0.registry.contents());
    let (resource, _) = find_resource(job.server, &contents, &job.peer.caller, &uri)?;
    authorize(&resource.handler, &job.peer.caller)?;
    record(job, "resources/subscribe", Fact::Subscribed(topic(&uri)))
}

pub(super) fn unsubscribe(job: &mut Job<'_>) -> Answered {
    let uri = job.text("uri")?;
    record(job, "resources/unsubscribe", Fact::Unsubscribed(topic(&uri)))
}

fn record(job: &mut Job<'_>, method: &'static str, fact: Fact) -> Answered {
    let session = job
        .peer
        .session
        .cloned()
        .ok_or_else(|| Error::invalid_request("this method needs a session"))?;
    let (server, key) = (job.server.clone(), session.key(&job.peer.caller));
    job.run_own(
        method,
        async move { server.record(&session, key, fact).await.map(|()| Done::Empty) },
    )
}

fn record_name(key: SessionKey, fact: &Fact) -> String {
    let subject = match fact {
        Fact::Deleted => "deleted".into(),
        Fact::LogLevel(_) => "level".into(),
        Fact::Subscribed(topic) | Fact::Unsubscribed(topic) => format!("{topic:032x}"),
    };
    format!("{:032x}:{:032x}:{subject}", key.owner, key.nonce)
}

/// For transports.
impl Server {
    /// The id under which a client can come back to its session, on any replica.
    pub fn session_id(&self, session: &Session, caller: &Caller) -> String {
        self.encode_session(session, caller.owner())
    }

    /// The session with this id, unless the id is malformed, expired, deleted or another's.
    pub fn session(&self, id: &str, caller: &Caller) -> Option<Session> {
        let session = self.decode_session(id, caller.owner())?;
        (!self.live().sessions.is_deleted(session.key(caller))).then_some(session)
    }

    pub(crate) fn encode_session(&self, session: &Session, owner: Owner) -> String {
        session.encode(&self.0.settings.keys, owner)
    }

    pub(crate) fn decode_session(&self, id: &str, owner: Owner) -> Option<Session> {
        Session::decode(id, &self.0.settings.keys, owner, self.current_limits().session_lifetime)
    }

    /// Ends a session, with its calls and streams. It fails if the other replicas cannot be told.
    pub async fn end_session(&self, session: &Session, caller: &Caller) -> Result<(), Error> {
        self.record(session, session.key(caller), Fact::Deleted).await
    }

    async fn record(&self, session: &Session, key: SessionKey, fact: Fact) -> Result<(), Error> {
        // A deletion holds here only once it holds everywhere, so that it can be tried again.
        let is_deletion = matches!(fact, Fact::Deleted);
        let mut forgotten = if is_deletion { Vec::new() } else { self.learn(key, &fact)? };
        let bus = self.bus();
        if bus.is_shared {
            let name = record_name(key, &fact);
            let age = since_epoch().saturating_sub(Duration::from_secs(session.issued));
            let lifetime = self.current_limits().session_lifetime.saturating_sub(age);
            let stored = match fact {
                Fact::Unsubscribed(_) => bus.remove(TABLE, &name).await,
                _ => bus.put(TABLE, &name, &(key, &fact), lifetime).await,
            };
            stored.map_err(unavailable)?;
            bus.send(None, &Note::Fact(key, fact)).await.map_err(unavailable)?;
        }
        if is_deletion {
            forgotten = self.learn(key, &Fact::Deleted)?;
        }
        // This keeps the store within `session_records` too. What a failure leaves there expires.
        for (old, fact) in forgotten.iter().filter(|(old, _)| is_deletion || *old != key) {
            if !bus.is_shared || bus.remove(TABLE, &record_name(*old, fact)).await.is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Applies a fact on this replica.
    pub(crate) fn learn(&self, key: SessionKey, fact: &Fact) -> Result<Forgotten, Error> {
        let live = self.live();
        let forgotten = live
            .sessions
            .apply(key, fact, self.current_limits(), |session| live.logs.is_listening(session))?;
        match fact {
            Fact::Deleted => {
                live.running.of(key, None).iter().for_each(Ctx::abandon);
                live.logs.stop_listening(key).iter().for_each(|log| log.update(State::shatter));
            }
            Fact::LogLevel(level) => {
                for ctx in live
                    .running
                    .of(key, None)
                    .iter()
                    .filter(|ctx| ctx.revision().era() == mcp_types::Era::Handshake)
                {
                    ctx.state().round.log_level.iter_mut().for_each(|least| *least = *level);
                }
            }
            Fact::Subscribed(_) | Fact::Unsubscribed(_) => {}
        }
        Ok(forgotten)
    }
}
