//! A call that can be given options before it is awaited.

use std::{
    fmt,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures_util::future::BoxFuture;
use mcp_types::{
    json::JsonText,
    jsonrpc::Error as RpcError,
    model::{
        ClientCapabilities, ClientRequest, Extension, LogLevel, Meta, Question, Reference,
        ServerNotification,
    },
};
use serde_json::Value;

use super::Client;
use crate::{
    Error,
    handlers::{Answer, Handlers, Log, Progress},
};

/// A request to the server, which is sent when it is first awaited.
///
/// Awaiting it answers the server's questions, follows a task to its end, and gives the result.
/// Dropping it cancels it. It borrows nothing, so it can be spawned.
///
/// # Whose callback hears
///
/// A call's own callbacks come before the client's. Progress always names its call, and so does
/// all that comes on a call's own HTTP stream or as `input_required`. Any other question or log
/// message is given to a call only if no other request can have caused it: none is in flight, and
/// none was cancelled within [`Limits::silence`](crate::Limits::silence) and is still unanswered.
#[must_use = "a call does nothing until it is awaited"]
pub struct Call<T> {
    state: State<T>,
}

/// What turns a plan into its result.
pub(super) type Runner<T> = fn(Plan) -> BoxFuture<'static, Result<T, Error>>;

enum State<T> {
    Planned(Plan, Runner<T>),
    Running(BoxFuture<'static, Result<T, Error>>),
    /// Only while one of the others is being replaced.
    Empty,
}

pub(super) struct Plan {
    pub client: Client,
    /// What is wrong with the arguments, if they could not be serialized.
    pub request: Result<Request, Error>,
    /// Most calls have none.
    pub options: Option<Box<CallOptions>>,
}

/// The owned form of a [`ClientRequest`].
pub(super) enum Request {
    Tool {
        name: String,
        arguments: JsonText,
    },
    Prompt {
        name: String,
        arguments: JsonText,
    },
    Resource {
        uri: String,
    },
    Completion(Box<CompletionRequest>),
    Custom {
        method: String,
        params: JsonText,
    },
    /// The result of a task, and the tool that started it if that is known.
    Task {
        id: String,
        tool: Option<String>,
    },
}

pub(super) struct CompletionRequest {
    pub is_prompt: bool,
    /// The prompt's name or the URI template.
    pub reference: String,
    pub argument: String,
    pub value: String,
    pub context: Vec<(String, String)>,
}

impl Request {
    pub fn borrow(&self) -> ClientRequest<'_> {
        match self {
            Self::Tool { name, arguments } => {
                ClientRequest::CallTool { name, arguments: Some(arguments) }
            }
            Self::Prompt { name, arguments } => {
                ClientRequest::GetPrompt { name, arguments: Some(arguments) }
            }
            Self::Resource { uri } => ClientRequest::ReadResource { uri },
            Self::Completion(request) => {
                let CompletionRequest { is_prompt, reference, argument, value, context } =
                    &**request;
                let reference = if *is_prompt {
                    Reference::Prompt(reference)
                } else {
                    Reference::Template(reference)
                };
                ClientRequest::Complete { reference, argument, value, context }
            }
            Self::Custom { method, params } => {
                ClientRequest::Custom { method, params: Some(params) }
            }
            Self::Task { id, .. } => ClientRequest::GetTask { id },
        }
    }
}

#[derive(Default)]
pub(super) struct CallOptions {
    pub timeout: Option<Duration>,
    pub meta: Option<Meta>,
    pub handlers: Arc<Handlers>,
    /// What to declare in place of the client's capabilities.
    pub capabilities: Option<ClientCapabilities>,
    /// The same for its extensions.
    pub extensions: Option<Vec<Extension>>,
    pub skips_check: bool,
}

impl<T> Call<T> {
    pub(super) fn new(client: &Client, request: Result<Request, Error>, run: Runner<T>) -> Self {
        Self { state: State::Planned(Plan { client: client.clone(), request, options: None }, run) }
    }

    /// Gives this call so long in all, whether or not the server is silent.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with_options(|options| options.timeout = Some(timeout))
    }

    /// Adds members to the request's `_meta`. The keys that the client writes itself, such as the
    /// progress token and the protocol version, are left out.
    pub fn meta(self, meta: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Self {
        let members = meta.into_iter().map(|(key, value)| (key.into(), value));
        self.with_options(|options| options.meta.get_or_insert_default().extend(members))
    }

    /// Declares these capabilities for this call, in place of the client's. Only from 2026-07-28:
    /// before that a session has one set.
    pub fn capabilities(self, capabilities: ClientCapabilities) -> Self {
        self.with_options(|options| options.capabilities = Some(capabilities))
    }

    /// Declares these extensions for this call, in place of the client's. Only from 2026-07-28.
    pub fn extensions(self, extensions: &[Extension]) -> Self {
        self.with_options(|options| options.extensions = Some(extensions.to_vec()))
    }

    /// Hears this call's progress. The callback runs while messages are read, so it must not block.
    pub fn on_progress(self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.with_handlers(|handlers| handlers.on_progress = Some(Arc::new(callback)))
    }

    /// Asks for this call's log messages from this level up, and hears them. It must not block.
    pub fn on_log(self, level: LogLevel, callback: impl Fn(Log) + Send + Sync + 'static) -> Self {
        self.with_handlers(|handlers| handlers.on_log = Some((level, Arc::new(callback))))
    }

    /// Hears this call's notifications that have no other place. The callback must not block.
    pub fn on_notification(
        self,
        callback: impl Fn(ServerNotification) + Send + Sync + 'static,
    ) -> Self {
        self.with_handlers(|handlers| handlers.on_notification = Some(Arc::new(callback)))
    }

    /// Answers this call's questions of these kinds.
    ///
    /// From 2026-07-28 the call declares them too. Before that, the server asks only what the
    /// client's own callbacks declared when it connected.
    pub fn on_question<F>(
        self,
        kinds: ClientCapabilities,
        callback: impl Fn(Question) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Answer, RpcError>> + Send + 'static,
    {
        self.with_handlers(|handlers| handlers.add_question_callback(kinds, callback))
    }

    /// Takes all questions of each `input_required` at once, with their keys, as a proxy must. It
    /// returns one answer for each, in their order.
    ///
    /// It comes before any other callback, and declares nothing: see
    /// [`capabilities`](Self::capabilities). Before 2026-07-28 there are no rounds, and it is unused.
    pub fn on_round<F>(
        self,
        callback: impl Fn(Vec<(String, Question)>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<Answer>, RpcError>> + Send + 'static,
    {
        self.with_handlers(|handlers| {
            handlers.on_round = Some(Arc::new(move |round| Box::pin(callback(round))));
        })
    }

    fn with_handlers(self, change: impl FnOnce(&mut Handlers)) -> Self {
        self.with_options(|options| change(Arc::make_mut(&mut options.handlers)))
    }

    /// Options that are set once the call has been polled have no effect.
    pub(super) fn with_options(mut self, change: impl FnOnce(&mut CallOptions)) -> Self {
        if let State::Planned(plan, _) = &mut self.state {
            change(plan.options.get_or_insert_default());
        }
        self
    }

    /// The plan, unless the call has been polled.
    pub(super) fn into_plan(self) -> Result<Plan, Self> {
        match self.state {
            State::Planned(plan, _) => Ok(plan),
            state => Err(Self { state }),
        }
    }

    pub(super) fn request_mut(&mut self) -> Option<&mut Request> {
        match &mut self.state {
            State::Planned(plan, _) => plan.request.as_mut().ok(),
            _ => None,
        }
    }
}

impl<T> Future for Call<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        loop {
            if let State::Running(running) = &mut self.state {
                return running.as_mut().poll(task);
            }
            let State::Planned(plan, run) = std::mem::replace(&mut self.state, State::Empty) else {
                unreachable!("the state is never left empty");
            };
            self.state = State::Running(run(plan));
        }
    }
}

impl<T> fmt::Debug for Call<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_running = matches!(self.state, State::Running(_));
        out.debug_struct("Call").field("is_running", &is_running).finish_non_exhaustive()
    }
}
