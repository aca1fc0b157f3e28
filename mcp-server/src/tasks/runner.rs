//! Drives a call that has become a task, and keeps its record up to date.

use std::{
    future::poll_fn,
    sync::{Arc, Mutex},
};

use mcp_types::{jsonrpc::Error, model::ServerResult};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout_at},
};

use super::{
    keeper::Keeper,
    local::{LocalTask, Standing},
    record::{Origin, StoredState, TaskKey, TaskRecord},
};
use crate::{
    account::{Holder, Part, Permit},
    base::{limits::after_effects, lock},
    call::{Call, Ctx, Step, StopReason},
    cluster::bus::{RETRY_PAUSE, unavailable},
    define::outcome::{Outcome, Payload},
    server::Server,
};

/// Turns a call into a task, and answers once that can be found.
pub(crate) async fn create(mut call: Call) -> Outcome {
    let has_begun = !call.ctx().running_target().starts_as_task();
    // Whatever else the handler awaits goes on while the store is written.
    call.run_in_background();
    match launch(call).await {
        Ok(record) => Payload::TaskCreated(Box::new(record.into_task())).into(),
        Err(error) if has_begun => {
            after_effects("the call may have partly run, but cannot go on", error).into()
        }
        Err(error) => error.into(),
    }
}

async fn launch(call: Call) -> Result<TaskRecord, Error> {
    let ctx = call.ctx().clone();
    let server = ctx.server();
    let holder = ctx.info().holder;
    let task_permit = server.budget(Part::Tasks).take(holder, 1)?;
    server.budget(Part::TaskResults).check(holder, 1)?;
    // From here a shutdown waits for it as a task, no longer as a call.
    let delivery = server.budget(Part::Deliveries).charge(holder, 1);
    ctx.prepare_long_stay();

    let key = TaskKey::generate(ctx.caller().owner(), server.live().replica);
    let scopes = ctx.running_target().policy().guards.scopes.clone();
    let origin = Origin { tool: ctx.name().to_owned(), scopes };
    let record = TaskRecord::new(key.id.clone(), origin, ctx.limits().task_lifetime);
    let expiry = Instant::now() + record.ttl;
    let term = server.bus().lease.term();
    let mut keeper = Keeper { server: server.clone(), key: key.clone(), expiry, version: None };
    let stored = keeper.store(Arc::new(record.clone()), false).await.map_err(unavailable)?;

    let task = Arc::new(LocalTask {
        gate: ctx.gate(),
        ctx: Mutex::new(Some(ctx.clone())),
        standing: watch::Sender::new(Standing { latest: Arc::clone(&stored), stored, term }),
    });
    server.live().tasks.table.insert(key.clone(), Arc::clone(&task));
    ctx.become_task();
    let runner =
        Runner { server: server.clone(), holder, key, task, expiry, _task_permit: task_permit };
    tokio::spawn(async move {
        // The two run side by side, so the call never waits for the store.
        tokio::select! {
            biased;
            () = runner.run(call, delivery) => {}
            never = keeper.keep(&runner.task) => match never {},
        }
    });
    Ok(record)
}

struct Runner {
    server: Server,
    holder: Holder,
    key: TaskKey,
    task: Arc<LocalTask>,
    expiry: Instant,
    _task_permit: Permit,
}

impl Runner {
    async fn run(&self, call: Call, delivery: Permit) {
        let end = self.run_call(call).await;
        *lock(&self.task.ctx) = None;
        let (end, _room) = self.charge(end);
        self.task.change(|record| {
            record.set_state(end);
            true
        });
        // The listeners of a task that has expired still hear of it.
        timeout_at(self.expiry + RETRY_PAUSE, self.end_is_stored()).await.ok();
        drop(delivery);
        // It counts against `tasks` and `task_bytes` for as long as the record is kept.
        sleep_until(self.expiry).await;
    }

    async fn end_is_stored(&self) {
        let mut standing = self.task.standing.subscribe();
        standing.wait_for(|standing| standing.stored.has_ended()).await.ok();
    }

    async fn run_call(&self, mut call: Call) -> StoredState {
        let (reason, end) = tokio::select! {
            biased;
            () = self.server.live().tasks.stopping.raised() => {
                (StopReason::Cancelled, StoredState::runner_stopped())
            }
            // Another replica has taken this one for dead, and its word holds.
            () = self.end_is_stored() => (StopReason::Cancelled, StoredState::runner_stopped()),
            end = self.until_ended(&mut call) => return end,
            () = sleep_until(self.expiry) => {
                let error = Error::internal("the task outlived `task_lifetime`");
                (StopReason::Expired, StoredState::Failed(error))
            }
        };
        call.stop(reason);
        end
    }

    async fn until_ended(&self, call: &mut Call) -> StoredState {
        let ctx = call.ctx().clone();
        // A question that was open before it became a task is shown too.
        let mut step = Step::Ask;
        loop {
            match step {
                Step::Done(outcome) => return self.end_of(&ctx, outcome),
                Step::Cancelled => return StoredState::Cancelled,
                Step::Ask => self.show(waiting_state(&ctx), None),
                Step::StatusMessage(message) => self.show(waiting_state(&ctx), Some(message)),
                // A task has no request on which to send anything.
                Step::Send(_) | Step::BecomeTask => {}
            }
            // A handler that reports at every step would otherwise keep this thread.
            tokio::task::yield_now().await;
            step = poll_fn(|task| call.poll_step(task)).await;
        }
    }

    fn show(&self, state: StoredState, message: Option<String>) {
        self.task.change(|record| {
            let message = message.or_else(|| record.status_message.clone());
            let has_changed = state != record.state || message != record.status_message;
            record.status_message = message;
            record.set_state(state);
            has_changed
        });
    }

    fn end_of(&self, ctx: &Ctx, outcome: Outcome) -> StoredState {
        match outcome.payload {
            Payload::Tool(result) => {
                let loose_output = ctx.result_form().loose_output;
                let result = ServerResult::Tool { result: &result, loose_output };
                StoredState::Completed(self.server.encoder().result(ctx.revision(), result))
            }
            Payload::Error(error) => StoredState::Failed(error),
            _ => unreachable!("a tool's call ends with a tool's result or an error"),
        }
    }

    /// Takes room for what the task ended with, or else fails it.
    fn charge(&self, end: StoredState) -> (StoredState, Option<Permit>) {
        let bytes = match &end {
            StoredState::Completed(result) => result.as_bytes().len(),
            StoredState::Failed(error) => serde_json::to_vec(error).map_or(0, |json| json.len()),
            _ => 0,
        };
        match self.server.budget(Part::TaskResults).take(self.holder, bytes) {
            Ok(room) => (end, Some(room)),
            Err(refusal) => {
                let error = after_effects("the task ran, but its result cannot be kept", refusal);
                (StoredState::Failed(error), None)
            }
        }
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.server.live().tasks.table.remove(&self.key);
    }
}

/// How a task that has not ended stands.
fn waiting_state(ctx: &Ctx) -> StoredState {
    match ctx.pose_questions() {
        none if none.is_empty() => StoredState::Working,
        questions => StoredState::InputRequired(questions),
    }
}
