use mcp_server::{tool, tools};

#[tool(timeout = 30)]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
