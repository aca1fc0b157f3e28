use mcp_server::Tool;

#[derive(Tool)]
#[serde(rename_all = "camelCase")]
struct Search {
    page_size: u32,
}

fn main() {
    let _ = Search::tool(|_, _| async {});
}
