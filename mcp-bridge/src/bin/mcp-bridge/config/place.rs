//! A value in a configuration file, which knows where it stands.

use std::{collections::HashSet, fmt::Display, path::Path};

use anyhow::{Error, Result, anyhow, bail};
use jsonc_parser::{ast::Value, common::Ranged};

pub(super) struct File<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

#[derive(Clone)]
pub(super) struct Place<'a> {
    pub file: &'a File<'a>,
    value: &'a Value<'a>,
    /// The way to it, as in `mcpServers.files.args[1]`.
    keys: String,
}

impl<'a> Place<'a> {
    pub fn root(file: &'a File<'a>, value: &'a Value<'a>) -> Self {
        Self { file, value, keys: String::new() }
    }

    /// An error that names the file, the line, the column and the keys.
    pub fn mistake(&self, cause: impl Display) -> Error {
        let before = &self.file.text[..self.value.start()];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|letter| *letter != '\n').count() + 1;
        let keys = self.keys.trim_start_matches('.');
        let gap = if keys.is_empty() { "" } else { ": " };
        anyhow!("{}:{line}:{column}: {keys}{gap}{cause}", self.file.path.display())
    }

    fn inner(&self, step: impl Display, value: &'a Value<'a>) -> Self {
        Self { file: self.file, value, keys: format!("{}{step}", self.keys) }
    }

    /// The members of an object, without those that are `null`.
    pub fn members(&self) -> Result<Vec<(&'a str, Self)>> {
        self.members_where(|_| true)
    }

    /// A settings file has much that is not ours, so only a key that is wanted must stand once.
    fn members_where(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(&'a str, Self)>> {
        let Value::Object(object) = self.value else { bail!(self.mistake("expected an object")) };
        let mut seen = HashSet::new();
        let mut members = Vec::new();
        for property in object.properties.iter().filter(|one| is_wanted(one.name.as_str())) {
            let key = property.name.as_str();
            let place = self.inner(format_args!(".{}", key.escape_debug()), &property.value);
            if !seen.insert(key) {
                bail!(place.mistake("this key stands twice; keep one"));
            }
            if !matches!(property.value, Value::NullKeyword(_)) {
                members.push((key, place));
            }
        }
        Ok(members)
    }

    pub fn member(&self, key: &str) -> Result<Option<Self>> {
        Ok(self.members_where(|name| name == key)?.pop().map(|(_, place)| place))
    }

    pub fn items(&self) -> Result<Vec<Self>> {
        let Value::Array(array) = self.value else {
            bail!(self.mistake(r#"expected a list, as in ["one", "two"]"#));
        };
        let items = array.elements.iter().enumerate();
        Ok(items.map(|(index, item)| self.inner(format_args!("[{index}]"), item)).collect())
    }

    /// A string. A number or a boolean stands for its text, as a port in `env` does.
    pub fn text(&self) -> Result<&'a str> {
        match self.value {
            Value::StringLit(text) => Ok(&text.value),
            Value::NumberLit(number) => Ok(number.value),
            Value::BooleanLit(flag) => Ok(if flag.value { "true" } else { "false" }),
            _ => Err(self.mistake("expected a string")),
        }
    }

    pub fn flag(&self) -> Result<bool> {
        let flag = self.text().ok().and_then(|text| text.trim().to_lowercase().parse().ok());
        flag.ok_or_else(|| self.mistake("expected true or false"))
    }
}
