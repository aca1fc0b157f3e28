//! `resources/read`.

use std::sync::Arc;

use mcp_schema::ValidationError;
use mcp_types::{
    json::Node,
    jsonrpc::Error,
    model::{CacheHint, ListKind},
};

use super::resource_lookup::{Found, find_in};
use crate::{
    call::{
        Ctx,
        invoke::{self, Invocation},
        target::{Start, Target, wrong_kind},
    },
    define::{
        handler::Policy,
        outcome::{Outcome, Payload},
        resource::not_found,
    },
    server::request::RequestScope,
    transport::Handled,
};

pub(crate) fn read(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    let uri = scope.text("uri")?;
    let Some(found) = find_in(&scope.server.contents(), scope.sourced.as_deref(), &uri) else {
        return scope.ask_sources_or(ListKind::Resources, &uri, not_found(&uri));
    };
    found.admit(scope.access(), scope.sourced.as_deref(), &uri)?;

    let handler = &found.resource.handler;
    let is_guarded = !scope.server.config().guards.is_empty() || !handler.policy.guards.is_empty();
    // Where no code looks at the name, it is not worth working out.
    let is_name_read = handler.uses_ctx || is_guarded;
    let name = if is_name_read { found.canonical_uri(scope.access()) } else { String::new() };
    let is_private = is_guarded || scope.sourced.is_some();
    let target = Arc::new(Read { found, requested_uri: uri.into_owned(), is_private });
    invoke::with_questions(scope, Invocation { name: &name, target, may_become_task: false })
}

/// One read of a resource.
struct Read {
    found: Found,
    /// As the client spelled it, which is how the client will look for it in the result.
    requested_uri: String,
    /// Whether callers may be treated differently, so that no shared cache may keep the result.
    is_private: bool,
}

impl Target for Read {
    fn kind(&self) -> ListKind {
        ListKind::Resources
    }

    fn policy(&self) -> &Policy {
        &self.found.resource.handler.policy
    }

    fn arguments<'a>(&'a self, _params: Node<'a>) -> Node<'a> {
        self.found.variables()
    }

    fn start(&self) -> Start<'_> {
        Start::Handler(&self.found.resource.handler)
    }

    /// A variable that does not fit its type names a resource that does not exist.
    fn invalid(&self, _ctx: &Ctx, faults: ValidationError) -> Outcome {
        let mut error = not_found(&self.requested_uri);
        error.message = format!("{}:\n{faults}", error.message);
        error.into()
    }

    /// Fills in what a read left to the definition. No contents mean no resource.
    fn finish(&self, ctx: &Ctx, result: &mut Payload) -> Result<(), Error> {
        let Payload::Resource(read) = result else { return Err(wrong_kind(ctx)) };
        if read.contents.is_empty() {
            return Err(not_found(&self.requested_uri));
        }
        let resource = &self.found.resource;
        for contents in &mut read.contents {
            if contents.uri.is_empty() {
                contents.uri.clone_from(&self.requested_uri);
            }
            if contents.mime_type.is_none() {
                contents.mime_type.clone_from(&resource.info.mime_type);
            }
        }
        // What depends on answers must not be cached under the URI alone.
        let cache = if ctx.has_asked_anything() { None } else { read.cache.or(resource.cache) };
        let mut cache: CacheHint = cache.unwrap_or_default();
        cache.public &= !self.is_private;
        read.cache = Some(cache);
        Ok(())
    }
}
