use mcp_server::{resource, tools};

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Note {}

#[resource(uri = "note://first")]
async fn note() -> Note {
    Note {}
}

fn main() {
    let _ = (note, tools![note]);
}
