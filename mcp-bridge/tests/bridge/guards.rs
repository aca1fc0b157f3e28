//! Prefixes, filters, scopes and hooks around a remote server.

use std::sync::{Arc, Mutex};

use mcp_client::{Reference, Topics};
use mcp_server::{Mount, Outcome, Rate, Server};
use mcp_transport_http::Http;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_filter_hides_a_tool_before_and_after_its_list_is_known() {
    let remote = child(OLD).into_group().filter(|_, _, name| name != "origin").prefixed("x_");
    let client = connect(NEW, &gateway(remote).await).await;
    for _ in 0..2 {
        assert_eq!(client.call("x_origin", ()).await.unwrap_err().rpc().unwrap().code, -32602);
        assert_eq!(call(&client, "x_dropped").await, "0");
    }
    let names = tool_names(&client).await;
    assert!(names.contains(&"x_dropped".into()) && !names.contains(&"x_origin".into()));
    assert!(client.call("dropped", ()).await.is_err());
}

#[tokio::test]
async fn no_spelling_gets_around_a_filter_on_resources() {
    for hidden in ["note://first", "page://{id}", "page://7", "unlisted://fixture"] {
        let remote = child(OLD).into_group().filter(move |_, _, name| name != hidden);
        let client = connect(NEW, &gateway(remote).await).await;
        let spellings: &[&str] = match hidden {
            "note://first" => &["note://first", "NOTE://%66irst", "unlisted://fixture"],
            "unlisted://fixture" => &["unlisted://fixture", "UNLISTED://%66ixture"],
            _ => &["page://7", "page://%37", "PAGE://7"],
        };
        for uri in spellings {
            assert!(read(&client, uri).await.is_err(), "{hidden} was read as {uri}");
            let subscription = client.subscribe(Topics::default().resource(*uri)).await.unwrap();
            assert!(subscription.granted().resource_subscriptions.is_empty());
        }
        let other = if hidden == "note://first" { "page://7" } else { "note://first" };
        assert_eq!(client.read(other).text().await.unwrap(), read(&client, other).await.unwrap());
    }
}

#[tokio::test]
async fn scopes_guard_every_way_in() {
    let url = gateway_with_login(child(OLD).into_group().scopes(["use"])).await;
    for revision in [OLD, NEW] {
        let client =
            async |token| caller(revision).bearer_token(token).connect(&url).await.unwrap();
        let (allowed, refused) = (client("ada+use").await, client("ada").await);
        for _ in 0..2 {
            assert_eq!(call(&allowed, "dropped").await, "0");
            let refusals = [
                refused.call("dropped", ()).await.err(),
                refused.prompt("greet", json!({"who": "Ada"})).await.err(),
                refused.read("note://first").await.err(),
                refused.read("unlisted://fixture").await.err(),
                refused.complete(Reference::Prompt("greet"), "who", "").await.err(),
            ];
            for refusal in refusals {
                let refusal = refusal.unwrap();
                assert_eq!(refusal.status(), Some(403), "{revision} {refusal:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_hook_sees_changes_and_refuses_forwarded_calls() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let trail = Arc::clone(&seen);
    let remote = child(OLD).into_group().around(move |ctx, next| {
        trail.lock().unwrap().push(format!("{} {}", ctx.name(), next.arguments()));
        async move {
            match ctx.name() {
                "crash" => Outcome::refused("Not today."),
                "odd.echo" => next.with_arguments(json!({"n": 2})).await,
                "page://1" => next.with_arguments(json!({"id": "2"})).await,
                _ => next.await,
            }
        }
    });
    let client = connect(OLD, &gateway(remote).await).await;
    let process = process_of(&client).await;
    assert!(client.call("crash", ()).await.is_err());
    assert_eq!(text_of(&client.call("odd.echo", json!({"n": 1})).await.unwrap()), r#"{"n":2}"#);
    assert_eq!(read(&client, "page://1").await.unwrap(), "page 2");
    assert_eq!(process_of(&client).await, process);
    assert!(seen.lock().unwrap().contains(&r#"odd.echo {"n":1}"#.to_owned()));
}

#[tokio::test]
async fn forwarded_calls_count_against_the_rate() {
    let server = Server::new("gateway", "1.0.0").mount(child(OLD));
    let server = server.limits(|limits| limits.rate = Some(Rate { per_second: 0.01, burst: 3 }));
    let client = connect(OLD, &(listen(Http::new(server)).await + "/mcp")).await;
    let mut served = 0;
    for _ in 0..20 {
        served += usize::from(client.call("dropped", ()).unchecked().await.is_ok());
    }
    assert_eq!(served, 3);
}

/// Pay.
#[mcp_server::tool]
async fn pay(amount: u32) -> u32 {
    amount
}

#[tokio::test]
async fn checked_arguments_reach_a_policy_in_one_spelling() {
    let bank = Server::new("bank", "1.0.0").mount(mcp_server::tools![pay]);
    let remote = mcp_bridge::Remote::url("bank", listen(Http::new(bank)).await + "/mcp");
    let guarded = remote.check_arguments().into_group().around(|_, next| async move {
        if next.arguments()["amount"].as_u64() > Some(10) {
            return Outcome::refused("At most 10.");
        }
        next.await
    });
    let client = connect(NEW, &gateway(guarded).await).await;
    let paid = async |amount| client.call("pay", json!({ "amount": amount })).text().await;
    assert_eq!(paid(json!("5")).await.unwrap(), "5");
    for amount in [json!(50), json!("50"), json!(50.0)] {
        assert_eq!(paid(amount).await.unwrap_err().rpc().unwrap().message, "At most 10.");
    }
    assert!(paid(json!("5_0")).await.unwrap_err().to_string().contains("expected an integer"));
}
