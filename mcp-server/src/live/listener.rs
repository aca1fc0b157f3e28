//! A `subscriptions/listen` request that is open.

use std::collections::HashSet;

use mcp_types::{
    encode,
    jsonrpc::Id,
    model::{ListKind, Notification, SubscriptionFilter, Task},
};

use crate::{
    base::caller::Owner,
    cluster::note::{Change, TaskRecord},
    ctx::Ctx,
};

pub(crate) const METHOD: &str = "subscriptions/listen";

pub(crate) struct Listener {
    id: Id,
    filter: SubscriptionFilter,
    ctx: Ctx,
    /// The tasks that it has been told of.
    heard_of: HashSet<String>,
    /// Whether it has missed something, and so is being ended.
    pub is_behind: bool,
}

impl Listener {
    /// Queues the acknowledgement before the listener can be found, so that it comes first.
    pub fn new(id: Id, filter: SubscriptionFilter, ctx: Ctx) -> Self {
        let granted = Notification::Acknowledged(&filter);
        ctx.state().push(encode::notification(ctx.revision(), granted, Some(&id)));
        Self { id, filter, ctx, heard_of: HashSet::new(), is_behind: false }
    }

    /// Passes on a change, if it was asked for.
    pub fn tell(&mut self, change: &Change) {
        let wanted = &self.filter;
        match change {
            Change::List(kind) => {
                let is_wanted = match kind {
                    ListKind::Tools => wanted.tools_list_changed,
                    ListKind::Prompts => wanted.prompts_list_changed,
                    _ => wanted.resources_list_changed,
                };
                if is_wanted {
                    self.send(Notification::ListChanged(*kind));
                }
            }
            Change::Resource(uri) if wanted.resource_subscriptions.contains(uri) => {
                self.send(Notification::ResourceUpdated(uri));
            }
            Change::Task(owner, task)
                if *owner == self.ctx.caller().owner() && wanted.task_ids.contains(&task.id) =>
            {
                self.send_task(task.clone());
            }
            _ => {}
        }
    }

    /// The resources and tasks that it watches.
    pub fn watched(&self) -> (Vec<String>, Vec<(Owner, String)>) {
        let tasks = self.filter.task_ids.iter().map(|id| (self.ctx.caller().owner(), id.clone()));
        (self.filter.resource_subscriptions.clone(), tasks.collect())
    }

    /// Tells how a task stood when the listener came, unless it has had later news.
    pub fn catch_up(&mut self, task: TaskRecord) {
        if !self.heard_of.contains(&task.id) {
            self.send_task(task);
        }
    }

    fn send_task(&mut self, task: TaskRecord) {
        self.heard_of.insert(task.id.clone());
        self.send(Notification::Task(&Task::from(task)));
    }

    fn send(&mut self, notification: Notification<'_>) {
        let ctx = &self.ctx;
        // Thousands of listeners may stall at once, so each gets less room than a stream of results.
        self.is_behind |= ctx.state().unsent_bytes() > ctx.limits().replay_bytes;
        if self.is_behind {
            return ctx.0.cancelled.raise();
        }
        let mut message = encode::notification(ctx.revision(), notification, Some(&self.id));
        message.shrink_to_fit();
        ctx.state().push(message);
    }
}
