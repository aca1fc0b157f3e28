//! The tools under test. They keep a journal, and a test decides when they go on.

use std::time::Duration;

use mcp_server::{Ctx, LogLevel, Server, ToolError, service};
use tokio::sync::watch;

use super::soon;

#[derive(Clone, Default)]
pub struct Fixture {
    journal: watch::Sender<Vec<&'static str>>,
    is_released: watch::Sender<bool>,
}

impl Fixture {
    /// A server of these tools whose lists can change.
    pub fn server(&self) -> Server {
        let server = Server::new("fixture", "1.0.0").mount(self.clone());
        drop(server.registry());
        server
    }

    pub fn release(&self) {
        self.is_released.send_replace(true);
    }

    pub fn journal(&self) -> Vec<&'static str> {
        self.journal.borrow().clone()
    }

    pub async fn until(&self, entry: &str) {
        soon(self.journal.subscribe().wait_for(|journal| journal.contains(&entry))).await.unwrap();
    }

    fn note(&self, entry: &'static str) {
        self.journal.send_modify(|journal| journal.push(entry));
    }

    async fn released(&self) {
        self.note("started");
        let mut ending = Ending(self, "dropped");
        self.is_released.subscribe().wait_for(|is_released| *is_released).await.unwrap();
        ending.1 = "finished";
    }
}

struct Ending<'a>(&'a Fixture, &'static str);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.note(self.1);
    }
}

#[service]
impl Fixture {
    /// Add two numbers.
    #[tool(read_only)]
    async fn add(&self, a: i64, b: i64) -> i64 {
        a + b
    }

    /// Report progress before and after the test releases the call.
    #[tool]
    async fn hold(&self, ctx: &Ctx) -> &'static str {
        ctx.progress(1.0, 2.0);
        self.released().await;
        ctx.progress(2.0, 2.0);
        "released"
    }

    /// Block a thread until the call is cancelled.
    #[tool]
    fn spin(&self, ctx: &Ctx) {
        self.note("started");
        while !ctx.is_cancelled() {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.note("noticed");
    }

    /// Ask, and wait for the answer.
    #[tool]
    async fn ask(&self, ctx: &Ctx) -> Result<bool, ToolError> {
        self.note("asking");
        let answer = ctx.confirm("sure", "Sure?").await;
        self.note(if answer.is_ok() { "answered" } else { "unanswered" });
        Ok(answer?)
    }

    /// Ask twice, and be replayed with the answers.
    #[tool(read_only)]
    async fn ask_twice(&self, ctx: &Ctx) -> Result<bool, ToolError> {
        Ok(ctx.confirm("sure", "Sure?").await? && ctx.confirm("sure", "Really?").await?)
    }

    /// Tell the revision of the call.
    #[tool]
    async fn revision(&self, ctx: &Ctx) -> String {
        ctx.revision().to_string()
    }

    /// Tell the subject of the call, and what middleware attached to it.
    #[tool]
    async fn whoami(&self, ctx: &Ctx) -> String {
        let subject = ctx.principal().map_or("nobody", |principal| principal.subject());
        format!("{subject}{}", ctx.extension::<String>().map_or("", String::as_str))
    }

    /// Log at two levels.
    #[tool]
    async fn talk(&self, ctx: &Ctx) {
        ctx.log(LogLevel::Debug, "detail");
        ctx.log(LogLevel::Error, "trouble");
    }

    /// Answer with this many bytes.
    #[tool]
    async fn fill(&self, bytes: usize) -> String {
        "x".repeat(bytes)
    }

    /// Measure a text.
    #[tool]
    async fn measure(&self, text: String) -> usize {
        text.len()
    }

    /// Report this many steps, each with a message of this size.
    #[tool]
    async fn flood(&self, ctx: &Ctx, steps: u32, bytes: usize) {
        let _ending = Ending(self, "ended");
        for step in 1..=steps {
            ctx.progress_with(step.into(), None, "x".repeat(bytes));
            tokio::task::yield_now().await;
        }
    }

    /// Take arguments that headers repeat.
    #[tool]
    async fn route(
        &self,
        #[arg(header = "Region")] region: Option<String>,
        #[arg(header = "Shard")] shard: Option<i64>,
        #[arg(header = "Dry")] dry: Option<bool>,
    ) -> String {
        format!("{region:?} {shard:?} {dry:?}")
    }

    /// Need two scopes.
    #[tool(scopes("read", "write"))]
    async fn edit(&self) -> &'static str {
        "edited"
    }

    /// Run as a task until the test releases it.
    #[tool(task)]
    async fn job(&self) -> &'static str {
        self.released().await;
        "done"
    }

    /// Panic.
    #[tool]
    async fn explode(&self) {
        panic!("on purpose");
    }

    /// A note.
    #[resource(uri = "note://{name}")]
    async fn page(&self, name: String) -> String {
        name
    }
}
