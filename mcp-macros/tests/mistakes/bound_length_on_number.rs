use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(max_length = 3)] _limit: u32) {}

fn main() {
    let _ = (find, tools![find]);
}
