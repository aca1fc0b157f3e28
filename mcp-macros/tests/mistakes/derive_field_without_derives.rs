use mcp_server::Tool;

#[derive(Tool)]
struct Search {
    filter: Filter,
}

struct Filter {}

fn main() {
    let _ = Search::tool(|_, _| async {});
}
