include!("../../examples/calc.rs");

/// Stands between the example and the crate, to serve on a free port and to stop after one call.
mod mcp_transport_http {
    use serde_json::json;

    use crate::web;

    pub async fn serve(server: mcp_server::Server, _fixed: &str) -> std::io::Result<()> {
        let (listener, address) = web::listen().await;
        let call = async move {
            let params = json!({"name": "add", "arguments": {"a": 1.5, "b": 2}});
            let answer = web::ask(address, "/mcp", "", "tools/call", params).await;
            assert_eq!(answer["result"]["content"][0]["text"], "3.5", "{answer}");
        };
        ::mcp_transport_http::Http::new(server).serve_on(listener, call).await
    }
}

#[test]
fn it_adds_over_http() {
    main().unwrap();
}
