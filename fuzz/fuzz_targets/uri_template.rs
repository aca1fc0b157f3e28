//! Any text as a template, and any URI against it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use mcp_fuzz::ask;
use mcp_server::{Arg, Resource, Server};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

/// A decoded URI without `.` and `..` in its path, and without a `/` that is all of that path.
fn normal(uri: &str) -> String {
    let (uri, fragment) = uri.split_at(uri.find('#').unwrap_or(uri.len()));
    let rest = &uri["note:".len()..];
    let authority = rest.strip_prefix("//").map(|rest| rest.split('/').next().unwrap());
    let (origin, path) = uri.split_at("note:".len() + authority.map_or(0, |host| host.len() + 2));
    let (root, relative) = path.split_at(usize::from(path.starts_with('/')));
    let mut segments = Vec::new();
    for segment in relative.split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    if matches!(relative.rsplit('/').next(), Some("." | "..")) {
        segments.push("");
    }
    match format!("{root}{}", segments.join("/")) {
        path if path == "/" && authority.is_some() => format!("{origin}{fragment}"),
        path => format!("{origin}{path}{fragment}"),
    }
}

fuzz_target!(|input: (u8, [&str; 3], [&str; 3])| {
    let (choice, [start, middle, end], [a, b, query]) = input;
    let [first, second] =
        [["{a}", "{b}"], ["{+a}", "{b}"], ["{a}", "{+b}"]][usize::from(choice % 3)];
    let template = format!("note:{start}{first}{middle}{second}{end}{{?q}}");
    let args = (Arg::<String>::new("a"), Arg::<String>::new("b"), Arg::<Option<String>>::new("q"));
    let resource = Resource::with_args("note", template, args, |(a, b, _), _| async move {
        json!([a, b]).to_string()
    });
    let server = Server::new("fuzz", "1");
    if server.registry().add(resource).is_err() {
        return;
    }

    let uri = format!("note:{start}{a}{middle}{b}{end}{query}");
    let answer = ask(&server, "resources/read", &format!(r#""uri":{}"#, Value::from(&*uri)));
    let Some(captured) = answer["result"]["contents"][0]["text"].as_str() else {
        assert_eq!(answer["error"]["code"], -32602, "{answer}");
        return;
    };
    let [a, b]: [String; 2] = serde_json::from_str(captured).unwrap();
    for value in [&a, &b] {
        let climbs = value.split(['/', '\\']).any(|part| part == "..");
        assert!(!value.is_empty() && !climbs && !value.contains('\0'), "{value:?}");
    }
    // Filled in again, the template gives the URI, unless its own text could be part of an escape.
    let literals = [start, middle, end].concat();
    if !literals.contains(|c: char| c.is_ascii_hexdigit() || "%{?".contains(c)) {
        let path = percent_decode_str(uri.split('?').next().unwrap()).decode_utf8_lossy();
        assert_eq!(normal(&format!("note:{start}{a}{middle}{b}{end}")), normal(&path));
    }
});
