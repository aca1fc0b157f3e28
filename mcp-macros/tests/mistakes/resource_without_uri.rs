use mcp_server::{resource, tools};

#[resource]
async fn readme() -> String {
    String::new()
}

fn main() {
    let _ = (readme, tools![readme]);
}
