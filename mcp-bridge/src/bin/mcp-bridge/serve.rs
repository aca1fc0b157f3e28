//! `mcp-bridge serve`.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use futures_util::future::join_all;
use mcp_bridge::{Connections, Remote, Sharing, client::ServerDescription};
use mcp_server::{Group, ListKind, Mount, Server};
use mcp_transport_http::{Auth, Http};
use serde_json::Value;

use crate::{access, cli::Serve, config, upstream::Target};

/// How long the start waits to learn what the servers say of themselves, and with a login.
const INTRODUCTION_TIME: Duration = Duration::from_secs(10);
const LOGIN_TIME: Duration = Duration::from_secs(5 * 60);

const SKILLS: &str = "io.modelcontextprotocol/skills";
const SKILLS_METHODS: [&str; 3] = ["skills/list", "skills/get", "resources/directory/read"];

/// Where callers come, and what they must have.
struct Listening {
    addresses: Vec<SocketAddr>,
    auth: Option<Auth>,
}

pub async fn run(options: Serve) -> Result<()> {
    let targets = match &options.config {
        Some(path) => {
            let targets = config::read(path)?.into_iter();
            targets.map(|target| target.with_flags(&options.upstream)).collect::<Result<_>>()?
        }
        None => vec![Target::new(options.url.as_deref(), &options.command, &options.upstream)?],
    };
    // Before anything is started.
    let listening = match &options.http {
        Some(address) => Some(prepare_listening(address, &options, &targets).await?),
        None => None,
    };

    let descriptions = join_all(targets.iter().map(|target| describe(target, &options))).await;
    let mut server = introduced(&targets, &descriptions);
    let connections: Vec<Connections> =
        targets.iter().map(|one| one.remote.connections()).collect();
    let has_prefixes = targets.len() > 1;
    for mut target in targets {
        // Two servers cannot both have an extension's methods.
        if let [Some(description)] = &descriptions[..] {
            target.remote = with_skills(target.remote, description);
        }
        let prefix =
            if has_prefixes { config::prefix(target.remote.name()) } else { String::new() };
        server = server.mount(configured(target, &options).prefixed(&prefix));
    }

    let outcome = match listening {
        Some(listening) => serve_http(server, listening, &options).await,
        None => serve_stdio(server).await,
    };
    join_all(connections.iter().map(Connections::close)).await;
    outcome
}

async fn prepare_listening(
    address: &str,
    options: &Serve,
    targets: &[Target],
) -> Result<Listening> {
    let address = match address.parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address.to_owned(),
    };
    // The name is resolved once, so that the addresses that are checked are those that are bound.
    let addresses = tokio::net::lookup_host(&address).await;
    let addresses: Vec<SocketAddr> = addresses
        .with_context(|| {
            format!("--http {address}: write it as 8931, 127.0.0.1:8931 or [::1]:8931")
        })?
        .collect();
    let auth = access::auth(&options.callers)?;
    if auth.is_none() && !options.callers.allow_anonymous {
        access::check_anonymous(&addresses, targets)?;
    }
    Ok(Listening { addresses, auth })
}

async fn serve_http(server: Server, listening: Listening, options: &Serve) -> Result<()> {
    let mut http = Http::new(server);
    if let Some(auth) = listening.auth {
        http = http.auth(auth);
    }
    if let Some(url) = &options.callers.public_url {
        http = http.public_url(url);
    }
    let address = options.http.as_deref().unwrap_or_default();
    http.serve(&listening.addresses[..]).await.with_context(|| format!("cannot serve on {address}"))
}

/// A signal ends it too, so that no child is left behind.
async fn serve_stdio(server: Server) -> Result<()> {
    tokio::select! {
        served = mcp_server::stdio::serve(server) => served.context("cannot serve on stdio"),
        stopped = tokio::signal::ctrl_c() => Ok(stopped?),
        stopped = terminated() => Ok(stopped?),
    }
}

#[cfg(unix)]
async fn terminated() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    signal(SignalKind::terminate())?.recv().await;
    Ok(())
}

#[cfg(not(unix))]
async fn terminated() -> std::io::Result<()> {
    std::future::pending().await
}

fn configured(target: Target, options: &Serve) -> Group {
    let Target { mut remote, only_tools, hidden_tools, .. } = target;
    if options.http.is_none() {
        // The host ends the bridge when it is done, and would not expect the server to forget.
        remote = remote.sharing(Sharing::OneClient).idle_time(Duration::MAX);
    } else if options.shared {
        remote = remote.sharing(Sharing::Shared);
    }
    if let Some(most) = options.max_connections {
        remote = remote.max_connections(most.get());
    }
    if let Some(time) = options.idle {
        remote = remote.idle_time(time);
    }
    if only_tools.is_none() && hidden_tools.is_empty() {
        return remote.into_group();
    }
    remote.into_group().filter(move |_, kind, name| {
        let is_in = |names: &Vec<String>| names.iter().any(|other| other == name);
        kind != ListKind::Tools || (only_tools.as_ref().is_none_or(is_in) && !is_in(&hidden_tools))
    })
}

/// A server with the name of the one behind it, or with the instructions of all.
fn introduced(targets: &[Target], descriptions: &[Option<Arc<ServerDescription>>]) -> Server {
    let own = Server::new("mcp-bridge", env!("CARGO_PKG_VERSION"));
    if let [Some(description)] = descriptions {
        return named_after(description, own);
    }
    let mut instructions = Vec::new();
    for (target, description) in targets.iter().zip(descriptions) {
        if let Some(text) = description.as_ref().and_then(|one| one.instructions.as_ref()) {
            let prefix = config::prefix(target.remote.name());
            instructions.push(format!("For the tools whose names begin with `{prefix}`:\n{text}"));
        }
    }
    if instructions.is_empty() { own } else { own.instructions(instructions.join("\n\n")) }
}

fn with_skills(remote: Remote, description: &ServerDescription) -> Remote {
    let declared = description.extension(SKILLS);
    match declared.and_then(|skills| serde_json::from_str(skills.settings.as_str()).ok()) {
        Some(settings @ Value::Object(_)) => remote.extension(SKILLS, settings, SKILLS_METHODS),
        _ => remote,
    }
}

fn named_after(description: &ServerDescription, mut server: Server) -> Server {
    if let Some(info) = &description.info {
        server = Server::new(&info.name, &info.version);
        if let Some(title) = &info.title {
            server = server.title(title);
        }
        if let Some(text) = &info.description {
            server = server.description(text);
        }
        if let Some(url) = &info.website_url {
            server = server.website(url);
        }
        server = info.icons.iter().cloned().fold(server, Server::icon);
    }
    match &description.instructions {
        Some(instructions) => server.instructions(instructions),
        None => server,
    }
}

/// Connects once. That also shows a mistake, or asks for the login, while somebody is watching.
async fn describe(target: &Target, options: &Serve) -> Option<Arc<ServerDescription>> {
    if options.lazy {
        return None;
    }
    let patience = if options.upstream.login { LOGIN_TIME } else { INTRODUCTION_TIME };
    let error = match tokio::time::timeout(patience, target.remote.connect()).await {
        Ok(Ok(client)) => {
            client.close().await;
            return Some(client.server());
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("no answer within {patience:?}"),
    };
    let server = target.remote.name();
    tracing::warn!(server, ?error, "cannot connect now; it is tried again on first use");
    None
}
