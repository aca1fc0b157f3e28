#[mcp_server::tool]
async fn ping() {}

fn main() {
    let _ = mcp_server::Server::new("s", "1").mount(ping);
}
