use mcp_server::{tool, tools};

#[tool(colour = "red")]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
