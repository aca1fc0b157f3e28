//! `mcp-bridge catalog`, `lint` and `diff`.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use mcp_bridge::client::{
    Client, Error, List, Revision, ToolInfo,
    types::{encode, json::JsonText},
};
use mcp_schema::{
    Direction, Profile,
    catalog::{Catalog, Lists},
};
use serde_json::Value;

use crate::{
    cli, config,
    upstream::{Target, is_url},
};

pub async fn catalog(options: cli::Catalog) -> Result<ExitCode> {
    let target = Target::new(options.url.as_deref(), &options.command, &options.upstream)?;
    let catalog = of_server(&target, &options.upstream).await?;
    print(&[catalog.to_string().trim_end()])?;
    Ok(ExitCode::SUCCESS)
}

pub async fn lint(options: cli::Lint) -> Result<ExitCode> {
    let catalog = match &options.place {
        Some(place) => catalog_at(place, &options.upstream).await?,
        None => {
            let target = Target::new(None, &options.command, &options.upstream)?;
            of_server(&target, &options.upstream).await?
        }
    };
    let findings = crate::lint::findings(&catalog);
    print(&findings)?;
    Ok(ExitCode::from(u8::from(!findings.is_empty())))
}

pub async fn diff(options: cli::Diff) -> Result<ExitCode> {
    let flags = cli::Upstream::default();
    let changes =
        catalog_at(&options.old, &flags).await?.diff(&catalog_at(&options.new, &flags).await?);
    print(&changes)?;
    Ok(ExitCode::from(u8::from(changes.iter().any(|change| change.breaking))))
}

/// The catalog of the server at a URL, or the one in a file.
async fn catalog_at(place: &str, flags: &cli::Upstream) -> Result<Catalog> {
    if is_url(place) {
        return of_server(&Target::new(Some(place), &[], flags)?, flags).await;
    }
    let has_flags = flags.profile.is_some() || flags.login || !flags.headers.is_empty();
    ensure!(!has_flags, "--profile, --header and --login are for a server, and {place} is a file");
    let text = config::read_text(Path::new(place))?;
    text.parse().with_context(|| format!("{place} is no catalog that `mcp-bridge catalog` wrote"))
}

async fn of_server(target: &Target, flags: &cli::Upstream) -> Result<Catalog> {
    let name = target.remote.name();
    let client = target.remote.connect().await;
    let client =
        client.map_err(without_sources).with_context(|| format!("cannot connect to `{name}`"))?;
    let profile = flags.profile.map(Profile::from);
    let lists = lists(&client, profile).await;
    client.close().await;
    let lists = lists.with_context(|| format!("cannot list what `{name}` has"))?;
    Ok(Catalog::new(Revision::LATEST, profile.unwrap_or(Profile::Exact), lists))
}

/// The lists as a client of the newest revision gets them through the bridge. So two catalogs
/// compare, whatever their servers speak.
async fn lists(client: &Client, profile: Option<Profile>) -> Result<Lists> {
    let offered = client.server().capabilities;
    let mut lists = Lists::default();
    // Some servers have tools and declare nothing at all.
    if offered.tools || offered == Default::default() {
        let tool = |revision, tool: &ToolInfo| encode::tool(revision, &with_profile(profile, tool));
        lists.tools = entries(client.tools().await, tool)?;
    }
    if offered.prompts {
        lists.prompts = entries(client.prompts().await, encode::prompt)?;
    }
    if offered.resources {
        lists.resources = entries(client.resources().await, encode::resource)?;
        lists.resource_templates = entries(client.templates().await, encode::template)?;
    }
    Ok(lists)
}

fn with_profile(profile: Option<Profile>, tool: &ToolInfo) -> ToolInfo {
    let mut tool = tool.clone();
    if let Some(profile) = profile {
        tool.input_schema = profile.rewrite(&tool.input_schema, Direction::Input);
        tool.output_schema =
            tool.output_schema.map(|schema| profile.rewrite(&schema, Direction::Output));
    }
    tool
}

fn entries<T>(
    list: Result<List<T>, Error>,
    encode: impl Fn(Revision, &T) -> JsonText,
) -> Result<Vec<Value>> {
    let list = list.map_err(without_sources)?;
    let value = |entry| Ok(encode(Revision::LATEST, entry).to_node()?.into_value()?);
    list.iter().map(value).collect()
}

/// A client's error prints its own causes, which would otherwise be printed twice.
fn without_sources(error: Error) -> anyhow::Error {
    anyhow::Error::msg(error.to_string())
}

/// A reader that has seen enough, as `head` has, is no trouble.
fn print(lines: &[impl Display]) -> Result<()> {
    let mut out = io::stdout().lock();
    match lines.iter().try_for_each(|line| writeln!(out, "{line}")) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}
