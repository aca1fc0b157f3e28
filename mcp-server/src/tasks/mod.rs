//! The Tasks extension: calls that outlive their requests.
//!
//! A task runs on the replica that started it, driven by its [`runner`] and shown from the table of
//! [`local`] tasks. Its [`keeper`] copies its [`record`] to the store, so that any replica can
//! [`lookup`] it and serve its [`methods`]. The [`watcher`] tells listeners of other replicas' tasks.
//!
//! An end counts only once it is stored, by an atomic update that fails if another end is there.
//! So the runner and a replica that takes it for dead can never both be heard.

mod keeper;
pub(crate) mod local;
mod lookup;
pub(crate) mod methods;
pub(crate) mod record;
pub(crate) mod runner;
pub(crate) mod watcher;

use mcp_types::{jsonrpc::Error, model::ListKind};
use serde::{Deserialize, Serialize};

use self::record::{TaskKey, TaskRecord};
use crate::{
    call::{Answers, Ctx},
    server::access::Access,
};

/// What a client wants of a task.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TaskCommand {
    Get,
    Update(Answers),
    Cancel,
}

fn no_such_task() -> Error {
    Error::invalid_params("there is no such task, or it has expired")
}

/// A task of this call's caller, who must still be allowed to call its tool.
pub(crate) async fn find_for(ctx: &Ctx, id: &str) -> Result<TaskRecord, Error> {
    let server = ctx.server();
    let key = TaskKey::new(ctx.caller().owner(), id);
    let record = lookup::find(server.live(), server.bus(), ctx.info().holder, &key).await?;
    let record = record.ok_or_else(no_such_task)?;
    admit(ctx.access(), &record)?;
    Ok(record)
}

/// Holds a caller to the filters and scopes of a task's tool: those that it had when the task
/// began, and those that it has now.
pub(crate) fn admit(access: Access<'_>, record: &TaskRecord) -> Result<(), Error> {
    // A record of version 1 does not name its tool.
    let Some(origin) = &record.origin else { return Ok(()) };
    let key = TaskKey::new(access.caller.owner(), &record.id);
    let local = access.server.live().tasks.get(&key);
    if let Some(gate) = local.as_ref().and_then(|task| task.gate.as_ref()) {
        gate.admit(access, no_such_task)?;
    }
    let contents = access.server.contents();
    let guards = match contents.tools.get(origin.tool.as_str()) {
        Some(tool) => &*tool.handler.policy.guards,
        None => &access.server.config().guards,
    };
    access.admit(guards, ListKind::Tools, &origin.tool, no_such_task)?;
    access.require_scopes(&origin.scopes, &origin.tool)
}
