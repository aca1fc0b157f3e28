use mcp_server::{resource, tools};

#[resource(uri = "note://{path*}")]
async fn note(_path: String) -> String {
    String::new()
}

fn main() {
    let _ = (note, tools![note]);
}
