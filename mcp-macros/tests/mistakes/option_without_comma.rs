use mcp_server::{tool, tools};

#[tool(read_only idempotent)]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
