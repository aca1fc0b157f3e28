//! Tools for the Tasks extension.

use std::time::Duration;

use mcp_server::{Ctx, service};
use tokio::time::sleep;

use crate::questions::{Answer, ask_name};

pub struct Tasks;

#[service]
impl Tasks {
    /// Greet someone, never as a task.
    #[tool]
    async fn greet(&self, name: &str) -> String {
        format!("Hello, {name}!")
    }

    /// Take a while.
    #[tool(task)]
    async fn slow_compute(&self, #[arg(max = 600)] seconds: u64, label: Option<String>) -> String {
        sleep(Duration::from_secs(seconds)).await;
        format!("Computed {}.", label.as_deref().unwrap_or("it"))
    }

    /// Fail after a second.
    #[tool(task = "required")]
    async fn failing_job(&self) -> Result<(), &'static str> {
        sleep(Duration::from_secs(1)).await;
        Err("The job failed.")
    }

    /// Crash.
    #[tool(task)]
    async fn protocol_error_job(&self) {
        panic!("this job crashes on purpose");
    }

    /// Ask during a task.
    #[tool(task)]
    async fn confirm_delete(&self, ctx: &Ctx, filename: &str) -> Answer {
        let agreed = ctx.confirm("delete", format!("Delete {filename}?")).await?;
        Ok(format!("Agreed: {agreed}"))
    }

    /// Ask two things at once during a task.
    #[tool(task)]
    async fn multi_input(&self, ctx: &Ctx) -> Answer {
        let (first, second) = tokio::try_join!(ctx.confirm("a", "One?"), ctx.confirm("b", "Two?"))?;
        Ok(format!("Agreed: {first}, {second}"))
    }

    /// Ask, and then become a task.
    #[tool(task = "required", defer_task)]
    async fn test_tool_with_task(&self, ctx: &Ctx) -> Answer {
        let name = ask_name(ctx).await?;
        ctx.start_task().await;
        Ok(format!("Hello, {name}!"))
    }
}
