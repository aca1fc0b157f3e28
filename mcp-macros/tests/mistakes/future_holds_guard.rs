use mcp_server::{tool, tools};

static COUNT: std::sync::Mutex<u32> = std::sync::Mutex::new(0);

#[tool]
async fn count() -> u32 {
    let count = COUNT.lock().unwrap();
    tokio::task::yield_now().await;
    *count
}

fn main() {
    let _ = (count, tools![count]);
}
