//! One server in a configuration file.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use mcp_bridge::Remote;

use super::{Variables, env_file, place::Place, read_text};
use crate::upstream::Target;

const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
const COMMAND_KEYS: [&str; 5] = ["command", "args", "env", "envFile", "cwd"];
const OTHER_KEYS: [&str; 8] = [
    "type",
    "transport",
    "headers",
    "disabled",
    "enabled",
    "disabledTools",
    "excludeTools",
    "includeTools",
];
/// What hosts keep there for themselves. Any other key is reported, as it may be misspelt.
const KEYS_OF_HOSTS: [&str; 10] = [
    "alwaysAllow",
    "autoApprove",
    "description",
    "dev",
    "gallery",
    "name",
    "timeout",
    "transportType",
    "trust",
    "version",
];

/// The server, unless it is switched off.
pub(super) fn read(name: &str, place: &Place<'_>, variables: &Variables) -> Result<Option<Target>> {
    let entry = Entry { name, place, variables };
    if entry.flag("disabled")? == Some(true) || entry.flag("enabled")? == Some(false) {
        return Ok(None);
    }
    entry.check_keys()?;
    let mut urls = Vec::new();
    for key in URL_KEYS {
        urls.extend(place.member(key)?);
    }
    let target = match (place.member("command")?, &urls[..]) {
        (Some(command), []) => entry.command(&command)?,
        (None, [url]) => Some(entry.url(url)?),
        (None, []) => bail!(place.mistake("a server needs `command` or `url`")),
        _ => bail!(place.mistake("a server has one `command` or one `url`, and this has more")),
    };
    let Some(mut target) = target else { return Ok(None) };
    entry.check_type(target.is_url)?;
    target.only_tools = entry.texts("includeTools")?;
    for key in ["disabledTools", "excludeTools"] {
        target.hidden_tools.extend(entry.texts(key)?.unwrap_or_default());
    }
    Ok(Some(target))
}

struct Entry<'a> {
    name: &'a str,
    place: &'a Place<'a>,
    variables: &'a Variables,
}

impl Entry<'_> {
    fn check_keys(&self) -> Result<()> {
        let known =
            || URL_KEYS.iter().chain(&COMMAND_KEYS).chain(&OTHER_KEYS).chain(&KEYS_OF_HOSTS);
        for (key, value) in self.place.members()? {
            match known().find(|known| known.eq_ignore_ascii_case(key.trim())) {
                Some(known) if *known == key => {}
                Some(known) => bail!(value.mistake(format!("write this key as `{known}`"))),
                None => {
                    tracing::warn!("{}", value.mistake("this key is not known, and is ignored"))
                }
            }
        }
        Ok(())
    }

    /// Which generation of HTTP a URL speaks is found out, since files often name the wrong one.
    fn check_type(&self, is_url: bool) -> Result<()> {
        let Some(place) = self.place.member("type")? else { return Ok(()) };
        let written = place.text()?;
        let wants_url = match written.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "stdio" | "local" => false,
            "http" | "sse" | "streamablehttp" | "remote" => true,
            _ => bail!(place.mistake(format!("{written:?} is none of stdio, http and sse"))),
        };
        let needed = if wants_url { "url" } else { "command" };
        ensure!(
            wants_url == is_url,
            place.mistake(format!("a server of this type needs `{needed}`"))
        );
        Ok(())
    }

    fn url(&self, url: &Place<'_>) -> Result<Target> {
        let target = Target::of_url(Some(self.name), &self.text(url)?);
        let mut target = target.map_err(|cause| url.mistake(cause))?;
        for (name, value) in self.members_of("headers")? {
            target =
                target.header(name, &self.text(&value)?).map_err(|cause| value.mistake(cause))?;
        }
        Ok(target)
    }

    fn command(&self, command: &Place<'_>) -> Result<Option<Target>> {
        let program = self.text(command)?;
        ensure!(!program.trim().is_empty(), command.mistake("it is empty"));
        let arguments = self.arguments()?;
        if self.starts_this_bridge(&arguments) {
            return Ok(None);
        }
        let mut remote = Remote::command(self.name, from_home(program.trim())).args(arguments);
        if let Some(place) = self.place.member("envFile")? {
            let text = read_text(&self.path(&place)?)
                .map_err(|cause| place.mistake(format!("{cause:#}")))?;
            for (name, value) in env_file::parse(&text).map_err(|cause| place.mistake(cause))? {
                remote = remote.env(name, value);
            }
        }
        for (name, value) in self.members_of("env")? {
            let is_name = !name.is_empty() && !name.contains(['=', '\0']);
            ensure!(is_name, value.mistake("this is not the name of a variable"));
            remote = remote.env(name, self.text(&value)?);
        }
        if let Some(place) = self.place.member("cwd")? {
            let folder = self.path(&place)?;
            ensure!(
                folder.is_dir(),
                place.mistake(format!("{} is not a folder", folder.display()))
            );
            remote = remote.current_dir(folder);
        } else if self.is_of_vs_code() {
            remote = remote.current_dir(self.variables.workspace());
        }
        Ok(Some(Target::of_command(remote)))
    }

    /// VS Code starts the servers of a workspace in that folder.
    fn is_of_vs_code(&self) -> bool {
        let path = std::path::absolute(self.place.file.path).unwrap_or_default();
        path.parent().is_some_and(|folder| folder.ends_with(".vscode"))
    }

    /// A host's file may list the bridge itself, which would then start itself without end.
    fn starts_this_bridge(&self, arguments: &[String]) -> bool {
        let own = fs::canonicalize(self.place.file.path).ok();
        let apart = arguments.windows(2).filter(|pair| pair[0] == "--config").map(|pair| &*pair[1]);
        let joined = arguments.iter().filter_map(|argument| argument.strip_prefix("--config="));
        // The child runs here or in the workspace.
        let mut paths = apart
            .chain(joined)
            .flat_map(|path| [path.into(), self.variables.workspace().join(path)]);
        arguments.iter().any(|argument| argument == "serve")
            && paths.any(|path| own.is_some() && fs::canonicalize(path).ok() == own)
    }

    fn text(&self, place: &Place<'_>) -> Result<String> {
        self.expanded(place, &[])
    }

    fn expanded(&self, place: &Place<'_>, left_to_child: &[&str]) -> Result<String> {
        let text = place.text()?;
        ensure!(!text.contains('\0'), place.mistake("it has a NUL character"));
        self.variables.expand(text, left_to_child).map_err(|cause| place.mistake(cause))
    }

    /// Claude Desktop replaces nothing, so its files have `${NAME}` in an argument for the child to
    /// replace from its own `env`. That stays as it is, which also keeps it off the command line.
    fn arguments(&self) -> Result<Vec<String>> {
        let Some(list) = self.place.member("args")? else { return Ok(Vec::new()) };
        let own: Vec<&str> = self.members_of("env")?.into_iter().map(|(name, _)| name).collect();
        list.items()?.iter().map(|item| self.expanded(item, &own)).collect()
    }

    /// A relative path starts at the workspace.
    fn path(&self, place: &Place<'_>) -> Result<PathBuf> {
        Ok(self.variables.workspace().join(from_home(&self.text(place)?)))
    }

    fn texts(&self, key: &str) -> Result<Option<Vec<String>>> {
        let Some(list) = self.place.member(key)? else { return Ok(None) };
        list.items()?.iter().map(|item| self.text(item)).collect::<Result<_>>().map(Some)
    }

    fn members_of(&self, key: &str) -> Result<Vec<(&str, Place<'_>)>> {
        self.place.member(key)?.map_or(Ok(Vec::new()), |object| object.members())
    }

    fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.place.member(key)?.map(|flag| flag.flag()).transpose()
    }
}

/// No shell sees these paths, so nothing else would replace the `~`.
fn from_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
