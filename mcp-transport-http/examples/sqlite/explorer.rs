//! The database as tools and resources.

use std::collections::BTreeMap;

use mcp_server::{Ctx, Json, ListKind, Registry, ResourceInfo, Server, ToolError, Typed, service};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::database::{Cell, Database, Table};

pub fn server(database: Database) -> Server {
    let server = Server::new("sqlite", "1.0.0")
        .instructions("Read sqlite://schema, or query sqlite_schema, before you write SQL.");
    let registry = server.registry();
    server.mount(Explorer { database, registry })
}

struct Explorer {
    database: Database,
    registry: Registry,
}

// SQLite blocks, so most of these are plain functions, which run off the executor. What it says of
// the model's own SQL helps the model, so `ToolError::new` shows it; a bare `?` hides an error.
#[service]
impl Explorer {
    /// Run one SQL statement that changes nothing, and return its rows.
    #[tool(read_only, open_world = false)]
    fn query(
        &self,
        /// The statement, with `?` in place of each value.
        #[arg(min_length = 1)]
        sql: &str,
        /// The values for the `?` marks, in order.
        #[arg(default)]
        parameters: &[Cell],
        /// The most rows to return.
        #[arg(default = 100, min = 1, max = 1000)]
        limit: usize,
        ctx: Ctx,
    ) -> Result<Json<Table>, ToolError> {
        let table = self.database.read(sql, parameters, limit, move || ctx.is_cancelled());
        Ok(Json(table.map_err(ToolError::new)?))
    }

    /// Run one SQL statement that changes data or the schema, once the user agrees.
    #[tool(destructive, open_world = false)]
    async fn execute(
        &self,
        /// The statement, with `?` in place of each value.
        #[arg(min_length = 1)]
        sql: String,
        /// The values for the `?` marks, in order.
        #[arg(default)]
        parameters: Vec<Cell>,
        ctx: &Ctx,
    ) -> Result<String, ToolError> {
        let values = serde_json::to_string(&parameters)?;
        let question = format!("Run this on the database?\n\n{sql}\n\nValues: {values}");
        if !ctx.confirm("run", question).await? {
            return Ok("The user declined, so nothing was changed.".into());
        }
        let before = self.definitions(ctx).await?;
        let (database, call) = (self.database.clone(), ctx.clone());
        let write = move || database.write(&sql, &parameters, move || call.is_cancelled());
        let changed = ctx.blocking(write).await.map_err(ToolError::new)?;
        if self.definitions(ctx).await.ok() != Some(before) {
            self.registry.list_changed(ListKind::Resources);
            self.registry.resource_updated("sqlite://schema");
        }
        Ok(format!("Done. Rows changed: {changed}."))
    }

    /// The statements that create every table, view, index and trigger.
    #[resource(uri = "sqlite://schema", mime_type = "application/sql")]
    fn schema(&self) -> Result<String, ToolError> {
        Ok(self.database.schema()?.into_values().collect())
    }

    /// The statements that create one table or view, with its indexes and triggers.
    #[resource(uri = "sqlite://schema/{name}", mime_type = "application/sql", list = Self::tables)]
    fn table(
        &self,
        #[arg(complete = Self::suggest)] name: &str,
    ) -> Result<Option<String>, ToolError> {
        Ok(self.database.schema()?.remove(name))
    }

    async fn tables(
        &self,
        _cursor: Option<String>,
        ctx: &Ctx,
    ) -> Result<Vec<ResourceInfo>, ToolError> {
        let entry = |name: String| {
            let encoded = utf8_percent_encode(&name, NON_ALPHANUMERIC);
            ResourceInfo::new(format!("sqlite://schema/{encoded}"), name)
        };
        Ok(self.definitions(ctx).await?.into_keys().map(entry).collect())
    }

    async fn suggest(&self, typed: Typed, ctx: &Ctx) -> Result<Vec<String>, ToolError> {
        let names = self.definitions(ctx).await?.into_keys();
        Ok(names.filter(|name| name.starts_with(&typed.value)).collect())
    }

    async fn definitions(&self, ctx: &Ctx) -> Result<BTreeMap<String, String>, ToolError> {
        let database = self.database.clone();
        Ok(ctx.blocking(move || database.schema()).await?)
    }
}
