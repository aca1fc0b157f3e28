use mcp_server::{tool, tools};

#[tool(scopes = "read")]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
