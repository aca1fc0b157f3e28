//! The headers of 2026-07-28 that repeat the body.

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::support::*;

fn encoded(text: impl AsRef<[u8]>) -> String {
    format!("=?base64?{}?=", STANDARD.encode(text))
}

#[tokio::test]
async fn a_standard_header_that_is_missing_or_differs_is_named() {
    let app = App::start().await;
    let cases = [
        ("MCP-Protocol-Version", ["2025-11-25", "2099-01-01", "2026-07-28\n2025-11-25"]),
        ("Mcp-Method", ["tools/list", "Tools/Call", "tools/call\ntools/list"]),
        ("Mcp-Name", ["edit", "ADD", ""]),
    ];
    for (name, values) in cases {
        let wrong = values.map(|value| app.modern().with(name, value));
        for client in wrong.iter().chain([&app.modern().without(name)]) {
            assert_eq!(client.add().await.refused(400, -32020, &[name]).await["id"], 1);
        }
    }
    let old_body = app.client().speaking("2025-11-25").with(VERSION, MODERN);
    old_body.add().await.refused(400, -32020, &["MCP-Protocol-Version"]).await;
}

#[tokio::test]
async fn a_name_may_be_padded_or_encoded() {
    let app = App::start().await;
    for name in ["  add\t", &encoded("add")] {
        app.modern().with("mcp-name", name).assert_served().await;
    }
    let read = async |header: &str| {
        let client = app.modern().with("mcp-name", header);
        client.request("resources/read", json!({"uri": "note://世界"})).await
    };
    assert_eq!(
        read(&encoded("note://世界")).await.reply().await["result"]["contents"][0]["text"],
        "世界"
    );
    for wrong in ["note://世界", "note://a"] {
        read(wrong).await.refused(400, -32020, &["Mcp-Name"]).await;
    }
}

#[tokio::test]
async fn a_parameter_header_must_say_what_the_argument_does() {
    let app = App::start().await;
    let (nested, spaced, broken) = (encoded("=?base64?x?="), encoded(" a\n世界 "), encoded([0xff]));
    let cases = [
        ("region", json!("us-west1"), Some("us-west1"), true),
        ("region", json!(""), Some(""), true),
        ("region", json!(" a\n世界 "), Some(&*spaced), true),
        ("region", json!("=?base64?x?="), Some(&*nested), true),
        ("region", json!("=?BASE64?YQ==?="), Some("=?BASE64?YQ==?="), true),
        ("region", json!("=?base64?YQ=="), Some("=?base64?YQ=="), true),
        ("region", Value::Null, None, true),
        ("shard", json!(-7), Some("-7"), true),
        ("shard", json!(42.0), Some("42"), true),
        ("shard", json!(42), Some("42.0"), true),
        ("dry", json!(false), Some("false"), true),
        ("region", json!("us-west1"), None, false),
        ("region", json!("us-west1"), Some("US-WEST1"), false),
        ("region", json!("é"), Some("é"), false),
        ("region", json!("a"), Some("a\nb"), false),
        ("region", json!("a"), Some("=?base64?YQ?="), false),
        ("region", json!("a"), Some("=?base64?Y!==?="), false),
        ("region", json!("\u{fffd}"), Some(&*broken), false),
        ("region", Value::Null, Some("a"), false),
        ("shard", json!(9_007_199_254_740_993_i64), Some("9007199254740992"), false),
        ("shard", json!(42), Some("42.5"), false),
        ("dry", json!(true), Some("True"), false),
    ];
    for (key, value, header, agrees) in cases {
        let (client, name) =
            (app.modern().with("mcp-param-unknown", "é"), format!("mcp-param-{key}"));
        let client = header.map_or(client.clone(), |header| client.with(&name, header));
        let response = client.call("route", json!({key: value})).await;
        if agrees {
            let reply = response.json().await;
            assert!(text(&reply).contains("None"), "{value} and {header:?}: {reply}");
        } else {
            assert_eq!(response.status, 400, "{value} and {header:?}");
            response.refused(400, -32020, &["Mcp-Param-"]).await;
        }
    }
}

#[tokio::test]
async fn arguments_packed_in_a_string_do_not_slip_past_the_check() {
    let app = App::start().await;
    let packed = json!(r#"{"region":"secret"}"#);
    let plain = app.modern().with("mcp-param-region", "public");
    for client in [app.modern(), plain] {
        client.call("route", packed.clone()).await.refused(400, -32020, &["Mcp-Param-"]).await;
    }
}

#[tokio::test]
async fn earlier_revisions_have_no_mirrored_headers() {
    let app = App::start().await;
    let reply = app.session().await.call("route", json!({"region": "a"})).await.reply().await;
    assert_eq!(text(&reply), r#"Some("a") None None"#);
}
