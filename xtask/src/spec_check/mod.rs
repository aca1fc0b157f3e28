//! `cargo xtask spec-check`: builds and runs the program whose root is `main.rs` in this folder.

use anyhow::Result;

use crate::{codegen::spec::Spec, process};

/// Checks `mcp-types` against the official schemas and examples.
#[derive(clap::Args)]
pub struct SpecCheck {
    #[command(flatten)]
    spec: Spec,
}

impl SpecCheck {
    pub fn run(self) -> Result<()> {
        let folder = std::path::absolute(self.spec.folder)?;
        let program = ["--package=xtask", "--bin=spec-check", "--features=spec-check"];
        process::run(
            process::cargo()
                .args(["run", "--quiet"])
                .args(program)
                .args(["--", "--spec"])
                .arg(folder),
        )
    }
}
