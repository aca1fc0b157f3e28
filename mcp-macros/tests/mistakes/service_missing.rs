use mcp_server::tool;

struct Notes;

impl Notes {
    #[tool]
    async fn count(&self, #[arg(min = 1)] _limit: u32) {}
}

fn main() {
    let _ = Notes::count;
}
