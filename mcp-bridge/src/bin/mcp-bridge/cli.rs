//! The command line.

use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use mcp_server::Profile;

/// Puts any MCP server on every generation of the protocol.
#[derive(Parser)]
#[command(name = "mcp-bridge", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub action: Action,

    /// Log each connection and request to standard error.
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

const EXAMPLES: &str = "\
Examples:
  mcp-bridge serve --http 127.0.0.1:8931 -- python server.py
  mcp-bridge serve --http 127.0.0.1:8931 http://127.0.0.1:9000/sse
  mcp-bridge serve --login https://mcp.example.com/mcp
  mcp-bridge serve --config .vscode/mcp.json
  mcp-bridge catalog -- node server.js > catalog.json

Exit status:
  0 on success, 1 if `lint` has findings or `diff` a breaking change, 2 on trouble.";

#[derive(Subcommand)]
pub enum Action {
    /// Serve a server, or all those of a file, on stdio or over HTTP.
    #[command(override_usage = "mcp-bridge serve [OPTIONS] (URL | --config FILE | -- COMMAND...)")]
    Serve(Serve),
    /// Print a server's tools, prompts and resources as a catalog, in JSON.
    #[command(override_usage = "mcp-bridge catalog [OPTIONS] (URL | -- COMMAND...)")]
    Catalog(Catalog),
    /// Name what hosts and models will refuse or stumble over. Exits 1 if there is any.
    #[command(override_usage = "mcp-bridge lint [OPTIONS] (URL | FILE | -- COMMAND...)")]
    Lint(Lint),
    /// List what changes for clients between two catalogs. Exits 1 on a breaking change.
    Diff(Diff),
}

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true).args(["url", "config", "command"])))]
pub struct Serve {
    /// A server's URL: Streamable HTTP of any revision, or HTTP+SSE.
    pub url: Option<String>,

    /// The `mcpServers` file of Claude or Cursor, or the `servers` file of VS Code.
    ///
    /// With several servers, each one's tools and prompts get its name and `_` as a prefix.
    #[arg(long, value_name = "FILE", conflicts_with = "headers")]
    pub config: Option<PathBuf>,

    /// A server to run, which speaks stdio.
    #[arg(last = true)]
    pub command: Vec<OsString>,

    /// Serve all three generations of HTTP, at /mcp and /sse, instead of stdio.
    ///
    /// A port alone is one on 127.0.0.1. /health is the health check.
    #[arg(long, value_name = "ADDRESS")]
    pub http: Option<String>,

    #[command(flatten)]
    pub upstream: Upstream,

    /// Give all callers one connection or process, instead of one for each session or principal.
    #[arg(long, help_heading = "Upstream")]
    pub shared: bool,

    /// The most connections or processes for each server [default: 64].
    #[arg(long, value_name = "COUNT", help_heading = "Upstream")]
    pub max_connections: Option<NonZeroUsize>,

    /// End a connection or process that has been idle this long [default: 10m, on stdio never].
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Upstream")]
    pub idle: Option<Duration>,

    /// Do not connect at the start to learn the server's name and instructions.
    #[arg(long, help_heading = "Upstream")]
    pub lazy: bool,

    #[command(flatten)]
    pub callers: Callers,
}

/// How a server is reached and read.
#[derive(Args, Default)]
#[command(next_help_heading = "Upstream")]
pub struct Upstream {
    /// Send this header to the URL, as in 'Authorization: Bearer ${TOKEN}'.
    ///
    /// ${NAME} is replaced from the environment, which keeps a secret out of the list of processes.
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE")]
    pub headers: Vec<String>,

    /// Log in with a browser if the URL asks for it, and keep the tokens for the next run.
    #[arg(long)]
    pub login: bool,

    /// Rewrite the tools' schemas, which otherwise pass as they are.
    #[arg(long, value_enum)]
    pub profile: Option<ProfileName>,
}

/// Who may call over HTTP.
#[derive(Args)]
#[command(next_help_heading = "Callers")]
pub struct Callers {
    /// Require this bearer token. Each key is a principal of its own. MCP_BRIDGE_KEY gives one too.
    #[arg(long = "key", value_name = "KEY", requires = "http")]
    pub keys: Vec<String>,

    /// Require a token that this OAuth issuer made for the bridge.
    #[arg(long, value_name = "URL", requires = "http")]
    pub issuer: Option<String>,

    /// The audience of those tokens, if it is not the bridge's own URL.
    #[arg(long, requires = "issuer")]
    pub audience: Option<String>,

    /// The URL under which callers reach the bridge, without /mcp. MCP_PUBLIC_URL gives it too.
    #[arg(long, value_name = "URL", requires = "http")]
    pub public_url: Option<String>,

    /// Serve a command, or a URL with credentials, on a non-loopback address to anyone.
    #[arg(long, requires = "http", conflicts_with_all = ["keys", "issuer"])]
    pub allow_anonymous: bool,
}

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true).args(["url", "command"])))]
pub struct Catalog {
    /// A server's URL.
    pub url: Option<String>,

    /// A server to run, which speaks stdio.
    #[arg(last = true)]
    pub command: Vec<OsString>,

    #[command(flatten)]
    pub upstream: Upstream,
}

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true).args(["place", "command"])))]
pub struct Lint {
    /// A server's URL, or a file that `catalog` wrote.
    #[arg(value_name = "URL|FILE")]
    pub place: Option<String>,

    /// A server to run, which speaks stdio.
    #[arg(last = true)]
    pub command: Vec<OsString>,

    #[command(flatten)]
    pub upstream: Upstream,
}

#[derive(Args)]
pub struct Diff {
    /// The catalog that clients know: a file that `catalog` wrote, or a server's URL.
    pub old: String,

    /// The catalog that is to take its place.
    pub new: String,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ProfileName {
    /// The shape that every known client takes.
    Portable,
    /// For OpenAI's strict mode.
    OpenaiStrict,
}

impl From<ProfileName> for Profile {
    fn from(name: ProfileName) -> Self {
        match name {
            ProfileName::Portable => Self::Portable,
            ProfileName::OpenaiStrict => Self::OpenAiStrict,
        }
    }
}

fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).map_err(|error| format!("{error}; write it as 90s, 10m or 2h"))
}
