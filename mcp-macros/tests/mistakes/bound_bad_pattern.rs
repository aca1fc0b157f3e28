use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(pattern = "[a-z")] _word: String) {}

fn main() {
    let _ = (find, tools![find]);
}
