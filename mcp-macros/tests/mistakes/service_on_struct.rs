#[mcp_server::service]
struct Notes;

fn main() {
    let _ = Notes;
}
