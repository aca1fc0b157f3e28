//! The methods that an author has added.

use std::sync::Arc;

use mcp_types::{json::Node, jsonrpc::Error, model::ListKind};

use crate::{
    base::error::conceal,
    call::{
        Ctx, invoke,
        target::{Start, Target, wrong_kind},
    },
    define::{handler::Policy, method::MountedMethod, outcome::Payload},
    server::{negotiate::no_such_method, request::RequestScope},
    transport::Handled,
};

pub(crate) fn call(
    scope: &mut RequestScope<'_>,
    method: Arc<MountedMethod>,
) -> Result<Handled, Error> {
    let name = scope.method;
    let revision = scope.negotiated.revision;
    let guards = &method.handler.policy.guards;
    scope.access().admit(guards, ListKind::Methods, name, || no_such_method(name, revision))?;
    invoke::without_questions(scope, name, method)
}

/// A request's `params` without `_meta`, which belongs to the protocol.
pub(super) fn own_params(mut params: Node<'_>) -> Node<'_> {
    if let Node::Object(members) = &mut params {
        members.retain(|(key, _)| key != "_meta");
    }
    params
}

impl Target for MountedMethod {
    fn kind(&self) -> ListKind {
        ListKind::Methods
    }

    fn policy(&self) -> &Policy {
        &self.handler.policy
    }

    fn arguments<'a>(&'a self, params: Node<'a>) -> Node<'a> {
        own_params(params)
    }

    fn start(&self) -> Start<'_> {
        Start::Handler(&self.handler)
    }

    fn finish(&self, ctx: &Ctx, result: &mut Payload) -> Result<(), Error> {
        match result {
            Payload::Custom(json) if json.is_object() => Ok(()),
            Payload::Custom(_) => {
                let cause = format!("the result of `{}` is not a JSON object", self.name);
                Err(Error::internal(conceal(&cause)))
            }
            _ => Err(wrong_kind(ctx)),
        }
    }
}
