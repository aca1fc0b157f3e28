use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(min_length = -1)] _word: String) {}

fn main() {
    let _ = (find, tools![find]);
}
