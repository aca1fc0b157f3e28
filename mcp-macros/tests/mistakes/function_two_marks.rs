use mcp_server::{tool, tools};

#[tool]
#[mcp_server::prompt]
async fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
