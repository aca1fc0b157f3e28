//! Development tasks, run as `cargo xtask TASK`.

mod codegen;
pub mod process;
mod spec_check;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    Codegen(codegen::Codegen),
    SpecCheck(spec_check::SpecCheck),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Codegen(task) => task.run(),
        Task::SpecCheck(task) => task.run(),
    }
}
