use mcp_server::{tool, tools};

#[tool(name = "")]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
