//! `tasks/get`, `tasks/update` and `tasks/cancel`, wherever the task runs.

use mcp_types::{encode, jsonrpc::Error, model::ClientCapabilities};

use super::{TaskCommand, admit, find_for, record::TaskKey};
use crate::{
    call::{Ctx, retry::read_answers},
    cluster::{
        bus::out_of_touch,
        message::RemoteRequest,
        relay::{NotSent, Relay},
    },
    define::outcome::Payload,
    server::request::RequestScope,
    transport::Handled,
};

pub(crate) fn require_extension(capabilities: ClientCapabilities) -> Result<(), Error> {
    let tasks = ClientCapabilities::TASKS;
    capabilities.contains(tasks).then_some(()).ok_or_else(|| encode::missing_capabilities(tasks))
}

pub(crate) fn serve(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    require_extension(scope.negotiated.round.capabilities)?;
    let key = TaskKey::new(scope.peer.caller.owner(), &scope.text("taskId")?);
    let command = match scope.method {
        "tasks/get" => TaskCommand::Get,
        "tasks/cancel" => TaskCommand::Cancel,
        _ => TaskCommand::Update(read_answers(scope.params.take("inputResponses"))?),
    };
    scope.run_own(|ctx| carry_out(ctx, key, command))
}

async fn carry_out(ctx: Ctx, key: TaskKey, command: TaskCommand) -> Result<Payload, Error> {
    if matches!(command, TaskCommand::Get) {
        return Ok(Payload::Task(Box::new(find_for(&ctx, &key.id).await?.into_task())));
    }
    let server = ctx.server();
    let local = &server.live().tasks;
    // A task that runs here takes its commands whether or not the store answers.
    if let Some(task) = local.get(&key) {
        let record = task.standing.borrow().latest.clone();
        admit(ctx.access(), &record)?;
        local.carry_out(server.bus(), &key, &command).await;
        return Ok(Payload::Empty);
    }
    let has_ended = find_for(&ctx, &key.id).await?.has_ended();
    let Some(runner) = key.replica().filter(|_| !has_ended) else { return Ok(Payload::Empty) };
    let request = RemoteRequest::Task(key.clone(), command);
    match Relay::ask(server.bus(), ctx.info().holder, runner, request).await {
        Ok(_) => Ok(Payload::Empty),
        Err(NotSent::Refused(error)) => Err(error),
        // Its runner has gone just now, so this look ends it.
        Err(NotSent::Left | NotSent::Lapsed) if find_for(&ctx, &key.id).await?.has_ended() => {
            Ok(Payload::Empty)
        }
        Err(_) => Err(out_of_touch()),
    }
}
