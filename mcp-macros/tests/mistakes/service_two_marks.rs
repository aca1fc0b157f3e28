use mcp_server::{Server, service};

struct Notes;

#[service]
impl Notes {
    #[prompt]
    #[tool]
    async fn count(&self) -> String {
        String::new()
    }
}

fn main() {
    let _ = (Notes::count, Server::new("s", "1").mount(Notes));
}
