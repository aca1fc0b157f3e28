use mcp_server::{tool, tools};

#[tool(replay = true)]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
