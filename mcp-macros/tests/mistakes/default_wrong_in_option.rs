use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(default = true)] _limit: Option<u32>) {}

fn main() {
    let _ = (find, tools![find]);
}
