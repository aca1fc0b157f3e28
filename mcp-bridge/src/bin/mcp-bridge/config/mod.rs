//! `--config`: the files in which Claude, Cursor and VS Code list their servers.

mod entry;
mod env_file;
mod place;
mod variables;

use std::{collections::HashMap, fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use self::place::{File, Place};
pub use self::variables::Variables;
use crate::upstream::Target;

/// Where the hosts keep their servers. The last two are in VS Code's settings.
const SECTIONS: [&[&str]; 4] =
    [&["mcpServers"], &["servers"], &["mcp", "servers"], &["mcp.servers"]];

/// The text of a file. A byte-order mark says if it is UTF-16, as PowerShell writes it.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!has_errors, "{} is not UTF-8; save it in that encoding", path.display());
    Ok(text.into_owned())
}

/// The servers of a file that are not switched off.
pub fn read(path: &Path) -> Result<Vec<Target>> {
    let text = read_text(path)?;
    let syntax = ParseOptions {
        // `"-y" "server"` might have been meant as one argument or as two.
        allow_missing_commas: false,
        // `C:\Users` would silently lose its backslash.
        allow_extended_string_escapes: false,
        ..ParseOptions::default()
    };
    let root = match parse_to_ast(&text, &CollectOptions::default(), &syntax) {
        Ok(parsed) => parsed.value.with_context(|| format!("{} is empty", path.display()))?,
        Err(error) => {
            let (line, column) = (error.line_display(), error.column_display());
            bail!("{}:{line}:{column}: {}", path.display(), error.kind());
        }
    };
    let file = File { path, text: &text };
    let root = Place::root(&file, &root);

    let variables = Variables::of_file(path, input_defaults(&root));
    let mut targets = Vec::new();
    let mut names_by_prefix = HashMap::new();
    for (name, server) in servers(&root)? {
        let Some(target) = entry::read(name, &server, &variables)? else { continue };
        let prefix = prefix(name);
        if let Some(other) = names_by_prefix.insert(prefix.clone(), name) {
            bail!(server.mistake(format!(
                "it would have the prefix `{prefix}`, as `{other}` has; rename one"
            )));
        }
        targets.push(target);
    }
    ensure!(
        !targets.is_empty(),
        root.mistake("there is no server under `mcpServers` or `servers` that is switched on")
    );
    Ok(targets)
}

/// What VS Code would suggest for each of its inputs that has a default, by their ids.
/// An input that cannot be read has none, which is a mistake only where it is used.
fn input_defaults(root: &Place<'_>) -> HashMap<String, String> {
    let inputs = root.member("inputs").ok().flatten().and_then(|list| list.items().ok());
    let with_default = |input: Place<'_>| {
        let text = |key| Some(input.member(key).ok()??.text().ok()?.to_owned());
        text("id").zip(text("default"))
    };
    inputs.into_iter().flatten().filter_map(with_default).collect()
}

fn servers<'a>(root: &Place<'a>) -> Result<Vec<(&'a str, Place<'a>)>> {
    let mut servers = Vec::new();
    for keys in SECTIONS {
        let mut section = Some(root.clone());
        for key in keys {
            section = section.map_or(Ok(None), |outer| outer.member(key))?;
        }
        if let Some(section) = section {
            servers.extend(section.members()?);
        }
    }
    Ok(servers)
}

/// A server's name as a prefix, in the letters that model APIs allow in the name of a tool.
pub fn prefix(name: &str) -> String {
    let allowed =
        |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
    name.trim().chars().map(allowed).chain(['_']).collect()
}
