//! Upstreams that do what our own server never would. They are shell scripts.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use mcp_bridge::Remote;
use mcp_client::{Answer, Change, ClientCapabilities, Topics};
use mcp_server::{Group, Mount, RpcError};
use tokio::sync::Notify;

use crate::support::*;

/// An old server. `CASES` come first. Each has the message's `$id`, and `$line` is all of it.
const SERVER: &str = r#"
send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
reply() { send "\"id\":$id,\"result\":$1"; }
say() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$(printf %s "$1" | tr -d '"')\"}]}"; }
ask() { send '"id":"q","method":"elicitation/create","params":{"message":"?","requestedSchema":{"type":"object","properties":{}}}'; }
tools='{"tools":[{"name":"asking"},{"name":"other"}]}'
while read -r line; do
    id=${line#*\"id\":}; id=${id%%,*}
    case $line in
        CASES
        *'"initialize"'*) reply '{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{"subscribe":true}}}' ;;
        *tools/list*) reply "$tools" ;;
        *'"id":'*'"method":'*) reply '{}' ;;
    esac
done
"#;

fn scripted(name: &str, cases: &str) -> Remote {
    let remote = Remote::command(name, "sh").args(["-c", &SERVER.replace("CASES", cases)]);
    remote.client(|client| client.revision(OLD))
}

#[tokio::test]
async fn a_question_outlives_another_call_that_happened_to_carry_it() {
    // It asks for the first call once the second has begun, and ends that one on any read.
    let cases = r#"
        *'"asking"'*) asking=$id; send '"method":"notifications/progress","params":{"progressToken":'$id',"progress":1}' ;;
        *'"other"'*) other=$id; ask ;;
        *resources/list*) reply '{"resources":[{"uri":"x://a","name":"a"}]}' ;;
        *resources/read*) reply '{"contents":[{"uri":"x://a","text":""}]}'; id=$other; say done ;;
        *'"id":"q"'*) id=$asking; say "$line" ;;"#;
    let url = gateway(scripted("s", cases)).await;
    let (is_asked, times) = (Arc::new(Notify::new()), Arc::new(AtomicU32::new(0)));
    let tell = Arc::clone(&is_asked);
    let answer_the_second = move |_| {
        let is_first = times.fetch_add(1, Ordering::SeqCst) == 0;
        tell.notify_one();
        async move { if is_first { std::future::pending().await } else { Answer::decline() } }
    };
    let client = caller(OLD).on_form(answer_the_second).connect(&url).await.unwrap();

    let has_begun = Arc::new(Notify::new());
    let tell = Arc::clone(&has_begun);
    let asking = tokio::spawn(client.call("asking", ()).on_progress(move |_| tell.notify_one()));
    soon(has_begun.notified()).await;
    let other = tokio::spawn(client.call("other", ()));
    soon(is_asked.notified()).await;
    read(&client, "x://a").await.unwrap();
    assert_eq!(text_of(&other.await.unwrap().unwrap()), "done");
    let heard = text_of(&soon(asking).await.unwrap().unwrap());
    assert!(heard.contains("action:decline"), "{heard}");
}

#[tokio::test]
async fn a_clients_error_reaches_the_server_that_asked() {
    let cases = r#"*'"asking"'*) asking=$id; ask ;; *'"id":"q"'*) id=$asking; say "$line" ;;"#;
    let url = gateway(scripted("s", cases)).await;
    let refuse = |_| async { Err(RpcError::new(-1, "rejected").with_data(7.into())) };
    let client = caller(OLD).on_question(ClientCapabilities::FORMS, refuse);
    let heard = call(&client.connect(&url).await.unwrap(), "asking").await;
    assert!(heard.contains("error:{code:-1,message:rejected,data:7}"), "{heard}");
}

#[tokio::test]
async fn a_server_that_wants_the_roots_for_its_list_is_not_left_waiting() {
    let cases = r#"
        *tools/list*) listing=$id; send '"id":"q","method":"roots/list"' ;;
        *'"id":"q"'*) id=$listing; reply "$tools" ;;"#;
    let url = gateway(scripted("s", cases)).await;
    let client = caller(OLD).on_roots(|| async { Vec::new() }).connect(&url).await.unwrap();
    assert_eq!(soon(tool_names(&client)).await, ["asking", "other"]);
}

#[tokio::test]
async fn a_listed_resource_comes_before_the_template_of_another_server() {
    let reads = |name| {
        format!(r#"*resources/read*) reply '{{"contents":[{{"uri":"x://","text":"{name}"}}]}}' ;;"#)
    };
    let wide = r#"*templates/list*) reply '{"resourceTemplates":[{"uriTemplate":"x://{+path}","name":"a"}]}' ;;"#;
    let exact = r#"
        *tools/call*) send '"method":"notifications/resources/list_changed"'; say done ;;
        *resources/list*) reply '{"resources":[{"uri":"x://b/readme","name":"b"}]}' ;;
        *templates/list*) send "\"id\":$id,"'"error":{"code":-32603,"message":"none"}' ;;"#;
    let both = Group::new()
        .with(scripted("a", &(reads("a") + wide)).into_group())
        .with(scripted("b", &(reads("b") + exact)).prefixed("b_"));
    let client = connect(OLD, &gateway(both).await).await;
    assert_eq!(client.resources().await.unwrap().len(), 1);
    assert_eq!(read(&client, "x://b/readme").await.unwrap(), "b");
    assert_eq!(read(&client, "x://b/other").await.unwrap(), "a");

    let mut changes = client.subscribe(Topics::all_lists()).await.unwrap();
    call(&client, "b_other").await;
    soon(changes.next()).await.unwrap().unwrap();
    assert_eq!(read(&client, "x://b/readme").await.unwrap(), "b");
}

#[tokio::test]
async fn a_change_to_a_part_of_a_resource_reaches_its_subscriber() {
    let cases = r#"
        *tools/call*) send '"method":"notifications/resources/updated","params":{"uri":"x://a/part"}'; say done ;;"#;
    let client = connect(OLD, &gateway(scripted("s", cases)).await).await;
    let mut changes = client.subscribe(Topics::default().resource("x://a")).await.unwrap();
    call(&client, "other").await;
    assert_eq!(soon(changes.next()).await.unwrap().unwrap(), Change::Resource("x://a".into()));
}

#[tokio::test]
async fn a_server_that_never_answers_does_not_hold_up_the_reads_of_another() {
    let silent = scripted("silent", r#"*'"initialize"'*) ;;"#).into_group();
    let url = gateway(Group::new().with(silent).with(child(OLD).into_group())).await;
    assert_eq!(read(&connect(OLD, &url).await, "note://first").await.unwrap(), "the first");
}
