//! `subscriptions/listen`.

use std::sync::Arc;

use futures_util::future::join_all;
use mcp_types::{
    json::Node,
    jsonrpc::Error,
    model::{ListKind, SubscriptionFilter},
};
use serde::Deserialize;

use super::{
    listener::{Listener, Watched},
    resource_lookup::find_in,
};
use crate::{
    account::Part,
    base::{
        error::code::{FORBIDDEN, UNAUTHORIZED},
        limits::{reached, too_large},
        principal::Principal,
    },
    call::Ctx,
    define::{outcome::Payload, source::Lookup},
    proxy::{Party, Subscriber},
    server::request::{CallSetup, RequestScope},
    tasks,
    transport::Handled,
};

pub(crate) const METHOD: &str = "subscriptions/listen";

pub(crate) fn listen(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    let mut filter = requested(scope)?;
    let offered = scope.server.config().registry.capabilities();
    filter.tools_list_changed &= offered.changes;
    filter.prompts_list_changed &= offered.changes;
    filter.resources_list_changed &= offered.changes;
    filter.resource_subscriptions.retain(|_| offered.changes);
    filter.task_ids.retain(|_| offered.tasks || scope.has_sources());

    let mut watched = Vec::new();
    let mut unmounted = Vec::new();
    for uri in std::mem::take(&mut filter.resource_subscriptions) {
        match find_in(&scope.server.contents(), scope.sourced.as_deref(), &uri) {
            // The acknowledgement tells the client what it was not granted.
            Some(found) if found.admit(scope.access(), scope.sourced.as_deref(), &uri).is_err() => {
            }
            Some(found) => {
                let proxy = found.resource.handler.forwarding.clone().map(|to| to.proxy);
                watched.push(Watched { uri, scopes: found.scopes().to_vec(), proxy });
            }
            None => unmounted.push(Lookup { kind: ListKind::Resources, name: Some(uri) }),
        }
    }
    if !unmounted.is_empty() && scope.can_ask_sources() {
        return scope.ask_sources(unmounted);
    }

    let stream_permit = scope.server.budget(Part::Streams).take(scope.holder(), 1)?;
    let holdings = scope.admit_bytes()?;
    let party = scope.party();
    let ctx = scope.take_ctx(CallSetup::for_server(), holdings);
    ctx.prepare_long_stay();
    let listening = until_ended(ctx.clone(), party, filter, watched);
    let work = async move {
        let _stream_permit = stream_permit;
        listening.await.into()
    };
    Ok(scope.run(ctx, Box::pin(work)))
}

fn requested(scope: &mut RequestScope<'_>) -> Result<SubscriptionFilter, Error> {
    let Some(Node::Object(mut members)) = scope.params.take("notifications") else {
        return Err(Error::invalid_params("`params` needs `notifications`, an object"));
    };
    members.retain(|(_, value)| *value != Node::Null);
    let filter = SubscriptionFilter::deserialize(Node::Object(members)).map_err(|error| {
        Error::invalid_params(format!("in `notifications`: {:.200}", error.to_string()))
    })?;
    let most = scope.server.current_limits().subscriptions;
    if filter.resource_subscriptions.len() + filter.task_ids.len() > most {
        return Err(too_large("subscriptions", most));
    }
    if !filter.task_ids.is_empty() {
        tasks::methods::require_extension(scope.negotiated.round.capabilities)?;
    }
    Ok(filter)
}

/// Tells the proxies what is wanted of them for as long as `alive` lives, and returns the resources
/// that none has refused.
async fn tell_proxies(
    ctx: &Ctx,
    party: Party,
    filter: &SubscriptionFilter,
    watched: Vec<Watched>,
    alive: &Arc<()>,
) -> Vec<Watched> {
    let subscriber = |uri: Option<&str>| Subscriber::of_listener(party.clone(), uri, alive);
    if filter.lists().next().is_some() {
        let sources: Vec<_> = ctx.server().contents().sources.values().cloned().collect();
        let proxies = sources.iter().filter_map(|source| source.proxy());
        // The lists are more than one proxy's, so they are granted whatever it says.
        join_all(proxies.map(|proxy| proxy.subscribe(subscriber(None)))).await;
    }
    let mut granted = Vec::with_capacity(watched.len());
    for one in watched {
        match &one.proxy {
            Some(proxy) if proxy.subscribe(subscriber(Some(&one.uri))).await.is_err() => {}
            _ => granted.push(one),
        }
    }
    granted
}

async fn until_ended(
    ctx: Ctx,
    party: Party,
    filter: SubscriptionFilter,
    watched: Vec<Watched>,
) -> Result<Payload, Error> {
    let live = ctx.server().live();
    for id in &filter.task_ids {
        // A task that cannot be found now is judged when there is news of it.
        let refusal = Box::pin(tasks::find_for(&ctx, id)).await.err();
        if let Some(missing_scopes) = refusal.filter(|error| error.code == FORBIDDEN) {
            return Err(missing_scopes);
        }
    }
    let alive = Arc::new(());
    let watched = Box::pin(tell_proxies(&ctx, party, &filter, watched, &alive)).await;
    let listener = Arc::new(Listener::new(ctx.clone(), filter, watched));
    let _registration = live.listeners.insert(live.running.next_number(), &listener);
    // A task may have moved on before the client could name it here.
    Box::pin(listener.catch_up_on_tasks()).await;

    let expiry = async {
        match ctx.principal().and_then(Principal::deadline) {
            Some(deadline) => Box::pin(tokio::time::sleep_until(deadline)).await,
            None => std::future::pending().await,
        }
    };
    tokio::select! {
        biased;
        () = listener.fell_behind() => Err(reached("replay_bytes", ctx.limits().replay_bytes)),
        () = expiry => Err(Error::new(UNAUTHORIZED, "the token has expired; listen again with a new one")),
        () = live.draining.raised() => Ok(Payload::SubscriptionEnded),
        () = ctx.hung_up() => Ok(Payload::SubscriptionEnded),
    }
}
