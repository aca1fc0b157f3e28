use mcp_server::{tool, tools};

#[tool("Check the line.")]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
