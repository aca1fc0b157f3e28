//! Development tasks, run as `cargo xtask TASK`.

pub mod process;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {}

fn main() -> anyhow::Result<()> {
    match Task::parse() {}
}
