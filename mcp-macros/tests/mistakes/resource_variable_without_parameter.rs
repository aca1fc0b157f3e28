use mcp_server::{resource, tools};

#[resource(uri = "note://{id}")]
async fn note(_number: u32) -> String {
    String::new()
}

fn main() {
    let _ = (note, tools![note]);
}
