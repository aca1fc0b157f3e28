use mcp_server::{tool, tools};

#[tool(task = "always")]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
