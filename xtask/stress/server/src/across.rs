//! Tools whose journal shows what became of a call that several replicas had a hand in.

use std::time::Duration;

use mcp_server::{Ctx, Registry, Revision, ToolError, service};
use tokio::time::sleep;

pub struct Across {
    pub registry: Registry,
}

#[service]
impl Across {
    /// Ask, and then take this long to act on the answer.
    #[tool]
    async fn confirm(
        &self,
        token: String,
        milliseconds: u64,
        ctx: &Ctx,
    ) -> Result<String, ToolError> {
        println!("ran {token}");
        if ctx.revision() < Revision::V2025_06_18 {
            ctx.roots("where").await?;
        } else {
            ctx.confirm("sure", "Go on?").await?;
        }
        println!("passed {token}");
        sleep(Duration::from_millis(milliseconds)).await;
        println!("finished {token}");
        Ok(token)
    }

    /// Work as a task, report each tenth of a second, and return this many bytes.
    #[tool(task)]
    async fn work(
        &self,
        token: String,
        tenths: u32,
        #[arg(default)] bytes: usize,
        ctx: &Ctx,
    ) -> String {
        println!("ran {token}");
        for tenth in 0..tenths {
            ctx.progress_with(tenth.into(), None, format!("step {tenth}").as_str());
            sleep(Duration::from_millis(100)).await;
        }
        println!("finished {token}");
        "x".repeat(bytes)
    }

    /// Say that the notes up to this one have changed, all at once.
    #[tool]
    async fn change(&self, last: u64, #[arg(default = 1)] count: u64) {
        for number in last + 1 - count..=last {
            self.registry.resource_updated(format!("note://{number}"));
        }
    }
}
