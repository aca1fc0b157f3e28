//! A call that has become a task, and goes on by itself.

use std::{
    future::poll_fn,
    task::{Context, Poll},
    time::{Duration, SystemTime},
};

use mcp_types::{
    jsonrpc::Error,
    model::{ServerResult, TaskState},
};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use crate::{
    base::{
        caller::Owner,
        limits::reached,
        quota::{Permit, Seat},
        seal::random,
    },
    cluster::{
        bus::unavailable,
        note::{Change, TaskRecord},
    },
    define::outcome::Done,
    live::running::Running,
    server::Server,
};

pub(super) const TABLE: &str = "task";
pub(super) const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// A task's id is its replica in 16 hexadecimal digits, and then 128 random bits.
pub(crate) type Key = (Owner, String);

pub(super) fn store_key((owner, id): &Key) -> String {
    format!("{owner:032x}:{id}")
}

/// Turns a running call into a task, and answers once that can be found.
pub(super) async fn create(server: Server, running: Running) -> Done {
    let has_begun = running.defers_task;
    launch(server, running).await.unwrap_or_else(|mut error| {
        if has_begun {
            error.message.insert_str(0, "the call may have partly run, but cannot go on: ");
        }
        Done::Error(error)
    })
}

async fn launch(server: Server, running: Running) -> Result<Done, Error> {
    let (limits, live) = (server.current_limits(), server.live());
    let key =
        (running.ctx.caller().owner(), format!("{:016x}{:032x}", server.instance(), random()));
    let seat = live.task_seats.take(key.0, "tasks", limits.tasks, limits.tasks_per_principal)?;
    // From here a shutdown waits for it as a task, no longer as a call.
    let busy = live.hold_up_shutdown();
    live.keep_for_long(&running.ctx)?;
    let now = SystemTime::now();
    let record = TaskRecord {
        id: key.1.clone(),
        state: TaskState::Working,
        status_message: None,
        created: now,
        updated: now,
        ttl: limits.task_lifetime,
    };
    server.bus().put(TABLE, &store_key(&key), &record, record.ttl).await.map_err(unavailable)?;
    running.ctx.state().status = Some(None);
    live.tasks.insert(key.clone(), (running.ctx.clone(), record.clone()));
    let expiry = Instant::now() + record.ttl;
    tokio::spawn(
        Runner { server: server.clone(), key, record: record.clone(), expiry, _seat: seat }
            .run(running, busy),
    );
    Ok(Done::TaskCreated(Box::new(record.into())))
}

struct Runner {
    server: Server,
    key: Key,
    record: TaskRecord,
    expiry: Instant,
    _seat: Seat,
}

impl Runner {
    async fn run(mut self, mut running: Running, busy: Option<Permit>) {
        let server = self.server.clone();
        let (live, limits) = (server.live(), server.current_limits());
        let end = timeout_at(self.expiry, self.until_ended(&mut running)).await;
        let end = end.unwrap_or_else(|_| {
            TaskState::Failed(Error::internal("the task outlived `task_lifetime`"))
        });
        drop(running);
        let bytes =
            if let TaskState::Completed(result) = &end { result.as_bytes().len() } else { 0 };
        let room = live.task_bytes.take(bytes, limits.task_bytes);
        let end = if room.is_some() {
            end
        } else {
            let mut error = reached("task_bytes", limits.task_bytes);
            error.message.insert_str(0, "the task ran, but its result cannot be kept: ");
            TaskState::Failed(error)
        };
        self.record.status_message =
            if let TaskState::Failed(error) = &end { Some(error.message.clone()) } else { None };
        // Until the store has the result, this replica serves it.
        let mut is_stored = self.publish(end).await;
        while !is_stored && Instant::now() < self.expiry {
            sleep(RETRY_PAUSE).await;
            is_stored = self.store().await;
        }
        live.tasks.remove(&self.key);
        // The store has the result now, so this copy of it can go.
        self.record.state = TaskState::Cancelled;
        drop(busy);
        // The seat and the room stay taken for as long as the store keeps the record.
        sleep_until(self.expiry).await;
    }

    async fn until_ended(&mut self, running: &mut Running) -> TaskState {
        loop {
            match poll_fn(|task| self.watch(running, task)).await {
                state @ (TaskState::Working | TaskState::InputRequired(_)) => {
                    self.publish(state).await;
                    // A handler that reports at every step would otherwise keep its thread.
                    tokio::task::yield_now().await;
                }
                end => return end,
            }
        }
    }

    /// Runs the handler until there is something new to show.
    fn watch(&mut self, running: &mut Running, task: &mut Context<'_>) -> Poll<TaskState> {
        if running.ctx.state().abandoned {
            return Poll::Ready(TaskState::Cancelled);
        }
        match running.poll(task) {
            Poll::Ready(Done::Tool(result)) => {
                let result =
                    ServerResult::Tool { result: &result, loose_output: running.loose_output };
                return Poll::Ready(TaskState::Completed(
                    self.server.0.encoder.result(running.ctx.revision(), result),
                ));
            }
            Poll::Ready(Done::Error(error)) => return Poll::Ready(TaskState::Failed(error)),
            Poll::Ready(_) => {
                return Poll::Ready(TaskState::Failed(Error::internal(
                    "the hook gave another call's outcome",
                )));
            }
            Poll::Pending => {}
        }
        let mut shared = running.ctx.state();
        let state = match shared.questions().pose() {
            _ if shared.abandoned => TaskState::Cancelled,
            none if none.is_empty() => TaskState::Working,
            questions => TaskState::InputRequired(questions),
        };
        let status = shared.status.clone().flatten();
        if state == self.record.state && status == self.record.status_message {
            shared.driver = Some(task.waker().clone());
            return Poll::Pending;
        }
        self.record.status_message = status;
        Poll::Ready(state)
    }

    async fn publish(&mut self, state: TaskState) -> bool {
        (self.record.state, self.record.updated) = (state, SystemTime::now());
        let live = self.server.live();
        live.tasks.alter(&self.key, |_, (ctx, _)| (ctx, self.record.clone()));
        let is_stored = self.store().await;
        live.announce(Change::Task(self.key.0, self.record.clone()));
        is_stored
    }

    async fn store(&self) -> bool {
        let left = self.expiry.saturating_duration_since(Instant::now());
        self.server.bus().put(TABLE, &store_key(&self.key), &self.record, left).await.is_ok()
    }
}
