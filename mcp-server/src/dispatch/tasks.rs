//! The methods of the Tasks extension, wherever the task runs.

use mcp_types::{
    encode,
    jsonrpc::Error,
    model::{ClientCapabilities, TaskState},
};
use tokio::time::sleep;

use super::task_runner::{Key, RETRY_PAUSE, TABLE, store_key};
use crate::{
    cluster::{
        bus::unavailable,
        note::{Answers, Note, TaskRecord},
    },
    define::outcome::Done,
    server::Server,
};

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
pub(crate) async fn find(server: &Server, key: &Key) -> Result<TaskRecord, Error> {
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
