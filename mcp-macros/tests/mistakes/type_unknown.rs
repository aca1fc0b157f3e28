use mcp_server::{tool, tools};

#[tool]
async fn find(_filter: Filter) {}

fn main() {
    let _ = (find, tools![find]);
}
