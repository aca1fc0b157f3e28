//! Servers that run as child processes, and misbehave. They are shell scripts.

use std::{process::Command, time::Duration};

use mcp_client::{Client, ClientBuilder, Error, ErrorKind};

use crate::support::{OLD, Seen, builder, eventually, limited, soon, text, this_test_again};

/// An old server. The tests replace `probe`, `call` and `finish`. Each has the request's `$id`.
const SERVER: &str = r#"
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
say() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
probe() { reply '{}'; }
call() { say "$$"; }
finish() { :; }
CHANGES
while read -r line; do
    id=${line#*\"id\":}; id=${id%%,*}
    case $line in
        *server/discover*) probe ;;
        *'"initialize"'*) reply '{"protocolVersion":"2025-11-25","capabilities":{}}' ;;
        *'"crash"'*) echo 'out of memory' >&2; exit 7 ;;
        *tools/call*) call ;;
    esac
done
finish
"#;

/// It ignores SIGTERM and the end of its input, and so does a process that it has started.
const STUBBORN: &str = r#"trap '' TERM; sleep 100 & call() { say "$$ $!"; }; finish() { wait; }"#;

async fn spawn(builder: ClientBuilder, changes: &str) -> Result<Client, Error> {
    let mut command = Command::new("sh");
    command.args(["-c", &SERVER.replace("CHANGES", changes)]);
    soon(builder.spawn(command)).await
}

fn impatient() -> ClientBuilder {
    limited(|limits| limits.close_time = Duration::from_millis(100))
}

async fn process_ids(client: &Client) -> String {
    text(&soon(client.call("x", ())).await.unwrap())
}

/// Whether none of these processes runs. A zombie does not.
fn have_ended(ids: &str) -> bool {
    ids.split_whitespace().all(|id| {
        if cfg!(target_os = "linux") {
            let stat = std::fs::read_to_string(format!("/proc/{id}/stat"));
            return !stat.is_ok_and(|stat| !stat.contains(") Z "));
        }
        !Command::new("kill").args(["-0", id]).output().unwrap().status.success()
    })
}

#[tokio::test]
async fn a_child_that_the_probe_kills_or_spoils_is_started_again_without_one() {
    let refuse_all =
        r#"reply() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":1,"message":""}}\n' $id; }"#;
    let probes = [
        "exit 1".to_owned(),
        "read -r _; exit 1".into(),
        format!("{refuse_all}; reply"),
        "sleep 100".into(),
    ];
    for probe in probes {
        let builder = limited(|limits| {
            limits.probe_time = Duration::from_millis(100);
            limits.close_time = Duration::from_millis(100);
            limits.silence = Duration::from_secs(2);
        });
        let client = spawn(builder, &format!("probe() {{ {probe}; }}")).await.unwrap();
        assert_eq!(client.revision(), OLD);
        process_ids(&client).await;
    }
}

#[tokio::test]
async fn printing_and_flooding_cost_nothing() {
    let lines = Seen::default();
    let builder = builder().on_stderr({
        let lines = lines.clone();
        move |line| lines.push(format!("{line:.20}"))
    });
    let noisy = r#"echo Welcome; call() { head -c 3000000 /dev/zero | tr '\0' x >&2; printf 'Working...'; say ok; }"#;
    let client = spawn(builder, noisy).await.unwrap();
    assert_eq!(process_ids(&client).await, "ok");
    eventually(|| {
        ["Welcome", "Working..."].iter().all(|line| lines.all().contains(&line.to_string()))
    })
    .await;

    let error = client.call("crash", ()).await.unwrap_err();
    let stderr = error.stderr().unwrap();
    assert!(stderr.len() <= 4096 && stderr.ends_with("out of memory"), "{stderr}");
}

#[tokio::test]
async fn a_crash_costs_its_call_a_clear_error_and_the_next_call_a_new_child() {
    // The process in the background keeps the pipes open.
    for changes in ["", "sleep 100 &"] {
        let client = spawn(builder(), changes).await.unwrap();
        let first = process_ids(&client).await;
        let error = soon(client.call("crash", ())).await.unwrap_err();
        assert_eq!((error.kind(), error.may_have_run()), (ErrorKind::Disconnected, true));
        let message = error.to_string();
        assert!(
            message.contains("exit status: 7") && message.contains("out of memory"),
            "{message}"
        );
        assert_ne!(process_ids(&client).await, first);
    }
}

#[tokio::test]
async fn a_child_that_cannot_start_says_why() {
    let error = builder().spawn(Command::new("/no/such/server")).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Connect && error.to_string().contains("/no/such/server"));

    let error = spawn(builder(), "echo 'API_KEY is not set' >&2; exit 2").await.unwrap_err();
    assert_eq!(error.stderr(), Some("API_KEY is not set"));
    assert!(!error.may_have_run());

    let builder = impatient().timeout(Duration::from_secs(1));
    let error = spawn(builder, "printf 'Password: ' >&2; sleep 100").await.unwrap_err();
    assert_eq!((error.kind(), error.stderr()), (ErrorKind::Timeout, Some("Password:")));
}

#[tokio::test]
async fn a_child_gets_to_finish_when_its_input_ends() {
    let lines = Seen::default();
    let builder = builder().on_stderr({
        let lines = lines.clone();
        move |line| lines.push(line.to_owned())
    });
    let client = spawn(builder, "finish() { sleep 0.7; echo saved >&2; }").await.unwrap();
    client.close().await;
    assert_eq!(lines.all(), ["saved"]);
}

#[tokio::test]
async fn a_server_behind_a_launcher_gets_to_finish_when_it_is_asked_to_exit() {
    let lines = Seen::default();
    let builder = limited(|limits| limits.close_time = Duration::from_secs(1)).on_stderr({
        let lines = lines.clone();
        move |line| lines.push(line.to_owned())
    });
    let saving = "trap 'sleep 0.1; echo saved >&2; exit' TERM; finish() { sleep 100 & wait; }";
    let mut launcher = Command::new("sh");
    launcher.args(["-c", r#"sh -c "$0"; exit $?"#, &SERVER.replace("CHANGES", saving)]);
    soon(builder.spawn(launcher)).await.unwrap().close().await;
    assert_eq!(lines.all(), ["saved"]);
}

#[tokio::test]
async fn a_stubborn_child_and_its_own_end_with_close_or_drop() {
    for closes in [true, false] {
        let client = spawn(impatient(), STUBBORN).await.unwrap();
        let ids = process_ids(&client).await;
        assert!(!have_ended(&ids));
        if closes {
            soon(client.close()).await;
            assert!(have_ended(ids.split(' ').next().unwrap()));
        } else {
            drop(client);
        }
        eventually(|| have_ended(&ids)).await;
    }
}

#[test]
fn they_end_with_the_runtime() {
    let runtime = || tokio::runtime::Runtime::new().unwrap();
    let (_client, ids) = runtime().block_on(async {
        let client = spawn(builder(), STUBBORN).await.unwrap();
        let ids = process_ids(&client).await;
        (client, ids)
    });
    runtime().block_on(eventually(|| have_ended(&ids)));
}

#[tokio::test]
async fn they_end_with_a_process_that_runs_no_destructors() {
    if std::env::var_os("EXIT_AT_ONCE").is_some() {
        let client = spawn(impatient(), STUBBORN).await.unwrap();
        eprint!("{}", process_ids(&client).await);
        std::process::exit(0);
    }
    let output = this_test_again().arg("--nocapture").env("EXIT_AT_ONCE", "1").output().await;
    let ids = String::from_utf8(output.unwrap().stderr).unwrap();
    assert_eq!(ids.split(' ').filter_map(|id| id.parse::<u32>().ok()).count(), 2, "{ids}");
    eventually(|| have_ended(&ids)).await;
}
