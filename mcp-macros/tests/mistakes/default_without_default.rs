use mcp_server::{tool, tools};

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
enum Order {
    Newest,
}

#[tool]
async fn find(#[arg(default)] _order: Order) {}

fn main() {
    let _ = (find, tools![find]);
}
