use mcp_server::{Ctx, Typed, prompt, tools};

async fn files(_typed: Typed, _ctx: &Ctx) -> String {
    String::new()
}

#[prompt]
async fn review(#[arg(complete = files)] _file: String) -> String {
    String::new()
}

fn main() {
    let _ = (review, tools![review]);
}
