//! The `${...}` variables of Claude Code, Cursor and VS Code.

use std::{
    collections::HashMap,
    env,
    path::{MAIN_SEPARATOR_STR, Path, PathBuf},
};

/// The system sets these, so they are no answer to an input that happens to have such a name.
const SYSTEM_VARIABLES: [&str; 9] =
    ["HOME", "HOSTNAME", "LANG", "PATH", "PWD", "SHELL", "TERM", "USER", "USERNAME"];

pub struct Variables {
    workspace: PathBuf,
    input_defaults: HashMap<String, String>,
}

impl Variables {
    /// The workspace is the working directory.
    pub fn of_process() -> Self {
        Self { workspace: env::current_dir().unwrap_or_default(), input_defaults: HashMap::new() }
    }

    /// The workspace is the folder that holds the file, or that holds its `.vscode` or `.cursor`.
    pub fn of_file(path: &Path, input_defaults: HashMap<String, String>) -> Self {
        let mut workspace = std::path::absolute(path).unwrap_or_default();
        workspace.pop();
        if workspace.ends_with(".vscode") || workspace.ends_with(".cursor") {
            workspace.pop();
        }
        Self { workspace, input_defaults }
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Replaces each variable by its value, which is not looked into again. One that is not set
    /// stays as it is written if it is among `left_to_child`.
    pub fn expand(&self, mut text: &str, left_to_child: &[&str]) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${") {
            let (variable, after) = rest.split_once('}').ok_or("a `${` is not closed")?;
            expanded.push_str(before);
            match self.value(variable.trim()) {
                Err(_) if left_to_child.contains(&variable) => {
                    expanded += &format!("${{{variable}}}")
                }
                value => expanded += &value?,
            }
            text = after;
        }
        Ok(expanded + text)
    }

    fn input(&self, id: &str) -> Result<String, String> {
        let mut name =
            id.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if SYSTEM_VARIABLES.contains(&name.as_str()) {
            name.insert_str(0, "INPUT_");
        }
        let value = env::var(&name).ok().or_else(|| self.input_defaults.get(id).cloned());
        value.ok_or_else(|| {
            format!("VS Code would ask for `{id}`, which the bridge cannot; set the environment variable {name}")
        })
    }

    fn value(&self, variable: &str) -> Result<String, String> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        match variable {
            "workspaceFolder" | "workspaceRoot" => return Ok(text(&self.workspace)),
            "workspaceFolderBasename" => {
                return Ok(text(self.workspace.file_name().unwrap_or_default().as_ref()));
            }
            "userHome" => {
                return env::home_dir().map(|home| text(&home)).ok_or("HOME is not set".into());
            }
            "pathSeparator" | "/" => return Ok(MAIN_SEPARATOR_STR.into()),
            _ => {}
        }
        if let Some(id) = variable.strip_prefix("input:") {
            return self.input(id);
        }
        let variable = variable.strip_prefix("env:").unwrap_or(variable);
        let (name, default) = match variable.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (variable, None),
        };
        if name.is_empty()
            || name.contains([':', '=', '\0', '{'])
            || default.is_some_and(|text| text.contains("${"))
        {
            return Err(format!(
                "`${{{variable}}}` is not known; write ${{NAME}}, ${{NAME:-default}} or ${{env:NAME}}"
            ));
        }
        match (env::var(name), default) {
            (Ok(value), Some(default)) if value.is_empty() => Ok(default.into()),
            (Ok(value), _) => Ok(value),
            (Err(env::VarError::NotPresent), Some(default)) => Ok(default.into()),
            (Err(env::VarError::NotPresent), None) => {
                Err(format!("the environment variable {name} is not set"))
            }
            (Err(_), _) => Err(format!("the environment variable {name} is not text")),
        }
    }
}
