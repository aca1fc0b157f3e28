//! `--config`.

use std::{env, fs};

use serde_json::{Value, json};

use crate::{
    command::{bridge, run},
    fixture,
    support::*,
};

fn fixture_entry() -> String {
    let (program, arguments) =
        (json!(env::current_exe().unwrap()), json!(fixture::CHILD_ARGUMENTS));
    format!(r#""command": {program}, "args": {arguments}"#)
}

#[tokio::test]
async fn it_reads_the_file_of_vs_code() {
    let folder = tempfile::tempdir().unwrap();
    let workspace = folder.path().canonicalize().unwrap();
    let path = workspace.join(".vscode/mcp.json");
    fs::create_dir(workspace.join(".vscode")).unwrap();
    fs::write(workspace.join(".env"), "# secrets\r\nFROM_FILE=\"a b\"\r\nPORT=1\r\n").unwrap();
    let text = r#"{
      // The team's servers.
      "inputs": [{"id": "team-name", "type": "promptString"}, {"id": "path", "default": "/srv"}, {"id": "unused", "default": []}],
      "editor.fontSize": 12, "editor.fontSize": 14,
      "servers": {
        "my files": {
          "type": "stdio", FIXTURE, "envFile": ".env",
          "env": {"PORT": 8080, "MCP_OWN": "${env:GIVEN}/${ABSENT:-else}", "ROOT": "${input:path}", "NONE": null,},
          "disabledTools": ["crash"],
        },
        /* not today */ "off": {"command": "${ABSENT}", "disabled": true},
        "web": {"type": "sse", "url": "${WEB}", "headers": {"X-Team": "${input:team-name}"}},
        "bridge": {"command": "mcp-bridge", "args": ["serve", "--config", "${workspaceFolder}/.vscode/mcp.json"]},
        "relative": {"command": "mcp-bridge", "args": ["serve", "--config=.vscode/mcp.json"], "cwd": "absent"},
      },
    }"#;
    let text = text.replace("FIXTURE", &fixture_entry()).replace('\n', "\r\n");
    fs::write(&path, format!("\u{feff}{text}")).unwrap();

    let mut command = bridge(&["serve", "--config", path.to_str().unwrap()]);
    command
        .env("GIVEN", "${NOT_AGAIN}")
        .env("TEAM_NAME", "red")
        .env("WEB", fixture_url("web").await);
    let client = caller(OLD).spawn(command).await.unwrap();
    let names = tool_names(&client).await;
    assert!(names.iter().all(|name| name.starts_with("my_files_") || name.starts_with("web_")));
    assert!(names.contains(&"web_crash".into()) && !names.contains(&"my_files_crash".into()));

    let origin = async |tool| client.call(tool, ()).structured::<Value>().await.unwrap();
    let files = origin("my_files_origin").await;
    assert_eq!(files["folder"], json!(workspace));
    assert_eq!(files["variables"]["PORT"], "8080");
    assert_eq!(files["variables"]["ROOT"], "/srv");
    assert_eq!(files["variables"]["FROM_FILE"], "a b");
    assert_eq!(files["variables"]["MCP_OWN"], "${NOT_AGAIN}/else");
    assert_eq!(origin("web_origin").await["team"], "red");
}

#[tokio::test]
async fn a_single_server_has_no_prefix_and_its_file_may_be_utf_16() {
    let folder = tempfile::tempdir().unwrap();
    let text = format!("\u{feff}{{\"mcpServers\": {{\"one\": {{{}}}}}}}", fixture_entry());
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path().join("c.json"), bytes).unwrap();
    let mut command = bridge(&["serve", "--config", "c.json"]);
    command.current_dir(&folder);
    assert_eq!(call(&caller(NEW).spawn(command).await.unwrap(), "dropped").await, "0");
}

#[tokio::test]
async fn a_mistake_names_the_file_the_place_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        (r#""a": {"command": "x" "args": []}"#, "c.json:2:"),
        (
            r#""a": {"command": "x", "args": "-y z"}"#,
            "c.json:2:31: mcpServers.a.args: expected a list",
        ),
        (r#""a": {"command": "x", "args": [{}]}"#, "mcpServers.a.args[0]: expected a string"),
        (
            r#""a": {"command": "${ABSENT}"}"#,
            "c.json:2:18: mcpServers.a.command: the environment variable ABSENT is not set",
        ),
        (r#""a": {"command": "${input:api-key}"}"#, "set the environment variable API_KEY"),
        (r#""a": {"command": "${command:pick}"}"#, "is not known"),
        (r#""a": {"command": "C:\Users\x"}"#, "c.json:2:"),
        (r#""a": {"command": "x\u0000"}"#, "NUL"),
        (r#""a": {"command": "x", "cwd": "absent"}"#, "absent is not a folder"),
        (r#""a": {}"#, "needs `command` or `url`"),
        (r#""a": {"command": "x", "url": "http://h"}"#, "has more"),
        (r#""a": {"command": "x", "type": "http"}"#, "needs `url`"),
        (r#""a": {"command": "x", "Disabled": true}"#, "write this key as `disabled`"),
        (r#""a": {"url": "localhost:3000"}"#, "mcpServers.a.url: a URL starts with"),
        (r#""a": {"url": "http://h", "headers": {"A": "b\nc"}}"#, "has a line break"),
        (r#""a": {"command": "x"}, "a": {"command": "y"}"#, "stands twice"),
        (r#""a b": {"command": "x"}, "a.b": {"command": "y"}"#, "prefix `a_b_`"),
        ("", "there is no server"),
    ];
    for (servers, expected) in cases {
        fs::write(folder.path().join("c.json"), format!("{{\"mcpServers\": {{\n{servers}\n}}}}"))
            .unwrap();
        let (status, said) =
            run(bridge(&["serve", "--config", "c.json"]).current_dir(&folder)).await;
        assert!(
            status == 2 && said.contains("c.json:") && said.contains(expected),
            "{servers}: {said}"
        );
    }
}

#[tokio::test]
async fn a_damaged_file_is_read_or_refused_and_never_a_crash() {
    let folder = tempfile::tempdir().unwrap();
    let sample = r#"{"servers": {"é": {"command": "x", "args": ["${A:-ü}"], "env": {"B": 1}}, /**/ "b": {"url": "http://h"}}}"#;
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..60 {
        let mut letters: Vec<char> = sample.chars().collect();
        let at = random.usize(..letters.len());
        match random.u8(..3) {
            0 => letters.truncate(at),
            1 => drop(letters.remove(at)),
            _ => letters
                .insert(at, random.choice("\"{}[]$:,\\\n€".chars().collect::<Vec<_>>()).unwrap()),
        }
        let text = String::from_iter(letters);
        fs::write(folder.path().join("c.json"), &text).unwrap();
        let mut command = bridge(&["serve", "--lazy", "--config", "c.json"]);
        let (status, said) = run(command.current_dir(&folder)).await;
        assert!(status == 0 || (status == 2 && said.contains("c.json")), "{text}: {said}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_variable_of_the_childs_own_is_left_for_it_to_replace() {
    let folder = tempfile::tempdir().unwrap();
    let script = format!("exec ${{PROGRAM}} {}", fixture::CHILD_ARGUMENTS.join(" "));
    let own = json!({"PROGRAM": env::current_exe().unwrap()});
    let file = json!({"mcpServers": {"a": {"command": "sh", "args": ["-c", script], "env": own}}});
    fs::write(folder.path().join("c.json"), file.to_string()).unwrap();
    let mut command = bridge(&["serve", "--config", "c.json"]);
    command.current_dir(&folder);
    assert_eq!(call(&caller(NEW).spawn(command).await.unwrap(), "dropped").await, "0");
}
