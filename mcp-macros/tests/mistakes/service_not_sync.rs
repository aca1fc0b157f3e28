use mcp_server::{Server, service};

struct Notes(std::cell::Cell<u32>);

#[service]
impl Notes {
    #[tool]
    async fn count(&self) {}

    #[tool]
    fn total(&self) {}
}

fn main() {
    let _ = Server::new("s", "1").mount(Notes(0.into()));
}
