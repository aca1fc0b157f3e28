use mcp_server::{tool, tools};

#[tool(defer_task)]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
