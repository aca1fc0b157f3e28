use mcp_server::Tool;

#[derive(Tool)]
enum Search {
    All,
}

fn main() {
    let _ = Search::tool(|_, _| async {});
}
