//! Matching URIs against templates.

use std::{
    collections::BTreeMap,
    path::{Component, Path},
};

use fastrand::Rng;
use mcp_server::{Json, Resource, testing::TestClient};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{client, refusal};

/// A resource that answers with its variables, which are among `a`, `b`, `c` and `q`.
fn echo(template: &str) -> Resource {
    macro_rules! with_fields {
        ($($name:ident),*) => {{
            #[derive(Serialize, Deserialize, schemars::JsonSchema)]
            struct Variables {$(
                #[serde(skip_serializing_if = "Option::is_none")]
                $name: Option<String>,
            )*}
            Resource::new("echo", template, |given: Variables, _| async { Json(given) })
        }};
    }
    match ["b}", "q}"].map(|variable| template.contains(variable)) {
        [false, false] => with_fields!(a),
        [false, true] => with_fields!(a, q),
        [true, false] => with_fields!(a, b),
        [true, true] => with_fields!(a, b, c, q),
    }
}

async fn captured(client: &mut TestClient, uri: &str) -> Option<Value> {
    Some(serde_json::from_str(&client.read(uri).await.ok()?.text()).unwrap())
}

#[tokio::test]
async fn uris_fit_or_do_not() {
    for (template, uri, expected) in [
        ("x://{a}", "x://caf%C3%A9%20a+b", json!({"a": "café a+b"})),
        ("x://{a}", "x://1%2F2", json!({"a": "1/2"})),
        ("x://{a}", "x://%252e%252e", json!({"a": "%2e%2e"})),
        ("x://{a}", "x://1/2", Value::Null),
        ("x://{a}", "x://", Value::Null),
        ("x://{a}", "x://1?q=2", Value::Null),
        ("x://{a}", "x://%FF", Value::Null),
        ("x://{a}", "x://1%00", Value::Null),
        ("x://{a}", "x://%2Fetc", Value::Null),
        ("x://{a}.json", "x://1.2.json", json!({"a": "1.2"})),
        ("x://{a}.{b}", "x://1.2.3", json!({"a": "1", "b": "2.3"})),
        ("x://{+a}/v/{b}", "x://1/v/2/v/3", json!({"a": "1/v/2", "b": "3"})),
        ("x://{+a}", "x://1/..2/3..", json!({"a": "1/..2/3.."})),
        ("x://{+a}", "x://1/../2", Value::Null),
        ("x://{+a}", "x://%2e%2e%5C2", Value::Null),
        ("x://{+a}", "x:///etc", Value::Null),
        ("file:///{+a}", "file:////etc", Value::Null),
        ("file://{+a}", "file:///etc", json!({"a": "/etc"})),
        ("x://host{+a}", "x://host/1", json!({"a": "/1"})),
        ("x://{a}{?q}", "x://1", json!({"a": "1"})),
        ("x://{a}{?q}", "x://1?q=a%26b=c", json!({"a": "1", "q": "a&b=c"})),
        ("x://{a}{?q}", "x://1?a=..", Value::Null),
        ("x://all{?a,q}", "x://all?q=2&a=1", json!({"a": "1", "q": "2"})),
        ("x://all{?a,q}", "x://allow", Value::Null),
    ] {
        let found = captured(&mut client(echo(template)), uri).await;
        assert_eq!(found.unwrap_or_default(), expected, "{template} and {uri}");
    }
}

#[test]
fn templates_that_cannot_be_matched_are_refused() {
    for (template, advice) in [
        ("notes/{a}", "scheme"),
        ("x://{a", "not closed"),
        ("x://{a}}", "closes nothing"),
        ("x://{a}{b}", "text between"),
        ("x://{a}/{a}", "twice"),
        ("x://{+a}/{+b}", "keep one"),
        ("x://{?q}/{a}", "come last"),
        ("x://{#a}", "not a variable"),
        ("x://{a}/{z}", "variable `z`"),
        ("x://fixed", "add `{a}`"),
    ] {
        let message = refusal(echo(template));
        assert!(message.contains(advice), "{message}");
    }
}

fn text(rng: &mut Rng, pieces: &[&str]) -> String {
    (0..rng.usize(1..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

#[tokio::test]
async fn what_a_client_expands_is_what_the_handler_gets() {
    const PIECES: [&str; 14] =
        ["a", "7", "é", "🦀", " ", "%", "%2F", "?", "#", "&", "=", "+", "a/", "a."];
    let mut rng = Rng::with_seed(6570);
    for _ in 0..60 {
        let (mut template, spanning) = (String::from("x://"), rng.usize(..4));
        for (at, name) in ["a", "b", "c"].into_iter().enumerate() {
            let then = ["/", "-", "/é/", ";v=", ""][rng.usize(..if at == 2 { 5 } else { 4 })];
            template += &format!("{{{}{name}}}{then}", if at == spanning { "+" } else { "" });
        }
        let mut client = client(echo(&format!("{template}{{?q}}")));
        for _ in 0..10 {
            let values =
                BTreeMap::from(["a", "b", "c", "q"].map(|name| (name, text(&mut rng, &PIECES))));
            let mut uri = format!("{template}?q={{q}}");
            for (name, value) in &values {
                let encoded = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
                uri = uri.replace(&format!("{{{name}}}"), &encoded);
                uri = uri.replace(&format!("{{+{name}}}"), &encoded.replace("%2F", "/"));
            }
            assert_eq!(
                captured(&mut client, &uri).await,
                Some(json!(values)),
                "{template} and {uri}"
            );
        }
    }
}

#[tokio::test]
async fn no_variable_of_a_path_leaves_its_folder() {
    const PIECES: [&str; 11] = ["a", "b", ".", "..", "/", "%2e", "%2F", "%", "é", "?q=", "?a="];
    let (mut rng, mut fitting) = (Rng::with_seed(3986), 0);
    for template in ["x://{a}", "x://{+a}", "x://{+a}{?q}", "x://{a}/{+b}", "x://{a}.{b}"] {
        let mut client = client(echo(template));
        for _ in 0..400 {
            let uri = format!("x://{}", text(&mut rng, &PIECES));
            let Some(found) = captured(&mut client, &uri).await else { continue };
            fitting += 1;
            for value in ["a", "b"].into_iter().filter_map(|name| found[name].as_str()) {
                let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
                assert!(Path::new(value).components().all(stays), "{template} and {uri}");
            }
        }
    }
    assert!(fitting > 400, "only {fitting} URIs fitted");
}
