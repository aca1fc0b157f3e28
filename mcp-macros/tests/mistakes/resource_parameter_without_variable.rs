use mcp_server::{resource, tools};

#[resource(uri = "note://all")]
async fn note(_tag: String) -> String {
    String::new()
}

fn main() {
    let _ = (note, tools![note]);
}
