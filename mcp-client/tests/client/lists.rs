//! Pages and cache hints.

use std::time::Duration;

use mcp_client::{Client, Error, ErrorKind};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::support::{
    NEW, OLD, builder, limited, notification,
    real::{all_ways, server},
    script::Script,
};

fn list(client: &Client) -> JoinHandle<Result<Vec<String>, Error>> {
    let client = client.clone();
    tokio::spawn(
        async move { Ok(client.tools().await?.into_iter().map(|it| it.labels.name).collect()) },
    )
}

fn page(name: &str, next: Option<&str>, ttl: Option<u64>) -> Value {
    json!({"tools": [{"name": name, "inputSchema": {}}], "nextCursor": next, "ttlMs": ttl})
}

#[tokio::test]
async fn every_page_is_followed() {
    for way in all_ways() {
        let whole = way.connect(&server().0).await.tools().await.unwrap();
        let client = way.connect(&server().0.page_size(2)).await;
        assert!(whole.len() > 6);
        assert_eq!(client.tools().await.unwrap()[..], whole[..]);
        assert_eq!(client.prompts().await.unwrap()[0].labels.name, "summarize");
        assert_eq!(client.resources().await.unwrap()[0].uri, "index://all");
        assert_eq!(client.templates().await.unwrap()[0].uri, "note://{number}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_is_kept_for_its_shortest_hint_or_until_it_changes() {
    let (client, mut script) = Script::connect(builder(), NEW).await;
    let listing = list(&client);
    script.serve("tools/list", page("a", Some("more"), Some(9000))).await;
    let second = script.serve("tools/list", page("b", None, Some(5000))).await;
    assert_eq!(second["params"]["cursor"], "more");
    assert_eq!(listing.await.unwrap().unwrap(), ["a", "b"]);

    tokio::time::sleep(Duration::from_secs(4)).await;
    assert_eq!(client.tools().await.unwrap().cache_hint().unwrap().ttl, Duration::from_secs(1));

    for cause in ["time", "notification", "forgetting"] {
        match cause {
            "time" => tokio::time::sleep(Duration::from_secs(1)).await,
            "forgetting" => client.forget_lists(),
            _ => script.send(notification("notifications/tools/list_changed", json!({}))).await,
        }
        script.expect_nothing().await;
        let listing = list(&client);
        script.serve("tools/list", page(cause, None, Some(5000))).await;
        assert_eq!(listing.await.unwrap().unwrap(), [cause]);
    }
}

#[tokio::test]
async fn a_list_without_a_hint_or_that_changed_on_its_way_is_not_kept() {
    let (client, mut script) = Script::connect(builder(), NEW).await;
    for ttl in [None, Some(0), Some(60_000), None] {
        let listing = list(&client);
        let request = script.expect("tools/list").await;
        if ttl == Some(60_000) {
            script.send(notification("notifications/tools/list_changed", json!({}))).await;
        }
        script.reply(&request, page("a", None, ttl)).await;
        listing.await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn pages_without_end_are_an_error() {
    let (client, mut script) = Script::connect(limited(|limits| limits.pages = 3), OLD).await;
    for (cursors, kind) in
        [(["1", "2", "1"], ErrorKind::Protocol), (["1", "2", "3"], ErrorKind::Limit)]
    {
        let listing = list(&client);
        for cursor in cursors {
            script.serve("tools/list", page("a", Some(cursor), None)).await;
        }
        assert_eq!(listing.await.unwrap().unwrap_err().kind(), kind);
    }
}

#[tokio::test]
async fn an_empty_cursor_is_followed_unless_it_leads_back_to_the_start() {
    let (client, mut script) = Script::connect(builder(), OLD).await;
    for (second, names) in
        [(page("b", None, None), &["a", "b"][..]), (page("a", Some(""), None), &["a"])]
    {
        let listing = list(&client);
        script.serve("tools/list", page("a", Some(""), None)).await;
        script.serve("tools/list", second).await;
        assert_eq!(listing.await.unwrap().unwrap(), names);
    }
}

#[tokio::test]
async fn an_empty_cursor_may_lead_back_to_the_same_items_in_another_order() {
    let (client, mut script) = Script::connect(builder(), OLD).await;
    let listing = list(&client);
    for [first, second] in [["a", "b"], ["b", "a"]] {
        let page = json!({"tools": [{"name": first}, {"name": second}], "nextCursor": ""});
        script.serve("tools/list", page).await;
    }
    assert_eq!(listing.await.unwrap().unwrap(), ["a", "b"]);
}

#[tokio::test]
async fn a_server_without_the_method_has_an_empty_list() {
    let (client, mut script) = Script::connect(builder(), OLD).await;
    let listing = list(&client);
    let request = script.expect("tools/list").await;
    script.refuse(&request, json!({"code": -32601, "message": "Method not found"})).await;
    assert!(listing.await.unwrap().unwrap().is_empty());
}
