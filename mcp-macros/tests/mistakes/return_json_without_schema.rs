use mcp_server::{Json, tool, tools};

#[derive(serde::Serialize)]
struct Note {}

#[tool]
async fn load() -> Json<Note> {
    Json(Note {})
}

fn main() {
    let _ = (load, tools![load]);
}
