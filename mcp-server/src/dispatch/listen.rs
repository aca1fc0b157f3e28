//! `subscriptions/listen`.

use mcp_types::{
    encode,
    json::Node,
    jsonrpc::Error,
    model::{Notification, SubscriptionFilter},
};
use serde::Deserialize;

use super::{
    invoke::{authorize, find_resource},
    job::{Answered, Job},
};
use crate::{
    base::{limits::too_large, lock},
    define::outcome::Done,
    live::{Listener, running::Running},
    server::Server,
};

pub(crate) const METHOD: &str = "subscriptions/listen";

pub(super) fn listen(job: &mut Job<'_>) -> Answered {
    let filter = granted(job)?;
    let (server, live) = (job.server.clone(), job.server.live());
    let seat = server.stream_seat(&job.peer.caller)?;
    let ctx = job.ctx(METHOD, "", None);
    // The acknowledgement is queued before the listener can be found, so it comes first.
    ctx.state().push(encode::notification(
        ctx.revision(),
        Notification::Acknowledged(&filter),
        Some(job.id),
    ));
    let number = live.running.next_number();
    lock(&live.listeners).insert(number, Listener { id: job.id.clone(), filter, ctx: ctx.clone() });

    let (listening, own) = (Listening { server, number }, ctx.clone());
    let until_ended = async move {
        let _seat = seat;
        tokio::select! {
            () = listening.server.live().draining.raised() => {}
            () = own.cancelled() => {}
        }
        drop(listening);
        Done::SubscriptionEnded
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
        super::tasks::require_extension(job.terms.round.capabilities)?;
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

impl Drop for Listening {
    fn drop(&mut self) {
        lock(&self.server.live().listeners).remove(&self.number);
    }
}
