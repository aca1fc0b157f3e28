//! Development tasks, run as `cargo xtask TASK`.

mod bench;
mod clients;
mod codegen;
mod conformance;
mod process;
mod spec_check;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    Codegen(codegen::Codegen),
    SpecCheck(spec_check::SpecCheck),
    /// Run the official conformance suite against the `conformance` example.
    Conformance,
    /// Compare our speed, memory and build cost with other libraries.
    Bench(bench::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Codegen(task) => task.run(),
        Task::SpecCheck(task) => task.run(),
        Task::Conformance => conformance::run(),
        Task::Bench(options) => bench::run(&options),
    }
}
