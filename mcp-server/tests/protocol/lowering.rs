//! What an older client gets in place of what its revision cannot hold.

use mcp_server::{Content, Json, ResourceInfo, Revision, Revision::*, Tool};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Serialize, JsonSchema)]
struct Tree {
    branches: Vec<Tree>,
}

fn leaf() -> Tree {
    Tree { branches: Vec::new() }
}

/// The tool's entry in the list, and its result.
async fn served(tool: Tool, revision: Revision) -> (Value, Value) {
    let mut client = client(&server().mount(tool), revision);
    let list = client.request("tools/list", json!({})).await.unwrap();
    (list["tools"][0].clone(), client.call("t", json!({})).await.unwrap().0)
}

#[tokio::test]
async fn audio_becomes_a_blob_and_a_link_becomes_text() {
    for revision in ALL {
        let tool = simple("t", |_| async {
            vec![
                Content::audio(vec![1, 2, 3], "audio/wav"),
                Content::link(ResourceInfo::new("app://a", "A")),
            ]
        });
        let (_, result) = served(tool, revision).await;
        let (audio, link) = (&result["content"][0], &result["content"][1]);
        if revision >= V2025_03_26 {
            assert_eq!(*audio, json!({"type": "audio", "mimeType": "audio/wav", "data": "AQID"}));
        } else {
            assert_eq!(
                (&audio["type"], &audio["resource"]["blob"]),
                (&json!("resource"), &json!("AQID"))
            );
        }
        if revision >= V2025_06_18 {
            assert_eq!(*link, json!({"type": "resource_link", "uri": "app://a", "name": "A"}));
        } else {
            assert_eq!(*link, json!({"type": "text", "text": "A: app://a"}));
        }
    }
}

#[tokio::test]
async fn structured_output_is_text_wrapped_or_itself() {
    for revision in ALL {
        for (tool, value) in [
            (simple("t", |_| async { Json(leaf()) }), json!({"branches": []})),
            (simple("t", |_| async { Json(vec![leaf()]) }), json!([{"branches": []}])),
            (simple("t", |_| async { Json(7) }), json!(7)),
        ] {
            let (entry, result) = served(tool, revision).await;
            let is_wrapped = !value.is_object() && (V2025_06_18..NEW).contains(&revision);
            let expected = if is_wrapped { json!({ "result": value }) } else { value };
            assert_eq!(result["content"], json!([{"type": "text", "text": expected.to_string()}]));
            if revision < V2025_06_18 {
                assert_eq!(
                    (entry.get("outputSchema"), result.get("structuredContent")),
                    (None, None)
                );
                continue;
            }
            assert_eq!(result["structuredContent"], expected);
            assert!(jsonschema::is_valid(&entry["outputSchema"], &expected), "{entry}");
            assert!(!jsonschema::is_valid(&entry["outputSchema"], &json!({"result": "x"})));
        }
    }
}

#[tokio::test]
async fn members_appear_only_where_they_are_declared() {
    for revision in ALL {
        let tool =
            simple("t", |_| async {}).title("T").icon("https://example.com/t.png").read_only(true);
        let (entry, result) = served(tool.meta("example.com/k", 1), revision).await;
        for (key, first) in [
            ("annotations", V2025_03_26),
            ("title", V2025_06_18),
            ("_meta", V2025_06_18),
            ("icons", OLD),
        ] {
            assert_eq!(entry.get(key).is_some(), revision >= first, "{key} at {revision}");
        }
        let expected: &[&str] =
            if revision == NEW { &["_meta", "content", "resultType"] } else { &["content"] };
        assert_eq!(keys(&result), expected);
    }
}
