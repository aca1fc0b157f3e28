//! Broken streams and lost sessions, and what is never sent twice.

use futures_util::future::try_join_all;
use mcp_client::{ErrorKind, HttpTransport};
use mcp_transport_http::Http;
use serde_json::json;
use tokio::io::AsyncReadExt;

use crate::support::{
    OLD, Seen, builder, introduction,
    mock::{Mock, Request},
    notification,
    real::{serve, server},
    response, soon, text, text_result,
};

#[tokio::test]
async fn a_broken_stream_is_resumed_after_its_last_whole_event() {
    let (client, mock) = Mock::in_session(builder()).await;
    let steps = Seen::default();
    let call =
        client.call("x", ()).on_progress(steps.keeping(|it: mcp_client::Progress| it.progress));
    let call = tokio::spawn(call);
    let request = mock.expect("tools/call").await;
    let answer = response(&request.body, text_result("done"));
    let step = json!({"progressToken": request.body["id"], "progress": 1});
    let step = notification("notifications/progress", step);
    request.events(&format!("id: a\ndata: {step}\n\nid: b\ndata: {{\"jsonr")).await;

    mock.expect("GET").await.status(503).await;
    let resumed = mock.expect("GET").await;
    assert_eq!(resumed.header("last-event-id"), Some("a"));
    assert_eq!(resumed.header("mcp-session-id"), Some("one"));
    assert_eq!(resumed.header("mcp-protocol-version"), Some("2025-11-25"));
    resumed.events(&format!("id: b\ndata: {answer}\n\n")).await;
    assert_eq!(text(&call.await.unwrap().unwrap()), "done");
    assert_eq!(steps.all(), [1.0]);
}

#[tokio::test]
async fn a_call_that_may_have_run_is_never_sent_again() {
    let (client, mock) = Mock::in_session(builder()).await;
    for fault in ["hang up", "end the stream", "forget the stream"] {
        let call = tokio::spawn(client.call("x", ()));
        let request = mock.expect("tools/call").await;
        match fault {
            "hang up" => drop(request),
            "end the stream" => drop(request.events(": no id\n\n").await),
            _ => {
                request.events("id: a\ndata:\n\n").await;
                mock.expect("GET").await.status(404).await;
            }
        }
        let error = call.await.unwrap().unwrap_err();
        assert_eq!(
            (error.kind(), error.may_have_run()),
            (ErrorKind::Disconnected, true),
            "{fault}"
        );
        assert_eq!(error.to_string().matches("may have run").count(), 1, "{error}");
        mock.expect("notifications/cancelled").await.status(202).await;
    }
    assert!(mock.was_left_alone());
}

#[tokio::test]
async fn a_list_has_no_effect_and_is_asked_for_again() {
    let (client, mock) = Mock::modern(builder()).await;
    let play = async {
        drop(mock.expect("prompts/list").await);
        mock.serve("prompts/list", json!({"prompts": [{"name": "a"}]})).await;
    };
    assert_eq!(tokio::join!(client.prompts(), play).0.unwrap().len(), 1);
}

#[tokio::test]
async fn a_lost_session_is_started_again_once_for_all_calls() {
    let stale = json!({"code": -32000, "message": "Bad Request: No valid session ID provided"});
    let unborn = json!({"code": -32000, "message": "Bad Request: Server not initialized"});
    let unknown = json!("Unauthorized: Session not found");
    for (status, error) in [(404, json!(null)), (400, stale), (400, unborn), (401, unknown)] {
        let (client, mock) = Mock::in_session(builder()).await;
        let calls = tokio::spawn(try_join_all((0..3).map(|_| client.call("x", ()))));
        let mut refused = Vec::new();
        for _ in 0..3 {
            refused.push(mock.expect("tools/call").await);
        }
        for request in refused {
            request.json(status, json!({"jsonrpc": "2.0", "id": null, "error": error})).await;
        }
        mock.shake_hands("two").await.status(405).await;
        for _ in 0..3 {
            let request = mock.expect("tools/call").await;
            assert_eq!(request.header("mcp-session-id"), Some("two"));
            request.reply(text_result("done")).await;
        }
        calls.await.unwrap().unwrap();

        let end = async {
            let delete = mock.expect("DELETE").await;
            assert_eq!(delete.header("mcp-session-id"), Some("two"));
            delete.status(204).await;
        };
        tokio::join!(client.close(), end);
        assert!(mock.was_left_alone());
    }
}

#[tokio::test]
async fn a_tools_own_error_is_not_taken_for_a_reason_to_call_again() {
    let errors = [
        (404, -32000, "Charged the card, but checkout session 7 was not found"),
        (400, -32603, "WebDriverError: invalid session id"),
        (200, -32020, "Out of stock"),
    ];
    for (status, code, message) in errors {
        let (client, mock) = Mock::in_session(builder()).await;
        let call = tokio::spawn(client.call("x", ()));
        let request = mock.expect("tools/call").await;
        let error = json!({"code": code, "message": message});
        let body = json!({"jsonrpc": "2.0", "id": request.body["id"], "error": error});
        request.json(status, body).await;
        if status != 200 {
            mock.serve("ping", json!({})).await;
        }
        assert_eq!(soon(call).await.unwrap().unwrap_err().rpc().unwrap().message, message);
        assert!(client.is_connected() && mock.was_left_alone());
    }
}

#[tokio::test]
async fn a_session_that_refuses_a_ping_too_is_lost() {
    let (client, mock) = Mock::in_session(builder()).await;
    let call = tokio::spawn(client.call("x", ()));
    for method in ["tools/call", "ping"] {
        let request = mock.expect(method).await;
        let error = json!({"code": -32603, "message": "Invalid session ID"});
        let body = json!({"jsonrpc": "2.0", "id": request.body["id"], "error": error});
        request.json(400, body).await;
    }
    mock.shake_hands("two").await.status(405).await;
    mock.serve("tools/call", text_result("done")).await;
    assert_eq!(text(&call.await.unwrap().unwrap()), "done");
}

#[tokio::test]
async fn a_session_whose_stream_is_refused_after_a_while_is_given_up() {
    let mock = Mock::start().await;
    let connecting = tokio::spawn(builder().revision(OLD).connect(mock.url()));
    let stream = mock.shake_hands("one").await.events("").await;
    let client = connecting.await.unwrap().unwrap();
    drop(stream);
    mock.expect("GET").await.status(403).await;
    assert_eq!(soon(client.disconnected()).await.kind(), ErrorKind::Disconnected);
}

#[tokio::test]
async fn without_reconnect_a_lost_session_stays_lost() {
    let (client, mock) = Mock::in_session(builder().reconnect(false)).await;
    let call = tokio::spawn(client.call("x", ()));
    mock.expect("tools/call").await.status(404).await;
    let error = call.await.unwrap().unwrap_err();
    assert_eq!((error.kind(), error.may_have_run()), (ErrorKind::Disconnected, false));
    assert!(!client.is_connected() && mock.was_left_alone());
}

#[tokio::test]
async fn dropping_the_last_handle_ends_the_session() {
    let (client, mock) = Mock::in_session(builder()).await;
    drop(client);
    mock.expect("DELETE").await;
}

#[tokio::test]
async fn a_call_of_2026_is_cancelled_by_hanging_up_alone() {
    let (client, mock) = Mock::modern(builder()).await;
    let call = tokio::spawn(client.read("a://b"));
    let mut stream = mock.expect("resources/read").await.events("id: a\ndata:\n\n").await;
    call.abort();
    assert!(matches!(stream.stream.read(&mut [0]).await, Ok(0) | Err(_)));
    client.close().await;
    assert!(mock.was_left_alone());
}

#[tokio::test]
async fn the_end_of_an_sse_stream_fails_its_calls_and_the_next_opens_another() {
    let mock = Mock::start().await;
    let greet = async || -> Request {
        let mut stream = mock.expect("GET").await.events("event: endpoint\ndata: /post\n\n").await;
        let hello = mock.expect("initialize").await;
        let answer = response(&hello.body, introduction(OLD, json!({})));
        hello.status(202).await;
        stream.write(&format!("data: {answer}\n\n")).await;
        mock.expect("notifications/initialized").await.status(202).await;
        stream
    };
    let connecting = builder().transport(HttpTransport::Sse).connect(mock.url());
    let (client, stream) = tokio::join!(connecting, greet());
    let client = client.unwrap();

    let call = tokio::spawn(client.call("first", ()));
    mock.expect("tools/call").await.status(202).await;
    drop(stream);
    assert!(call.await.unwrap().unwrap_err().may_have_run());

    let _call = tokio::spawn(client.call("second", ()));
    let _stream = greet().await;
    assert_eq!(mock.expect("tools/call").await.body["params"]["name"], "second");
}

#[tokio::test]
async fn connections_are_reused_and_one_that_was_closed_while_idle_costs_nothing() {
    let (origin, _) = serve(Http::new(server().0)).await;
    let relay = Mock::start().await;
    let connecting = builder().connect(relay.url());
    let link = async || {
        let mut near = relay.accept().await;
        let mut far = tokio::net::TcpStream::connect(&origin["http://".len()..]).await.unwrap();
        let mut link = tokio::task::JoinSet::new();
        link.spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        link
    };
    let (client, mut first_link) = tokio::join!(connecting, link());
    let client = client.unwrap();
    for _ in 0..20 {
        client.call("add", json!({"a": 1, "b": 2})).await.unwrap();
    }
    assert!(relay.was_left_alone());

    first_link.shutdown().await;
    // Blocking, so that the runtime has not yet seen the socket close.
    std::thread::sleep(std::time::Duration::from_millis(20));
    tokio::join!(client.call("add", json!({"a": 1, "b": 2})), link()).0.unwrap();
}
