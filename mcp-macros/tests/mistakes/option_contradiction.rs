use mcp_server::{tool, tools};

#[tool(read_only, destructive)]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
