//! The benchmark server in tower-mcp.

use std::collections::HashMap;

use tower_mcp::extract::{Context, Json};
use tower_mcp::oauth::{JwtValidator, ProtectedResourceMetadata, ScopePolicy};
use tower_mcp::protocol::{GetPromptResult, ReadResourceResult};
use tower_mcp::{BoxError, CallToolResult, Error, HttpTransport, McpRouter, StdioTransport};
use tower_mcp::{PromptBuilder, ResourceTemplateBuilder, Tool, ToolBuilder};
use workloads::{AddArguments, CountArguments, EchoArguments, Options, OrderArguments, Table};

fn add(name: String) -> Tool {
    ToolBuilder::new(name)
        .description(workloads::ADD_DESCRIPTION)
        .handler(async |AddArguments { a, b }| Ok(CallToolResult::text((a + b).to_string())))
        .build()
}

fn other_tools() -> Vec<Tool> {
    let echo = ToolBuilder::new("echo")
        .description("Return the text.")
        .handler(async |EchoArguments { text }| Ok(CallToolResult::text(text)));
    let order = ToolBuilder::new("order").description("Price an order.").handler(
        async |OrderArguments { items }| {
            Ok(CallToolResult::text(workloads::total(&items).to_string()))
        },
    );
    let rows = ToolBuilder::new("rows")
        .description("Make a table.")
        .output_schema(schemars::schema_for!(Table).to_value())
        .handler(async |CountArguments { count }| {
            // `CallToolResult::from_serialize` is slower: it pretty-prints the text.
            let table = workloads::table(count);
            let mut result = CallToolResult::text(serde_json::to_string(&table)?);
            result.structured_content = Some(serde_json::to_value(&table)?);
            Ok(result)
        });
    let image =
        ToolBuilder::new("image").description("Return an image.").no_params_handler(async || {
            let data = workloads::image_base64();
            Ok(CallToolResult::image(data, workloads::IMAGE_TYPE))
        });
    let steps =
        ToolBuilder::new("steps").description("Report progress.").extractor_handler((), steps);
    vec![echo.build(), order.build(), rows.build(), image.build(), steps.build()]
}

async fn steps(
    context: Context,
    Json(CountArguments { count }): Json<CountArguments>,
) -> Result<CallToolResult, Error> {
    for step in 1..=count {
        let total = Some(count.into());
        context.report_progress(step.into(), total, None).await;
    }
    Ok(CallToolResult::text("done"))
}

fn router(copies_of_add: Option<Vec<String>>) -> McpRouter {
    let tools =
        copies_of_add.map_or_else(other_tools, |names| names.into_iter().map(add).collect());
    let summarize = PromptBuilder::new("summarize")
        .description("Ask for a summary.")
        .required_arg("topic", "What to summarize.")
        .handler(async |arguments: HashMap<String, String>| {
            let topic = arguments.get("topic");
            let topic = topic.ok_or_else(|| Error::invalid_params("no topic"))?;
            Ok(GetPromptResult::user_message(workloads::summary_request(topic)))
        })
        .build();
    let note = ResourceTemplateBuilder::new("note://{number}").name("note").handler(
        async |uri: String, variables: HashMap<String, String>| {
            let number = variables["number"].parse();
            let number = number.map_err(|_| Error::invalid_params("no such note"))?;
            Ok(ReadResourceResult::text(uri, workloads::note(number)))
        },
    );
    McpRouter::new()
        .server_info("bench", "1.0.0")
        .tool(add("add".into()))
        .tools(tools)
        .prompt(summarize)
        .resource_template(note)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let options = Options::from_command_line();
    let router = router(options.copies_of_add);
    let Some(address) = options.address else {
        return Ok(StdioTransport::new(router).run().await?);
    };

    let transport = HttpTransport::new(router).stamp_server_info(false);
    let app = match options.jwks {
        None => transport.into_router_at("/mcp"),
        Some(jwks) => {
            // tower-mcp reads a JWKS only from a URL, but a PEM key from memory.
            let validator =
                JwtValidator::from_rsa_pem(&std::fs::read(jwks.with_extension("pem"))?)?
                    .expected_issuer(workloads::ISSUER)
                    .expected_audience(workloads::AUDIENCE);
            let metadata = ProtectedResourceMetadata::new(workloads::AUDIENCE)
                .authorization_server(workloads::ISSUER);
            transport.into_oauth_router_at("/mcp", validator, metadata, ScopePolicy::new())?
        }
    };
    Ok(serve::serve(serve::TowerToHyperService::new(app), address).await?)
}
