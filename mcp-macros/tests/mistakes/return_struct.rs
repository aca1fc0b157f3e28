use mcp_server::{tool, tools};

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Note {}

#[tool]
async fn load() -> Note {
    Note {}
}

fn main() {
    let _ = (load, tools![load]);
}
