use mcp_server::{tool, tools};

#[tool]
async fn find(#[serde(default)] _limit: u32) {}

fn main() {
    let _ = (find, tools![find]);
}
