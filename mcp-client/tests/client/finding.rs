//! Finding the transport and the era.

use std::time::Duration;

use mcp_client::{ErrorKind, HttpTransport, Revision};
use mcp_transport_http::{Generation, Http};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::support::{
    NEW, OLD, builder, introduction,
    mock::Mock,
    real::{serve, server},
    response,
    script::Script,
    text,
};

#[tokio::test]
async fn a_url_leads_to_the_newest_generation_that_is_served() {
    let http = || Http::new(server().0);
    let cases = [
        (http(), "/mcp", NEW),
        (http().without(Generation::Streamable2026), "/mcp", OLD),
        (
            http().without(Generation::Streamable2026).without(Generation::Streamable2025),
            "/sse",
            OLD,
        ),
    ];
    for (http, path, revision) in cases {
        let client = builder().connect(serve(http).await.0 + path).await.unwrap();
        assert_eq!(client.revision(), revision, "{path}");
        assert_eq!(text(&client.call("add", json!({"a": 1, "b": 2})).await.unwrap()), "3");
    }
}

#[tokio::test]
async fn a_pinned_revision_or_transport_is_never_traded() {
    let (url, _) = serve(Http::new(server().0).without(Generation::Streamable2026)).await;
    let error = builder().revision(NEW).connect(format!("{url}/mcp")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    let error = builder().transport(HttpTransport::Sse).connect(format!("{url}/mcp")).await;
    assert_eq!(error.unwrap_err().status(), Some(405));

    let (connecting, mut script) = Script::start(builder().revision(OLD));
    script.serve("initialize", introduction(Revision::V2024_11_05, json!({}))).await;
    let error = connecting.await.unwrap().unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("2024-11-05"));
}

#[tokio::test(start_paused = true)]
async fn any_answer_to_the_probe_but_a_modern_one_leads_to_the_handshake() {
    let answers = [
        (r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no"}}"#, 0),
        (r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32002,"message":"not initialized"}}"#, 0),
        (r#"{"jsonrpc":"2.0","id":null,"error":{"code":-1,"message":"what?"}}"#, 0),
        (r#"{"jsonrpc":"2.0","id":1,"result":{}}"#, 0),
        (
            r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"","data":{"supported":["2025-03-26"]}}}"#,
            0,
        ),
        ("Error: unknown method", 250),
        ("", 2000),
    ];
    for (answer, milliseconds) in answers {
        let start = Instant::now();
        let (connecting, mut script) = Script::start(builder());
        script.expect("server/discover").await;
        script.write(format!("{answer}\n")).await;
        script.serve("initialize", introduction(Revision::V2025_03_26, json!({}))).await;
        script.expect("notifications/initialized").await;
        let client = connecting.await.unwrap().unwrap();
        assert_eq!(client.revision(), Revision::V2025_03_26);
        assert_eq!(start.elapsed().as_millis(), milliseconds, "{answer}");
        script.expect_nothing().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_modern_server_that_is_slow_to_start_is_still_found() {
    let refusal = json!({"code": -32601, "message": "no"});
    // Whether it has the handshake too, whether it stays modern after that, and what must come of it.
    for (has_handshake, stays_modern, revision) in
        [(false, true, NEW), (true, true, NEW), (true, false, OLD)]
    {
        let (connecting, mut script) = Script::start(builder());
        sleep(Duration::from_secs(20)).await;
        script.serve("server/discover", introduction(NEW, json!({}))).await;
        let hello = script.expect("initialize").await;
        if has_handshake {
            script.reply(&hello, introduction(OLD, json!({}))).await;
            let again = script.expect("server/discover").await;
            if stays_modern {
                script.reply(&again, introduction(NEW, json!({}))).await;
            } else {
                script.refuse(&again, refusal.clone()).await;
            }
        } else {
            script.refuse(&hello, refusal.clone()).await;
        }
        assert_eq!(connecting.await.unwrap().unwrap().revision(), revision);
    }
}

#[tokio::test]
async fn a_server_of_only_later_revisions_gets_no_handshake() {
    let (connecting, mut script) = Script::start(builder());
    let probe = script.expect("server/discover").await;
    let supported = json!({"supported": ["2099-01-01"]});
    script.refuse(&probe, json!({"code": -32022, "message": "no", "data": supported})).await;
    let error = connecting.await.unwrap().unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("2099-01-01"));
    assert_eq!(script.next_line().await, "");
}

#[tokio::test]
async fn a_server_that_refuses_the_offered_revision_gets_one_that_it_lists() {
    let (connecting, mut script) = Script::start(builder());
    script.serve("server/discover", json!({})).await;
    let hello = script.expect("initialize").await;
    let supported = json!({"supported": ["2024-11-05", "1.0"]});
    script.refuse(&hello, json!({"code": -32602, "message": "no", "data": supported})).await;
    let hello = script.serve("initialize", introduction(Revision::V2024_11_05, json!({}))).await;
    assert_eq!(hello["params"]["protocolVersion"], "2024-11-05");
    connecting.await.unwrap().unwrap();
}

#[tokio::test]
async fn any_http_failure_of_the_probe_leads_to_the_handshake() {
    for status in [Some(200), Some(202), Some(400), Some(404), Some(422), Some(500), None] {
        let mock = Mock::start().await;
        let connecting = tokio::spawn(builder().connect(mock.url()));
        let probe = mock.expect("server/discover").await;
        match status {
            Some(status) => probe.respond(status, "", "Bad Request: no session").await,
            None => drop(probe),
        }
        mock.shake_hands("one").await.status(405).await;
        assert_eq!(connecting.await.unwrap().unwrap().revision(), OLD);
    }
}

#[tokio::test]
async fn a_url_that_refuses_posts_is_tried_as_http_and_sse() {
    for answers_with_a_stream in [false, true] {
        let mock = Mock::start().await;
        let connecting = tokio::spawn(builder().connect(format!("{}/api/sse?key=1", mock.origin)));
        let endpoint = "event: endpoint\ndata: messages?session=7\n\n";
        let mut open = Vec::new();
        for method in ["server/discover", "initialize"] {
            let request = mock.expect(method).await;
            if answers_with_a_stream {
                open.push(request.events(endpoint).await);
            } else {
                request.status(405).await;
            }
        }
        let mut stream = mock.expect("GET").await.events(endpoint).await;
        let hello = mock.expect("initialize").await;
        assert_eq!(hello.target, "/api/messages?session=7");
        let answer = response(&hello.body, introduction(Revision::V2024_11_05, json!({})));
        hello.status(202).await;
        stream.write(&format!("data: {answer}\n\n")).await;
        mock.expect("notifications/initialized").await.status(202).await;
        assert_eq!(connecting.await.unwrap().unwrap().revision(), Revision::V2024_11_05);
    }
}

#[tokio::test]
async fn what_cannot_be_reached_says_why() {
    for url in ["", "example.com/mcp", "localhost:8931", "ftp://127.0.0.1/"] {
        assert_eq!(builder().connect(url).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    // Bound, so that no other test gets the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/?key=hush", socket.local_addr().unwrap());
    let error = builder().connect(url).await.unwrap_err();
    assert_eq!((error.kind(), error.may_have_run()), (ErrorKind::Connect, false));
    assert!(!error.to_string().contains("hush"));

    let (url, _) = serve(Http::new(server().0)).await;
    assert_eq!(builder().connect(format!("{url}/wrong")).await.unwrap_err().status(), Some(404));
}

#[tokio::test]
async fn a_modern_server_that_is_busy_at_first_is_probed_again() {
    let mock = Mock::start().await;
    let connecting = tokio::spawn(builder().connect(mock.url()));
    mock.expect("server/discover").await.status(503).await;
    let hello = mock.expect("initialize").await;
    let error = json!({"code": -32022, "message": "no", "data": {"supported": [NEW.as_str()]}});
    let refusal = json!({"jsonrpc": "2.0", "id": hello.body["id"], "error": error});
    hello.json(400, refusal).await;
    mock.serve("server/discover", introduction(NEW, json!({}))).await;
    assert_eq!(connecting.await.unwrap().unwrap().revision(), NEW);
}

#[tokio::test]
async fn a_busy_sse_server_is_not_reported_as_one_that_refuses_posts() {
    let mock = Mock::start().await;
    let connecting = tokio::spawn(builder().connect(mock.url()));
    mock.expect("server/discover").await.status(405).await;
    mock.expect("initialize").await.status(405).await;
    mock.expect("GET").await.status(503).await;
    assert_eq!(connecting.await.unwrap().unwrap_err().status(), Some(503));
}

#[tokio::test]
async fn an_error_that_names_a_redirect_leaves_out_its_keys() {
    let (client, mock) = Mock::in_session(builder()).await;
    let call = tokio::spawn(client.call("x", ()));
    let location = "location: https://me:SECRET@example.com/@new/?key=SECRET\r\n";
    mock.expect("tools/call").await.respond(301, location, "").await;
    let error = call.await.unwrap().unwrap_err().to_string();
    assert!(error.contains("https://example.com/@new/") && !error.contains("SECRET"), "{error}");
}
