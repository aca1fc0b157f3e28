//! The filter, scopes and the hook.

use std::sync::{Arc, Mutex};

use mcp_server::{Arg, Content, Outcome, Prompt, Resource, ResourceInfo, Server, code};
use serde_json::{Value, json};

use crate::support::*;

fn vault(scopes: &[&str]) -> Server {
    let scopes = scopes.iter().copied();
    let prompt = Prompt::with_args("secret", Arg::<Option<String>>::new("a"), |_, _| async { "p" });
    let doc =
        Resource::with_args("doc", "doc://{id}", Arg::<String>::new("id"), |id, _| async { id });
    let doc = doc.list(|_, _| async { vec![ResourceInfo::new("doc://secret", "secret")] });
    server()
        .mount(simple("secret", |_| async { "t" }).scopes(scopes.clone()))
        .mount(prompt.scopes(scopes.clone()))
        .mount(doc.scopes(scopes))
}

fn uses() -> [(&'static str, Value); 4] {
    let reference = json!({"type": "ref/prompt", "name": "secret"});
    [
        ("tools/call", json!({"name": "secret"})),
        ("prompts/get", json!({"name": "secret"})),
        ("resources/read", json!({"uri": "doc://secret"})),
        ("completion/complete", json!({"ref": reference, "argument": {"name": "a", "value": ""}})),
    ]
}

#[tokio::test]
async fn what_a_filter_hides_does_not_exist() {
    let server = vault(&[])
        .filter(|caller, _, name| caller.principal.is_some() || !name.ends_with("secret"));
    server.registry();
    for revision in ALL {
        let mut ada = client(&server, revision).principal(person("ada"));
        let mut stranger = client(&server, revision);
        for list in ["tools", "prompts", "resources"] {
            let method = format!("{list}/list");
            let seen = ada.request(&method, json!({})).await.unwrap();
            assert_eq!(column(&seen[list], "name"), json!(["secret"]));
            assert_eq!(stranger.request(&method, json!({})).await.unwrap()[list], json!([]));
        }
        for (method, params) in uses() {
            ada.request(method, params.clone()).await.unwrap();
            let error = stranger.request(method, params).await.unwrap_err();
            assert!(error.message.starts_with("there is no"), "{error}");
        }
        assert!(stranger.read("doc://%73ecret").await.is_err());
        assert_eq!(stranger.read("doc://open").await.unwrap().text(), "open");

        assert_eq!(stranger.subscribe(&["doc://secret"]).await.is_ok(), revision == NEW);
        server.registry().resource_updated("doc://secret");
        assert!(stranger.notifications().is_empty());
    }
}

#[tokio::test]
async fn every_scope_is_needed() {
    let server = vault(&["read", "admin"]);
    for revision in ALL {
        for scopes in [&[][..], &["read"], &["admin", "read"]] {
            let principal = person("ada").with_scopes(scopes.iter().copied());
            let mut client = client(&server, revision).principal(principal);
            let expected = (scopes.len() < 2).then_some(code::FORBIDDEN);
            for (method, params) in uses() {
                assert_eq!(
                    client.request(method, params).await.err().map(|error| error.code),
                    expected
                );
            }
            let list = client.request("resources/list", json!({})).await.unwrap();
            assert_eq!(list["resources"] == json!([]), expected.is_some());
        }
    }
}

#[tokio::test]
async fn the_hook_sees_every_call_and_its_outcome() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let journal = Arc::clone(&seen);
    let server = vault(&[]).around(move |ctx, next| {
        let journal = Arc::clone(&journal);
        async move {
            let mut outcome = next.await;
            journal.lock().unwrap().push(format!(
                "{} {} {}",
                ctx.method(),
                ctx.name(),
                outcome.is_error()
            ));
            outcome
                .tool_result()
                .into_iter()
                .for_each(|result| result.content.push(Content::text("seen")));
            outcome
        }
    });
    for revision in ALL {
        let mut client = client(&server, revision);
        for (method, params) in uses() {
            client.request(method, params).await.unwrap();
        }
        assert!(
            client.call("secret", json!({"stray": 1})).await.unwrap().text().ends_with("\nseen")
        );
        let expected = [
            "tools/call secret false",
            "prompts/get secret false",
            "resources/read doc://secret false",
            "completion/complete secret false",
            "tools/call secret true",
        ];
        assert_eq!(std::mem::take(&mut *seen.lock().unwrap()), expected);
    }
}

#[tokio::test]
async fn the_hook_can_ask_and_refuse_for_a_tool_that_takes_no_context() {
    for revision in [OLD, NEW] {
        let runs = Counter::default();
        let counted = runs.clone();
        let tool = simple("wipe", move |_| std::future::ready(counted.add())).without_ctx();
        let server = server().mount(tool).around(|ctx, next| async move {
            match ctx.confirm("allow", "Allow it?").await {
                Ok(true) => next.await,
                _ => Outcome::refused("Not allowed."),
            }
        });
        let mut answers = vec![yes(), mcp_server::testing::decline()];
        let mut client = client(&server, revision).answering(move |_| answers.pop().unwrap());
        assert_eq!(client.call("wipe", json!({})).await.unwrap_err().code, code::FORBIDDEN);
        assert_eq!(client.call("wipe", json!({})).await.unwrap().text(), "1");
    }
}

#[tokio::test]
async fn another_spelling_of_a_uri_does_not_pass_the_filter() {
    let args = (Arg::<u32>::new("n"), Arg::<Option<String>>::new("q"));
    let note =
        Resource::with_args(
            "note",
            "note://{n}{?q}",
            args,
            |(n, _), _| async move { n.to_string() },
        );
    let mut client = client(&server().mount(note).filter(|_, _, uri| uri != "note://1"), NEW);
    for uri in [
        "note://1",
        "note://%31",
        "note://1.0",
        "note://1e0",
        "note://%201",
        "note://1?",
        "note://1?q=x",
    ] {
        assert_eq!(client.read(uri).await.unwrap_err().code, -32602, "{uri}");
    }
    assert_eq!(client.read("note://2.0?q=x").await.unwrap().text(), "2");
}
