use mcp_server::{tool, tools};

#[tool(title = "A", title = "B")]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
