use mcp_server::{tool, tools};

struct Filter {}

#[tool]
async fn find(_filter: Filter) {}

fn main() {
    let _ = (find, tools![find]);
}
