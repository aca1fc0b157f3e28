use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(max_items = 3)] _word: Option<String>) {}

fn main() {
    let _ = (find, tools![find]);
}
