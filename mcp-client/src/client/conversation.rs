//! One call on its way: its options, its deadline, and the session that it is sent in.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use mcp_types::{
    decode,
    json::{DecodeError, JsonText, Node},
    jsonrpc::code,
    model::{ClientCapabilities, ClientRequest},
};
use tokio::time::sleep;

use super::{Client, call::CallOptions};
use crate::{
    Error, ErrorKind, Limits,
    backoff::Backoff,
    handlers::Audience,
    protocol::{self, Outcome, Peer, Retry},
    session::{Deadline, Exchange, Session},
    transport::MirroredArgument,
};

/// A server that suggests no pause, or one of hours, is not taken at its word.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// How often a poll is repeated when the server cannot be reached. The task goes on meanwhile.
const POLL_ATTEMPTS: u32 = 6;

pub(super) struct Conversation<'a> {
    pub client: &'a Client,
    pub session: Arc<Session>,
    pub options: Option<&'a CallOptions>,
    pub deadline: Deadline,
    /// What a custom request is about, where its method is one that has a target.
    pub custom_target: Option<String>,
    pub mirrored: Vec<MirroredArgument>,
}

impl<'a> Conversation<'a> {
    pub fn new(client: &'a Client, options: Option<&'a CallOptions>) -> Self {
        let deadline = match options.and_then(|options| options.timeout) {
            Some(timeout) => Deadline::new(timeout, timeout),
            None => Deadline::of(client.limits()),
        };
        let session = client.session();
        Self { client, session, options, deadline, custom_target: None, mirrored: Vec::new() }
    }

    /// A conversation for a request of the client's own, within this call's deadline.
    pub fn aside(&self) -> Self {
        Self { deadline: self.deadline, ..Self::new(self.client, None) }
    }

    /// Takes a request to its result, through its task if it becomes one.
    pub async fn complete<T>(
        &mut self,
        request: ClientRequest<'_>,
        read: fn(Node<'_>) -> Result<T, DecodeError>,
    ) -> Result<T, Error> {
        match protocol::run_rounds(self, request, read).await? {
            Outcome::Done(result) => Ok(result),
            Outcome::Task(task) => {
                let result = Box::pin(self.await_or_cancel_task(&task.id)).await?;
                Ok(read(result.to_node()?)?)
            }
        }
    }

    /// Sends a request, in a new session if the old one was lost before it could leave.
    async fn send(&mut self, request: ClientRequest<'_>, retry: &Retry) -> Result<Bytes, Error> {
        let mut is_first_try = true;
        loop {
            match self.send_in_session(request, retry).await {
                Err(error) if is_first_try && can_send_again(request, &error) => {}
                outcome => return outcome,
            }
            is_first_try = false;
            self.session = Box::pin(self.deadline.bound(self.client.live_session())).await?;
        }
    }

    async fn send_in_session(
        &self,
        request: ClientRequest<'_>,
        retry: &Retry,
    ) -> Result<Bytes, Error> {
        let settings = self.client.settings();
        let mut exchange = Exchange::new(request, self.deadline);
        exchange.options.answers = &retry.answers;
        exchange.options.state = retry.state.as_deref();
        exchange.options.log_level = settings.handlers.log_level();
        match request {
            ClientRequest::CallTool { .. } => exchange.mirrored = &self.mirrored,
            ClientRequest::Custom { .. } => exchange.target = self.custom_target.as_deref(),
            _ => {}
        }
        if let Some(options) = self.options {
            let own_kinds = options.handlers.capabilities();
            let widened =
                (own_kinds != ClientCapabilities::NONE).then(|| settings.capabilities | own_kinds);
            exchange.options.capabilities = options.capabilities.or(widened);
            exchange.options.meta = options.meta.as_ref();
            exchange.options.extensions = options.extensions.as_deref();
            exchange.handlers = Some(&options.handlers);
            if let Some(level) = options.handlers.log_level() {
                exchange.options.log_level = Some(level);
                Box::pin(self.deadline.bound(self.session.ask_for_logs(level))).await?;
            }
        }
        self.session.connection.exchange(self.session.revision, &exchange).await
    }

    async fn poll_task(&mut self, request: ClientRequest<'_>) -> Result<Bytes, Error> {
        let mut backoff = Backoff::default();
        loop {
            match self.send(request, &Retry::default()).await {
                Err(error) if error.is_passing() && backoff.attempts() < POLL_ATTEMPTS => {
                    self.pause(backoff.next_delay()).await?;
                }
                outcome => return outcome,
            }
        }
    }
}

/// A request that has no effect may be repeated whatever became of it.
fn can_send_again(request: ClientRequest<'_>, error: &Error) -> bool {
    let has_no_effect = matches!(
        request,
        ClientRequest::Ping
            | ClientRequest::ListTools { .. }
            | ClientRequest::ListPrompts { .. }
            | ClientRequest::ListResources { .. }
            | ClientRequest::ListTemplates { .. }
    );
    error.kind() == ErrorKind::Disconnected && (has_no_effect || !error.may_have_run())
}

impl Peer for Conversation<'_> {
    fn limits(&self) -> &Limits {
        self.client.limits()
    }

    async fn exchange(
        &mut self,
        request: ClientRequest<'_>,
        retry: &Retry,
    ) -> Result<Bytes, Error> {
        match request {
            ClientRequest::GetTask { .. } => Box::pin(self.poll_task(request)).await,
            _ => self.send(request, retry).await,
        }
    }

    async fn answer(&mut self, questions: &[(String, JsonText)]) -> Result<Vec<JsonText>, Error> {
        let mut round = Vec::with_capacity(questions.len());
        for (key, question) in questions {
            let question = self.client.settings().with_order(question.to_node()?);
            round.push((key.clone(), decode::input_request(question)?));
        }
        let call = self.options.map(|options| &*options.handlers);
        let audience = Audience { call, client: &self.client.settings().handlers };
        let answers = async {
            audience.ask_round(round, self.session.revision).await.map_err(|refusal| {
                let kind = match refusal.code {
                    code::METHOD_NOT_FOUND => ErrorKind::Unsupported,
                    _ => ErrorKind::Cancelled,
                };
                Error::new(kind, "the server's question went unanswered").with_source(refusal)
            })
        };
        self.unless_ended(answers).await
    }

    async fn pause(&mut self, interval: Duration) -> Result<(), Error> {
        let pause = async {
            sleep(interval.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
            Ok(())
        };
        Box::pin(self.unless_ended(pause)).await.map_err(Error::after_sending)
    }
}

impl Conversation<'_> {
    /// Runs `work` until the call's deadline, or until the client is closed.
    async fn unless_ended<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::select! {
            outcome = self.deadline.bound(work) => outcome,
            () = self.client.closed() => Err(Error::closed()),
        }
    }
}
