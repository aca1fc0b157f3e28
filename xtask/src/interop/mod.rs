//! `cargo xtask interop`: real clients of every generation use the `interop` example.

mod calls;
mod inspector;
mod sdk;

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use self::Transport::{Http, Sse, Stdio};
use crate::clients::{self, Node};
use crate::process::{self, Running};

#[derive(Clone, Copy)]
enum Transport {
    Http,
    Sse,
    Stdio,
}

impl Transport {
    fn name(self) -> &'static str {
        match self {
            Http => "http",
            Sse => "sse",
            Stdio => "stdio",
        }
    }
}

#[derive(Clone, Copy)]
enum Client {
    Inspector,
    /// By its name in `xtask/clients/package.json`.
    TypeScript(&'static str),
    /// By its version, with what else pip needs to know.
    Python(&'static str, &'static [&'static str]),
}

/// A client, how it is told to choose an era, the revision that must come of it, and where.
type Case = (Client, &'static str, &'static str, &'static [Transport]);

const ALL: &[Transport] = &[Http, Sse, Stdio];
const TYPESCRIPT_2: Client = Client::TypeScript("@modelcontextprotocol/client");
const PYTHON_2: Client = Client::Python("2.3.0", &[]);

const CASES: &[Case] = &[
    (Client::Inspector, "legacy", "2025-11-25", ALL),
    (Client::Inspector, "auto", "2026-07-28", ALL),
    (Client::Inspector, "modern", "2026-07-28", ALL),
    (Client::TypeScript("sdk-1.6.1"), "legacy", "2024-11-05", &[Sse, Stdio]),
    (Client::TypeScript("sdk-1.12.3"), "legacy", "2025-03-26", ALL),
    (Client::TypeScript("sdk-1.17.5"), "legacy", "2025-06-18", ALL),
    (Client::TypeScript("sdk-1.32.3"), "legacy", "2025-11-25", ALL),
    (TYPESCRIPT_2, "legacy", "2025-11-25", ALL),
    (TYPESCRIPT_2, "auto", "2026-07-28", ALL),
    (Client::Python("1.2.1", &["pydantic<2.11"]), "legacy", "2024-11-05", &[Sse, Stdio]),
    (PYTHON_2, "legacy", "2025-11-25", ALL),
    (PYTHON_2, "auto", "2026-07-28", ALL),
];

/// One client's visit to a server of its own.
struct Visit {
    transport: Transport,
    /// A URL, or the program to start.
    target: String,
    mode: &'static str,
    revision: &'static str,
    _server: Option<Running>,
}

impl Visit {
    fn start(server: &Path, &(_, mode, revision, _): &Case, transport: Transport) -> Result<Self> {
        let serve = |path| {
            let (server, address) =
                Running::serve(Command::new(server).stderr(std::process::Stdio::null()))?;
            anyhow::Ok((format!("http://{address}{path}"), Some(server)))
        };
        let (target, _server) = match transport {
            Http => serve("/mcp")?,
            Sse => serve("/sse")?,
            Stdio => (server.display().to_string(), None),
        };
        Ok(Self { transport, target, mode, revision, _server })
    }
}

type Check<'a> = Box<dyn Fn(&Visit) -> Result<()> + 'a>;

pub fn run() -> Result<()> {
    let node = Node::install()?;
    let server = process::build_example("interop")?;
    let (mut visits, mut failures) = (0, 0);
    for case @ &(client, mode, revision, transports) in CASES {
        let (name, check): (_, Check) = match client {
            Client::Inspector => {
                ("Inspector".into(), Box::new(|visit| inspector::check(&node, visit)))
            }
            Client::TypeScript(package) => {
                let script = || node.script("calls.mjs", include_str!("../../clients/calls.mjs"));
                (package.into(), Box::new(move |visit| sdk::check(&mut script()?, package, visit)))
            }
            Client::Python(version, constraints) => {
                let python = clients::install_python(version, constraints)?;
                let script = process::workspace_root().join("xtask/clients/calls.py");
                let check = move |visit: &Visit| {
                    sdk::check(Command::new(&python).arg(&script), version, visit)
                };
                (format!("Python {version}"), Box::new(check))
            }
        };
        for &transport in transports {
            let outcome = check(&Visit::start(&server, case, transport)?);
            let verdict =
                outcome.as_ref().map_or_else(|e| format!("FAILED: {e:#}"), |()| "ok".into());
            println!("{name:30}{mode:8}{:7}{revision}  {verdict}", transport.name());
            visits += 1;
            failures += usize::from(outcome.is_err());
        }
    }
    ensure!(failures == 0, "{failures} of {visits} visits failed");
    println!("All {visits} visits succeeded.");
    Ok(())
}
