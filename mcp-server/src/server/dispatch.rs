//! The one dispatcher: from a message and its sender to the code for its method.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mcp_types::{
    jsonrpc::{Error, Id, Message, Request, code},
    model::ServerResult,
};

use super::{
    Server, batch, follow_up,
    negotiate::{self, no_such_method},
    request::RequestScope,
    trace,
    usage::Activity,
};
use crate::{
    base::error::panicked,
    methods::{completion, custom, introduction, lists, prompts, resources, subscriptions, tools},
    session::facts,
    tasks,
    transport::{
        Content, Handled, Incoming, MOST_ID_BYTES, Peer, RawMessage, Reply, Status, is_short_id,
    },
};

impl Server {
    /// Serves a message, for a transport. A handler is polled once before this returns, so it
    /// needs a tokio runtime.
    pub fn dispatch(&self, incoming: Incoming<'_>, peer: Peer<'_>) -> Handled {
        follow_up::renew_streams(self, &peer);
        match incoming.content {
            Content::One(message) => serve_message(self, message, incoming.raw, peer),
            Content::Batch(members) => batch::serve(self, members, peer),
        }
    }
}

pub(super) fn serve_message<'a>(
    server: &'a Server,
    message: Message<'a>,
    raw: RawMessage<'a>,
    peer: Peer<'a>,
) -> Handled {
    let revision = negotiate::revision_of_peer(&peer);
    let handled = match message {
        Message::Request(mut request) => match request.id.take() {
            Some(id) if is_short_id(&id) => return serve_request(server, &id, request, raw, peer),
            Some(_) => {
                Err(Error::invalid_request(format!("`id` has more than {MOST_ID_BYTES} bytes")))
            }
            None if request.method == "notifications/cancelled" => {
                follow_up::cancel(server, &request, &peer)
            }
            None => Ok(Handled::Nothing),
        },
        Message::Response { id, outcome } => match (id, peer.key()) {
            (Some(id), Some(session)) => follow_up::answer(server, session, id, outcome, &peer),
            (None, Some(_)) => Ok(Handled::Nothing),
            (_, None) => Err(Error::invalid_request(
                "a response belongs to a session, and this one has none",
            )),
        },
    };
    handled.unwrap_or_else(|error| Handled::Reply(Reply::error(revision, None, &error)))
}

fn serve_request<'a>(
    server: &'a Server,
    id: &'a Id,
    request: Request<'a>,
    message: RawMessage<'a>,
    mut peer: Peer<'a>,
) -> Handled {
    let span = trace::span(id, &request, &peer);
    let era = peer.era_of(&request);
    let mut negotiated = match negotiate::negotiate(server, &request, &peer, era) {
        Ok(negotiated) => negotiated,
        Err(error) => {
            trace::record_error(&span, &error);
            let revision = negotiate::revision_of_refusal(&request, &peer, era);
            let mut reply = Reply::error(revision, Some(id), &error);
            if error.code == code::INVALID_PARAMS {
                reply.status = Status::BadRequest;
            }
            return Handled::Reply(reply);
        }
    };
    span.record("mcp.protocol.version", negotiated.revision.as_str());
    peer.caller.client_extensions = negotiated.extensions.take();
    let Request { method, params, .. } = request;
    let activity = match &*method {
        "tools/call" | "prompts/get" | "resources/read" => Activity::Call,
        "initialize" | "server/discover" | "subscriptions/listen" => Activity::Connect,
        _ => Activity::Other,
    };
    let transport = peer.caller.transport;
    let client = &negotiated.client.name;
    server.live().usage.count(transport, negotiated.revision, client, activity);
    serve_scope(&mut RequestScope {
        server,
        id,
        method: &method,
        params,
        message,
        peer,
        negotiated,
        span: &span,
        sourced: None,
    })
}

/// Runs a request's method, and makes an error or a panic its reply.
pub(super) fn serve_scope(scope: &mut RequestScope<'_>) -> Handled {
    let span = scope.span;
    // A filter or a `Deserialize` of the author's runs here, outside any handler.
    let error = match catch_unwind(AssertUnwindSafe(|| span.in_scope(|| route(scope)))) {
        Ok(Ok(handled)) => return handled,
        Ok(Err(error)) => error,
        Err(payload) => panicked(&*payload),
    };
    trace::record_error(span, &error);
    Handled::Reply(Reply::error(Some(scope.negotiated.revision), Some(scope.id), &error))
}

/// The table of methods.
fn route(scope: &mut RequestScope<'_>) -> Result<Handled, Error> {
    let offered = scope.server.config().registry.capabilities();
    let is_new = scope.is_per_request();
    let is_old = !is_new;
    // Handshake clients ask for lists without looking at the capabilities, so they get empty ones.
    let has_tools = offered.tools || is_old;
    let has_prompts = offered.prompts || is_old;
    let has_resources = offered.resources || is_old;
    let may_have_tasks = || offered.tasks || offered.changes || scope.has_sources();
    match scope.method {
        "tools/call" if has_tools => tools::call(scope),
        "tools/list" if has_tools => lists::tools(scope),
        "prompts/get" if has_prompts => prompts::get(scope),
        "prompts/list" if has_prompts => lists::prompts(scope),
        "resources/read" if has_resources => resources::read(scope),
        "resources/list" if has_resources => lists::resources(scope),
        "resources/templates/list" if has_resources => lists::templates(scope),
        "completion/complete" if has_prompts || has_resources => completion::complete(scope),

        "initialize" if is_old => introduction::introduce(scope),
        "ping" if is_old => scope.answer(ServerResult::Empty),
        "logging/setLevel" if is_old => facts::set_log_level(scope),
        "resources/subscribe" if is_old && !scope.peer.has_no_session_id => facts::subscribe(scope),
        "resources/unsubscribe" if is_old && !scope.peer.has_no_session_id => {
            facts::unsubscribe(scope)
        }

        "server/discover" if is_new => introduction::introduce(scope),
        "subscriptions/listen" if is_new => subscriptions::listen(scope),
        "tasks/get" | "tasks/update" | "tasks/cancel" if is_new && may_have_tasks() => {
            tasks::methods::serve(scope)
        }
        name => match scope.find(|contents| &contents.methods, name) {
            Some(method) => custom::call(scope, method),
            None => Err(no_such_method(name, scope.negotiated.revision)),
        },
    }
}
