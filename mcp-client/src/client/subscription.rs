//! Change notifications as a stream, the same in both eras.

use std::{
    fmt,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures_util::{Stream, future::BoxFuture};
use mcp_types::{
    Era,
    model::{ClientRequest, ListKind, SubscriptionFilter},
};
use tokio::time::{Instant, sleep};

use super::{Change, Client};
use crate::{
    Error, ErrorKind,
    backoff::{Backoff, SOUND_TIME},
    protocol,
    session::{Deadline, Exchange, Inbox, Session},
    transport::OwnedTask,
};

/// How many times in a row a broken subscription may fail to start again: for about two minutes.
const RENEWAL_ATTEMPTS: u32 = 12;

/// What a [`Subscription`] is to hear of. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Topics(SubscriptionFilter);

impl Topics {
    /// Changes to the lists of tools, prompts and resources.
    pub fn all_lists() -> Self {
        Self::default().list(ListKind::Tools).list(ListKind::Prompts).list(ListKind::Resources)
    }

    /// Adds changes to one list.
    pub fn list(mut self, list: ListKind) -> Self {
        match list {
            ListKind::Tools => self.0.tools_list_changed = true,
            ListKind::Prompts => self.0.prompts_list_changed = true,
            ListKind::Resources => self.0.resources_list_changed = true,
            _ => {}
        }
        self
    }

    /// Adds changes to the resource with this URI.
    pub fn resource(mut self, uri: impl Into<String>) -> Self {
        self.0.resource_subscriptions.push(uri.into());
        self
    }

    /// Adds changes to the task with this id. Only from 2026-07-28.
    pub fn task(mut self, id: impl Into<String>) -> Self {
        self.0.task_ids.push(id.into());
        self
    }
}

impl From<SubscriptionFilter> for Topics {
    fn from(filter: SubscriptionFilter) -> Self {
        Self(filter)
    }
}

/// A stream of changes. Dropping it unsubscribes.
///
/// It has no silent gaps. When its stream or its session breaks it subscribes again, and then
/// reports each of its lists and resources as changed. If it cannot, its last item is the error.
/// It ends without one when the client is closed.
#[must_use = "dropping a subscription ends it"]
pub struct Subscription {
    inbox: Arc<Inbox>,
    _keeper: OwnedTask,
}

impl Subscription {
    /// The next change, or `None` at the end.
    pub async fn next(&mut self) -> Option<Result<Change, Error>> {
        std::future::poll_fn(|task| self.inbox.poll_next(task)).await
    }

    /// The part of the topics that the server has agreed to tell of.
    pub fn granted(&self) -> SubscriptionFilter {
        self.inbox.granted()
    }
}

impl Stream for Subscription {
    type Item = Result<Change, Error>;

    fn poll_next(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.inbox.poll_next(task)
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Subscription").field("topics", &self.inbox.wanted).finish_non_exhaustive()
    }
}

/// A subscription that is in force. The future ends when it no longer is, and dropping it
/// unsubscribes.
type InForce = BoxFuture<'static, ()>;

impl Client {
    /// Subscribes to changes. Every change after this returns is reported.
    pub async fn subscribe(&self, topics: Topics) -> Result<Subscription, Error> {
        let inbox = Arc::new(Inbox::new(topics.0));
        let in_force = match self.establish(&inbox).await {
            // It was the first to find that the session is lost.
            Err(error) if error.kind() == ErrorKind::Disconnected => self.establish(&inbox).await?,
            outcome => outcome?,
        };
        let keeper = OwnedTask::spawn({
            let (client, inbox) = (self.clone(), inbox.clone());
            async move {
                inbox.end(tokio::select! {
                    biased;
                    () = client.closed() => None,
                    error = client.keep(&inbox, in_force) => Some(error),
                });
            }
        });
        Ok(Subscription { inbox, _keeper: keeper })
    }

    /// Renews a subscription each time it breaks, until that fails.
    async fn keep(&self, inbox: &Arc<Inbox>, mut in_force: InForce) -> Error {
        let mut backoff = Backoff::default();
        loop {
            let start = Instant::now();
            in_force.await;
            if start.elapsed() > SOUND_TIME {
                backoff = Backoff::default();
            }
            in_force = loop {
                sleep(backoff.next_delay()).await;
                let error = match self.establish(inbox).await {
                    Ok(in_force) => break in_force,
                    Err(error) => error,
                };
                let is_for_good = self.0.connectors.is_empty() && !self.is_connected();
                if is_for_good || !error.is_passing() || backoff.attempts() >= RENEWAL_ATTEMPTS {
                    return error;
                }
            };
            self.forget_lists();
            inbox.note_gap();
        }
    }

    async fn establish(&self, inbox: &Arc<Inbox>) -> Result<InForce, Error> {
        let session = self.live_session().await?;
        let established = match session.revision.era() {
            Era::Handshake => subscribe_in_session(session, inbox).await,
            _ => listen(session, inbox).await,
        };
        established.map_err(Error::before_sending)
    }
}

/// From 2026-07-28 a subscription is one long request.
async fn listen(session: Arc<Session>, inbox: &Arc<Inbox>) -> Result<InForce, Error> {
    let router = session.router().clone();
    let own_inbox = inbox.clone();
    let mut request = Box::pin(async move {
        let for_ever = Deadline::new(Duration::MAX, Duration::MAX);
        let mut exchange = Exchange::new(ClientRequest::Listen(&own_inbox.wanted), for_ever);
        exchange.inbox = Some(&own_inbox);
        let response = session.connection.exchange(session.revision, &exchange).await?;
        protocol::read_result(&response, session.router().limits()).map(drop)
    });
    let deadline = Deadline::of(router.limits());
    tokio::select! {
        biased;
        ended = &mut request => {
            ended?;
            if futures_util::FutureExt::now_or_never(inbox.acknowledgement()).is_none() {
                return Err(Error::protocol("the server never acknowledged the subscription"));
            }
            Ok(Box::pin(async {}))
        }
        () = inbox.acknowledgement() => Ok(Box::pin(async { drop(request.await) })),
        error = deadline.passed(|| router.interactions().last_activity()) => Err(error),
    }
}

/// Before 2026-07-28 a server announces changes to its lists unasked, and each resource is
/// subscribed to for the whole session.
async fn subscribe_in_session(session: Arc<Session>, inbox: &Arc<Inbox>) -> Result<InForce, Error> {
    session.router().add_subscriber(inbox);
    let mut held = HeldResources { session: session.clone(), uris: Vec::new() };
    for uri in &inbox.wanted.resource_subscriptions {
        let mut subscribed = session.subscribed.lock().await;
        *subscribed.entry(uri.clone()).or_default() += 1;
        held.uris.push(uri.clone());
        session.command(ClientRequest::Subscribe { uri }).await?;
    }

    let announces = session.server.announces;
    let mut granted = inbox.wanted.clone();
    granted.tools_list_changed &= announces.tools;
    granted.prompts_list_changed &= announces.prompts;
    granted.resources_list_changed &= announces.resources;
    granted.task_ids.clear();
    inbox.set_granted(granted);
    Ok(Box::pin(async move {
        held.session.router().disconnected().await;
        drop(held);
    }))
}

/// The resources that one subscription holds. The last to let go of each unsubscribes.
struct HeldResources {
    session: Arc<Session>,
    uris: Vec<String>,
}

impl Drop for HeldResources {
    fn drop(&mut self) {
        let (session, uris) = (self.session.clone(), std::mem::take(&mut self.uris));
        self.session.router().in_background(async move {
            let mut subscribed = session.subscribed.lock().await;
            let mut outcome = Ok(());
            for uri in uris {
                let holders = subscribed.remove(&uri).unwrap_or(1) - 1;
                if holders > 0 {
                    subscribed.insert(uri, holders);
                } else {
                    let sent = session.command(ClientRequest::Unsubscribe { uri: &uri }).await;
                    outcome = outcome.and(sent);
                }
            }
            outcome
        });
    }
}
