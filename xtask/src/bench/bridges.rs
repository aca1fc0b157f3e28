//! What it costs a bridge to forward a small call from HTTP to a stdio server.
//!
//! Every bridge has the same server behind it, whose own time is not counted.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::contender::{Contender, release_directory};
use super::http::Connection;
use super::load::{Load, Wrk};
use super::protocol::{INITIALIZED, Request, post};
use super::report::{number, table};
use super::{Options, SERVER_CORE, output_directory, procfs, workloads};
use crate::clients::Node;
use crate::process::{self, Running, workspace_root};

const RUST_PROXY: &str = "mcp-proxy@0.6.0";

#[derive(Clone, Copy, PartialEq)]
enum Entrant {
    Ours,
    /// No bridge: rmcp answers the call itself.
    Rmcp,
    RustProxy,
    NodeProxy,
    Supergateway,
}

const ENTRANTS: [(Entrant, &str); 5] = [
    (Entrant::Ours, "mcp-bridge"),
    (Entrant::Rmcp, "rmcp, answering by itself"),
    (Entrant::RustProxy, "mcp-proxy 0.6.0 (crates.io)"),
    (Entrant::NodeProxy, "mcp-proxy 6.11.8 (npm)"),
    (Entrant::Supergateway, "supergateway 4.0.0"),
];

#[derive(Clone, Copy)]
enum Caller {
    Session,
    Stateless,
}

/// The programs under comparison.
pub struct Programs {
    ours: PathBuf,
    rust_proxy: PathBuf,
    node: Node,
}

pub fn build() -> Result<Programs> {
    Contender::Ours.build()?;
    Contender::Rmcp.build()?;
    let ours = process::build(&mut process::cargo(), &["--release", "--package", "mcp-bridge"])?;
    // Its optional features only add work, such as metrics and traces.
    let root = workspace_root().join("target/clients/mcp-proxy");
    let install = ["install", "--quiet", "--locked", "--no-default-features", RUST_PROXY, "--root"];
    process::run(process::cargo().args(install).arg(&root))?;
    let packages = include_str!("../../clients/bridge/peers/package.json");
    let node = Node::install_set("bridge-peers", packages)?;
    Ok(Programs { ours, rust_proxy: root.join("bin/mcp-proxy"), node })
}

pub fn measure(programs: &Programs, options: &Options) -> Result<String> {
    let columns =
        [Caller::Session, Caller::Stateless].map(|caller| compare(programs, caller, options));
    let cell = |outcome: &Result<f64>| match outcome {
        Ok(micros) => number(*micros),
        Err(error) => format!("not served: {:.80}", format!("{error:#}").replace(['\n', '|'], " ")),
    };
    let mut rows = Vec::new();
    for (index, (_, name)) in ENTRANTS.iter().enumerate() {
        rows.push(vec![name.to_string(), cell(&columns[0][index]), cell(&columns[1][index])]);
    }
    let mut against_rmcp = vec!["rmcp / ours".to_owned()];
    let mut against_bridges = vec!["fastest other bridge / ours".to_owned()];
    for column in columns {
        let mut outcomes = column.into_iter();
        let ours = outcomes.next().context("no entrants")?.context("our bridge failed")?;
        let rmcp = outcomes.next().context("no entrants")?.context("rmcp failed")?;
        let fastest = outcomes.flatten().min_by(f64::total_cmp);
        against_rmcp.push(ratio(rmcp / ours));
        against_bridges.push(fastest.map_or("none serves it".into(), |other| ratio(other / ours)));
    }
    rows.extend([against_rmcp, against_bridges]);
    let header = ["CPU time per small call, in µs", "2025 session", "2026"];
    Ok(format!("Forwarding from HTTP to a stdio server:\n\n{}", table(&header, rows)))
}

fn ratio(ratio: f64) -> String {
    format!("{}x", number(ratio))
}

/// The median CPU time of each entrant, in µs, from alternating rounds.
fn compare(
    programs: &Programs,
    caller: Caller,
    options: &Options,
) -> [Result<f64>; ENTRANTS.len()] {
    let mut trials = ENTRANTS.map(|(entrant, _)| Trial::start(programs, entrant, caller));
    // The first round is not counted, so that Node has compiled its hot code.
    for _ in 0..=options.rounds {
        for trial in &mut trials {
            if let Ok(running) = trial
                && let Err(error) = running.round(Duration::from_secs(2 * options.seconds))
            {
                *trial = Err(error);
            }
        }
    }
    trials.map(|trial| {
        let mut rounds = trial?.rounds.split_off(1);
        rounds.sort_by(f64::total_cmp);
        Ok(rounds[rounds.len() / 2])
    })
}

struct Trial {
    server: Running,
    load: Wrk,
    rounds: Vec<f64>,
}

impl Trial {
    fn start(programs: &Programs, entrant: Entrant, caller: Caller) -> Result<Self> {
        let address = process::free_address()?;
        let command = programs.command(entrant, address)?;
        let mut pinned = Command::new("taskset");
        pinned.args(["-c", SERVER_CORE]).arg(command.get_program()).args(command.get_args());
        // supergateway stops when its input ends.
        pinned.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut server = Running::spawn(&mut pinned)?;
        server.wait_for_port(address)?;

        let workload = workloads::small_call();
        let mut call = workload.request.clone();
        let mut path = "POST /mcp ";
        if entrant == Entrant::RustProxy {
            call.params["name"] = "calc_add".into();
            path = "POST / ";
        }
        let at_path = |request: String| request.replacen("POST /mcp ", path, 1);
        let request = match caller {
            Caller::Stateless => call.stateless_post(address, None),
            Caller::Session => post(address, &open_session(address, at_path)?, &call.message()),
        };
        let load = Wrk::checked(address, at_path(request), &workload)?;
        Ok(Self { server, load, rounds: Vec::new() })
    }

    fn round(&mut self, duration: Duration) -> Result<()> {
        let before = procfs::cpu_seconds(self.server.id())?;
        let round = self.load.run(duration)?;
        let used = procfs::cpu_seconds(self.server.id())? - before;
        ensure!(used > 0.0, "its work is done in another process");
        self.rounds.push(used * 1e6 / round.requests as f64);
        // Requests that the load abandoned would take the core from the next round.
        std::thread::sleep(Duration::from_millis(200));
        Ok(())
    }
}

/// Returns the headers of the session's requests. `at_path` sends a request to the right path.
fn open_session(address: SocketAddr, at_path: impl Fn(String) -> String) -> Result<String> {
    const VERSION: &str = "2025-11-25";
    let send = |headers: &str, message: &str| {
        Connection::open(address)?.exchange(&at_path(post(address, headers, message)))?.successful()
    };
    let response = send("", &Request::initialize(VERSION).message())?;
    let id = response.header("mcp-session-id").context("no session id")?;
    let headers = format!("MCP-Protocol-Version: {VERSION}\r\nMcp-Session-Id: {id}\r\n");
    send(&headers, INITIALIZED)?;
    Ok(headers)
}

impl Programs {
    fn command(&self, entrant: Entrant, address: SocketAddr) -> Result<Command> {
        let upstream = release_directory().join("ours").display().to_string();
        let port = address.port().to_string();
        let mut command;
        match entrant {
            Entrant::Ours => {
                command = Command::new(&self.ours);
                command.args(["serve", "--http", &port, "--", &upstream, "stdio"]);
            }
            Entrant::Rmcp => {
                command = Contender::Rmcp.command(&[]);
                command.arg(address.to_string());
            }
            Entrant::RustProxy => {
                let settings = output_directory().join("mcp-proxy.toml");
                fs::write(&settings, rust_proxy_settings(&port, &upstream))?;
                command = Command::new(&self.rust_proxy);
                command.arg("--config").arg(settings);
            }
            Entrant::NodeProxy => {
                command = self.node.program("mcp-proxy");
                command.args(["--host", "127.0.0.1", "--port", &port, "--no-eventStore"]);
                command.args(["--", &upstream, "stdio"]);
            }
            Entrant::Supergateway => {
                let script = include_str!("../../clients/bridge/peers/loopback.mjs");
                command = self.node.script("loopback.mjs", script)?;
                command.args(self.node.program("supergateway").get_args());
                command.args([
                    "--outputTransport",
                    "streamableHttp",
                    "--stateful",
                    "--port",
                    &port,
                ]);
                command.args(["--logLevel", "none", "--stdio", &format!("'{upstream}' stdio")]);
            }
        }
        Ok(command)
    }
}

fn rust_proxy_settings(port: &str, upstream: &str) -> String {
    format!(
        "[proxy]\nname = \"bench\"\nseparator = \"_\"\n\
         [proxy.listen]\nhost = \"127.0.0.1\"\nport = {port}\n\
         [observability]\nlog_level = \"error\"\n\
         [[backends]]\nname = \"calc\"\ntransport = \"stdio\"\ncommand = {upstream:?}\nargs = [\"stdio\"]\n"
    )
}
