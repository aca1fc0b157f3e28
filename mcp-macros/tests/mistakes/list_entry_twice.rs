#[mcp_server::tool]
async fn ping() {}

fn main() {
    let _ = mcp_server::tools![ping, ping];
}
