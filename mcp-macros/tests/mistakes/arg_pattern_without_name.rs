use mcp_server::{tool, tools};

#[tool]
async fn find((_x, _y): (u32, u32)) {}

fn main() {
    let _ = (find, tools![find]);
}
