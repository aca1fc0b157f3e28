//! The benchmark server in turbomcp.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::OnceCell;
use turbomcp::LegacySessionAdapter;
use turbomcp::auth::{JwtValidator, ResourceMetadata, ResourceServer, StaticJwks};
use turbomcp::http::HttpConfig;
use turbomcp::neutral::{CallToolParams, CallToolResult, ListParams, ListToolsResult, Tool};
use turbomcp::prelude::*;
use workloads::{AUDIENCE, ISSUER, Item, Options, Table};

#[derive(Clone)]
struct Tools;

#[server(name = "tools", version = "1.0.0")]
impl Tools {
    /// Add two numbers.
    #[tool]
    async fn add(&self, a: f64, b: f64) -> String {
        (a + b).to_string()
    }

    /// Return the text.
    #[tool]
    async fn echo(&self, text: String) -> String {
        text
    }

    /// Price an order.
    #[tool]
    async fn order(&self, items: Vec<Item>) -> String {
        workloads::total(&items).to_string()
    }

    /// Make a table.
    #[tool]
    async fn rows(&self, count: u32) -> Json<Table> {
        Json(workloads::table(count))
    }

    /// Return an image.
    #[tool]
    async fn image(&self) -> Image {
        Image { data: workloads::image_base64(), mime_type: workloads::IMAGE_TYPE.into() }
    }

    /// Report progress.
    #[tool]
    async fn steps(&self, ctx: &CallToolContext, count: u32) -> String {
        for step in 1..=count {
            let total = Some(count.into());
            ctx.progress.report(step.into(), total, None).await;
        }
        "done".into()
    }
}

/// `#[server]` derives a tool's schemas again on every call. This serves the same tools from a
/// catalog that is built once.
#[derive(Clone)]
struct Bench {
    copies_of_add: Option<Arc<[String]>>,
    catalog: Arc<OnceCell<BTreeMap<String, Tool>>>,
}

#[server(name = "bench", version = "1.0.0")]
impl Bench {
    /// Ask for a summary.
    #[prompt]
    async fn summarize(&self, topic: String) -> McpResult<String> {
        Ok(workloads::summary_request(&topic))
    }

    /// One note, by its number.
    #[resource("note://{number}")]
    async fn note(&self, number: String) -> McpResult<String> {
        let number = number.parse();
        let number = number.map_err(|_| McpError::invalid_params("no such note"))?;
        Ok(workloads::note(number))
    }
}

impl Bench {
    async fn catalog(&self, ctx: &ListToolsContext) -> McpResult<&BTreeMap<String, Tool>> {
        let build = async || {
            let mut tools = Tools.list_tools(ctx, ListParams::default()).await?.tools;
            if let Some(names) = &self.copies_of_add {
                tools.retain(|tool| tool.name == "add");
                for name in names.iter() {
                    let mut copy = tools[0].clone();
                    copy.name.clone_from(name);
                    tools.push(copy);
                }
            }
            let by_name = tools.into_iter().map(|tool| (tool.name.clone(), tool));
            Ok(by_name.collect())
        };
        self.catalog.get_or_try_init(build).await
    }
}

impl WithTools for Bench {
    async fn lookup_tool(&self, ctx: &ListToolsContext, name: String) -> McpResult<Option<Tool>> {
        Ok(self.catalog(ctx).await?.get(&name).cloned())
    }

    async fn list_tools(
        &self,
        ctx: &ListToolsContext,
        _: ListParams,
    ) -> McpResult<ListToolsResult> {
        let tools = self.catalog(ctx).await?.values().cloned();
        Ok(ListToolsResult::new(tools.collect()))
    }

    async fn call_tool(
        &self,
        ctx: &CallToolContext,
        mut params: CallToolParams,
    ) -> McpResult<CallToolResult> {
        if self.copies_of_add.is_some() {
            params.name.truncate("add".len());
        }
        Tools.call_tool(ctx, params).await
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::from_command_line();
    let bench =
        Bench { copies_of_add: options.copies_of_add.map(Arc::from), catalog: Arc::default() };
    let service = bench.into_server().with_tools().build();
    let Some(address) = options.address else {
        return Ok(serve_stdio(LegacySessionAdapter::new(service)).await?);
    };

    // The default limit of 1 MiB would refuse the largest echo.
    let mut config = HttpConfig::new().max_body_bytes(4 << 20);
    if let Some(jwks) = options.jwks {
        let keys = StaticJwks::from_json(&std::fs::read_to_string(jwks)?)?;
        config = config.with_authenticator(Arc::new(ResourceServer::new(
            JwtValidator::new(keys, AUDIENCE, ISSUER),
            ResourceMetadata::new(AUDIENCE, [ISSUER]),
            "https://mcp.example.com/.well-known/oauth-protected-resource/mcp",
        )));
    }
    let app = turbomcp::http::router(service, config);
    Ok(serve::serve(serve::TowerToHyperService::new(app), address).await?)
}
