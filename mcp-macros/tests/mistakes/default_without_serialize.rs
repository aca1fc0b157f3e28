use mcp_server::{tool, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
enum Order {
    Newest,
}

#[tool]
async fn find(#[arg(default = Order::Newest)] _order: Order) {}

fn main() {
    let _ = (find, tools![find]);
}
