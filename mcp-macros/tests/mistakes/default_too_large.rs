use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(default = 300)] _limit: u8) {}

fn main() {
    let _ = (find, tools![find]);
}
