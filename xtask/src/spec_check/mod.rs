//! `cargo xtask spec-check`: builds and runs the program whose root is `main.rs` in this folder.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::codegen::spec::Spec;

/// Checks `mcp-types` against the official schemas and examples.
#[derive(clap::Args)]
pub struct SpecCheck {
    #[command(flatten)]
    spec: Spec,
}

impl SpecCheck {
    pub fn run(self) -> Result<()> {
        let status = Command::new(env!("CARGO"))
            .args([
                "run",
                "--quiet",
                "--package=xtask",
                "--bin=spec-check",
                "--features=spec-check",
            ])
            .args(["--", "--spec"])
            .arg(self.spec.folder)
            .status()?;
        ensure!(status.success(), "spec-check failed");
        Ok(())
    }
}
