//! Filters and scopes. Every way to a thing comes through here: its list, its call, its task, its
//! stream and its notifications.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use mcp_types::{jsonrpc::Error, model::ListKind};
use serde_json::json;

use super::Server;
use crate::{
    base::{caller::Caller, error::code::FORBIDDEN, excerpt},
    cluster::message::{Receipt, Sender},
    define::guards::Guards,
};

/// The member of an error's `data` that lists the scopes which a refused request needs.
pub(crate) const REQUIRED_SCOPES: &str = "requiredScopes";

/// A request that was turned away before any hook, as [`Server::on_refusal`] hears of it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Refusal<'a> {
    /// Who sent it.
    pub caller: &'a Caller,
    /// Its method, such as `tools/call`.
    pub method: &'a str,
    /// The tool, prompt, resource or custom method that it was for.
    pub name: &'a str,
    /// Why it was refused.
    pub reason: RefusalReason<'a>,
}

/// Why a request was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RefusalReason<'a> {
    /// A filter hides the thing from this caller.
    Filtered,
    /// The caller lacks at least one of these scopes.
    MissingScopes(&'a [String]),
}

/// One caller's access to one server, for one request.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub server: &'a Server,
    pub caller: &'a Caller,
    pub method: &'a str,
}

impl Access<'_> {
    /// Whether the server's filters, and these, let the caller see this name.
    pub fn sees(self, guards: &Guards, kind: ListKind, name: &str) -> bool {
        self.server.config().guards.allow(self.caller, kind, name)
            && guards.allow(self.caller, kind, name)
    }

    pub fn has_scopes(self, scopes: &[String]) -> bool {
        scopes.iter().all(|scope| self.caller.scopes().contains(scope))
    }

    /// Admits the caller to a thing. One that it cannot see is refused with `unknown`.
    pub fn admit(
        self,
        guards: &Guards,
        kind: ListKind,
        name: &str,
        unknown: impl FnOnce() -> Error,
    ) -> Result<(), Error> {
        if !self.sees(guards, kind, name) {
            self.report(name, RefusalReason::Filtered);
            return Err(unknown());
        }
        self.require_scopes(&guards.scopes, name)
    }

    pub fn require_scopes(self, scopes: &[String], name: &str) -> Result<(), Error> {
        if self.has_scopes(scopes) {
            return Ok(());
        }
        self.report(name, RefusalReason::MissingScopes(scopes));
        Err(missing_scopes(scopes))
    }

    /// Tells the observers of a refusal.
    pub fn report(self, name: &str, reason: RefusalReason<'_>) {
        let refusal = Refusal { caller: self.caller, method: self.method, name, reason };
        for observer in &self.server.config().observers {
            observer(&refusal);
        }
    }
}

pub(crate) fn missing_scopes(scopes: &[String]) -> Error {
    Error::new(FORBIDDEN, format!("this needs the scopes: {}", scopes.join(" ")))
        .with_data(json!({ REQUIRED_SCOPES: scopes }))
}

pub(crate) fn unknown(noun: &str, name: &str) -> Error {
    Error::invalid_params(format!("there is no {noun} `{}`", excerpt(name)))
}

/// Runs a check outside any request, where a filter that panics must deny, and harm nobody else.
pub(crate) fn or_deny(check: impl FnOnce() -> bool) -> bool {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or(false)
}

/// The checks of a call that is under way, for the later requests that reach it: an answer, a
/// cancellation, a resumed stream, or a look at its task.
#[derive(Clone)]
pub(crate) struct Gate {
    /// The clone that admitted the call. A later request may come through one with fewer filters.
    server: Server,
    /// Who began the call.
    caller: Arc<Caller>,
    subject: Option<(ListKind, Arc<str>)>,
    guards: Arc<Guards>,
}

impl Gate {
    /// There is none for a call that anyone could have made.
    pub fn new(
        access: Access<'_>,
        kind: ListKind,
        name: &str,
        guards: &Arc<Guards>,
    ) -> Option<Self> {
        let Access { server, caller, .. } = access;
        let is_open = !server.config().guards.has_filters()
            && !guards.has_filters()
            && guards.scopes.is_empty();
        (!is_open).then(|| Self {
            server: server.clone(),
            caller: Arc::new(caller.without_request()),
            subject: Some((kind, name.into())),
            guards: Arc::clone(guards),
        })
    }

    /// For a request that may run several things: it takes a token that is as good as its own.
    pub fn like(server: &Server, caller: &Caller) -> Option<Self> {
        if caller.scopes().is_empty() {
            return None;
        }
        let mut guards = Guards::default();
        guards.add_scopes(caller.scopes());
        Some(Self {
            server: server.clone(),
            caller: Arc::new(caller.without_request()),
            subject: None,
            guards: Arc::new(guards),
        })
    }

    fn scopes(&self) -> &[String] {
        &self.guards.scopes
    }

    /// Admits a message that gets no answer if its sender cannot see the call. Says whether it can.
    pub fn lets_through(&self, access: Access<'_>) -> Result<bool, Error> {
        match self.admit(access, || Error::invalid_params("hidden")) {
            Ok(()) => Ok(true),
            Err(error) if error.code == FORBIDDEN => Err(error),
            Err(_) => Ok(false),
        }
    }

    /// Admits a message that came to another replica.
    pub fn admit_remote(&self, sender: &Sender, method: &str) -> Result<(), Receipt> {
        let caller = sender.as_caller(&self.caller);
        let access = Access { server: &self.server, caller: &caller, method };
        // An observer that panics must not end the task that hears the other replicas.
        match catch_unwind(AssertUnwindSafe(|| self.lets_through(access))) {
            Ok(Ok(true)) => Ok(()),
            Ok(Err(_)) => Err(Receipt::MissingScopes(self.scopes().to_vec())),
            Ok(Ok(false)) | Err(_) => Err(Receipt::Hidden),
        }
    }

    pub fn admit(&self, access: Access<'_>, unknown: impl Fn() -> Error) -> Result<(), Error> {
        let Some((kind, name)) = &self.subject else {
            return access.require_scopes(self.scopes(), "");
        };
        let original = Access { server: &self.server, ..access };
        if !or_deny(|| original.sees(&self.guards, *kind, name)) {
            access.report(name, RefusalReason::Filtered);
            return Err(unknown());
        }
        access.admit(&self.guards, *kind, name, unknown)
    }
}
