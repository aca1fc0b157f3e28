//! The Tasks extension: a call that goes on by itself, and the methods that follow it.

use std::{
    future::poll_fn,
    task::{Context, Poll},
    time::{Duration, SystemTime},
};

use mcp_types::{
    encode,
    jsonrpc::Error,
    model::{ClientCapabilities, ServerResult, TaskState},
};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use crate::{
    base::{caller::Owner, limits::reached, quota::Seat, seal::random},
    cluster::{
        bus::unavailable,
        note::{Answers, Change, Note, TaskRecord},
    },
    define::outcome::Done,
    live::running::Running,
    server::Server,
};

const TABLE: &str = "task";
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// A task's id is its replica in 16 hexadecimal digits, and then 128 random bits.
type Key = (Owner, String);

fn store_key((owner, id): &Key) -> String {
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
            .run(running),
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
    async fn run(mut self, mut running: Running) {
        let server = self.server.clone();
        let (live, limits) = (server.live(), server.current_limits());
        let busy = live.deliveries.take(1, usize::MAX);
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

/// Hands answers to a task that runs here.
pub(crate) fn update_here(server: &Server, key: &Key, answers: &Answers) {
    let Some(mut entry) = server.live().tasks.get_mut(key) else { return };
    let (ctx, record) = &mut *entry;
    ctx.state().questions().answer(answers);
    ctx.wake_driver();
    if let TaskState::InputRequired(open) = &mut record.state {
        open.retain(|(key, _)| answers.iter().all(|(answered, _)| answered != key));
        if open.is_empty() {
            record.state = TaskState::Working;
        }
    }
}

pub(crate) fn cancel_here(server: &Server, key: &Key) {
    server.live().tasks.get(key).into_iter().for_each(|entry| entry.0.abandon());
}

/// What a client wants of a task.
pub(super) enum Wish {
    Get,
    Update(Answers),
    Cancel,
}

pub(super) fn require_extension(capabilities: ClientCapabilities) -> Result<(), Error> {
    let tasks = ClientCapabilities::TASKS;
    capabilities.contains(tasks).then_some(()).ok_or_else(|| encode::missing_capabilities(tasks))
}

pub(super) async fn grant(server: Server, key: Key, wish: Wish) -> Result<Done, Error> {
    let here = server.live().tasks.get(&key).map(|entry| entry.1.clone());
    let mut record = match (here, &wish) {
        (Some(record), Wish::Get) => return Ok(Done::Task(Box::new(record.into()))),
        (Some(_), Wish::Update(answers)) => {
            update_here(&server, &key, answers);
            return Ok(Done::Empty);
        }
        (Some(_), Wish::Cancel) => {
            cancel_here(&server, &key);
            return Ok(Done::Empty);
        }
        (None, _) => stored(&server, &key).await?,
    };
    let is_get = matches!(wish, Wish::Get);
    if matches!(record.state, TaskState::Working | TaskState::InputRequired(_)) {
        let replica = record.id.get(..16).and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let note = match wish {
            Wish::Get => Note::Probe,
            Wish::Update(answers) => Note::UpdateTask(key.0, key.1.clone(), answers),
            Wish::Cancel => Note::CancelTask(key.0, key.1.clone()),
        };
        if !server.bus().send(replica, &note).await.map_err(unavailable)? {
            // Its replica may only be reconnecting to the store, or may have finished just now.
            sleep(3 * RETRY_PAUSE).await;
            if !server.bus().send(replica, &note).await.map_err(unavailable)? {
                record = stored(&server, &key).await?;
                if matches!(record.state, TaskState::Working | TaskState::InputRequired(_)) {
                    let error = Error::internal(
                        "the server that ran this task has stopped; it may have partly run",
                    );
                    (record.status_message, record.state) =
                        (Some(error.message.clone()), TaskState::Failed(error));
                }
            }
        }
    }
    Ok(if is_get { Done::Task(Box::new(record.into())) } else { Done::Empty })
}

/// A task as it stands, wherever it runs.
pub(super) async fn find(server: &Server, key: &Key) -> Result<TaskRecord, Error> {
    let here = server.live().tasks.get(key).map(|entry| entry.1.clone());
    match here {
        Some(record) => Ok(record),
        None => stored(server, key).await,
    }
}

async fn stored(server: &Server, key: &Key) -> Result<TaskRecord, Error> {
    const ID_LENGTH: usize = 48;
    let record: Option<TaskRecord> = match key.1.len() {
        ID_LENGTH => server.bus().get(TABLE, &store_key(key)).await.map_err(unavailable)?,
        _ => None,
    };
    let record = record.filter(|record| record.id == key.1);
    record.ok_or_else(|| Error::invalid_params("there is no such task, or it has expired"))
}
