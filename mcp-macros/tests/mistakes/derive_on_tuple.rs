use mcp_server::Tool;

#[derive(Tool)]
struct Search(String);

fn main() {
    let _ = Search::tool(|_, _| async {});
}
