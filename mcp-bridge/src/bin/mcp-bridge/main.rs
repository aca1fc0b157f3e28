//! The `mcp-bridge` command.

mod access;
mod cli;
mod config;
mod inspect;
mod lint;
mod serve;
mod upstream;

use std::process::ExitCode;

use clap::Parser;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use self::cli::{Action, Cli};

/// The exit status for any trouble, as `grep` and `diff` have it. clap uses it too.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    log_to_standard_error(cli.verbose);
    match run(cli.action) {
        Ok(status) => status,
        Err(error) => {
            eprintln!("mcp-bridge: {error:#}");
            ExitCode::from(TROUBLE)
        }
    }
}

fn run(action: Action) -> anyhow::Result<ExitCode> {
    // The work is moving bytes. On one thread, a call never waits for another thread to wake.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match action {
            Action::Serve(options) => serve::run(options).await.map(|()| ExitCode::SUCCESS),
            Action::Catalog(options) => inspect::catalog(options).await,
            Action::Lint(options) => inspect::lint(options).await,
            Action::Diff(options) => inspect::diff(options).await,
        }
    });
    // A read of standard input may still block a thread.
    runtime.shutdown_background();
    outcome
}

fn log_to_standard_error(is_verbose: bool) {
    let levels = if is_verbose {
        Targets::new().with_default(LevelFilter::INFO).with_target("mcp", LevelFilter::DEBUG)
    } else {
        Targets::new().with_default(LevelFilter::WARN).with_target("mcp_bridge", LevelFilter::INFO)
    };
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(std::io::stderr);
    tracing_subscriber::registry().with(levels).with(lines).init();
}
