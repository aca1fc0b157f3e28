use mcp_server::Tool;

#[derive(Tool)]
#[tool(titel = "Search")]
struct Search {}

fn main() {
    let _ = Search::tool(|_, _| async {});
}
