//! The options of `#[tool]`.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use mcp_server::{
    Ctx, Icon, Principal, Server, ToolError, service,
    testing::{TestClient, accept},
    tool, tools,
};
use serde_json::json;

use crate::{answer, client, failure, listed};

#[tokio::test]
async fn labels_and_annotations_are_listed() {
    const TITLE: &str = "Wipe the Disk";

    /// Not this.
    #[tool(
        name = "wipe-disk",
        title = TITLE,
        description = concat!("Wipes ", "it."),
        read_only = false,
        destructive,
        idempotent,
        open_world = false,
        icon = "https://example.com/a.png",
        icon = Icon::new("https://example.com/b.svg").mime_type("image/svg+xml"),
        meta("example.com/cost" = 2 + 1, "ui" = {"resourceUri": "ui://disk", "tags": [null]}),
        meta("example.com/title" = TITLE)
    )]
    async fn wipe() {}

    let mut tool = listed(tools![wipe]).await;
    tool.as_object_mut().unwrap().remove("inputSchema");
    tool["annotations"].as_object_mut().unwrap().remove("title");
    let expected = json!({
        "name": "wipe-disk",
        "title": "Wipe the Disk",
        "description": "Wipes it.",
        "annotations": {
            "readOnlyHint": false, "destructiveHint": true,
            "idempotentHint": true, "openWorldHint": false,
        },
        "icons": [
            {"src": "https://example.com/a.png"},
            {"src": "https://example.com/b.svg", "mimeType": "image/svg+xml"},
        ],
        "_meta": {
            "example.com/cost": 3,
            "ui": {"resourceUri": "ui://disk", "tags": [null]},
            "example.com/title": "Wipe the Disk",
        },
    });
    assert_eq!(tool, expected);
}

#[tokio::test]
async fn a_bare_tool_claims_nothing() {
    #[tool]
    async fn ping() {}

    let tool = listed(tools![ping]).await;
    assert_eq!(tool.as_object().unwrap().len(), 2, "{tool}");
    assert_eq!((&tool["name"], &tool["inputSchema"]["type"]), (&json!("ping"), &json!("object")));
}

#[tokio::test]
async fn doc_comments_keep_their_paragraphs_and_indentation() {
    /// First line.
    ///
    /// - a point
    ///   that goes on
    #[tool]
    /// - and one after the attribute
    async fn lines() {}

    /// Written
    #[doc = concat!("and ", "computed.")]
    #[tool]
    async fn computed() {}

    /**
     * A block.
     *
     * With stars.
     */
    #[tool]
    async fn block() {}

    let expected = "First line.\n\n- a point\n  that goes on\n- and one after the attribute";
    assert_eq!(listed(tools![lines]).await["description"], expected);
    assert_eq!(listed(tools![computed]).await["description"], "Written\nand computed.");
    assert_eq!(listed(tools![block]).await["description"], "A block.\n\nWith stars.");
}

#[tokio::test]
async fn scopes_are_all_needed() {
    #[tool(scopes("disk:read", "disk:write"))]
    async fn wipe() {}

    let with = |scopes: &[&str]| {
        client(tools![wipe]).principal(Principal::new("test", "a").with_scopes(scopes.to_vec()))
    };
    let refused = with(&["disk:read"]).call("wipe", json!({})).await.unwrap_err();
    assert_eq!(refused.code, mcp_server::code::FORBIDDEN);
    assert_eq!(answer(&mut with(&["disk:read", "disk:write"]), "wipe", json!({})).await, "Done.");
}

#[tokio::test(start_paused = true)]
async fn a_timeout_ends_the_call() {
    #[tool(timeout = Duration::from_secs(5))]
    async fn nap(seconds: u64) {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
    }

    let mut client = client(tools![nap]);
    assert_eq!(answer(&mut client, "nap", json!({"seconds": 4})).await, "Done.");
    failure(&mut client, "nap", json!({"seconds": 6})).await;
}

#[derive(Default)]
struct Runs(AtomicU32);

#[service]
impl Runs {
    async fn count(&self, ctx: &Ctx) -> Result<u32, ToolError> {
        let runs = self.0.fetch_add(1, Ordering::Relaxed) + 1;
        ctx.confirm("sure", "Sure?").await?;
        Ok(runs)
    }

    #[tool(idempotent)]
    async fn plain(&self, ctx: &Ctx) -> Result<u32, ToolError> {
        self.count(ctx).await
    }

    #[tool(replay)]
    async fn replayed(&self, ctx: &Ctx) -> Result<u32, ToolError> {
        self.count(ctx).await
    }

    #[tool(read_only)]
    async fn reading(&self, ctx: &Ctx) -> Result<u32, ToolError> {
        self.count(ctx).await
    }

    #[tool(read_only, wait)]
    async fn waiting(&self, ctx: &Ctx) -> Result<u32, ToolError> {
        self.count(ctx).await
    }
}

#[tokio::test]
async fn replay_and_wait_decide_how_often_the_body_runs() {
    for (tool, runs) in [("plain", "1"), ("replayed", "2"), ("reading", "2"), ("waiting", "1")] {
        let mut client = client(Runs::default()).answering(|_| accept(json!({})));
        assert_eq!(answer(&mut client, tool, json!({})).await, runs, "{tool}");
    }
}

#[tokio::test]
async fn task_options_decide_who_gets_a_task() {
    #[tool(task)]
    async fn optional() {}

    #[tool(task = "required")]
    async fn required() {}

    #[tool(task, defer_task)]
    async fn deferred(ctx: &Ctx) -> Result<bool, ToolError> {
        let is_sure = ctx.confirm("sure", "Sure?").await?;
        ctx.start_task().await;
        Ok(is_sure)
    }

    let server = Server::new("test", "1.0.0").mount(tools![optional, required, deferred]);
    let mut plain = TestClient::new(server.clone());
    assert_eq!(answer(&mut plain, "optional", json!({})).await, "Done.");
    assert_eq!(plain.call("required", json!({})).await.unwrap_err().code, -32021);

    let mut polling = TestClient::new(server).with_tasks().answering(|_| accept(json!({})));
    for (tool, first) in
        [("optional", "task"), ("required", "task"), ("deferred", "input_required")]
    {
        let result = polling.request("tools/call", json!({ "name": tool })).await.unwrap();
        assert_eq!(result["resultType"], first, "{tool}");
    }
    assert_eq!(answer(&mut polling, "deferred", json!({})).await, "true");
}
