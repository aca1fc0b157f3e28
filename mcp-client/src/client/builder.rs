//! Sets up a client. The transports add their own settings in their own files.

use std::{fmt, sync::Arc, time::Duration};

use futures_util::FutureExt;
use mcp_types::{
    Revision,
    encode::ClientEncoder,
    jsonrpc::Error as RpcError,
    model::{
        ClientCapabilities, Extension, LogLevel, Question, Root, Sampled, Sampling, ServerInfo,
        ServerNotification,
    },
};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Client;
use crate::{
    Error, Limits,
    handlers::{Answer, Form, Handlers, Log, UrlRequest},
    session::{self, Settings},
    transport::{Connector, lines::Streams},
};

/// The settings of a [`Client`] that is not connected yet.
///
/// The client declares the capabilities that its callbacks stand for. A callback is the same in
/// both eras: it does not see whether a question came as a request or as `input_required`.
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    info: ServerInfo,
    extensions: Vec<Extension>,
    pinned: Option<Revision>,
    limits: Limits,
    handlers: Handlers,
    takes_tasks: bool,
    reconnects: bool,
    pub(super) keeps_property_order: bool,
    #[cfg(feature = "http")]
    pub(crate) http: crate::transport::http::HttpSettings,
    #[cfg(feature = "process")]
    pub(crate) process: crate::transport::process::ProcessSettings,
}

impl ClientBuilder {
    pub(super) fn new(name: String, version: String) -> Self {
        Self {
            info: ServerInfo::new(name, version),
            extensions: Vec::new(),
            pinned: None,
            limits: Limits::default(),
            handlers: Handlers::default(),
            takes_tasks: true,
            reconnects: true,
            keeps_property_order: false,
            #[cfg(feature = "http")]
            http: Default::default(),
            #[cfg(feature = "process")]
            process: Default::default(),
        }
    }

    /// Speaks this revision or fails, instead of finding the newest that the server has.
    pub fn revision(mut self, revision: Revision) -> Self {
        self.pinned = Some(revision);
        self
    }

    /// Replaces the deadlines and size limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Gives connecting, and each call, this long in all, whether or not the server is silent.
    ///
    /// It sets both [`Limits::call_time`] and [`Limits::silence`].
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.call_time = timeout;
        self.limits.silence = timeout;
        self
    }

    /// Declares an extension, in place of an earlier one with its id.
    pub fn extension(mut self, extension: Extension) -> Self {
        self.extensions.retain(|other| other.id != extension.id);
        self.extensions.push(extension);
        self
    }

    /// Whether the server may run a call as a task. The default is true.
    pub fn tasks(mut self, takes_tasks: bool) -> Self {
        self.takes_tasks = takes_tasks;
        self
    }

    /// Whether a lost session, or a child that has died, is started again by the next call. The
    /// default is true.
    pub fn reconnect(mut self, reconnects: bool) -> Self {
        self.reconnects = reconnects;
        self
    }

    /// Shows the server's forms to the user: elicitation in form mode.
    pub fn on_form<F>(self, callback: impl Fn(Form) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        self.on_question(ClientCapabilities::FORMS, move |question| {
            let Question::Form { message, schema } = question else {
                unreachable!("it takes only forms");
            };
            let answer = callback(Form { message, schema: schema.clone() });
            answer.map(move |answer| Ok(answer.with_defaults(&schema)))
        })
    }

    /// Asks the user to visit a page: elicitation in URL mode. See [`Answer::agree`].
    pub fn on_url<F>(self, callback: impl Fn(UrlRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        self.on_question(ClientCapabilities::URLS, move |question| {
            let Question::Url { message, url, .. } = question else {
                unreachable!("it takes only URLs");
            };
            callback(UrlRequest { message, url }).map(|answer| Ok(answer.without_fields()))
        })
    }

    /// Runs the client's model for the server: sampling. An error refuses it.
    pub fn on_sampling<F>(self, callback: impl Fn(Sampling) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Sampled, RpcError>> + Send + 'static,
    {
        self.on_question(ClientCapabilities::SAMPLING, move |question| {
            let Question::Sampling(sampling) = question else {
                unreachable!("it takes only sampling");
            };
            callback(*sampling).map(|sampled| sampled.map(Answer::from))
        })
    }

    /// Lists the folders that the server may work in. See also [`Client::roots_changed`].
    pub fn on_roots<F>(self, callback: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Vec<Root>> + Send + 'static,
    {
        self.on_question(ClientCapabilities::ROOTS, move |_| {
            callback().map(|roots| Ok(roots.into()))
        })
    }

    /// Answers all questions of these kinds with one callback, as a proxy does.
    pub fn on_question<F>(
        mut self,
        kinds: ClientCapabilities,
        callback: impl Fn(Question) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Answer, RpcError>> + Send + 'static,
    {
        self.handlers.add_question_callback(kinds, callback);
        self
    }

    /// Asks for the server's log messages from this level up, and hears them. The callback runs
    /// while messages are read, so it must not block.
    pub fn on_log(
        mut self,
        level: LogLevel,
        callback: impl Fn(Log) + Send + Sync + 'static,
    ) -> Self {
        self.handlers.on_log = Some((level, Arc::new(callback)));
        self
    }

    /// Hears the notifications that have no other place: those of extensions, and the end of a URL
    /// elicitation. The callback must not block.
    pub fn on_notification(
        mut self,
        callback: impl Fn(ServerNotification) + Send + Sync + 'static,
    ) -> Self {
        self.handlers.on_notification = Some(Arc::new(callback));
        self
    }

    /// Connects over any reader and writer, with one message to a line as on stdio.
    pub async fn connect_over(
        self,
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
    ) -> Result<Client, Error> {
        self.start(vec![Box::new(Streams::new(reader, writer))]).await
    }

    /// Connects through the first of the connectors that the server speaks.
    pub(crate) async fn start(
        self,
        mut connectors: Vec<Box<dyn Connector>>,
    ) -> Result<Client, Error> {
        let mut capabilities = self.handlers.capabilities();
        if self.takes_tasks {
            capabilities |= ClientCapabilities::TASKS;
        }
        let settings = Arc::new(Settings {
            encoder: ClientEncoder::new(&self.info, capabilities, &self.extensions),
            capabilities,
            pinned: self.pinned,
            limits: self.limits,
            handlers: self.handlers,
            keeps_property_order: self.keeps_property_order,
        });
        let session = Box::pin(session::open(&connectors, &settings, None)).await?;
        connectors.retain(|connector| self.reconnects && connector.can_reopen());
        Ok(Client::new(settings, connectors, session))
    }
}

/// Leaves out the headers and callbacks.
impl fmt::Debug for ClientBuilder {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ClientBuilder")
            .field("name", &self.info.name)
            .field("revision", &self.pinned)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
