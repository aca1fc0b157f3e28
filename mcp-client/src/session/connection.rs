//! Sends one request and waits for its response, within its deadline.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use mcp_types::{
    Era, Revision, encode,
    jsonrpc::Id,
    model::{ClientNotification, ClientRequest, RequestOptions},
};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use super::{Deadline, Inbox, Router, Settings, in_flight::Role};
use crate::{
    Error, ErrorKind,
    handlers::Handlers,
    lock,
    transport::{Connector, Link, MirroredArgument, RequestHead},
};

/// How long a POST may go on after its response came by another stream. Cutting it short would
/// cost its connection.
const LATE_SEND_TIME: Duration = Duration::from_millis(100);

/// One request, with all that goes with it.
pub(crate) struct Exchange<'a> {
    pub request: ClientRequest<'a>,
    pub options: RequestOptions<'a>,
    /// What HTTP repeats in `Mcp-Name`.
    pub target: Option<&'a str>,
    pub mirrored: &'a [MirroredArgument],
    pub handlers: Option<&'a Arc<Handlers>>,
    /// Where the notifications of a `subscriptions/listen` go.
    pub inbox: Option<&'a Arc<Inbox>>,
    pub deadline: Deadline,
}

impl<'a> Exchange<'a> {
    pub fn new(request: ClientRequest<'a>, deadline: Deadline) -> Self {
        Self {
            request,
            options: RequestOptions::default(),
            target: request.target(),
            mirrored: &[],
            handlers: None,
            inbox: None,
            deadline,
        }
    }

    fn role(&self) -> Role {
        if let Some(inbox) = self.inbox {
            return Role::Subscription(inbox.clone());
        }
        match self.request {
            ClientRequest::Introduce => Role::Introduction,
            ClientRequest::CallTool { .. }
            | ClientRequest::GetPrompt { .. }
            | ClientRequest::ReadResource { .. }
            | ClientRequest::Complete { .. }
            | ClientRequest::Custom { .. } => Role::Call(self.handlers.cloned()),
            _ => Role::Plain,
        }
    }
}

/// A link with its router. Dropping it closes it in the background.
pub(crate) struct Connection {
    pub link: Arc<dyn Link>,
    pub router: Arc<Router>,
    /// One permit for each request that may be in flight.
    turns: Semaphore,
    all_turns: usize,
    is_closed: AtomicBool,
}

impl Connection {
    pub(super) async fn open(
        connector: &dyn Connector,
        settings: &Arc<Settings>,
    ) -> Result<Self, Error> {
        let router = Arc::new(Router::new(settings.clone()));
        let deadline = Deadline::of(&settings.limits);
        let link = tokio::select! {
            link = connector.open(router.clone()) => link?,
            error = deadline.passed(|| router.interactions().last_activity()) => return Err(error),
        };
        router.set_link(&link);
        let all_turns = settings.limits.concurrent_requests.clamp(1, Semaphore::MAX_PERMITS);
        Ok(Self {
            link,
            router,
            turns: Semaphore::new(all_turns),
            all_turns,
            is_closed: AtomicBool::new(false),
        })
    }

    /// Returns the whole response. Dropping the future cancels the request.
    pub async fn exchange(
        &self,
        revision: Revision,
        exchange: &Exchange<'_>,
    ) -> Result<Bytes, Error> {
        let method = exchange.request.method(revision);
        if !exchange.request.exists_in(revision) {
            let message = format!("the server speaks {revision}, which has no `{method}`");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let _turn = match self.turns.try_acquire() {
            // A subscription never ends, so it would keep its turn for good.
            _ if exchange.inbox.is_some() => None,
            Ok(turn) => Some(turn),
            Err(_) => Some(Box::pin(self.wait_for_turn(exchange.deadline)).await?),
        };

        let role = exchange.role();
        let is_call = matches!(role, Role::Call(_));
        let (id, mut response) = self.router.register(role)?;
        let mut pending = Pending { connection: self, id, revision, is_running: true };
        let wire_id = wire_id(id);
        let mut options = exchange.options;
        // Also without a callback, because progress keeps the silence clock from running out.
        options.progress_token = is_call.then_some(&wire_id);
        let encoder = &self.router.settings().encoder;
        let body = encoder.request(revision, &wire_id, exchange.request, &options);
        let (target, mirrored) = (exchange.target, exchange.mirrored);
        let has_company = self.turns.available_permits() + 1 < self.all_turns;
        let head = RequestHead { id, revision, method, target, mirrored, has_company };

        let answered = async {
            let mut sending = self.link.request(&head, body);
            let routed = tokio::select! {
                biased;
                sent = &mut sending => match sent? {
                    Some(response) => return Ok(response),
                    None => (&mut response).await,
                },
                routed = &mut response => {
                    if matches!(routed, Ok(Ok(_))) {
                        let _ = Box::pin(timeout(LATE_SEND_TIME, sending)).await;
                    }
                    routed
                }
            };
            routed.unwrap_or_else(|_| Err(Error::closed().after_sending()))
        };
        let outcome = tokio::select! {
            biased;
            outcome = answered => outcome,
            error = exchange.deadline.passed(|| self.router.last_activity(id)) => {
                Err(error.after_sending().with_stderr(self.link.stderr()))
            }
        };
        pending.is_running =
            outcome.as_ref().is_err_and(|error| error.may_have_run() && error.rpc().is_none());
        outcome
    }

    async fn wait_for_turn(&self, deadline: Deadline) -> Result<SemaphorePermit<'_>, Error> {
        deadline.bound(async { self.turns.acquire().await.map_err(|_| Error::closed()) }).await
    }

    pub async fn notify(
        &self,
        revision: Revision,
        notification: ClientNotification<'_>,
    ) -> Result<(), Error> {
        if let Some(reason) = self.router.lost() {
            return Err(reason);
        }
        let deadline = Deadline::of(self.router.limits());
        tokio::select! {
            sent = self.link.send(encode::client_notification(revision, notification)) => sent,
            error = deadline.passed(|| self.router.interactions().last_activity()) => Err(error),
        }
    }

    pub async fn close(&self) {
        close(&*self.link, &self.router).await;
        self.is_closed.store(true, Ordering::Relaxed);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !*self.is_closed.get_mut() {
            let (link, router) = (self.link.clone(), self.router.clone());
            self.router.runtime().spawn(async move { close(&*link, &router).await });
        }
    }
}

async fn close(link: &dyn Link, router: &Router) {
    let _ = timeout(router.limits().close_time, router.background_work_done()).await;
    router.disconnect(Error::closed());
    link.close().await;
}

fn wire_id(id: u64) -> Id {
    Id::Number(id.cast_signed())
}

/// A registered request. Dropping it while the server may be working on it cancels it.
struct Pending<'a> {
    connection: &'a Connection,
    id: u64,
    revision: Revision,
    is_running: bool,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let Connection { link, router, .. } = self.connection;
        let mut state = lock(&router.state);
        let waiter = state.in_flight.waiters.remove(&self.id);
        match waiter.as_ref().map(|waiter| &waiter.role) {
            _ if !self.is_running => return,
            None | Some(Role::Introduction) => return,
            Some(Role::Subscription(_)) => {}
            Some(Role::Call(_) | Role::Plain) => {
                state.in_flight.note_abandoned(self.id);
                state.questions.refuse_those_of(self.id);
            }
        }
        drop(state);
        // On Streamable HTTP of 2026-07-28, closing the response has already cancelled it.
        if self.revision.era() == Era::PerRequest && link.is_streamable_http() {
            return;
        }
        let cancelled = ClientNotification::Cancelled { id: &wire_id(self.id), reason: None };
        router.send_later(encode::client_notification(self.revision, cancelled));
    }
}
