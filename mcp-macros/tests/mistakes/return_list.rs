use mcp_server::{tool, tools};

#[tool]
async fn load() -> Vec<String> {
    Vec::new()
}

fn main() {
    let _ = (load, tools![load]);
}
