use mcp_server::{tool, tools};

#[tool(read_only = "yes")]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
