//! What handshake clients change about their sessions, and how that reaches every replica.

use std::io;

use futures_util::{StreamExt, stream};
use mcp_types::{
    json::Node,
    jsonrpc::Error,
    model::{ListKind, LogLevel, ServerResult},
};
use serde::{Deserialize, Serialize};

use super::{
    id::Session,
    records::{Forgotten, Subscription},
};
use crate::{
    account::Holder,
    base::{
        ids::{SessionKey, Topic},
        limits::Limits,
        uri,
    },
    call::Ctx,
    cluster::{
        bus::{Bus, unavailable},
        message::Broadcast,
    },
    define::{outcome::Payload, resource::not_found},
    methods::resource_lookup::find_in,
    server::{Server, live::Live, negotiate, request::RequestScope},
    transport::Handled,
};

/// The store's table of `(SessionKey, Fact)` records.
const TABLE: &str = "session";
/// How many facts are written at once to a store that has lost them.
const WRITES_AT_ONCE: usize = 64;

/// Something about a session that its id cannot carry. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fact {
    Deleted,
    LogLevel(LogLevel),
    /// Version 1 of a subscription, which has only the topic of the URI as it was spelled.
    Subscribed(Topic),
    #[serde(rename = "subscribed_2")]
    SubscribedTo(Topic, Subscription),
    Unsubscribed(Topic),
}

impl Fact {
    /// Its key in the store, which a later fact about the same subject shares.
    fn record_name(&self, SessionKey { owner, nonce }: SessionKey) -> String {
        let subject = match self {
            Self::Deleted => "deleted".into(),
            Self::LogLevel(_) => "level".into(),
            Self::Subscribed(topic) | Self::SubscribedTo(topic, _) | Self::Unsubscribed(topic) => {
                topic.to_string()
            }
        };
        format!("{owner}:{nonce}:{subject}")
    }
}

pub(crate) fn set_log_level(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    let level = negotiate::log_level(scope.params.get("level").unwrap_or(&Node::Null))?;
    if scope.peer.has_no_session_id {
        return scope.answer(ServerResult::Empty);
    }
    answer_after(scope, vec![Fact::LogLevel(level)])
}

pub(crate) fn subscribe(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    let uri = scope.text("uri")?;
    let Some(found) = find_in(&scope.server.contents(), scope.sourced.as_deref(), &uri) else {
        return scope.ask_sources_or(ListKind::Resources, &uri, not_found(&uri));
    };
    found.admit(scope.access(), scope.sourced.as_deref(), &uri)?;
    let key = uri::key(&uri);
    let subscription =
        Subscription { spelling: Some(uri.to_string()), scopes: found.scopes().to_vec() };
    answer_after(scope, vec![Fact::SubscribedTo(Topic::of(&key), subscription)])
}

pub(crate) fn unsubscribe(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    let uri = scope.text("uri")?;
    // A subscription of version 1 stands under the URI as it was spelled.
    let mut topics = vec![Topic::of(&uri::key(&uri)), Topic::of(&uri)];
    topics.dedup();
    answer_after(scope, topics.into_iter().map(Fact::Unsubscribed).collect())
}

fn answer_after(scope: &mut RequestScope<'_>, facts: Vec<Fact>) -> Result<Handled, Error> {
    let Some(session) = scope.peer.session.cloned() else {
        return Err(Error::invalid_request("this method needs a session"));
    };
    scope.run_own(|ctx| async move {
        for fact in facts {
            record(ctx.server(), &session, session.key(ctx.caller()), ctx.info().holder, fact)
                .await?;
        }
        Ok(Payload::Empty)
    })
}

/// Makes a fact hold here, in the store and on the other replicas.
pub(crate) async fn record(
    server: &Server,
    session: &Session,
    key: SessionKey,
    holder: Holder,
    fact: Fact,
) -> Result<(), Error> {
    let (live, limits, bus) = (server.live(), server.current_limits(), server.bus());
    // A deletion holds here only once it is stored, so that it can be tried again.
    let is_deletion = matches!(fact, Fact::Deleted);
    let mut forgotten = if is_deletion { Vec::new() } else { learn(live, limits, key, &fact)? };
    let mut posted = None;
    if bus.is_shared {
        let name = fact.record_name(key);
        let lifetime = limits.session_lifetime.saturating_sub(session.age());
        let stored = match fact {
            Fact::Unsubscribed(_) => bus.remove(TABLE, &name).await,
            _ => bus.put(TABLE, &name, &(key, &fact), lifetime).await,
        };
        stored.map_err(unavailable)?;
        posted = Some(server.post(holder, &Broadcast::Fact(key, fact))?);
    }
    if is_deletion {
        forgotten = learn(live, limits, key, &Fact::Deleted)?;
    }
    if let Some(posted) = posted {
        posted.stored().await?;
    }
    // This keeps the store within `session_records` too. What a failure leaves there expires.
    for (old, fact) in forgotten {
        if !bus.is_shared || bus.remove(TABLE, &fact.record_name(old)).await.is_err() {
            break;
        }
    }
    Ok(())
}

/// Applies every fact that the store has.
pub(crate) async fn read_all(live: &Live, bus: &Bus) -> io::Result<()> {
    let facts: Vec<(SessionKey, Fact)> = bus.list(TABLE).await?;
    let (deletions, others): (Vec<_>, Vec<_>) =
        facts.into_iter().partition(|(_, fact)| matches!(fact, Fact::Deleted));
    for (session, fact) in others.into_iter().chain(deletions) {
        learn_or_warn(live, &bus.limits, session, &fact);
        tokio::task::consume_budget().await;
    }
    Ok(())
}

/// Writes what this replica knows to a store that has lost it, and says whether any was missing.
pub(crate) async fn restore_all(live: &Live, bus: &Bus) -> io::Result<bool> {
    let restore = |session: SessionKey| async move {
        let mut was_missing = false;
        for fact in live.sessions.facts_of(session) {
            let name = fact.record_name(session);
            let lifetime = bus.limits.session_lifetime;
            let written = bus.replace(TABLE, &name, None, &(session, &fact), lifetime).await?;
            was_missing |= written.is_some();
        }
        tokio::task::consume_budget().await;
        io::Result::Ok(was_missing)
    };
    let sessions = stream::iter(live.sessions.sessions());
    let mut writes = sessions.map(restore).buffer_unordered(WRITES_AT_ONCE);
    let mut was_missing = false;
    while let Some(written) = writes.next().await {
        was_missing |= written?;
    }
    Ok(was_missing)
}

/// Applies a fact that another replica has acknowledged.
pub(crate) fn learn_or_warn(live: &Live, limits: &Limits, key: SessionKey, fact: &Fact) {
    if let Err(error) = learn(live, limits, key, fact) {
        tracing::warn!(error = error.message, "a session's setting was not kept");
    }
}

/// Applies a fact on this replica.
fn learn(live: &Live, limits: &Limits, key: SessionKey, fact: &Fact) -> Result<Forgotten, Error> {
    let forgotten =
        live.sessions.apply(key, fact, limits, |other| live.streams.is_listening(other))?;
    match fact {
        Fact::Deleted => {
            live.running.of(key).iter().for_each(Ctx::cancel);
            live.streams.stop_listening(key).iter().for_each(|stream| stream.abort());
        }
        Fact::LogLevel(level) => {
            live.running.of(key).iter().for_each(|ctx| ctx.follow_log_level(*level));
        }
        Fact::Subscribed(_) | Fact::SubscribedTo(..) | Fact::Unsubscribed(_) => {}
    }
    Ok(forgotten)
}
