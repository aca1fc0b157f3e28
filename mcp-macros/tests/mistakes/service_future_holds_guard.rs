use mcp_server::{Server, service};

struct Notes(std::sync::Mutex<u32>);

#[service]
impl Notes {
    #[tool]
    async fn count(&self) -> u32 {
        let count = self.0.lock().unwrap();
        tokio::task::yield_now().await;
        *count
    }
}

fn main() {
    let _ = Server::new("s", "1").mount(Notes(0.into()));
}
