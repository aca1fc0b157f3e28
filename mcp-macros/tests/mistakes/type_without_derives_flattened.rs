use mcp_server::{tool, tools};

struct Filter {}

#[tool]
async fn find(#[arg(flatten)] _filter: Filter) {}

fn main() {
    let _ = (find, tools![find]);
}
