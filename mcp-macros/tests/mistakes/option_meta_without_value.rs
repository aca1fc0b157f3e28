use mcp_server::{tool, tools};

#[tool(meta("key"))]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
