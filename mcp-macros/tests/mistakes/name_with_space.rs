use mcp_server::{tool, tools};

#[tool(name = "ping host")]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
