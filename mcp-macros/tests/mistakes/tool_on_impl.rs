struct Notes;

#[mcp_server::tool]
impl Notes {
    fn count(&self) {}
}

fn main() {
    Notes.count();
}
