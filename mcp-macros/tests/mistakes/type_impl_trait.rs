use mcp_server::{tool, tools};

#[tool]
async fn find(_word: impl AsRef<str>) {}

fn main() {
    let _ = (find(""), tools![find]);
}
