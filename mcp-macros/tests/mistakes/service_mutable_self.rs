use mcp_server::{Server, service};

struct Notes;

#[service]
impl Notes {
    #[tool]
    async fn count(&mut self) {}
}

fn main() {
    let _ = (Notes::count, Server::new("s", "1").mount(Notes));
}
