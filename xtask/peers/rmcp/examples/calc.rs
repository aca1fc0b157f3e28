//! The smallest HTTP server in rmcp, for comparing build costs.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServerHandler, tool, tool_handler, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Add {
    a: f64,
    b: f64,
}

struct Calc;

#[tool_router]
impl Calc {
    /// Add two numbers.
    #[tool(annotations(read_only_hint = true))]
    async fn add(&self, Parameters(Add { a, b }): Parameters<Add>) -> String {
        (a + b).to_string()
    }
}

#[tool_handler(name = "calc", version = "1.0.0")]
impl ServerHandler for Calc {}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    use std::sync::Arc;

    use rmcp::transport::StreamableHttpService;
    use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;

    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Calc), sessions, Default::default());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:8931").await?;
    axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await
}
