//! Refreshes and further logins.

use std::time::Duration;

use futures_util::future::join_all;
use mcp_client::ErrorKind;
use serde_json::json;

use crate::{
    browser, call, connect,
    mock::{Mock, reply},
};

const CODE: &str = "authorization_code";
const REFRESH: &str = "refresh_token";

#[tokio::test]
async fn many_calls_share_one_refresh() {
    let mock = Mock::start().await;
    let client = connect(&mock, &browser()).await.unwrap();
    mock.state().access_tokens.clear();
    for token in join_all((0..20).map(|_| call(&client, "whoami"))).await {
        assert_eq!(token.unwrap(), "access-2");
    }
    assert_eq!(mock.grants(), [CODE, REFRESH]);
    let url = mock.url();
    assert_eq!(mock.state().token_requests[1]["resource"], url);
}

#[tokio::test]
async fn a_token_is_refreshed_when_it_expires_without_waiting_for_a_refusal() {
    let mock = Mock::start().await;
    mock.state().expires_in = json!("2");
    let client = connect(&mock, &browser()).await.unwrap();
    mock.state().expires_in = json!(3600);
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(call(&client, "whoami").await.unwrap(), "access-2");
    assert_eq!(mock.grants(), [CODE, REFRESH]);
}

#[tokio::test]
async fn a_session_that_the_issuer_ended_leads_to_a_login_and_not_to_a_guests_view() {
    let mock = Mock::start().await;
    mock.state().is_optional = true;
    let client = connect(&mock, &browser()).await.unwrap();
    assert_eq!(call(&client, "whoami").await.unwrap(), "nobody");
    assert_eq!(call(&client, "read").await.unwrap(), "access-1");
    mock.state().access_tokens.clear();
    mock.state().refresh_tokens.clear();
    assert_eq!(call(&client, "whoami").await.unwrap(), "access-3");
    assert_eq!(mock.grants(), [CODE, REFRESH, CODE]);
}

#[tokio::test]
async fn an_issuers_outage_costs_a_call_but_not_the_refresh_token() {
    let mock = Mock::start().await;
    let client = connect(&mock, &browser()).await.unwrap();
    mock.state().access_tokens.clear();
    mock.state().token_failure = Some(|_| reply(503, json!({})));
    let error = call(&client, "whoami").await.unwrap_err();
    assert!(error.to_string().contains("503") && !error.may_have_run(), "{error}");

    mock.state().token_failure = None;
    tokio::time::sleep(Duration::from_secs(2)).await;
    call(&client, "whoami").await.unwrap();
    assert_eq!(mock.grants(), [CODE, REFRESH, REFRESH]);
}

#[tokio::test]
async fn a_call_that_is_dropped_in_mid_refresh_does_not_lose_the_new_refresh_token() {
    let mock = Mock::start().await;
    let client = connect(&mock, &browser()).await.unwrap();
    mock.state().access_tokens.clear();
    mock.state().token_delay = Duration::from_millis(300);
    let refresh_has_arrived = async {
        while mock.grants().len() < 2 {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::select! {
        biased;
        () = refresh_has_arrived => {}
        _ = call(&client, "whoami") => panic!("the refresh was never seen"),
    }
    assert_eq!(call(&client, "whoami").await.unwrap(), "access-2");
    assert_eq!(mock.grants(), [CODE, REFRESH]);
}

#[tokio::test]
async fn a_step_up_adds_to_the_scopes_and_is_not_repeated_in_vain() {
    let mock = Mock::start().await;
    let client = connect(&mock, &browser()).await.unwrap();
    for outcome in join_all((0..5).map(|_| call(&client, "write"))).await {
        outcome.unwrap();
    }
    for _ in 0..2 {
        assert_eq!(call(&client, "never").await.unwrap_err().kind(), ErrorKind::Unauthorized);
    }
    let state = mock.state();
    let scopes: Vec<_> = state.authorizations.iter().map(|query| &query["scope"]).collect();
    assert_eq!(scopes, ["read", "write read", "never write read"]);
}

#[tokio::test]
async fn a_user_who_says_no_is_asked_once_for_all_waiting_calls() {
    let mock = Mock::start().await;
    let client = connect(&mock, &browser()).await.unwrap();
    mock.state().redirect = vec![("error", "access_denied")];
    for outcome in join_all((0..10).map(|_| call(&client, "write"))).await {
        assert!(outcome.unwrap_err().to_string().contains("access_denied"));
    }
    assert_eq!(mock.state().authorizations.len(), 2);
    assert_eq!(call(&client, "whoami").await.unwrap(), "access-1");
}

#[tokio::test]
async fn a_server_that_takes_no_token_causes_one_login() {
    let mock = Mock::start().await;
    mock.state().refuses_all = true;
    assert_eq!(connect(&mock, &browser()).await.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert_eq!(mock.grants(), [CODE]);
}

#[tokio::test]
async fn clones_share_a_login_but_servers_and_changed_clones_do_not() {
    let (one, other) = (Mock::start().await, Mock::start().await);
    let login = browser();
    for outcome in join_all((0..3).map(|_| connect(&one, &login))).await {
        outcome.unwrap();
    }
    assert_eq!(one.grants(), [CODE]);

    other.state().is_optional = true;
    let client = connect(&other, &login).await.unwrap();
    assert_eq!(call(&client, "whoami").await.unwrap(), "nobody");

    connect(&one, &login.scopes(["admin"])).await.unwrap();
    assert_eq!(one.state().authorizations[1]["scope"], "admin read");
}

#[tokio::test]
async fn empty_members_of_an_issuers_answer_are_absent() {
    let mock = Mock::start().await;
    let client = connect(&mock, &browser()).await.unwrap();
    mock.state().access_tokens = [("new".into(), "read".into())].into();
    mock.state().token_failure =
        Some(|_| reply(200, json!({"access_token": "new", "refresh_token": "", "error": ""})));
    assert_eq!(call(&client, "whoami").await.unwrap(), "new");

    mock.state().token_failure = None;
    mock.state().access_tokens.clear();
    call(&client, "whoami").await.unwrap();
    assert_eq!(mock.grants(), [CODE, REFRESH, REFRESH]);
}
