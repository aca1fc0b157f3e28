//! The file that `envFile` names.
//!
//! Hosts take a value as it stands. The dotenv crates read it as a shell does, and so would silently
//! change a password with a `$` in it.

use anyhow::{Context, Result, ensure};

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The names and values. An error names only the line, which may hold a secret.
pub(super) fn parse(text: &str) -> Result<Vec<(String, String)>> {
    let mut variables = Vec::new();
    let mut lines = (1..).zip(text.lines());
    while let Some((number, line)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let invalid = || format!("its line {number} is not NAME=value");
        let line = line.strip_prefix("export ").unwrap_or(line);
        let (name, value) = line.split_once('=').with_context(invalid)?;
        let name = name.trim();
        ensure!(!name.is_empty() && !name.contains(char::is_whitespace), invalid());
        let value = match value.trim_start().split_at_checked(1) {
            Some((quote, start)) if quote.starts_with(QUOTES) => {
                let later_lines = lines.by_ref().map(|(_, line)| line);
                quoted(quote, start, later_lines).with_context(|| {
                    format!("the quote on its line {number} does not end a line")
                })?
            }
            _ => without_comment(value).trim().to_owned(),
        };
        variables.push((name.to_owned(), value));
    }
    Ok(variables)
}

/// The text up to the quote that ends a line, which may be a later one.
fn quoted<'a>(
    quote: &str,
    start: &'a str,
    later_lines: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let mut value = String::new();
    for line in std::iter::once(start).chain(later_lines) {
        let ends_line = |at: &usize| {
            let rest = line[at + quote.len()..].trim();
            rest.is_empty() || rest.starts_with('#')
        };
        if let Some(end) = line.match_indices(quote).map(|(at, _)| at).find(ends_line) {
            value.push_str(&line[..end]);
            let has_escapes = quote == "\"";
            return Some(if has_escapes {
                value.replace(r"\n", "\n").replace(r"\r", "\r")
            } else {
                value
            });
        }
        // Going on past a quote in the middle could take the next variable into this one.
        if line.contains(quote) {
            return None;
        }
        value.push_str(line);
        value.push('\n');
    }
    None
}

/// A `#` begins a comment only after white space.
fn without_comment(text: &str) -> &str {
    let mut marks = text.match_indices('#').map(|(at, _)| at);
    let start = marks.find(|at| text[..*at].ends_with(char::is_whitespace));
    &text[..start.unwrap_or(text.len())]
}

#[test]
fn a_value_is_taken_as_it_stands() {
    let cases = [
        ("A=pa$word", "pa$word"),
        ("A=$2b$10$abc", "$2b$10$abc"),
        ("export A = hello world # a greeting\r\n", "hello world"),
        ("A=a#b", "a#b"),
        ("A=it's", "it's"),
        ("A=é", "é"),
        ("A= # none", ""),
        (r#"A={"a":"b"}"#, r#"{"a":"b"}"#),
        (r"A=C:\Users\new", r"C:\Users\new"),
        (r#"A="C:\Users\me""#, r"C:\Users\me"),
        (r#"A="x$y # z" # "why""#, "x$y # z"),
        ("A=\"one\"#first", "one"),
        (r#"A="one\ntwo""#, "one\ntwo"),
        (r"A='one\ntwo'", r"one\ntwo"),
        ("# a key\n\nA=\"one\r\ntwo\"\n", "one\ntwo"),
    ];
    for (text, value) in cases {
        assert_eq!(parse(text).unwrap(), [("A".to_owned(), value.to_owned())], "{text}");
    }
    for text in ["A=1\nsecret", "A=1\nB=\"secret", "A=1\n=secret", "A=1\nB=\"b\"c\nC=\"secret\""] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.contains("line 2") && !error.contains("secret"), "{error}");
    }
}
