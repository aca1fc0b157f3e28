use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(header = "Tags")] _tags: Vec<String>) {}

fn main() {
    let _ = (find, tools![find]);
}
