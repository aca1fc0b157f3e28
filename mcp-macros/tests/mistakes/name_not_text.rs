use mcp_server::{tool, tools};

#[tool(name = ping)]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
