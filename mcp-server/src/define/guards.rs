//! What stands between a caller and a handler: scopes, filters and hooks.

use std::sync::Arc;

use mcp_types::model::ListKind;

use super::outcome::Outcome;
use crate::{
    base::{BoxFuture, caller::Caller},
    call::Ctx,
    server::hooks::Next,
};

type FilterFn = dyn Fn(&Caller, ListKind, &str) -> bool + Send + Sync;
type HookFn = dyn Fn(Ctx, Next) -> BoxFuture<'static, Outcome> + Send + Sync;

/// A filter or a hook.
pub(crate) struct Guard<F: ?Sized> {
    pub function: Arc<F>,
    /// What was put in front of the names after this was set. It is not shown that part, or a
    /// prefix would switch off every guard that goes by names.
    later_prefix: String,
}

pub(crate) type Hook = Guard<HookFn>;

impl<F: ?Sized> Guard<F> {
    fn new(function: Arc<F>) -> Self {
        Self { function, later_prefix: String::new() }
    }

    fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| Arc::ptr_eq(&self.function, &other.function))
    }

    /// The name by which this guard knows a tool or a prompt.
    pub fn known_name<'a>(&self, kind: ListKind, name: &'a str) -> &'a str {
        match kind {
            ListKind::Tools | ListKind::Prompts => {
                name.strip_prefix(&self.later_prefix).unwrap_or(name)
            }
            _ => name,
        }
    }
}

impl<F: ?Sized> Clone for Guard<F> {
    fn clone(&self) -> Self {
        Self { function: Arc::clone(&self.function), later_prefix: self.later_prefix.clone() }
    }
}

/// The guards of a server, a group or one handler. They only ever add up.
#[derive(Clone, Default)]
pub(crate) struct Guards {
    pub scopes: Vec<String>,
    filters: Vec<Guard<FilterFn>>,
    /// The outermost first.
    pub hooks: Vec<Hook>,
}

impl Guards {
    pub fn add_scopes(&mut self, scopes: impl IntoIterator<Item = impl Into<String>>) {
        for scope in scopes {
            let scope = scope.into();
            if !self.scopes.contains(&scope) {
                self.scopes.push(scope);
            }
        }
    }

    pub fn add_filter(
        &mut self,
        allows: impl Fn(&Caller, ListKind, &str) -> bool + Send + Sync + 'static,
    ) {
        self.filters.push(Guard::new(Arc::new(allows)));
    }

    pub fn add_hook<F, Fut>(&mut self, hook: F)
    where
        F: Fn(Ctx, Next) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Outcome> + Send + 'static,
    {
        self.hooks.push(Guard::new(Arc::new(move |ctx, next| Box::pin(hook(ctx, next)))));
    }

    /// Adds the guards of a group that holds this, whose hooks go outside.
    pub fn nest_in(&mut self, outer: &Self) {
        self.add_scopes(&outer.scopes);
        self.filters.extend_from_slice(&outer.filters);
        self.hooks.splice(..0, outer.hooks.iter().cloned());
    }

    /// Has its filters and hooks go on seeing names without this new prefix.
    pub fn note_prefix(&mut self, prefix: &str) {
        for filter in &mut self.filters {
            filter.later_prefix.insert_str(0, prefix);
        }
        for hook in &mut self.hooks {
            hook.later_prefix.insert_str(0, prefix);
        }
    }

    pub fn has_filters(&self) -> bool {
        !self.filters.is_empty()
    }

    /// Whether every caller is treated alike.
    pub fn is_empty(&self) -> bool {
        self.scopes.is_empty() && self.filters.is_empty() && self.hooks.is_empty()
    }

    /// Whether these have every scope, filter and hook of the others.
    pub fn include(&self, others: &Self) -> bool {
        others.scopes.iter().all(|scope| self.scopes.contains(scope))
            && others.filters.iter().all(|filter| filter.is_among(&self.filters))
            && others.hooks.iter().all(|hook| hook.is_among(&self.hooks))
    }

    /// Whether every filter lets this caller see this name.
    pub fn allow(&self, caller: &Caller, kind: ListKind, name: &str) -> bool {
        self.filters
            .iter()
            .all(|filter| (filter.function)(caller, kind, filter.known_name(kind, name)))
    }

    /// A scope goes into a quoted header value, and RFC 6749 allows nothing that would end it.
    pub fn check_scopes(&self) -> Result<(), String> {
        let is_allowed = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        match self.scopes.iter().find(|scope| scope.is_empty() || !scope.bytes().all(is_allowed)) {
            Some(bad) => Err(format!(
                "{bad:?} is not a scope: give each on its own, without spaces or quotes"
            )),
            None => Ok(()),
        }
    }
}
