//! What a user's build costs, with ours and with rmcp, in projects of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::contender::{Contender, peers_directory};
use super::{output_directory, procfs, report};
use crate::process::{self, workspace_root};

const TOOLS: usize = 100;
const EDITS: usize = 5;

#[derive(Clone, Copy)]
enum Transport {
    Http,
    Stdio,
}

/// A calc server in one library.
struct Project {
    dependencies: String,
    lock_file: PathBuf,
    calc: String,
    /// Turns calc into a server with many tools. The first tool adds the number given.
    with_many_tools: fn(&str, usize) -> Result<String>,
}

pub fn measure(contenders: &[Contender]) -> Result<String> {
    let mut rows = Vec::new();
    for (transport, name) in [(Transport::Http, "HTTP"), (Transport::Stdio, "stdio")] {
        for &who in contenders {
            let project = match who {
                Contender::Ours => ours(transport)?,
                Contender::Rmcp => rmcp(transport)?,
                _ => continue,
            };
            let figures = project.measure(&output_directory().join(format!("build-{who}")))?;
            let mut row = vec![format!("{who}, {name}")];
            row.extend(figures.map(report::number));
            rows.push(row);
        }
    }
    ensure!(!rows.is_empty(), "build cost is measured for ours and rmcp");
    let header = [
        "Library",
        "Clean release build of calc, CPU s",
        "Stripped calc, MB",
        "Debug rebuild after editing one of 100 tools, s",
    ];
    Ok(report::table(&header, rows))
}

impl Project {
    fn measure(&self, directory: &Path) -> Result<[f64; 3]> {
        fs::create_dir_all(directory.join("src"))?;
        let manifest = format!(
            "[package]\nname = \"calc\"\nedition = \"2024\"\n\n[workspace]\n\n[dependencies]\n\
             tokio = {{ version = \"1\", features = [\"macros\", \"rt-multi-thread\"] }}\n{}",
            self.dependencies
        );
        fs::write(directory.join("Cargo.toml"), manifest)?;
        fs::copy(&self.lock_file, directory.join("Cargo.lock"))?;
        let main = directory.join("src/main.rs");
        fs::write(&main, &self.calc)?;
        let cargo = |arguments: &[&str]| {
            let mut cargo = process::cargo();
            cargo.current_dir(directory).env("CARGO_TARGET_DIR", "target");
            process::run(cargo.arg("--quiet").args(arguments))
        };

        cargo(&["fetch"])?;
        cargo(&["clean"])?;
        let before = procfs::children_cpu_seconds()?;
        cargo(&["build", "--release"])?;
        let clean_build = procfs::children_cpu_seconds()? - before;
        let binary = directory.join("target/release/calc");
        process::run(Command::new("strip").arg(&binary))?;
        let megabytes = fs::metadata(binary)?.len() as f64 / 1e6;

        let mut builds = Vec::new();
        for edit in 0..=EDITS {
            fs::write(&main, (self.with_many_tools)(&self.calc, edit)?)?;
            let start = Instant::now();
            cargo(&["build"])?;
            builds.push(start.elapsed().as_secs_f64());
        }
        let rebuilds = &mut builds[1..];
        rebuilds.sort_by(f64::total_cmp);
        Ok([clean_build, megabytes, rebuilds[EDITS / 2]])
    }
}

/// One piece of source for each tool besides `add`, from its number and the constant it adds.
fn for_each_tool(edit: usize, piece: impl Fn(usize, usize) -> String) -> String {
    (1..TOOLS).map(|n| piece(n, if n == 1 { edit } else { n })).collect()
}

fn insert_after(source: &str, marker: &str, addition: &str) -> Result<String> {
    ensure!(source.contains(marker), "calc has no `{marker}`");
    Ok(source.replacen(marker, &format!("{marker}{addition}"), 1))
}

/// The same program, with another ending from `marker` on.
fn with_ending(source: &str, marker: &str, ending: &str) -> Result<String> {
    let (start, _) =
        source.split_once(marker).with_context(|| format!("calc has no `{marker}`"))?;
    Ok(format!("{start}{ending}\n}}\n"))
}

fn ours(transport: Transport) -> Result<Project> {
    let root = workspace_root();
    let dependency = |name| format!("{name} = {{ path = {:?} }}\n", root.join(name));
    let mut dependencies = dependency("mcp-server");
    let mut calc = fs::read_to_string(root.join("mcp-transport-http/examples/calc.rs"))?;
    match transport {
        Transport::Http => dependencies += &dependency("mcp-transport-http"),
        Transport::Stdio => {
            let serve = "mcp_server::stdio::serve(server).await";
            calc = with_ending(&calc, "mcp_transport_http::serve(", serve)?;
        }
    }
    Ok(Project {
        dependencies,
        lock_file: root.join("Cargo.lock"),
        calc,
        with_many_tools: |calc, edit| {
            let names = for_each_tool(edit, |n, _| format!(", add_{n}"));
            let tools = for_each_tool(edit, |n, constant| {
                format!(
                    "/// Add two numbers and a constant.\n#[tool]\n\
                     async fn add_{n}(a: f64, b: f64) -> f64 {{ a + b + {constant}.0 }}\n"
                )
            });
            Ok(insert_after(calc, "tools![add", &names)? + &tools)
        },
    })
}

fn rmcp(transport: Transport) -> Result<Project> {
    let mut dependencies =
        String::from("schemars = \"1\"\nserde = { version = \"1\", features = [\"derive\"] }\n");
    let mut calc = fs::read_to_string(peers_directory().join("rmcp/examples/calc.rs"))?;
    let feature = match transport {
        Transport::Http => {
            dependencies += "axum = \"0.8\"\n";
            "transport-streamable-http-server"
        }
        Transport::Stdio => {
            let serve = "let serving = rmcp::serve_server(Calc, rmcp::transport::stdio()).await;\n\
                         serving.map_err(std::io::Error::other)?.waiting().await?;\nOk(())";
            calc = with_ending(&calc, "use std::sync::Arc;", serve)?;
            "transport-io"
        }
    };
    dependencies += &format!("rmcp = {{ version = \"=3.17.1\", features = [\"{feature}\"] }}\n");
    Ok(Project {
        dependencies,
        lock_file: peers_directory().join("Cargo.lock"),
        calc,
        with_many_tools: |calc, edit| {
            let structs = for_each_tool(edit, |n, _| {
                format!(
                    "#[derive(serde::Deserialize, schemars::JsonSchema)]\n\
                     struct Add{n} {{ a: f64, b: f64 }}\n"
                )
            });
            let tools = for_each_tool(edit, |n, constant| {
                format!(
                    "\n/// Add two numbers and a constant.\n#[tool]\n\
                     async fn add_{n}(&self, Parameters(Add{n} {{ a, b }}): Parameters<Add{n}>) \
                     -> String {{ (a + b + {constant}.0).to_string() }}\n"
                )
            });
            Ok(insert_after(calc, "impl Calc {", &tools)? + &structs)
        },
    })
}
