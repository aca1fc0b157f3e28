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

use std::{ops::Deref, time::Duration};

use futures_util::{FutureExt, StreamExt};
use mcp_types::{
    Era, Revision,
    jsonrpc::{Error, meta_key},
    model::TASKS_EXTENSION,
};
use serde_json::{Map, Value, json};

use crate::{
    base::caller::{Caller, Principal, Transport},
    server::Server,
    transport::Connection,
};

const TASK_POLL_INTERVAL: Duration = Duration::from_millis(5);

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
        let blocks = ["content", "messages", "contents"]
            .into_iter()
            .filter_map(|key| self[key].as_array())
            .flatten();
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
/// Its methods panic if the server breaks the protocol or cannot start.
pub struct TestClient {
    server: Server,
    caller: Caller,
    revision: Revision,
    capabilities: Value,
    answerer: Option<Answerer>,
    connection: Option<Connection>,
    last_id: u64,
    notifications: Vec<Value>,
}

impl TestClient {
    /// A client that cannot be asked anything. It connects at its first request.
    pub fn new(server: Server) -> Self {
        Self {
            server,
            caller: Caller::new(Transport::Custom),
            revision: Revision::LATEST,
            capabilities: json!({}),
            answerer: None,
            connection: None,
            last_id: 0,
            notifications: Vec::new(),
        }
    }

    /// Speaks this revision.
    pub fn revision(mut self, revision: Revision) -> Self {
        self.revision = revision;
        self
    }

    /// Calls as this principal.
    pub fn principal(mut self, principal: Principal) -> Self {
        self.caller.principal = Some(principal);
        self
    }

    /// Attaches a value, as HTTP middleware would.
    pub fn extension<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.caller.extensions.insert(value);
        self
    }

    /// Declares the Tasks extension. [`call`](Self::call) then polls a task to its end.
    pub fn with_tasks(mut self) -> Self {
        self.capabilities["extensions"] = json!({ TASKS_EXTENSION: {} });
        self
    }

    /// Declares elicitation, sampling and roots. The function gets each question, with its `method`
    /// and `params`, and returns the result: [`accept`], [`decline`], [`cancel`] or any JSON.
    pub fn answering(mut self, answer: impl FnMut(&Value) -> Value + Send + 'static) -> Self {
        self.capabilities["elicitation"] = json!({"form": {}, "url": {}});
        (self.capabilities["sampling"], self.capabilities["roots"]) = (json!({}), json!({}));
        self.answerer = Some(Box::new(answer));
        self
    }

    /// Calls a tool, answers its questions, and returns its final result.
    pub async fn call(&mut self, tool: &str, arguments: Value) -> Result<Response, Error> {
        self.complete("tools/call", json!({"name": tool, "arguments": arguments})).await
    }

    /// Gets a prompt.
    pub async fn prompt(&mut self, name: &str, arguments: Value) -> Result<Response, Error> {
        self.complete("prompts/get", json!({"name": name, "arguments": arguments})).await
    }

    /// Reads a resource.
    pub async fn read(&mut self, uri: &str) -> Result<Response, Error> {
        self.complete("resources/read", json!({ "uri": uri })).await
    }

    /// Asks for notifications of changes to every list, and to these resources.
    pub async fn subscribe(&mut self, uris: &[&str]) -> Result<(), Error> {
        self.connect().await;
        if self.revision.era() == Era::Handshake {
            for uri in uris {
                self.request("resources/subscribe", json!({ "uri": uri })).await?;
            }
            return Ok(());
        }
        let wanted = json!({
            "toolsListChanged": true,
            "promptsListChanged": true,
            "resourcesListChanged": true,
            "resourceSubscriptions": uris,
        });
        let id = self.send("subscriptions/listen", json!({ "notifications": wanted }));
        let is_answer = |message: &Value| {
            message["id"] == id || message["params"]["_meta"][meta_key::SUBSCRIPTION_ID] == id
        };
        outcome(self.wait_for(is_answer).await).map(drop)
    }

    /// Sends one request and returns its result, which may ask for input or name a task.
    ///
    /// Each request asks for progress, and under 2026-07-28 for every log level, unless its own
    /// `_meta` says otherwise.
    pub async fn request(&mut self, method: &str, params: Value) -> Result<Response, Error> {
        self.connect().await;
        self.exchange(method, params).await
    }

    /// Takes the notifications that have come so far.
    pub fn notifications(&mut self) -> Vec<Value> {
        while let Some(Some(message)) =
            self.connection.as_mut().and_then(|connection| connection.next().now_or_never())
        {
            self.take_unasked(parse(&message));
        }
        std::mem::take(&mut self.notifications)
    }

    /// Waits for the next notification, as for one that another task or replica causes.
    pub async fn next_notification(&mut self) -> Value {
        self.connect().await;
        if !self.notifications.is_empty() {
            return self.notifications.remove(0);
        }
        self.wait_for(|message| message.get("id").is_none()).await
    }

    async fn complete(&mut self, method: &str, first: Value) -> Result<Response, Error> {
        let mut params = first.clone();
        loop {
            let result = self.request(method, params).await?;
            match result["resultType"].as_str() {
                Some("input_required") => {
                    params = first.clone();
                    params["inputResponses"] = self.answer_all(&result["inputRequests"]);
                    params["requestState"] = result["requestState"].clone();
                }
                Some("task") => return self.follow(&result["taskId"]).await,
                _ => return Ok(result),
            }
        }
    }

    async fn follow(&mut self, id: &Value) -> Result<Response, Error> {
        loop {
            let task = self.exchange("tasks/get", json!({ "taskId": id })).await?;
            match task["status"].as_str() {
                Some("working") => tokio::time::sleep(TASK_POLL_INTERVAL).await,
                Some("input_required") => {
                    let answers = self.answer_all(&task["inputRequests"]);
                    self.exchange("tasks/update", json!({"taskId": id, "inputResponses": answers}))
                        .await?;
                }
                Some("cancelled") => return Err(Error::internal("the task was cancelled")),
                _ => return outcome(task.0),
            }
        }
    }

    fn answer_all(&mut self, questions: &Value) -> Value {
        let questions = questions.as_object().into_iter().flatten();
        questions
            .map(|(key, question)| (key.clone(), self.answer(question)))
            .collect::<Map<_, _>>()
            .into()
    }

    fn answer(&mut self, question: &Value) -> Value {
        self.answerer.as_mut().expect("the server asks only what the client has declared")(question)
    }

    async fn connect(&mut self) {
        if self.connection.is_some() {
            return;
        }
        self.server.start().await.expect("the server starts");
        self.connection = Some(Connection::new(self.server.clone(), self.caller.clone()));
        if self.revision.era() == Era::Handshake {
            let hello = json!({"protocolVersion": self.revision.as_str(), "capabilities": self.capabilities, "clientInfo": identity()});
            self.exchange("initialize", hello).await.expect("the handshake succeeds");
            self.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
    }

    async fn exchange(&mut self, method: &str, params: Value) -> Result<Response, Error> {
        let id = self.send(method, params);
        outcome(self.wait_for(|message| message["id"] == id).await)
    }

    fn send(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        let mut meta = vec![("progressToken", json!(self.last_id))];
        if self.revision.era() == Era::PerRequest {
            meta.extend([
                (meta_key::PROTOCOL_VERSION, json!(self.revision.as_str())),
                (meta_key::CLIENT_CAPABILITIES, self.capabilities.clone()),
                (meta_key::CLIENT_INFO, identity()),
                (meta_key::LOG_LEVEL, json!("debug")),
            ]);
        }
        for (key, value) in meta {
            if params["_meta"].get(key).is_none() {
                params["_meta"][key] = value;
            }
        }
        self.write(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    fn write(&mut self, message: &Value) {
        self.connection.as_mut().expect("it is connected").receive(message.to_string().as_bytes());
    }

    async fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let connection = self.connection.as_mut().expect("it is connected");
            let message = parse(&connection.next().await.expect("the connection stays open"));
            // An error without an id is about the message that was just sent.
            if is_wanted(&message) || (message["id"].is_null() && message.get("error").is_some()) {
                return message;
            }
            self.take_unasked(message);
        }
    }

    fn take_unasked(&mut self, message: Value) {
        match (message.get("method"), message.get("id")) {
            (Some(_), Some(id)) => {
                let result = self.answer(&message);
                self.write(&json!({"jsonrpc": "2.0", "id": id, "result": result}));
            }
            (Some(_), None) => self.notifications.push(message),
            (None, _) => {}
        }
    }
}

fn identity() -> Value {
    json!({"name": "test-client", "version": env!("CARGO_PKG_VERSION")})
}

fn parse(message: &[u8]) -> Value {
    serde_json::from_slice(message).expect("the server writes JSON")
}

fn outcome(mut message: Value) -> Result<Response, Error> {
    match message["error"].take() {
        Value::Null => Ok(Response(message["result"].take())),
        error => Err(serde_json::from_value(error).expect("an error has a code and a message")),
    }
}
