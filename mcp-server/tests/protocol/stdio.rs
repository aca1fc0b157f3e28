//! Lines on standard input and output. The server is this test program, run as a child process.

use std::{process::Stdio, time::Duration};

use mcp_server::{Arg, Caller, Ctx, Server, Tool, ToolError, Transport, stdio, tool, tools};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, Lines},
    process::{Child, Command},
    time::{sleep, timeout},
};

use crate::support::*;

const AS_CHILD: &str = "MCP_TEST_SERVE_STDIO";
const READY: &str = "the test harness has had its say";

/// Prints, and has a child process read and print.
#[tool]
fn noisy() -> Result<bool, ToolError> {
    println!("noise from the tool");
    Ok(std::process::Command::new("sh")
        .args(["-c", "cat; echo noise from its child"])
        .status()?
        .success())
}

/// Asks from a thread.
#[tool]
fn plain(ctx: &Ctx) -> Result<bool, ToolError> {
    Ok(tokio::runtime::Handle::current().block_on(ctx.confirm("sure", "Sure?"))?)
}

/// Reports without a pause.
#[tool]
async fn restless(ctx: &Ctx) {
    for step in 0_u32.. {
        ctx.progress(step.into(), None);
        tokio::task::yield_now().await;
    }
}

fn fixture() -> Server {
    let echo = Tool::with_args("echo", Arg::<String>::new("text"), |text, _| async { text });
    server()
        .limits(|all| all.message_bytes = 1 << 20)
        .mount(tools![noisy, plain, restless])
        .mount(echo)
        .mount(simple("slow", |_| sleep(Duration::from_millis(50))))
        .mount(hanger(&Counter::default()))
        .mount(asker(&Counter::default()))
}

fn spawn(input: impl Into<Stdio>, output: impl Into<Stdio>) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "stdio::serves_as_a_child_process", "--nocapture", "--quiet"]);
    command.env(AS_CHILD, "1").stdin(input).stdout(output).stderr(Stdio::piped());
    command.kill_on_drop(true).spawn().unwrap()
}

struct Parent {
    child: Child,
    input: Box<dyn AsyncWrite + Unpin>,
    output: Lines<BufReader<Box<dyn AsyncRead + Unpin>>>,
}

impl Parent {
    async fn new(
        child: Child,
        input: Box<dyn AsyncWrite + Unpin>,
        output: Box<dyn AsyncRead + Unpin>,
    ) -> Self {
        let mut parent = Self { child, input, output: BufReader::new(output).lines() };
        while parent.line().await.expect("the child starts") != READY {}
        parent
    }

    async fn piped() -> Self {
        let mut child = spawn(Stdio::piped(), Stdio::piped());
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Self::new(child, Box::new(input), Box::new(output)).await
    }

    async fn write(&mut self, text: &str) {
        timeout(PATIENCE, self.input.write_all(text.as_bytes())).await.unwrap().unwrap();
    }

    async fn send(&mut self, message: Value) {
        self.write(&format!("{message}\n")).await;
    }

    async fn line(&mut self) -> Option<String> {
        timeout(PATIENCE, self.output.next_line()).await.expect("a line comes").unwrap()
    }

    async fn next(&mut self) -> Value {
        serde_json::from_str(&self.line().await.expect("the output is open")).unwrap()
    }

    /// Ends the input, and returns the remaining messages and standard error once the child exits.
    async fn finish(mut self) -> (Vec<Value>, String) {
        self.input = Box::new(tokio::io::sink());
        let mut messages = Vec::new();
        while let Some(line) = self.line().await {
            messages.push(serde_json::from_str(&line).unwrap());
        }
        let ended = timeout(PATIENCE, self.child.wait_with_output()).await.unwrap().unwrap();
        let errors = String::from_utf8(ended.stderr).unwrap();
        assert!(ended.status.success() && !errors.contains("panicked"), "{errors}");
        (messages, errors)
    }
}

fn call(id: u64, tool: &str) -> Value {
    request(id, "tools/call", with_meta(json!({ "name": tool }), &can_be_asked()))
}

fn echo(id: u64, text: &str) -> Value {
    request(
        id,
        "tools/call",
        with_meta(json!({"name": "echo", "arguments": {"text": text}}), &json!({})),
    )
}

fn cancel(id: u64) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

#[test]
fn serves_as_a_child_process() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    if std::env::var_os(AS_CHILD).is_some() {
        println!("\n{READY}");
        return runtime.block_on(stdio::serve(fixture())).unwrap();
    }
    runtime.block_on(async {
        let mut parent = Parent::piped().await;
        parent.send(echo(1, "a\nb")).await;
        assert_eq!(text(&parent.next().await), "a\nb");
        assert!(parent.finish().await.0.is_empty());
    });
}

#[tokio::test]
async fn a_probe_does_not_fix_the_era() {
    let mut parent = Parent::piped().await;
    parent.send(request(1, "server/discover", with_meta(json!({}), &json!({})))).await;
    parent.send(json!({"jsonrpc": "2.0", "method": "notifications/stray"})).await;
    parent.send(request(2, "initialize", hello("2025-06-18", &json!({})))).await;
    parent.send(request(3, "tools/list", json!({}))).await;
    let (replies, _) = parent.finish().await;
    assert_eq!(replies[0]["result"]["supportedVersions"], json!(["2026-07-28"]));
    assert_eq!(replies[1]["result"]["protocolVersion"], "2025-06-18");
    assert_eq!(keys(&replies[2]["result"]), ["tools"]);
}

#[tokio::test]
async fn odd_lines_cost_only_themselves() {
    let mut parent = Parent::piped().await;
    let (long, too_long) = ("é".repeat(400_000), "x".repeat(3 << 20));
    parent.write(&format!("\u{feff}{}\r\n\r\n  \nnot JSON\n", echo(1, "one"))).await;
    assert_eq!(text(&parent.next().await), "one");
    assert_error(&parent.next().await, -32700, "JSON");
    parent.send(echo(2, &long)).await;
    assert!(text(&parent.next().await) == long);
    parent.send(echo(3, &too_long)).await;
    assert_error(&parent.next().await, -32600, "`message_bytes`");
    parent.write(&echo(4, "no line break").to_string()).await;
    let (replies, _) = parent.finish().await;
    assert_eq!(Vec::from_iter(replies.iter().map(text)), ["no line break"]);
}

#[cfg(unix)]
#[tokio::test]
async fn what_others_print_stays_out_of_the_protocol() {
    let mut parent = Parent::piped().await;
    parent.send(call(1, "noisy")).await;
    assert_eq!(text(&parent.next().await), "true");
    let (rest, errors) = parent.finish().await;
    assert!(rest.is_empty() && errors.contains("noise from the tool\nnoise from its child\n"));
}

#[tokio::test]
async fn a_quick_call_overtakes_a_slow_one() {
    let mut parent = Parent::piped().await;
    parent.send(call(1, "hang")).await;
    parent.send(echo(2, "quick")).await;
    assert_eq!(parent.next().await["id"], 2);
    parent.send(cancel(1)).await;
    assert!(parent.finish().await.0.is_empty());
}

#[tokio::test]
async fn a_call_that_never_stops_talking_can_be_cancelled() {
    let mut parent = Parent::piped().await;
    let mut restless = call(1, "restless");
    restless["params"]["_meta"]["progressToken"] = json!(1);
    parent.send(restless).await;
    assert_eq!(parent.next().await["method"], "notifications/progress");
    parent.send(cancel(1)).await;
    let (rest, _) = timeout(PATIENCE, parent.finish()).await.unwrap();
    assert!(rest.iter().all(|message| message.get("id").is_none()));
}

#[tokio::test]
async fn at_the_end_of_input_calls_are_answered_and_the_process_exits() {
    let mut parent = Parent::piped().await;
    let listen = with_meta(json!({"notifications": {}}), &json!({}));
    for (message, words) in [
        (request(0, "initialize", hello("2025-11-25", &can_be_asked())), "serverInfo"),
        (request(1, "tools/call", json!({"name": "ask"})), "elicitation/create"),
        (request(2, "tools/call", json!({"name": "plain"})), "elicitation/create"),
        (request(3, "subscriptions/listen", listen), "acknowledged"),
        (call(4, "plain"), "input_required"),
    ] {
        parent.send(message).await;
        assert!(parent.line().await.unwrap().contains(words));
    }
    parent.send(call(5, "slow")).await;
    let (rest, _) = parent.finish().await;
    let reply = |id: u64| rest.iter().find(|reply| reply["id"] == id).unwrap();
    assert!([1, 2].iter().all(|id| text(reply(*id)).contains("connection ended")));
    assert_eq!(reply(3)["result"]["resultType"], "complete");
    assert_eq!(text(reply(5)), "Done.");
}

#[cfg(unix)]
#[tokio::test]
async fn one_socket_can_be_both_streams() {
    use std::os::{fd::OwnedFd, unix::net::UnixStream};
    let (ours, theirs) = UnixStream::pair().unwrap();
    let child = spawn(OwnedFd::from(theirs.try_clone().unwrap()), OwnedFd::from(theirs));
    ours.set_nonblocking(true).unwrap();
    let (output, input) = tokio::net::UnixStream::from_std(ours).unwrap().into_split();
    let mut parent = Parent::new(child, Box::new(input), Box::new(output)).await;
    parent.send(echo(1, "through a socket")).await;
    assert_eq!(text(&parent.next().await), "through a socket");
    assert!(parent.finish().await.0.is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn files_can_be_the_streams() {
    use std::fs::{self, File};
    let path =
        |name| format!("{}/stdio-{}.{name}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    fs::write(path("in"), format!("{}\n{}\n", call(1, "slow"), echo(2, "from a file"))).unwrap();
    let mut child = spawn(File::open(path("in")).unwrap(), File::create(path("out")).unwrap());
    assert!(timeout(PATIENCE, child.wait()).await.unwrap().unwrap().success());
    let written = fs::read_to_string(path("out")).unwrap();
    ["in", "out"].into_iter().for_each(|name| fs::remove_file(path(name)).unwrap());
    let lines = written.split_once(READY).unwrap().1.trim().lines();
    let replies: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut texts = Vec::from_iter(replies.iter().map(text));
    texts.sort_unstable();
    assert_eq!(texts, ["Done.", "from a file"]);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_does_not_read_holds_the_server_back() {
    const CALLS: usize = 40;
    let runs = Counter::default();
    let counted = runs.clone();
    let server = server().mount(simple("big", move |_| {
        counted.add();
        async { "x".repeat(1 << 20) }
    }));
    let input = format!("{}\n", call(1, "big")).repeat(CALLS);
    let (mut ours, theirs) = tokio::io::duplex(1 << 16);
    let serving =
        stdio::serve_streams(server, Caller::new(Transport::Stdio), input.as_bytes(), theirs);
    let reading = async {
        sleep(SECOND).await;
        assert!((1..=5).contains(&runs.get()), "{} calls ran", runs.get());
        let mut output = Vec::new();
        ours.read_to_end(&mut output).await.unwrap()
    };
    let (served, bytes) = tokio::join!(serving, reading);
    served.unwrap();
    assert_eq!((runs.get(), bytes >> 20), (CALLS, CALLS));
}

#[tokio::test]
async fn a_client_that_has_gone_is_no_error() {
    let (input, (ours, theirs)) = (format!("{}\n", echo(1, "unread")), tokio::io::duplex(16));
    drop(ours);
    stdio::serve_streams(fixture(), Caller::new(Transport::Stdio), input.as_bytes(), theirs)
        .await
        .unwrap();
}

#[tokio::test]
async fn lines_are_the_same_however_the_input_is_cut() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let (mut input, mut expected) = (String::new(), Vec::new());
        for id in 0..random.u64(1..10) {
            let line =
                request(id, "ping", json!({"pad": "x".repeat(random.usize(..120))})).to_string();
            expected.push(if line.len() > 100 { Value::Null } else { json!(id) });
            input += &["\n".repeat(random.usize(1..3)), line].concat();
        }
        input += &"\n".repeat(random.usize(..2));
        let ((mut ours, theirs), mut output) =
            (tokio::io::duplex(random.usize(1..300)), Vec::new());
        let server = server().limits(|all| all.message_bytes = 100);
        let serving =
            stdio::serve_streams(server, Caller::new(Transport::Stdio), theirs, &mut output);
        tokio::try_join!(serving, async move { ours.write_all(input.as_bytes()).await }).unwrap();
        let replies = serde_json::Deserializer::from_slice(&output).into_iter::<Value>();
        assert_eq!(Vec::from_iter(replies.map(|reply| reply.unwrap()["id"].take())), expected);
    }
}
