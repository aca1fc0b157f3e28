use mcp_server::{prompt, tools};

#[prompt(read_only)]
async fn review() -> String {
    String::new()
}

fn main() {
    let _ = (review, tools![review]);
}
