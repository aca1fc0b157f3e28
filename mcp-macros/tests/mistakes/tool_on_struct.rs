#[mcp_server::tool]
struct Search {}

fn main() {
    let _ = Search {};
}
