//! Turns a URL or a command, and the flags beside it, into a remote server.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{HeaderName, HeaderValue, Uri};
use mcp_bridge::{
    Remote,
    client::login::{FileStore, Login},
};

use crate::{cli, config::Variables};

/// A remote server, and what the command must know about it.
pub struct Target {
    pub remote: Remote,
    pub is_url: bool,
    /// Whether its callers would act with the bridge's own credentials.
    pub has_credentials: bool,
    /// If there is a list, no other tool is served.
    pub only_tools: Option<Vec<String>>,
    pub hidden_tools: Vec<String>,
}

impl Target {
    pub fn of_command(remote: Remote) -> Self {
        Self {
            remote,
            is_url: false,
            has_credentials: false,
            only_tools: None,
            hidden_tools: Vec::new(),
        }
    }

    /// Without a name, it is called by its host.
    pub fn of_url(name: Option<&str>, url: &str) -> Result<Self> {
        // The message leaves the URL out, because it may hold a key.
        let parts = url.trim().parse::<Uri>().ok().filter(|_| is_url(url));
        let parts = parts.context("a URL starts with http:// or https://, and has no spaces")?;
        let authority = parts.authority().context("the URL has no host")?;
        let remote = Remote::url(name.unwrap_or(authority.host()), url.trim());
        let has_credentials = authority.as_str().contains('@') || parts.query().is_some();
        Ok(Self { is_url: true, has_credentials, ..Self::of_command(remote) })
    }

    /// The server of a command line, which has either a URL or a command.
    pub fn new(url: Option<&str>, command: &[OsString], flags: &cli::Upstream) -> Result<Self> {
        let mut target = match (url, command) {
            (Some(url), _) if !is_url(url) => {
                bail!("a URL starts with http:// or https://; to run a command, put `--` before it")
            }
            (Some(url), _) => Self::of_url(None, url)?,
            (None, [program, arguments @ ..]) => {
                ensure!(
                    flags.headers.is_empty() && !flags.login,
                    "--header and --login need a URL"
                );
                let name = Path::new(program).file_name().unwrap_or(program).to_string_lossy();
                Self::of_command(Remote::command(name, program).args(arguments))
            }
            (None, []) => bail!("give a URL, or a command after `--`"),
        };
        for header in &flags.headers {
            let (name, value) =
                header.split_once(':').context("write --header as 'Name: value'")?;
            let value = Variables::of_process()
                .expand(value, &[])
                .map_err(|cause| anyhow!("--header: {cause}"))?;
            target = target.header(name, &value).context("--header")?;
        }
        target.with_flags(flags)
    }

    pub fn header(mut self, name: &str, value: &str) -> Result<Self> {
        let (name, value) = (name.trim(), value.trim());
        ensure!(HeaderName::try_from(name).is_ok(), "{name:?} is not the name of a header");
        ensure!(
            HeaderValue::try_from(value).is_ok(),
            "the value of `{name}` has a line break or a control character"
        );
        self.remote = self.remote.client(|client| client.header(name, value));
        self.has_credentials = true;
        Ok(self)
    }

    /// Applies the flags that hold for the servers of a file too.
    pub fn with_flags(mut self, flags: &cli::Upstream) -> Result<Self> {
        if let Some(profile) = flags.profile {
            self.remote = self.remote.profile(profile.into());
        }
        if flags.login && self.is_url {
            let login = Login::browser().name("mcp-bridge").store(FileStore::new(token_folder()?));
            self.remote = self.remote.client(|client| client.login(login));
            self.has_credentials = true;
        }
        Ok(self)
    }
}

pub fn is_url(text: &str) -> bool {
    let scheme = text.trim_start().split_once("://").map_or("", |(scheme, _)| scheme);
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}

fn token_folder() -> Result<PathBuf> {
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = chosen.or_else(|| Some(env::home_dir()?.join(".local/state")));
    Ok(state
        .context("--login needs HOME or XDG_STATE_HOME, to keep its tokens")?
        .join("mcp-bridge"))
}
