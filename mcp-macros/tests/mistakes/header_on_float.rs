use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(header)] _ratio: f64) {}

fn main() {
    let _ = (find, tools![find]);
}
