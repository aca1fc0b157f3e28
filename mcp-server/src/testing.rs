//! A client for tests, in the same process, that goes through the real dispatcher and encoder.
//!
//! ```
//! use mcp_server::{Server, testing::TestClient, tool, tools};
//! use serde_json::json;
//!
//! /// Add two numbers.
//! #[tool]
//! async fn add(a: f64, b: f64) -> f64 {
//!     a + b
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), mcp_server::RpcError> {
//! let mut client = TestClient::new(Server::new("calc", "1.0.0").mount(tools![add]));
//! let sum = client.call("add", json!({"a": 1, "b": 2})).await?;
//! assert_eq!(sum.text(), "3");
//! # Ok(()) }
//! ```

use std::{collections::VecDeque, fmt, ops::Deref, time::Duration};

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt};
use http::{HeaderMap, HeaderName};
use mcp_client::{
    ErrorKind, Limits,
    protocol::{self, Envelope, Outcome, Peer, Retry},
};
use mcp_types::{
    Era, Revision,
    encode::{self, ClientEncoder},
    json::{JsonText, Node},
    jsonrpc::{Error, Id, meta_key},
    model::{
        ClientCapabilities, ClientNotification, ClientRequest, Extension, LogLevel, RequestOptions,
        ServerInfo, SubscriptionFilter,
    },
};
use serde_json::{Value, json};

use crate::{Caller, Principal, Server, Transport, transport::Connection};

/// A test should not have to wait for the interval that a server suggests to real clients.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

type Answerer = Box<dyn FnMut(&Value) -> Value + Send>;

/// A result as it came over the wire. It derefs to its JSON.
#[derive(Clone, Debug, PartialEq)]
pub struct Response(pub Value);

impl Deref for Response {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Response {
    /// The text of a tool result, a prompt or a resource, with a line break between blocks.
    pub fn text(&self) -> String {
        let lists = ["content", "messages", "contents"].map(|key| self[key].as_array());
        let blocks = lists.into_iter().flatten().flatten();
        // A prompt's message has its block under `content`.
        let texts =
            blocks.filter_map(|block| block.get("content").unwrap_or(block)["text"].as_str());
        texts.collect::<Vec<_>>().join("\n")
    }

    /// Whether a tool reported a failure.
    pub fn is_error(&self) -> bool {
        self["isError"] == true
    }
}

/// The answer of a user who agrees, with what they filled in.
pub fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

/// The answer of a user who says no.
pub fn decline() -> Value {
    json!({"action": "decline"})
}

/// The answer of a user who dismisses the question.
pub fn cancel() -> Value {
    json!({"action": "cancel"})
}

/// A client of one server. It speaks the newest revision unless told otherwise.
///
/// It is the logic of `mcp-client` over a connection in this process. It has no task and no
/// deadline of its own, so the server runs only while a method is awaited, and a paused clock
/// skips only the server's waits.
///
/// Its methods panic if the server breaks the protocol or cannot start.
pub struct TestClient {
    server: Server,
    caller: Caller,
    headers: HeaderMap,
    revision: Revision,
    capabilities: ClientCapabilities,
    extensions: Vec<Extension>,
    answerer: Option<Answerer>,
    /// Made at the first request.
    link: Option<Link>,
}

impl TestClient {
    /// A client that cannot be asked anything. It connects at its first request.
    pub fn new(server: Server) -> Self {
        Self {
            server,
            caller: Caller::new(Transport::Custom),
            headers: HeaderMap::new(),
            revision: Revision::LATEST,
            capabilities: ClientCapabilities::NONE,
            extensions: Vec::new(),
            answerer: None,
            link: None,
        }
    }

    /// Speaks this revision.
    #[must_use]
    pub fn revision(mut self, revision: Revision) -> Self {
        self.revision = revision;
        self
    }

    /// Calls as this principal.
    #[must_use]
    pub fn principal(mut self, principal: Principal) -> Self {
        self.caller.principal = Some(principal);
        self
    }

    /// Sends this header with every request, as if over HTTP. It panics on one that HTTP does not allow.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let name: HeaderName = name.parse().expect("a header's name");
        self.headers.append(name, value.parse().expect("a header's value"));
        self.caller = self.caller.with_request(&self.headers, None);
        self
    }

    /// Attaches a value, as HTTP middleware would.
    #[must_use]
    pub fn extension<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.caller.extensions.insert(value);
        self
    }

    /// Declares the Tasks extension. [`call`](Self::call) then polls a task to its end.
    #[must_use]
    pub fn with_tasks(mut self) -> Self {
        self.capabilities |= ClientCapabilities::TASKS;
        self
    }

    /// Declares an extension of the protocol, with these settings.
    #[must_use]
    pub fn declaring(mut self, id: impl Into<String>, settings: Value) -> Self {
        self.extensions.push(Extension::new(id, settings));
        self
    }

    /// Declares elicitation, sampling and roots. The function gets each question, with its `method`
    /// and `params`, and returns the result: [`accept`], [`decline`], [`cancel`] or any JSON.
    #[must_use]
    pub fn answering(mut self, answer: impl FnMut(&Value) -> Value + Send + 'static) -> Self {
        self.capabilities |= ClientCapabilities::FORMS
            | ClientCapabilities::URLS
            | ClientCapabilities::SAMPLING
            | ClientCapabilities::ROOTS;
        self.answerer = Some(Box::new(answer));
        self
    }

    /// Calls a tool, answers its questions, and returns its final result.
    pub async fn call(&mut self, tool: &str, arguments: Value) -> Result<Response, Error> {
        let arguments = Some(&arguments.into());
        self.complete(ClientRequest::CallTool { name: tool, arguments }).await
    }

    /// Gets a prompt.
    pub async fn prompt(&mut self, name: &str, arguments: Value) -> Result<Response, Error> {
        self.complete(ClientRequest::GetPrompt { name, arguments: Some(&arguments.into()) }).await
    }

    /// Reads a resource.
    pub async fn read(&mut self, uri: &str) -> Result<Response, Error> {
        self.complete(ClientRequest::ReadResource { uri }).await
    }

    /// Asks for notifications of changes to every list, and to these resources.
    pub async fn subscribe(&mut self, uris: &[&str]) -> Result<(), Error> {
        let mut peer = self.connected().await;
        if peer.revision.era() == Era::Handshake {
            for uri in uris {
                peer.request(ClientRequest::Subscribe { uri }).await?;
            }
            return Ok(());
        }
        let mut wanted = SubscriptionFilter::default();
        wanted.tools_list_changed = true;
        wanted.prompts_list_changed = true;
        wanted.resources_list_changed = true;
        wanted.resource_subscriptions = uris.iter().map(|uri| (*uri).to_owned()).collect();
        peer.listen(&wanted).await
    }

    /// Sends one request and returns its result, which may ask for input or name a task.
    ///
    /// Each request asks for progress, and under 2026-07-28 for every log level, unless its own
    /// `_meta` says otherwise.
    pub async fn request(&mut self, method: &str, params: Value) -> Result<Response, Error> {
        let params = (!params.is_null()).then(|| params.into());
        let request = ClientRequest::Custom { method, params: params.as_ref() };
        self.connected().await.request(request).await
    }

    /// Takes the notifications that have come so far.
    pub fn notifications(&mut self) -> Vec<Value> {
        let Some(mut peer) = self.peer() else {
            return Vec::new();
        };
        while peer.receive().now_or_never().is_some() {}
        peer.link.notifications.drain(..).collect()
    }

    /// Waits for the next notification, as for one that another task or replica causes.
    pub async fn next_notification(&mut self) -> Value {
        let mut peer = self.connected().await;
        loop {
            if let Some(notification) = peer.link.notifications.pop_front() {
                return notification;
            }
            peer.receive().await;
        }
    }

    async fn complete(&mut self, request: ClientRequest<'_>) -> Result<Response, Error> {
        let mut peer = self.connected().await;
        let outcome =
            protocol::run_rounds(&mut peer, request, |result| Ok(JsonText::from(&result)));
        let result = match outcome.await.map_err(rpc_error)? {
            Outcome::Done(result) => result,
            Outcome::Task(task) => {
                protocol::follow_task(&mut peer, &task.id).await.map_err(rpc_error)?
            }
        };
        Ok(Response(to_value(result.as_bytes())))
    }

    async fn connected(&mut self) -> LocalPeer<'_> {
        let is_new = self.link.is_none();
        if is_new {
            self.server.start().await.expect("the server starts");
            self.link = Some(Link::new(Connection::new(self.server.clone(), self.caller.clone())));
        }
        let mut peer = self.peer().expect("it is connected");
        if is_new && peer.revision.era() == Era::Handshake {
            peer.request(ClientRequest::Introduce).await.expect("the handshake succeeds");
            let done = encode::client_notification(peer.revision, ClientNotification::Initialized);
            peer.link.connection.receive(&done);
        }
        peer
    }

    /// The connection with the present settings, which may have changed since it was made.
    fn peer(&mut self) -> Option<LocalPeer<'_>> {
        let info = ServerInfo::new("test-client", env!("CARGO_PKG_VERSION"));
        Some(LocalPeer {
            link: self.link.as_mut()?,
            revision: self.revision,
            encoder: ClientEncoder::new(&info, self.capabilities, &self.extensions),
            answerer: self.answerer.as_mut(),
        })
    }
}

impl fmt::Debug for TestClient {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("TestClient").field("revision", &self.revision).finish_non_exhaustive()
    }
}

/// A connection, and what has happened on it.
struct Link {
    connection: Connection,
    last_id: u64,
    notifications: VecDeque<Value>,
    limits: Limits,
}

impl Link {
    fn new(connection: Connection) -> Self {
        // It is the server's limits that a test is about.
        let mut limits = Limits::default();
        limits.message_values = usize::MAX;
        limits.rounds = usize::MAX;
        Self { connection, last_id: 0, notifications: VecDeque::new(), limits }
    }
}

/// What `mcp-client` needs in order to take a call to its end.
struct LocalPeer<'a> {
    link: &'a mut Link,
    revision: Revision,
    encoder: ClientEncoder,
    answerer: Option<&'a mut Answerer>,
}

impl LocalPeer<'_> {
    async fn request(&mut self, request: ClientRequest<'_>) -> Result<Response, Error> {
        let response = self.exchange(request, &Retry::default()).await.map_err(rpc_error)?;
        self.read_result(&response)
    }

    /// Opens a subscription, and waits for its acknowledgement or its refusal.
    async fn listen(&mut self, wanted: &SubscriptionFilter) -> Result<(), Error> {
        let id = self.send(ClientRequest::Listen(wanted), &Retry::default());
        loop {
            if let Some(response) = self.receive().await {
                return self.read_result(&response).map(drop);
            }
            let is_acknowledgement =
                |last: &mut Value| last["params"]["_meta"][meta_key::SUBSCRIPTION_ID] == id;
            if self.link.notifications.pop_back_if(is_acknowledgement).is_some() {
                return Ok(());
            }
        }
    }

    fn send(&mut self, request: ClientRequest<'_>, retry: &Retry) -> u64 {
        self.link.last_id += 1;
        let id = Id::Number(self.link.last_id.cast_signed());
        let mut options = RequestOptions::default();
        options.progress_token = Some(&id);
        options.log_level = Some(LogLevel::Debug);
        options.answers = &retry.answers;
        options.state = retry.state.as_deref();
        options.meta_overrides = true;
        self.link.connection.receive(&self.encoder.request(self.revision, &id, request, &options));
        self.link.last_id
    }

    /// Takes one message from the server, and returns it if it answers the last request.
    async fn receive(&mut self) -> Option<Vec<u8>> {
        let message = self.link.connection.next().await.expect("the connection stays open");
        match Envelope::of(&message) {
            Envelope::Response(id) => return (id == self.link.last_id).then_some(message),
            // An error without an id is about the message that was just sent.
            Envelope::Complaint => return Some(message),
            Envelope::Notification => self.link.notifications.push_back(to_value(&message)),
            Envelope::Request => {
                let question = to_value(&message);
                let id = Id::from_node(&Node::from(&question["id"])).expect("a request has an id");
                let answer = protocol::answer_message(&id, &self.ask(&question));
                self.link.connection.receive(&answer);
            }
            other => panic!("the server sent {other:?}: {}", String::from_utf8_lossy(&message)),
        }
        None
    }

    fn ask(&mut self, question: &Value) -> JsonText {
        let answerer = self.answerer.as_mut();
        answerer.expect("the server asks only what the client has declared")(question).into()
    }

    fn read_result(&self, response: &[u8]) -> Result<Response, Error> {
        let result = protocol::read_result(response, self.limits()).map_err(rpc_error)?;
        Ok(Response(to_value(JsonText::from(&result).as_bytes())))
    }
}

impl Peer for LocalPeer<'_> {
    fn limits(&self) -> &Limits {
        &self.link.limits
    }

    async fn exchange(
        &mut self,
        request: ClientRequest<'_>,
        retry: &Retry,
    ) -> Result<Bytes, mcp_client::Error> {
        self.send(request, retry);
        loop {
            if let Some(response) = self.receive().await {
                return Ok(response.into());
            }
        }
    }

    async fn answer(
        &mut self,
        questions: &[(String, JsonText)],
    ) -> Result<Vec<JsonText>, mcp_client::Error> {
        Ok(questions.iter().map(|(_, question)| self.ask(&to_value(question.as_bytes()))).collect())
    }

    async fn pause(&mut self, _suggested: Duration) -> Result<(), mcp_client::Error> {
        tokio::time::sleep(POLL_INTERVAL).await;
        Ok(())
    }
}

fn to_value(json: &[u8]) -> Value {
    serde_json::from_slice(json).expect("the server writes JSON")
}

fn rpc_error(error: mcp_client::Error) -> Error {
    match error.rpc() {
        Some(error) => error.clone(),
        None if error.kind() == ErrorKind::Cancelled => Error::internal("the task was cancelled"),
        None => panic!("the server broke the protocol: {error}"),
    }
}
