use mcp_server::{Server, service};

struct Notes;

#[service]
impl Notes {
    async fn count(&self) {}
}

fn main() {
    let _ = (Notes::count, Server::new("s", "1").mount(Notes));
}
