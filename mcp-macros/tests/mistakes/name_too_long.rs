use mcp_server::{tool, tools};

#[tool(name = "ping_ping_ping_ping_ping_ping_ping_ping_ping_ping_ping_ping_ping_")]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
