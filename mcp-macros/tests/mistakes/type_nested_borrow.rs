use mcp_server::{tool, tools};

#[tool]
async fn find(_words: Vec<&str>) {}

fn main() {
    let _ = (find, tools![find]);
}
