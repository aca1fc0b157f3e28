use mcp_server::{tool, tools};

#[tool(title = 1)]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
