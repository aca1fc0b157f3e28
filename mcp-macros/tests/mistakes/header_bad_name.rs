use mcp_server::{tool, tools};

#[tool]
async fn find(#[arg(header = "Tenant Id")] _tenant: String) {}

fn main() {
    let _ = (find, tools![find]);
}
