use mcp_server::{tool, tools};

#[tool]
async fn echo<T>(_value: T) {}

fn main() {
    let _ = (echo::<u8>, tools![echo]);
}
