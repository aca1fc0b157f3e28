use mcp_server::{Ctx, tool, tools};

#[tool]
async fn find(_ctx: &mut Ctx) {}

fn main() {
    let _ = (find, tools![find]);
}
