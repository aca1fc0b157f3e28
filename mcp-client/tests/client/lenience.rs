//! Messages as servers really write them.

use mcp_client::ErrorKind;
use serde_json::json;

use crate::support::{
    OLD, Seen, builder, mock::Mock, notification, response, script::Script, text, text_result,
};

const RESULT: &str =
    r#"{"content":[{"type":"text","text":"fine","annotations":null}],"isError":null}"#;

#[tokio::test]
async fn every_spelling_of_a_response_gives_the_same_result() {
    let spellings = [
        r#"{"jsonrpc":"2.0","id":ID,"result":RESULT}"#,
        r#"{"result":RESULT,"jsonrpc":"2.0","id":ID}"#,
        r#"{"jsonrpc": "2.0", "id": ID, "result": RESULT, "error": null}"#,
        r#"{"jsonrpc":"2.0","id":"ID","result":RESULT}"#,
        r#"{"jsonrpc":"2.0","id":ID.0,"result":RESULT}"#,
        r#"{"id":ID,"result":RESULT}"#,
        r#"[{"jsonrpc":"2.0","method":"notifications/x"},{"jsonrpc":"2.0","id":ID,"result":RESULT}]"#,
        "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":RESULT}\r",
        "\n\nServer ready\n{\"level\":30,\"id\":ID,\"error\":\"a log\"}\n[1]\n{\"id\":ID,\"result\":RESULT}",
        r#"Loading {weights}...{"jsonrpc":"2.0","id":ID,"result":RESULT}"#,
        "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32601,\"message\":\"?\"}}\n{\"id\":ID,\"result\":RESULT}",
        "{\"jsonrpc\":\"2.0\",\"id\":999,\"result\":{}}\n{\"id\":ID,\"result\":RESULT}",
    ];
    let (client, mut script) = Script::connect(builder(), OLD).await;
    for spelling in spellings {
        let call = tokio::spawn(client.call("x", ()));
        let id = script.expect("tools/call").await["id"].to_string();
        script.write(b"\xff\xfe not UTF-8\n").await;
        script.write(spelling.replace("ID", &id).replace("RESULT", RESULT) + "\n").await;
        assert_eq!(text(&call.await.unwrap().unwrap()), "fine", "{spelling}");
    }
}

#[tokio::test]
async fn a_log_line_that_holds_json_is_no_message() {
    let logs = [
        "REQUEST",
        "Received: REQUEST",
        r#"[debug] node replied {"jsonrpc":"2.0","id":ID,"result":{"block":7}}"#,
        r#"node replied {"jsonrpc":"2.0","id":ID,"error":{"code":-32601,"message":"no"}}"#,
        r#"Received: {"jsonrpc":"2.0","id":ID,"result":{"action":"accept","content":{}}}"#,
        r#"{"level":"info","id":ID,"result":{"rows":1}}"#,
    ];
    let (client, mut script) = Script::connect(builder(), OLD).await;
    for log in logs {
        let call = tokio::spawn(client.call("x", ()));
        let request = script.expect("tools/call").await;
        let log = log.replace("ID", &request["id"].to_string());
        script.write(log.replace("REQUEST", &request.to_string()) + "\n").await;
        script.expect_nothing().await;
        script.reply(&request, text_result("fine")).await;
        assert_eq!(text(&call.await.unwrap().unwrap()), "fine", "{log}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_complaint_without_an_id_fails_a_call_only_if_no_response_follows() {
    let complaint =
        json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32600, "message": "?"}});
    let (client, mut script) = Script::connect(builder(), OLD).await;
    for responds in [true, false] {
        let call = tokio::spawn(client.call("x", ()));
        let request = script.expect("tools/call").await;
        script.send(complaint.clone()).await;
        if responds {
            script.reply(&request, text_result("fine")).await;
        }
        let code = call.await.unwrap().err().map(|error| error.rpc().unwrap().code);
        assert_eq!(code, (!responds).then_some(-32600));
    }
}

#[tokio::test]
async fn what_go_leaves_out_is_empty_and_a_bad_hint_is_none() {
    let (client, mut script) = Script::connect(builder(), OLD).await;
    let call = tokio::spawn(client.call("x", ()));
    let empty_file = json!({"type": "resource", "resource": {"uri": "file:///empty"}});
    script.serve("tools/call", json!({"content": [{"type": "text"}, empty_file]})).await;
    let content = serde_json::to_value(call.await.unwrap().unwrap().content).unwrap();
    assert_eq!([&content[0]["text"], &content[1]["resource"]["text"]], ["", ""]);

    let tool = json!({"name": "a", "annotations": {"readOnlyHint": "yes", "idempotentHint": true}});
    let (tools, ()) = tokio::join!(client.tools(), async {
        script.serve("tools/list", json!({"tools": [tool]})).await;
    });
    let tools = tools.unwrap();
    assert_eq!((tools[0].hints.read_only, tools[0].hints.idempotent), (None, Some(true)));
}

#[tokio::test]
async fn a_response_that_cannot_be_read_fails_its_call_at_once_and_says_why() {
    let cases = [
        (
            r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"image"}]}}"#,
            "`data` is missing",
        ),
        (r#"{"jsonrpc": "2.0", "id": ID, "result": {"a": NaN}}"#, "not valid JSON"),
        (r#"{"id": ID, "jsonrpc": "2.0", "result": {"a": NaN}}"#, "not valid JSON"),
        (r#"{"jsonrpc": "2.0", "result": {"a": -Infinity}, "id": ID}"#, "not valid JSON"),
        (
            r#"working...{"jsonrpc":"2.0","id":ID,"error":{"code":1,"message":"no city"}}"#,
            "no city",
        ),
        (r#"{"jsonrpc":"2.0","id":ID}"#, "neither `result` nor `error`"),
        (r#"{"jsonrpc":"2.0","id":ID,"error":"boom"}"#, "boom"),
        (r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"garbled"}}"#, "garbled"),
    ];
    let (client, mut script) = Script::connect(builder(), OLD).await;
    for (spelling, cause) in cases {
        let call = tokio::spawn(client.call("x", ()));
        let id = script.expect("tools/call").await["id"].to_string();
        script.write(spelling.replace("ID", &id) + "\n").await;
        let error = call.await.unwrap().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// JavaScript's `slice` cuts emoji in half, and `JSON.stringify` writes what is left.
#[tokio::test]
async fn half_a_surrogate_pair_is_a_replacement_character() {
    let (client, mut script) = Script::connect(builder(), OLD).await;
    let call = tokio::spawn(client.call("x", ()));
    let id = script.expect("tools/call").await["id"].take();
    let block = r#"{"type":"text","text":"\udd8a \ud83e\udd8a \\ud83e \ud83e\ud83e"}"#;
    script
        .write(format!(
            "{{\"result\":{{\"content\":[{block}]}},\"jsonrpc\":\"2.0\",\"id\":{id}}}\n"
        ))
        .await;
    assert_eq!(text(&call.await.unwrap().unwrap()), "� 🦊 \\ud83e ��");
}

#[tokio::test]
async fn unknown_notifications_reach_their_callback_and_bad_ones_are_skipped() {
    let heard = Seen::default();
    let builder = builder().on_notification(heard.keeping(|it| format!("{it:?}")));
    let (_client, mut script) = Script::connect(builder, OLD).await;
    script.send(notification("notifications/progress", json!({"progress": "much"}))).await;
    script.send(notification("com.example/news", json!({"a": 1}))).await;
    script.expect_nothing().await;
    assert_eq!(heard.all(), [r#"Other { method: "com.example/news", params: {"a":1} }"#]);
}

#[tokio::test]
async fn an_event_stream_may_be_written_in_any_way_and_cut_anywhere() {
    let (client, mock) = Mock::in_session(builder()).await;
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..60 {
        let call = tokio::spawn(client.call("x", ()));
        let request = mock.expect("tools/call").await;
        let message = serde_json::to_string_pretty(&response(&request.body, text_result("é: 🦊")));
        let field = random.choice(["data:", "data: "]).unwrap();
        let mut lines = vec![": comment".to_owned(), "id: 1".into(), "data".into(), String::new()];
        lines.extend(["event: ping".into(), "data: {}".into(), String::new(), "retry: x".into()]);
        lines.extend(random.bool().then(|| "event: message".to_owned()));
        lines.extend(message.unwrap().lines().map(|line| format!("{field}{line}")));
        let ending = random.choice(["\n", "\r\n", "\r"]).unwrap();
        let start = random.choice(["", "\u{feff}"]).unwrap();
        let whole = format!("{start}{}{ending}{ending}", lines.join(ending));

        let mut stream = request.events("").await;
        stream.stream.get_ref().set_nodelay(true).unwrap();
        let mut rest = whole.as_bytes();
        while !rest.is_empty() && !call.is_finished() {
            let (piece, later) = rest.split_at(random.usize(1..=rest.len().min(9)));
            tokio::io::AsyncWriteExt::write_all(&mut stream.stream, piece).await.unwrap();
            tokio::task::yield_now().await;
            rest = later;
        }
        assert_eq!(text(&call.await.unwrap().unwrap()), "é: 🦊", "{whole:?}");
    }
}

#[tokio::test]
async fn a_page_that_is_no_response_is_quoted() {
    let (client, mock) = Mock::in_session(builder()).await;
    for (status, kind, may_have_run) in [
        (200, ErrorKind::Protocol, true),
        (502, ErrorKind::Http, true),
        (429, ErrorKind::Http, false),
    ] {
        let call = tokio::spawn(client.call("x", ()));
        mock.expect("tools/call").await.respond(status, "", "<h1>Try later</h1>").await;
        let error = call.await.unwrap().unwrap_err();
        assert_eq!((error.kind(), error.may_have_run()), (kind, may_have_run));
        assert!(error.to_string().contains("Try later"), "{error}");
        if may_have_run {
            mock.expect("notifications/cancelled").await.status(202).await;
        }
    }
}
