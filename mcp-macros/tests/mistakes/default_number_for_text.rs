use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(default = 10)] _word: &str) {}

fn main() {
    let _ = (find, tools![find]);
}
