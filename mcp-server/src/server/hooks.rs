//! Runs a call through its hooks: first the server's, and then those of its groups.

use std::{
    fmt,
    pin::Pin,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    task::{Context, Poll, ready},
};

use mcp_types::json::Node;
use serde_json::Value;

use super::Server;
use crate::{
    base::lock,
    call::{
        Ctx,
        target::{self, Start},
    },
    define::{
        guards::Hook,
        handler::{Policy, Work},
        outcome::{Outcome, ShownTexts},
    },
};

/// Whether any hook wraps code with this policy.
pub(crate) fn any_apply(server: &Server, policy: &Policy) -> bool {
    !server.config().guards.hooks.is_empty() || !policy.guards.hooks.is_empty()
}

/// Puts the first run of a call's target inside the hooks that apply to it.
pub(crate) fn wrap(ctx: &Ctx, first_run: Work) -> Work {
    if !any_apply(ctx.server(), ctx.running_target().policy()) {
        return first_run;
    }
    let outermost =
        Next::new(Chain::new(ctx.clone(), None, Some(first_run), ShownTexts::default()), 0);
    Box::pin(async move {
        let mut outcome = outermost.await;
        outcome.leave_hooks();
        outcome
    })
}

/// A target with one set of arguments.
struct Chain {
    ctx: Ctx,
    /// What a hook has put in place of the request's own arguments.
    replaced: Option<Node<'static>>,
    /// The run that was decoded straight from the request. Any other reads its arguments again.
    first_run: Mutex<Option<Work>>,
    shown_arguments: OnceLock<Value>,
    shown_texts: ShownTexts,
}

impl Chain {
    fn new(
        ctx: Ctx,
        replaced: Option<Node<'static>>,
        first_run: Option<Work>,
        shown_texts: ShownTexts,
    ) -> Arc<Self> {
        let first_run = Mutex::new(first_run);
        Arc::new(Self { ctx, replaced, first_run, shown_arguments: OnceLock::new(), shown_texts })
    }

    fn hook(&self, depth: usize) -> Option<&Hook> {
        let of_server = &self.ctx.server().config().guards.hooks;
        let of_groups = &self.ctx.running_target().policy().guards.hooks;
        of_server.iter().chain(of_groups).nth(depth)
    }

    fn unchecked_arguments(&self) -> Node<'_> {
        match &self.replaced {
            Some(replaced) => replaced.clone(),
            None => self.ctx.running_target().arguments(self.ctx.info().params()),
        }
    }

    fn checked_arguments(&self) -> Value {
        let mut arguments = self.unchecked_arguments();
        if let Start::Handler(handler) = self.ctx.running_target().start() {
            match handler.signature.check(&mut arguments, self.ctx.check_options()) {
                Ok(()) => handler.signature.fill_defaults(&mut arguments),
                Err(_) => arguments = self.unchecked_arguments(),
            }
        }
        self.ctx.charge_value(&arguments);
        match arguments {
            Node::Null => Value::Object(serde_json::Map::new()),
            arguments => to_value(arguments),
        }
    }

    fn run_handler(&self) -> Work {
        let first_run = lock(&self.first_run).take();
        first_run.unwrap_or_else(|| {
            let prepared = target::prepare(&self.ctx, self.unchecked_arguments(), false);
            prepared.unwrap_or_else(|refusal| Box::pin(std::future::ready(refusal.into())))
        })
    }
}

/// A number that a `Value` cannot hold becomes a string, so that no two arguments look alike.
fn to_value(node: Node<'_>) -> Value {
    match node {
        Node::Null => Value::Null,
        Node::Bool(value) => value.into(),
        Node::Number(digits) => {
            let is_integer = !digits.contains(['.', 'e', 'E']);
            let value = Node::Number(digits.clone()).into_value().ok();
            value.filter(|value| !(is_integer && value.is_f64())).unwrap_or_else(|| digits.into())
        }
        Node::String(text) => text.into(),
        Node::Array(items) => items.into_iter().map(to_value).collect(),
        Node::Object(members) => {
            members.into_iter().map(|(key, value)| (key, to_value(value))).collect()
        }
    }
}

/// The rest of a call, as a hook has it: the hooks inside this one, and then the handler.
///
/// Await it to run them, or drop it to run nothing. A clone runs them again, for a retry.
///
/// ```
/// # use mcp_server::{Outcome, Server};
/// let server = Server::new("shop", "1.0.0").around(|_ctx, next| async move {
///     // What the hook cannot read, it refuses.
///     if next.arguments()["amount"].as_f64().is_none_or(|amount| amount > 500.0) {
///         return Outcome::refused("That is more than you may spend.");
///     }
///     let outcome = next.clone().await;
///     if outcome.is_error() { next.await } else { outcome }
/// });
/// ```
#[must_use = "the handler runs only if this is awaited"]
pub struct Next {
    chain: Arc<Chain>,
    /// How many hooks are outside it.
    depth: usize,
    /// The lock only makes it `Sync`, so that a hook can hold its arguments across an `.await`.
    running: Mutex<Option<Work>>,
}

impl Next {
    fn new(chain: Arc<Chain>, depth: usize) -> Self {
        Self { chain, depth, running: Mutex::new(None) }
    }

    /// The arguments as the handler will get them: repaired, under their declared names, and with
    /// the defaults of `#[arg]`. Those that do not fit are as they came, and the handler will not run.
    ///
    /// A read has its template's variables, and any other request its parameters. An integer of
    /// more than 64 bits is shown as a string of its digits. An unchecked tool's are not repaired.
    pub fn arguments(&self) -> &Value {
        self.chain.shown_arguments.get_or_init(|| self.chain.checked_arguments())
    }

    /// The same call with other arguments, which are checked as a client's are.
    pub fn with_arguments(self, arguments: Value) -> Self {
        let Chain { ctx, shown_texts, .. } = &*self.chain;
        let chain =
            Chain::new(ctx.clone(), Some(Node::from(&arguments)), None, shown_texts.clone());
        Self::new(chain, self.depth)
    }

    fn begin(&self) -> Work {
        let Some(hook) = self.chain.hook(self.depth) else { return self.chain.run_handler() };
        let ctx = &self.chain.ctx;
        let known_name = hook.known_name(ctx.running_target().kind(), ctx.name());
        let ctx = if known_name == ctx.name() { ctx.clone() } else { ctx.view(known_name, None) };
        (hook.function)(ctx, Self::new(Arc::clone(&self.chain), self.depth + 1))
    }

    fn running(&mut self) -> &mut Option<Work> {
        self.running.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Future for Next {
    type Output = Outcome;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Outcome> {
        let mut work = match self.running().take() {
            Some(work) => work,
            None => self.begin(),
        };
        let polled = work.as_mut().poll(task);
        *self.running() = polled.is_pending().then_some(work);
        let mut outcome = ready!(polled);

        let ctx = &self.chain.ctx;
        let is_from_hook = self.chain.hook(self.depth).is_some();
        let may_be_changed = is_from_hook && !outcome.is_checked;
        outcome.pass_between_hooks(ctx.result_form(), may_be_changed, &self.chain.shown_texts);
        target::finish(ctx, &mut outcome);
        Poll::Ready(outcome)
    }
}

impl Clone for Next {
    fn clone(&self) -> Self {
        Self::new(Arc::clone(&self.chain), self.depth)
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Next").field("ctx", &self.chain.ctx).finish_non_exhaustive()
    }
}
