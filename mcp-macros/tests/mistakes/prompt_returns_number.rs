use mcp_server::{prompt, tools};

#[prompt]
async fn review() -> u32 {
    1
}

fn main() {
    let _ = (review, tools![review]);
}
