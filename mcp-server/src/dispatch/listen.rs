//! `subscriptions/listen`.

use mcp_types::{
    json::Node,
    jsonrpc::Error,
    model::{SubscriptionFilter, TaskState},
};
use serde::Deserialize;

use super::{
    invoke::{authorize, find_resource},
    job::{Answered, Job},
    tasks,
};
use crate::{
    base::{
        limits::{reached, too_large},
        lock,
    },
    define::outcome::Done,
    live::{
        listener::{Listener, METHOD},
        running::Running,
    },
    server::Server,
};

pub(super) fn listen(job: &mut Job<'_>) -> Answered {
    let filter = granted(job)?;
    let (server, live) = (job.server.clone(), job.server.live());
    let seat = server.stream_seat(&job.peer.caller)?;
    let ctx = job.ctx(METHOD, "", None);
    live.keep_for_long(&ctx)?;
    let (number, task_ids) = (live.running.next_number(), filter.task_ids.clone());
    lock(&live.listeners).insert(number, Listener::new(job.id.clone(), filter, ctx.clone()));

    let (listening, own) = (Listening { server, number }, ctx.clone());
    let until_ended = async move {
        let (_seat, server) = (seat, &listening.server);
        // A task may have moved on before the client could name it here.
        for id in task_ids {
            let key = (own.caller().owner(), id);
            let found = Box::pin(tasks::find(server, &key)).await.ok();
            if let Some(task) = found.filter(|task| task.state != TaskState::Working) {
                listening.with(|listener| listener.catch_up(task));
                // Lets that go out first, since a result can be larger than the backlog may be.
                tokio::task::yield_now().await;
            }
        }
        tokio::select! {
            () = server.live().draining.raised() => {}
            () = own.cancelled() => {}
        }
        match listening.with(|listener| listener.is_behind) {
            Some(true) => Done::Error(reached("replay_bytes", own.limits().replay_bytes)),
            _ => Done::SubscriptionEnded,
        }
    };
    job.run(Running::new(ctx, job.span.clone(), Box::pin(until_ended)))
}

/// The part of what a client asks for that this server can send, and may send to it.
fn granted(job: &mut Job<'_>) -> Result<SubscriptionFilter, Error> {
    let Some(Node::Object(mut wishes)) = job.params.take("notifications") else {
        return Err(Error::invalid_params("`params` needs `notifications`, an object"));
    };
    wishes.retain(|(_, wish)| *wish != Node::Null);
    let filter = SubscriptionFilter::deserialize(Node::Object(wishes));
    let mut filter = filter.map_err(|error| {
        Error::invalid_params(format!("in `notifications`: {:.200}", error.to_string()))
    })?;
    let (server, caller) = (job.server, &job.peer.caller);
    let most = server.current_limits().subscriptions;
    if filter.resource_subscriptions.len() + filter.task_ids.len() > most {
        return Err(too_large("subscriptions", most));
    }
    if !filter.task_ids.is_empty() {
        tasks::require_extension(job.terms.round.capabilities)?;
    }
    let (offered, contents) = (server.0.registry.capabilities(), server.0.registry.contents());
    filter.tools_list_changed &= offered.changes;
    filter.prompts_list_changed &= offered.changes;
    filter.resources_list_changed &= offered.changes;
    filter.task_ids.retain(|_| offered.tasks);
    filter.resource_subscriptions.retain(|uri| {
        let found = find_resource(server, &contents, caller, uri);
        offered.changes
            && found.is_ok_and(|(resource, _)| authorize(&resource.handler, caller).is_ok())
    });
    Ok(filter)
}

struct Listening {
    server: Server,
    number: u64,
}

impl Listening {
    fn with<T>(&self, work: impl FnOnce(&mut Listener) -> T) -> Option<T> {
        lock(&self.server.live().listeners).get_mut(&self.number).map(work)
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        lock(&self.server.live().listeners).remove(&self.number);
    }
}
