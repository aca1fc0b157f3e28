use mcp_server::{tool, tools};

#[tool]
async fn find(_limit: u32, #[arg(rename = "limit")] _most: u32) {}

fn main() {
    let _ = (find, tools![find]);
}
