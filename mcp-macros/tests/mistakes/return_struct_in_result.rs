use mcp_server::{tool, tools};

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Note {}

#[tool]
async fn load() -> Result<Note, String> {
    Ok(Note {})
}

fn main() {
    let _ = (load, tools![load]);
}
