//! The settings of a remote server, and its mounting.

use std::{
    ffi::OsString,
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use mcp_client::{Client, ClientBuilder, Error};
use mcp_server::{Group, LiveGroup, Mount, Profile, Source};
use serde_json::{Value, json};

use crate::{
    APPS, apps,
    endpoint::{Endpoint, Program},
    forward::Bridge,
    lock,
    upstream::Pool,
};

/// Which callers use one connection to a remote server, or one process, and so share its state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sharing {
    /// Each session has its own, or else each principal. Callers with neither share one.
    #[default]
    PerCaller,
    /// All callers share one.
    Shared,
    /// There is only one client, as on stdio. It has one connection, and gets every question and
    /// log message, even one that cannot be tied to a call.
    OneClient,
}

/// A remote MCP server, to [mount](mcp_server::Server::mount) like any other tools.
///
/// Nothing is connected or started until a request needs it. A caller's token and HTTP headers are
/// never passed on.
///
/// ```
/// use std::time::Duration;
///
/// use mcp_bridge::Remote;
/// use mcp_server::{Mount, Profile, Server};
///
/// let crm = Remote::url("crm", "https://crm.example.com/mcp")
///     .client(|client| client.bearer_token("the gateway's own"))
///     .profile(Profile::Portable)
///     .idle_time(Duration::from_secs(60));
/// let crm = crm.prefixed("crm_").filter(|_caller, _kind, name| name != "crm_delete");
/// let server = Server::new("gateway", "1.0.0").mount(crm);
/// ```
#[must_use]
pub struct Remote {
    settings: Settings,
    connections: Connections,
}

pub(crate) struct Settings {
    pub name: String,
    pub endpoint: Endpoint,
    pub client: ClientBuilder,
    pub profile: Option<Profile>,
    pub checks_arguments: bool,
    pub sharing: Sharing,
    pub max_connections: usize,
    pub idle_time: Duration,
    pub call_time: Duration,
    pub extensions: Vec<PassedExtension>,
}

pub(crate) struct PassedExtension {
    pub id: String,
    settings: Value,
    methods: Vec<String>,
}

impl Remote {
    /// The server at an `http` or `https` URL, of any generation. `name` is for logs and errors,
    /// and tells it from the other remote servers.
    pub fn url(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(name.into(), Endpoint::Url(url.into()))
    }

    /// A server that runs as a child process, over stdio.
    ///
    /// It inherits the environment, but for the variables that begin with `MCP_`. What it writes to
    /// standard error goes to `tracing`, at the info level.
    pub fn command(name: impl Into<String>, program: impl Into<OsString>) -> Self {
        let program = Program {
            path: program.into(),
            arguments: Vec::new(),
            variables: Vec::new(),
            folder: None,
        };
        Self::new(name.into(), Endpoint::Program(program))
    }

    fn new(name: String, endpoint: Endpoint) -> Self {
        let server = name.clone();
        let client = Client::builder("mcp-bridge", env!("CARGO_PKG_VERSION"))
            .on_stderr(move |line| tracing::info!(server, line, "standard error"));
        let settings = Settings {
            name,
            endpoint,
            client,
            profile: None,
            checks_arguments: false,
            sharing: Sharing::default(),
            max_connections: 64,
            idle_time: Duration::from_secs(10 * 60),
            call_time: Duration::from_secs(24 * 60 * 60),
            extensions: Vec::new(),
        };
        Self { settings, connections: Connections::default() }
    }

    /// Adds arguments to the child's command. A URL has none.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        if let Endpoint::Program(program) = &mut self.settings.endpoint {
            program.arguments.extend(arguments.into_iter().map(Into::into));
        }
        self
    }

    /// Checks and repairs the arguments of its tools here, as those of local tools are.
    ///
    /// Use it under a hook that judges arguments. Without it the hook sees `"50"` as it came, and
    /// the remote server may then read that as 50. A tool whose schemas cannot be enforced is left out.
    pub fn check_arguments(mut self) -> Self {
        self.settings.checks_arguments = true;
        self
    }

    /// Sets a variable in the child's environment. A URL has none.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        if let Endpoint::Program(program) = &mut self.settings.endpoint {
            program.variables.push((name.into(), value.into()));
        }
        self
    }

    /// Sets the child's working directory. A URL has none.
    pub fn current_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        if let Endpoint::Program(program) = &mut self.settings.endpoint {
            program.folder = Some(folder.into());
        }
        self
    }

    /// Configures the client of each connection: its headers, login, transport, revision or limits.
    pub fn client(mut self, configure: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Self {
        self.settings.client = configure(self.settings.client);
        self
    }

    /// Rewrites the tools' schemas under a profile. By default they pass as they are.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.settings.profile = Some(profile);
        self
    }

    /// Declares an extension that the remote server has, and passes on its methods. Apps and Tasks
    /// always pass.
    ///
    /// Filters are asked about these methods by name, and not about what their results tell of.
    pub fn extension(
        mut self,
        id: impl Into<String>,
        settings: Value,
        methods: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let methods = methods.into_iter().map(Into::into).collect();
        self.settings.extensions.push(PassedExtension { id: id.into(), settings, methods });
        self
    }

    /// Says which callers share a connection.
    pub fn sharing(mut self, sharing: Sharing) -> Self {
        self.settings.sharing = sharing;
        self
    }

    /// Sets the most connections or processes at once. The default is 64.
    ///
    /// Past it, a new caller takes the place of one who has no stream open and has been silent for
    /// 30 seconds, or else is refused. One principal's sessions leave an eighth to the others.
    pub fn max_connections(mut self, most: usize) -> Self {
        self.settings.max_connections = most.max(1);
        self
    }

    /// Ends a connection that has had no call and no subscriber for this long. The default is ten
    /// minutes.
    pub fn idle_time(mut self, time: Duration) -> Self {
        self.settings.idle_time = time;
        self
    }

    /// Sets how long one call may take, with its questions and its task. The default is a day, so
    /// that it is the caller who gives up.
    pub fn call_time(mut self, time: Duration) -> Self {
        self.settings.call_time = time;
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// A handle for the connections that it makes once it is mounted.
    pub fn connections(&self) -> Connections {
        self.connections.clone()
    }

    /// Makes a connection of your own to the server, to read its description or its lists.
    pub async fn connect(&self) -> Result<Client, Error> {
        self.settings.endpoint.connect(self.settings.client.clone().extension(apps())).await
    }
}

impl Mount for Remote {
    fn into_group(self) -> Group {
        let name = self.settings.name.clone();
        let pool = Arc::new(Pool::new(self.settings));
        *lock(&self.connections.0) = Arc::downgrade(&pool);
        let bridge = Bridge::new(Arc::clone(&pool));
        let mut group = Group::new().extension(APPS, json!({})).backport_for(APPS);
        for PassedExtension { id, settings, methods } in &pool.settings.extensions {
            let methods: Group = methods.iter().map(|method| bridge.method(method)).collect();
            group = group.extension(id, settings.clone()).with(methods);
        }
        // With a live group, the server says that its lists can change.
        group.with(LiveGroup::new().holding(Source::proxy(name, bridge)))
    }
}

/// Leaves out the URL, the arguments and the environment, which may hold keys.
impl fmt::Debug for Remote {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Remote").field("name", &self.settings.name).finish_non_exhaustive()
    }
}

/// The connections of one [`Remote`]. Clones are cheap.
#[derive(Clone, Default)]
pub struct Connections(Arc<Mutex<Weak<Pool>>>);

impl Connections {
    /// How many count against [`Remote::max_connections`] now.
    pub fn count(&self) -> usize {
        self.pool().map_or(0, |pool| pool.count())
    }

    /// Ends them all and refuses new ones, and waits until every child has exited.
    ///
    /// They also end by themselves within a second of the server's shutdown, if the program runs
    /// that long.
    pub async fn close(&self) {
        if let Some(pool) = self.pool() {
            pool.close().await;
        }
    }

    fn pool(&self) -> Option<Arc<Pool>> {
        lock(&self.0).upgrade()
    }
}

impl fmt::Debug for Connections {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Connections").field("count", &self.count()).finish()
    }
}
