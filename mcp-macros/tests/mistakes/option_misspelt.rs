use mcp_server::{tool, tools};

#[tool(readonly)]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
