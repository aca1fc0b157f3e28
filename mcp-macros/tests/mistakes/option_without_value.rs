use mcp_server::{tool, tools};

#[tool(title)]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
