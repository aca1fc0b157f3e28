use mcp_server::{tool, tools};

#[tool]
async fn find(_word: &mut String) {}

fn main() {
    let _ = (find, tools![find]);
}
