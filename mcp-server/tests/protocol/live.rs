//! Capabilities, changing what is served, and hearing of it.

use mcp_server::{
    Arg, ListKind, Prompt, Resource, Revision, Revision::*, Server, TaskSupport, code,
    types::jsonrpc::meta_key::SUBSCRIPTION_ID,
};
use serde_json::{Value, json};

use crate::support::*;

fn notes() -> Resource {
    Resource::with_args("note", "note://{n}", Arg::<u8>::new("n"), |_, _| async { "" })
        .without_ctx()
}

fn prompt() -> Prompt {
    Prompt::with_args("p", Arg::<String>::new("a"), |a, _| async { a }).without_ctx()
}

async fn introduction(server: &Server, revision: Revision) -> Value {
    let mut wire = Wire::open(server, revision).await;
    let method = if revision == NEW { "server/discover" } else { "initialize" };
    wire.request(method, hello(revision.as_str(), &json!({}))).await["result"].take()
}

#[tokio::test]
async fn capabilities_follow_from_what_is_mounted() {
    let tool = || simple("t", |_| async {}).without_ctx();
    let changing = server();
    changing.registry();
    let lists = json!({"listChanged": true});
    let cases = [
        (server(), json!({})),
        (server().mount(tool()), json!({"tools": {}})),
        (server().mount(simple("t", |_| async {})), json!({"tools": {}, "logging": {}})),
        (server().mount(tool()).around(|_, next| next), json!({"tools": {}, "logging": {}})),
        (server().mount(notes()).mount(prompt()), json!({"prompts": {}, "resources": {}})),
        (
            server().mount(prompt().complete("a", |_, _| async { Vec::new() })),
            json!({"prompts": {}, "completions": {}, "logging": {}}),
        ),
        (
            server().mount(tool().task(TaskSupport::Optional)),
            json!({"tools": {}, "extensions": { TASKS: {} }}),
        ),
        (
            changing,
            json!({
                "tools": lists, "prompts": lists, "completions": {}, "logging": {},
                "resources": {"listChanged": true, "subscribe": true},
            }),
        ),
    ];
    for (server, newest) in cases {
        for revision in ALL {
            let mut expected = newest.clone();
            expected.as_object_mut().unwrap().retain(|key, _| match key.as_str() {
                "completions" => revision >= V2025_03_26,
                "extensions" => revision >= NEW,
                _ => true,
            });
            assert_eq!(introduction(&server, revision).await["capabilities"], expected);
        }
    }
}

#[tokio::test]
async fn a_server_introduces_itself_as_each_revision_allows() {
    let server = server().title("Test").icon("https://example.com/i.png").instructions("Be kind.");
    for revision in ALL {
        let result = introduction(&server, revision).await;
        let in_meta = &result["_meta"]["io.modelcontextprotocol/serverInfo"];
        let info = if revision == NEW { in_meta } else { &result["serverInfo"] };
        assert_eq!((&info["name"], &result["instructions"]), (&json!("test"), &json!("Be kind.")));
        assert_eq!(info.get("title").is_some(), revision >= V2025_06_18);
        assert_eq!(info.get("icons").is_some(), revision >= OLD);
    }
    assert_eq!(introduction(&server, NEW).await["supportedVersions"], json!(["2026-07-28"]));
}

#[tokio::test]
async fn changes_reach_every_revision() {
    for revision in ALL {
        let server = server().mount(notes());
        let (registry, mut client) = (server.registry(), client(&server, revision));
        client.subscribe(&["note://1"]).await.unwrap();
        registry.add(simple("t", |_| async { "one" })).unwrap();
        assert_eq!(client.call("t", json!({})).await.unwrap().text(), "one");
        registry.replace(simple("t", |_| async { "two" })).unwrap();
        assert_eq!(client.call("t", json!({})).await.unwrap().text(), "two");
        assert!(registry.remove(ListKind::Tools, "t") && !registry.remove(ListKind::Tools, "t"));
        assert_eq!(client.call("t", json!({})).await.unwrap_err().code, -32602);
        registry.add(prompt()).unwrap();
        registry.resource_updated("note://2");
        registry.resource_updated("note://1");
        assert!(registry.remove(ListKind::Resources, "note://{n}"));

        let heard = client.notifications();
        assert_eq!(heard[4]["params"]["uri"], "note://1");
        let mut expected = vec!["notifications/tools/list_changed"; 3];
        expected.extend([
            "notifications/prompts/list_changed",
            "notifications/resources/updated",
            "notifications/resources/list_changed",
        ]);
        assert_eq!(column(&heard.into(), "method"), json!(expected));
    }
}

#[tokio::test]
async fn an_edit_is_all_or_nothing() {
    let server = server().mount(simple("a", |_| async {}));
    let (registry, mut client) = (server.registry(), client(&server, NEW));
    client.subscribe(&[]).await.unwrap();
    for (last, expected, notifications) in [("b", json!(["a"]), 0), ("c", json!(["b", "c"]), 1)] {
        let edited = registry.edit(|edit| {
            edit.remove(ListKind::Tools, "a");
            edit.add(simple("b", |_| async {}))?;
            edit.add(simple(last, |_| async {}))
        });
        assert_eq!(edited.is_ok(), last == "c");
        let list = client.request("tools/list", json!({})).await.unwrap();
        assert_eq!(column(&list["tools"], "name"), expected);
        assert_eq!(client.notifications().len(), notifications);
    }
}

#[tokio::test]
async fn a_call_under_way_finishes_as_it_began() {
    let server = server().mount(asker(&Counter::default()));
    let mut wire = Wire::open(&server, OLD).await;
    let id = wire.start("ask");
    let question = wire.next().await;
    server.registry().remove(ListKind::Tools, "ask");
    wire.answer(&question, yes());
    assert_eq!(text(&wire.reply(id).await), "true");
}

#[tokio::test(start_paused = true)]
async fn a_session_can_unsubscribe() {
    let server = server().mount(notes());
    let (registry, mut wire) = (server.registry(), Wire::open(&server, OLD).await);
    let unknown = wire.request("resources/subscribe", json!({"uri": "app://x"})).await;
    assert_error(&unknown, -32002, "app://x");
    for method in ["resources/subscribe", "resources/subscribe", "resources/unsubscribe"] {
        assert_eq!(wire.request(method, json!({"uri": "note://1"})).await["result"], json!({}));
    }
    registry.resource_updated("note://1");
    wire.assert_quiet().await;
}

#[tokio::test(start_paused = true)]
async fn each_subscription_gets_what_it_asked_for_under_its_id() {
    let server = server().mount(notes());
    let mut wire = Wire::open(&server, NEW).await;
    assert_eq!(wire.listen(json!({"toolsListChanged": true})).await.1, json!({}));

    let registry = server.registry();
    let (tools, _) = wire.listen(json!({"toolsListChanged": true, "other": 1})).await;
    let (notes, granted) =
        wire.listen(json!({"resourceSubscriptions": ["note://1", "app://x"]})).await;
    assert_eq!(granted, json!({"resourceSubscriptions": ["note://1"]}));
    for expected in [json!([tools, notes]), json!([notes])] {
        registry.list_changed(ListKind::Prompts);
        registry.list_changed(ListKind::Tools);
        registry.resource_updated("note://1");
        let metas = column(&column(&wire.rest().await.into(), "params"), "_meta");
        let mut ids = column(&metas, SUBSCRIPTION_ID);
        ids.as_array_mut().unwrap().sort_by_key(Value::as_u64);
        assert_eq!(ids, expected);
        wire.cancel(tools);
    }
    for bad in [json!({}), json!({"notifications": {"toolsListChanged": "yes"}})] {
        assert_error(&wire.request("subscriptions/listen", bad).await, -32602, "notifications");
    }
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_ends_a_subscription_gracefully() {
    let server = server();
    let mut wire = Wire::open(&server, NEW).await;
    let (id, _) = wire.listen(json!({})).await;
    assert!(server.shut_down().await);
    assert_eq!(wire.next().await["result"]["_meta"][SUBSCRIPTION_ID], id);
    assert_eq!(wire.next().await["params"]["requestId"], id);
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_that_falls_behind_is_told_so() {
    let server = server().limits(|all| all.replay_bytes = 1000);
    let (registry, mut wire) = (server.registry(), Wire::open(&server, NEW).await);
    let (id, _) = wire.listen(json!({"toolsListChanged": true})).await;
    (0..100).for_each(|_| registry.list_changed(ListKind::Tools));
    assert_error(&wire.reply(id).await, code::OVERLOADED, "`replay_bytes`");
    assert!(wire.aside.len() < 20);
    assert_eq!(wire.next().await["method"], "notifications/cancelled");
}

#[tokio::test(start_paused = true)]
async fn a_connection_whose_notifications_overflow_is_told_and_goes_on() {
    let server = server().limits(|all| all.unread_bytes = 1000);
    let registry = server.registry();
    let mut wire = Wire::open(&server, mcp_server::Revision::V2025_11_25).await;
    (0..100).for_each(|_| registry.list_changed(ListKind::Tools));
    for list in ["tools", "prompts", "resources"] {
        assert_eq!(wire.next().await["method"], format!("notifications/{list}/list_changed"));
    }
    registry.list_changed(ListKind::Prompts);
    assert_eq!(wire.next().await["method"], "notifications/prompts/list_changed");
}
