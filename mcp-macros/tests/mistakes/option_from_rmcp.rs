use mcp_server::{tool, tools};

#[tool(annotations(read_only_hint = true))]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
