use mcp_server::{tool, tools};

#[tool]
async fn find(_filter: Criteria) {}

fn main() {
    let _ = (find, tools![find]);
}
