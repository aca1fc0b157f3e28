use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(flatten, min = 1)] _rest: std::collections::HashMap<String, u32>) {}

fn main() {
    let _ = (find, tools![find]);
}
