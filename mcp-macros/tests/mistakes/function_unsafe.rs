use mcp_server::{tool, tools};

#[tool]
unsafe fn ping() {}

fn main() {
    let _ = (ping, tools![ping]);
}
