//! `cargo xtask conformance`: the official suite, judged more strictly than it judges itself.
//!
//! The suite's exit status ignores warnings, skipped checks and the scenarios that it does not score.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::clients::Node;
use crate::process::{self, Running, workspace_root};

/// How many scenarios the pinned suite has for servers, scored or not.
const SCENARIOS: [(&str, usize); 2] = [("2025-11-25", 33), ("2026-07-28", 50)];

/// This check is a placeholder in the suite: it reports a skip without contacting the server.
const PLACEHOLDER: &str = "tasks-status-notifications";

/// This check only informs, and does not fail, when the fixture gives it nothing to test.
const RESUMPTION: &str = "server-sse-disconnect-resume";

pub fn run() -> Result<()> {
    let node = Node::install()?;
    let fixture = process::build_example("conformance")?;
    let results = workspace_root().join("target/conformance");
    process::empty_directory(&results)?;
    let server_log = File::create(results.join("server.log"))?;
    let (_server, address) = Running::serve(Command::new(fixture).stderr(server_log))?;

    let mut faults = Vec::new();
    for (revision, expected) in SCENARIOS {
        let folder = results.join(revision);
        let log = File::create(results.join(format!("{revision}.log")))?;
        let mut suite = node.program("conformance");
        suite.args(["server", "--url", &format!("http://{address}/mcp")]);
        suite.args(["--requirements", revision, "--output-dir"]).arg(&folder);
        let status = suite.stdout(log).status()?;
        if !status.success() {
            faults.push(format!("{revision}: the suite ended with {status}"));
        }
        let (mut passed, mut successes) = (0, 0);
        for scenario in fs::read_dir(&folder)? {
            let scenario = scenario?;
            let checks = read_checks(&scenario.path())?;
            let found = faults_in(&checks);
            passed += usize::from(found.is_empty());
            successes += checks.iter().filter(|check| check["status"] == "SUCCESS").count();
            let name = scenario.file_name();
            faults.extend(
                found.iter().map(|fault| format!("{revision} {}: {fault}", name.display())),
            );
        }
        println!("{revision}: {passed} of {expected} scenarios pass, with {successes} checks");
        if passed != expected {
            faults.push(format!("{revision}: {passed} scenarios pass, not {expected}"));
        }
    }
    ensure!(faults.is_empty(), "{}\nThe logs are in {}", faults.join("\n"), results.display());
    Ok(())
}

fn read_checks(scenario: &Path) -> Result<Vec<Value>> {
    let path = scenario.join("checks.json");
    let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(serde_json::from_slice(&text)?)
}

/// What keeps one scenario from passing.
fn faults_in(checks: &[Value]) -> Vec<String> {
    let mut faults = Vec::new();
    let mut has_verdict = false;
    for check in checks {
        match check["status"].as_str() {
            Some("INFO") if check["id"] != RESUMPTION => {}
            Some("SUCCESS") => has_verdict = true,
            Some("SKIPPED") if check["id"] == PLACEHOLDER => has_verdict = true,
            _ => faults
                .push(format!("{} {} {}", check["status"], check["id"], check["errorMessage"])),
        }
    }
    if !has_verdict {
        faults.push("no check succeeded".into());
    }
    faults
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_successes_pass() {
        let check = |status| json!({"id": "some-check", "status": status});
        assert!(faults_in(&[check("SUCCESS"), check("INFO")]).is_empty());
        for status in ["FAILURE", "WARNING", "SKIPPED", "UNHEARD_OF"] {
            assert_eq!(faults_in(&[check("SUCCESS"), check(status)]).len(), 1, "{status}");
        }
        assert_eq!(faults_in(&[check("INFO")]), ["no check succeeded"]);
    }
}
