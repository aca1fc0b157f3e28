//! Subscribes to an upstream's changes, and passes them on to its party.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use mcp_client::{Change, Client, Subscription, Topics};
use mcp_server::{RpcError, proxy::Subscriber, types::model::Notification};
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};

use super::{Link, Upstream};
use crate::forward::failure;

/// How long a start waits for the server to agree to tell of changes to its lists.
const AGREEMENT_TIME: Duration = Duration::from_secs(5);
/// The pause before a subscription that was refused is asked for again.
const RENEWAL_PAUSE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(super) struct Watches {
    /// Its relay runs whether or not it has subscribers, since calls use the lists too.
    lists: Watch,
    resources: HashMap<String, Watch>,
}

#[derive(Default)]
struct Watch {
    subscribers: Vec<Subscriber>,
    relay: Option<RelayTask>,
}

/// The task that passes on one subscription's changes. Dropping it unsubscribes.
struct RelayTask(JoinHandle<()>);

impl Drop for RelayTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Watch {
    fn is_relayed(&self) -> bool {
        self.relay.as_ref().is_some_and(|relay| !relay.0.is_finished())
    }

    fn add(&mut self, subscriber: Subscriber) {
        // A session that subscribes again and again stays one subscriber.
        let party = subscriber.party();
        self.subscribers.retain(|other| !party.is_session() || other.party().id() != party.id());
        self.subscribers.push(subscriber);
    }
}

impl Watches {
    pub fn has_listeners(&self) -> bool {
        let watches = self.resources.values().chain([&self.lists]);
        watches.flat_map(|watch| &watch.subscribers).any(Subscriber::is_listening)
    }

    pub fn stop_all(&mut self) {
        for watch in self.resources.values_mut().chain([&mut self.lists]) {
            watch.relay = None;
        }
    }
}

impl Upstream {
    pub async fn subscribe(self: &Arc<Self>, subscriber: Subscriber) -> Result<(), RpcError> {
        let Some(uri) = subscriber.uri().map(str::to_owned) else {
            // The client need not wait: a start that it cannot have seen changes none of its lists.
            self.state().watches.lists.add(subscriber);
            self.supervisor_wake.notify_one();
            return Ok(());
        };
        if let Some(watch) = self.state().watches.resources.get_mut(&uri)
            && watch.is_relayed()
        {
            watch.add(subscriber);
            return Ok(());
        }
        let subscribing = self.client().await?.subscribe(Topics::default().resource(&uri)).await;
        let subscription = subscribing.map_err(|error| failure(&self.settings.name, error))?;
        if subscription.granted().resource_subscriptions.is_empty() {
            return Err(RpcError::invalid_params("This resource cannot be subscribed to."));
        }
        let mut state = self.state();
        let watch = state.watches.resources.entry(uri).or_default();
        watch.add(subscriber);
        watch.relay = Some(RelayTask(tokio::spawn(relay(Arc::downgrade(self), subscription))));
        Ok(())
    }

    pub(super) async fn watch_lists(self: &Arc<Self>, client: &Client) {
        if !announces_lists(client) {
            return;
        }
        // If this fails, the next sweep tries again.
        if let Ok(Ok(changes)) =
            timeout(AGREEMENT_TIME, client.subscribe(Topics::all_lists())).await
        {
            let relay = RelayTask(tokio::spawn(relay(Arc::downgrade(self), changes)));
            self.state().watches.lists.relay = Some(relay);
        }
    }

    /// Lets go of what nobody wants any more, and subscribes again where a subscription has broken.
    pub(super) fn tend_watches(self: &Arc<Self>) {
        let state = &mut *self.state();
        let watches = &mut state.watches;
        watches.lists.subscribers.retain(|subscriber| !subscriber.has_ended());
        watches.resources.retain(|_, watch| {
            watch.subscribers.retain(|subscriber| !subscriber.has_ended());
            !watch.subscribers.is_empty()
        });
        if watches.has_listeners() {
            state.last_used = Instant::now();
        }
        let Link::Up(client) = &state.link else { return };
        let renew = |topics| {
            Some(RelayTask(tokio::spawn(renew(Arc::downgrade(self), client.clone(), topics))))
        };
        if !watches.lists.is_relayed() && announces_lists(client) {
            watches.lists.relay = renew(Topics::all_lists());
        }
        for (uri, watch) in watches.resources.iter_mut().filter(|(_, watch)| !watch.is_relayed()) {
            watch.relay = renew(Topics::default().resource(uri));
        }
    }

    fn pass_on(&self, change: &Change) {
        match change {
            Change::List(kind) => {
                self.state().lists.note_change(*kind);
                self.party.tell(Notification::ListChanged(*kind));
            }
            Change::Resource(uri) => self.party.tell(Notification::ResourceUpdated(uri)),
            _ => {}
        }
    }
}

/// Servers before 2026-07-28 often announce changes without having said that they would.
fn announces_lists(client: &Client) -> bool {
    let announces = client.server().announces;
    client.revision().era() == mcp_client::Era::Handshake
        || announces.tools
        || announces.prompts
        || announces.resources
}

async fn relay(upstream: Weak<Upstream>, mut changes: Subscription) {
    let watched = changes.granted().resource_subscriptions.pop();
    while let Some(Ok(mut change)) = changes.next().await {
        let Some(upstream) = upstream.upgrade() else { return };
        // A server may name a part of the resource, but subscribers are known by the whole.
        if let (Change::Resource(uri), Some(watched)) = (&mut change, &watched) {
            uri.clone_from(watched);
        }
        upstream.pass_on(&change);
    }
}

/// Subscribes again, and reports all that it is granted as changed, since there has been a gap.
async fn renew(upstream: Weak<Upstream>, client: Client, topics: Topics) {
    let Ok(changes) = client.subscribe(topics).await else {
        return sleep(RENEWAL_PAUSE).await;
    };
    if let Some(upstream) = upstream.upgrade() {
        let granted = changes.granted();
        let lists = granted.lists().map(Change::List);
        let resources = granted.resource_subscriptions.into_iter().map(Change::Resource);
        for change in lists.chain(resources) {
            upstream.pass_on(&change);
        }
    }
    relay(upstream, changes).await;
}
