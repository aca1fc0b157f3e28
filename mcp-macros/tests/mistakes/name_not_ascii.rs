use mcp_server::{tool, tools};

#[tool]
async fn größe() {}

fn main() {
    let _ = (größe, tools![größe]);
}
