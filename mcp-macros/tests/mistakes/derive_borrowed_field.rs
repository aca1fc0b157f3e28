use mcp_server::Tool;

#[derive(Tool)]
struct Search<'a> {
    phrase: &'a str,
}

fn main() {
    let _ = Search::tool(|_, _| async {});
}
