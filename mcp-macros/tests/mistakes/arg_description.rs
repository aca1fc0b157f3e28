use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(description = "How many.")] _limit: u32) {}

fn main() {
    let _ = (find, tools![find]);
}
