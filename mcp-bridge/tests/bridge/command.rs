//! The program, as a user runs it.

use std::{
    env, fs,
    process::{Output, Stdio},
};

use mcp_client::{Answer, Client};
use mcp_server::{Group, Profile, Revision, Server, Tool, catalog::Catalog};
use mcp_transport_http::Http;
use serde_json::{Value, json};
use tokio::{
    net::{TcpListener, TcpStream},
    process::{Child, Command},
};

use crate::{fixture, support::*};

pub fn bridge(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-bridge"));
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    command
}

fn with_fixture(arguments: &[&str]) -> Command {
    let mut command = bridge(arguments);
    command.arg("--").arg(env::current_exe().unwrap()).args(fixture::CHILD_ARGUMENTS);
    command
}

/// The exit status, and both outputs.
pub async fn run(command: &mut Command) -> (i32, String) {
    let Output { status, stdout, stderr } = soon(command.output()).await.unwrap();
    (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

async fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().to_string()
}

async fn listening(command: &mut Command, address: &str) -> Child {
    let child = command.stderr(Stdio::null()).spawn().unwrap();
    until(async || TcpStream::connect(address).await.is_ok()).await;
    child
}

#[tokio::test]
async fn on_stdio_it_stands_in_for_a_url() {
    let url = fixture_url("fixture").await;
    for revision in [OLD, NEW] {
        let mut command = bridge(&["serve", "--header", "X-Team: ${TEAM}", &url]);
        command.env("TEAM", "red");
        let client = caller(revision).on_form(|_| async { Answer::agree() });
        let client = client.spawn(command).await.unwrap();
        assert_eq!(client.server().info.as_ref().unwrap().name, "fixture");
        assert_eq!(client.server().instructions.as_deref(), Some("Be brief."));
        assert_eq!(origin(&client).await["team"], "red");
        assert_eq!(call(&client, "confirm").await, "true");
    }
}

#[tokio::test]
async fn a_key_is_required_and_no_setting_of_the_bridge_reaches_its_child() {
    let address = free_address().await;
    let mut command = with_fixture(&["serve", "--http", &address]);
    command
        .env("MCP_BRIDGE_KEY", "sesame\n")
        .env("MCP_SECRET", "0123456789abcdef")
        .env("KEPT", "yes");
    let _bridge = listening(&mut command, &address).await;

    let url = format!("http://{address}/mcp");
    assert_eq!(caller(NEW).connect(&url).await.unwrap_err().status(), Some(401));
    assert_eq!(
        caller(NEW).bearer_token("sesam").connect(&url).await.unwrap_err().status(),
        Some(401)
    );
    let origin = origin(&caller(NEW).bearer_token("sesame").connect(&url).await.unwrap()).await;
    let variables = origin["variables"].as_object().unwrap();
    assert_eq!(variables["KEPT"], "yes");
    assert!(!variables.keys().any(|name| name.starts_with("MCP_")));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn sigterm_ends_it_and_its_children() {
    let address = free_address().await;
    let mut bridge = listening(&mut with_fixture(&["serve", "--http", &address]), &address).await;
    let client = connect(NEW, &format!("http://{address}/mcp")).await;
    let child = format!("/proc/{}", process_of(&client).await);
    let kill = format!("kill {}", bridge.id().unwrap());
    assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
    assert!(soon(bridge.wait()).await.unwrap().success());
    assert!(!fs::exists(child).unwrap());
}

#[tokio::test]
async fn it_refuses_to_open_a_command_or_credentials_to_a_network() {
    let (status, said) = run(&mut with_fixture(&["serve", "--http", "0.0.0.0:0"])).await;
    assert!(status == 2 && said.contains("--allow-anonymous"), "{said}");
    let with_token = ["serve", "--http", "[::]:0", "-H", "A: b", "http://127.0.0.1:9/"];
    let with_key = ["serve", "--http", "[::]:0", "http://127.0.0.1:9/?api_key=a"];
    for arguments in [&with_token[..], &with_key] {
        let (status, said) = run(&mut bridge(arguments)).await;
        assert!(status == 2 && said.contains("credentials"), "{said}");
    }
    let (status, said) =
        run(with_fixture(&["serve", "--http", "0"]).env("MCP_BRIDGE_KEY", "")).await;
    assert!(status == 2 && said.contains("is empty"), "{said}");
}

#[tokio::test]
async fn catalog_lint_and_diff_have_exit_statuses_for_ci() {
    let folder = tempfile::tempdir().unwrap();
    let printed = with_fixture(&["catalog"]).output().await.unwrap();
    assert!(printed.status.success());
    let catalog = String::from_utf8(printed.stdout).unwrap();
    let own = Catalog::new(&fixture::server("fixture"), Revision::LATEST, Profile::Portable);
    assert_eq!(catalog.parse::<Catalog>().unwrap().as_json()["tools"], own.as_json()["tools"]);

    let mut fewer: Value = serde_json::from_str(&catalog).unwrap();
    for list in ["tools", "prompts", "resources", "resourceTemplates"] {
        fewer[list] = Value::Array(Vec::new());
    }
    fs::write(folder.path().join("all.json"), format!("\u{feff}{catalog}")).unwrap();
    fs::write(folder.path().join("none.json"), fewer.to_string()).unwrap();
    fs::write(folder.path().join("other.json"), "{}").unwrap();
    let url = fixture_url("fixture").await;
    let cases: [(&[&str], i32, &str); 9] = [
        (&["diff", "all.json", "all.json"], 0, ""),
        (&["diff", "all.json", &url], 0, ""),
        (&["diff", "none.json", "all.json"], 0, "safe: tool `origin`"),
        (&["diff", "all.json", "none.json"], 1, "breaking: tool `origin`: removed"),
        (&["diff", "all.json", "absent.json"], 2, "absent.json"),
        (&["diff", "other.json", "all.json"], 2, "other.json is no catalog"),
        (&["lint", "none.json"], 0, ""),
        (&["lint", &url], 1, "tool `origin`: has no description"),
        (&["catalog", "--", "/no/such/program"], 2, "cannot start"),
    ];
    for (arguments, expected, text) in cases {
        let (status, said) = run(bridge(arguments).current_dir(&folder)).await;
        assert!(status == expected && said.contains(text), "{arguments:?}: {status} {said}");
    }
}

/// Runs the commands of the manual, with an old server and a free port in place of its own.
#[tokio::test]
async fn the_move_from_sse_works_as_the_manual_shows_it() {
    let manual = fs::read_to_string("../docs/from-sse.md").unwrap();
    let only_sse = Http::new(fixture::server("fixture"))
        .without(mcp_transport_http::Generation::Streamable2025)
        .without(mcp_transport_http::Generation::Streamable2026);
    let old_server = listen(only_sse).await;
    let lines: Vec<_> =
        manual.lines().filter_map(|line| line.strip_prefix("mcp-bridge ")).collect();
    let [serve, catalog, diff] = lines[..] else { panic!("the manual has {lines:?}") };
    let (folder, address) = (tempfile::tempdir().unwrap(), free_address().await);
    let shell = |line: &str| {
        let line =
            line.replace("http://127.0.0.1:9000", &old_server).replace("127.0.0.1:8931", &address);
        let (words, file) =
            line.split_once(" > ").map_or((&*line, None), |(words, file)| (words, Some(file)));
        let mut command = bridge(&words.split(' ').collect::<Vec<_>>());
        if let Some(file) = file {
            command.stdout(fs::File::create(folder.path().join(file)).unwrap());
        }
        command.current_dir(&folder);
        command
    };
    let _bridge = listening(&mut shell(serve), &address).await;
    for line in [catalog, diff] {
        assert!(soon(shell(line).status()).await.unwrap().success(), "{line}");
    }
    for (revision, path) in [(Revision::V2024_11_05, "sse"), (OLD, "mcp"), (NEW, "mcp")] {
        let client: Client = connect(revision, &format!("http://{address}/{path}")).await;
        assert_eq!(call(&client, "dropped").await, "0");
    }
}

#[tokio::test]
async fn lint_names_what_hosts_refuse_in_foreign_schemas_and_the_profile_mends_them() {
    let properties = json!({
        "linked": {"$ref": "#/$defs/text"},
        "list": {"type": "array"},
        "either": {"type": ["string", "null"]},
        "anything": true,
        "blank": {},
        "count": {"type": "integer", "format": "uint32", "exclusiveMinimum": 0},
        "tags": {"type": "array", "items": {"const": "a"}},
    });
    let awkward = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": properties,
        "additionalProperties": false,
        "$defs": {"text": {"type": "string"}},
    });
    let union = json!({"oneOf": [{"type": "object", "properties": {"a": {"type": "string"}}}]});
    let schemas =
        [("awkward", awkward), ("union", union), ("bare.name", json!({"type": "object"}))];
    let tool =
        |(name, schema)| Tool::from_schema(name, schema, |_: Value, _| async { "" }).unchecked();
    let server =
        Server::new("foreign", "1.0.0").mount(schemas.into_iter().map(tool).collect::<Group>());
    let url = listen(Http::new(server)).await + "/mcp";

    let (status, said) = run(&mut bridge(&["lint", &url])).await;
    assert_eq!(status, 1);
    for expected in [
        "`awkward`: each dialect",
        "`awkward`: Gemini refuses `additionalProperties`",
        "`linked`: Gemini refuses `$ref`",
        "`list`: OpenAI's API and VS Code refuse an array",
        "`either`: Gemini refuses a list",
        "`anything`: the TypeScript SDK refuses a boolean",
        "`blank`: Claude Code sends a string",
        "`count`: hosts that check with Ajv",
        "`count`: Gemini refuses `exclusiveMinimum`",
        "`tags[]`: Gemini refuses `const`",
        "`union`: the TypeScript SDK refuses an input schema",
        "`union`: the APIs of Anthropic and OpenAI refuse `oneOf`",
        "`bare.name`: the APIs of Anthropic and OpenAI take names",
        "`bare.name`: OpenAI's API refuses an input schema without `properties`",
    ] {
        assert!(said.contains(expected), "{expected} is not in:\n{said}");
    }
    let (_, said) = run(&mut bridge(&["lint", "--profile", "portable", &url])).await;
    assert!(said.contains("take names") && !said.contains("mends that"), "{said}");
}

#[tokio::test]
async fn lint_names_what_is_no_json_schema() {
    let properties = json!({"a": {"type": "str", "required": true}, "b": {"properties": []}});
    let schema = json!({"type": "object", "properties": properties});
    let tool = Tool::from_schema("sloppy", schema, |_: Value, _| async { "" }).unchecked();
    let url = listen(Http::new(Server::new("foreign", "1.0.0").mount(tool))).await + "/mcp";
    let (_, said) = run(&mut bridge(&["lint", &url])).await;
    for expected in ["`a`: JSON Schema has no type `str`", "`a`: `required`", "`b`: `properties`"] {
        assert!(said.contains(expected), "{expected} is not in:\n{said}");
    }
}
