use mcp_server::{tool, tools};

#[tool]
async fn load() -> Option<String> {
    None
}

fn main() {
    let _ = (load, tools![load]);
}
