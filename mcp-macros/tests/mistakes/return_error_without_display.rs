use mcp_server::{tool, tools};

struct Missing;

#[tool]
async fn load() -> Result<String, Missing> {
    Err(Missing)
}

fn main() {
    let _ = (load, tools![load]);
}
