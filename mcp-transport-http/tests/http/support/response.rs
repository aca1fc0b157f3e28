//! Reads a response as JSON or as server-sent events.

use http::HeaderMap;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::task::JoinSet;

use super::{Value, assert_mentions, soon};

pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub last_id: Option<String>,
    body: Incoming,
    unread: Vec<u8>,
    _driver: JoinSet<hyper::Result<()>>,
}

#[derive(Debug, Default)]
pub struct Event {
    pub name: Option<String>,
    pub id: Option<String>,
    pub retry: Option<String>,
    pub data: String,
}

/// The text of a tool's reply.
#[track_caller]
pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {reply}"))
}

impl Response {
    pub fn new(response: http::Response<Incoming>, driver: JoinSet<hyper::Result<()>>) -> Self {
        let (head, body) = response.into_parts();
        let (status, headers) = (head.status.as_u16(), head.headers);
        Self { status, headers, last_id: None, body, unread: Vec::new(), _driver: driver }
    }

    /// A header's value, which is empty if it is missing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn is_stream(&self) -> bool {
        self.header("content-type") == "text/event-stream"
    }

    #[track_caller]
    pub fn streaming(self) -> Self {
        assert_eq!((self.status, self.is_stream()), (200, true));
        self
    }

    /// Reads a little more, unless the body has ended or broken off.
    pub async fn read(&mut self) -> bool {
        let Some(Ok(frame)) = soon(self.body.frame()).await else { return false };
        self.unread.extend_from_slice(frame.data_ref().unwrap());
        true
    }

    pub async fn line(&mut self) -> Option<String> {
        let mut searched = 0;
        loop {
            if let Some(at) = self.unread[searched..].iter().position(|byte| *byte == b'\n') {
                let rest = self.unread.split_off(searched + at + 1);
                let line = String::from_utf8(std::mem::replace(&mut self.unread, rest)).unwrap();
                return Some(line.trim_end_matches('\n').into());
            }
            searched = self.unread.len();
            self.read().await.then_some(())?;
        }
    }

    pub async fn event(&mut self) -> Option<Event> {
        let (mut event, mut has_data) = (Event::default(), false);
        loop {
            let line = self.line().await?;
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value).to_owned();
            match field {
                "" if line.is_empty() && has_data => break,
                "" => {}
                "event" => event.name = Some(value),
                "id" => event.id = Some(value),
                "retry" => event.retry = Some(value),
                "data" if !has_data => (event.data, has_data) = (value, true),
                _ => panic!("a strange line: {line}"),
            }
        }
        self.last_id = event.id.clone().or(self.last_id.take());
        Some(event)
    }

    pub async fn next(&mut self) -> Option<Value> {
        loop {
            let event = self.event().await?;
            if !event.data.is_empty() {
                assert_eq!(event.name.as_deref(), Some("message"));
                return Some(serde_json::from_str(&event.data).unwrap());
            }
        }
    }

    pub async fn message(&mut self) -> Value {
        self.next().await.expect("the stream goes on")
    }

    /// The messages up to the end of the stream.
    pub async fn rest(&mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = self.next().await {
            messages.push(message);
        }
        messages
    }

    pub async fn assert_ends(&mut self) {
        assert_eq!(self.next().await, None);
    }

    pub async fn body(mut self) -> String {
        while self.read().await {}
        String::from_utf8(self.unread).unwrap()
    }

    pub async fn json(self) -> Value {
        assert_eq!(self.header("content-type"), "application/json", "status {}", self.status);
        serde_json::from_str(&self.body().await).unwrap()
    }

    /// The last message of a 200, in either form.
    pub async fn reply(mut self) -> Value {
        let status = self.status;
        let reply =
            if self.is_stream() { self.rest().await.pop().unwrap() } else { self.json().await };
        assert_eq!(status, 200, "{reply}");
        reply
    }

    pub async fn accepted(self) {
        assert_eq!((self.status, self.body().await), (202, String::new()));
    }

    /// The JSON-RPC error, which has this status and code, and mentions these things.
    pub async fn refused(self, status: u16, code: i64, mentions: &[&str]) -> Value {
        let (actual, body) = (self.status, self.json().await);
        assert_eq!((actual, body["error"]["code"].as_i64()), (status, Some(code)), "{body}");
        assert_mentions(body["error"]["message"].as_str().unwrap(), mentions);
        body
    }
}
