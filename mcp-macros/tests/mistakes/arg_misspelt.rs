use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(minimum = 1)] _limit: u32) {}

fn main() {
    let _ = (find, tools![find]);
}
