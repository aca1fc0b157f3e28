use mcp_server::{Ctx, tool, tools};

#[tool]
async fn find(#[arg(default)] _ctx: &Ctx) {}

fn main() {
    let _ = (find, tools![find]);
}
