use mcp_server::{tool, tools};

#[tool]
fn load() -> impl Future<Output = String> {
    async { String::new() }
}

fn main() {
    let _ = (load, tools![load]);
}
