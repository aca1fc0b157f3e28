//! Sends each message to the code for its method.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mcp_types::{
    Era, Revision,
    json::Node,
    jsonrpc::{Error, Id, Message, Request, code},
    model::{Introduction, ServerResult},
};

use super::{
    batch,
    call::Handled,
    complete, invoke,
    job::{Answered, Job, Refusal},
    listen, lists,
    message::{Content, Incoming, Peer},
    reply::{Reply, Status},
    retry, sessions,
    tasks::{self, Wish},
    terms::{self, no_such_method},
    trace,
};
use crate::{
    base::{error::QuestionError, excerpt, session::SessionKey},
    cluster::note::Note,
    ctx::Ctx,
    live::{running::panicked, usage::Activity},
    server::Server,
};

/// For transports.
impl Server {
    /// Serves a message. A handler is polled once before this returns, so it needs a tokio runtime.
    pub fn dispatch(&self, incoming: Incoming<'_>, peer: Peer<'_>) -> Handled {
        let bytes = incoming.bytes;
        match incoming.content {
            Content::One(message) => one(self, message, peer, bytes),
            Content::Batch(messages) => {
                batch::serve(self, messages, peer, |message, peer, bytes| {
                    one(self, message, peer, bytes)
                })
            }
        }
    }
}

fn one<'a>(server: &'a Server, message: Message<'a>, peer: Peer<'a>, bytes: usize) -> Handled {
    match message {
        Message::Request(mut request) => match request.id.take() {
            Some(id) => return serve(server, &id, request, peer, bytes),
            None if request.method == "notifications/cancelled" => {
                let id = request.params.get("requestId").and_then(Id::from_node);
                id.into_iter()
                    .zip(peer.key())
                    .for_each(|(id, session)| cancel(server, session, id));
            }
            None => {}
        },
        Message::Response { id, outcome } => match (id, peer.key()) {
            (Some(id), Some(session)) => answer(server, session, id, outcome),
            (None, Some(_)) => {}
            (_, None) => {
                let revision =
                    peer.era.filter(|era| *era == Era::PerRequest).map(|_| Revision::LATEST);
                let error = Error::invalid_request(
                    "a response belongs to a session, and this one has none",
                );
                return Handled::Reply(Reply::error(revision, None, &error));
            }
        },
    }
    Handled::Nothing
}

fn cancel(server: &Server, session: SessionKey, id: Id) {
    let calls = server.live().running.of(session, Some(&id));
    calls.iter().for_each(Ctx::abandon);
    if calls.is_empty() {
        server.bus().post(None, || Note::Cancel(session, id));
    }
}

fn answer(server: &Server, session: SessionKey, id: Id, outcome: Result<Node<'_>, Error>) {
    let answer = match outcome {
        Ok(result) => Ok(result.to_string()),
        Err(error) => {
            Err(QuestionError::Failed(format!("the client said: {}", excerpt(&error.message))))
        }
    };
    match super::exchange::asker(&id) {
        Some(replica) if replica == server.instance() => {
            server.live().running.answer(session, &id, answer)
        }
        Some(replica) => server.bus().post(Some(replica), || Note::Answer(session, id, answer)),
        None => {}
    }
}

fn serve<'a>(
    server: &'a Server,
    id: &'a Id,
    request: Request<'a>,
    peer: Peer<'a>,
    bytes: usize,
) -> Handled {
    let span = trace::span(id, &request, &peer);
    let era = terms::era(&request, &peer);
    let (revision, Refusal(error, status)) = match terms::settle(&request, &peer, era) {
        Ok(terms) => {
            let revision = terms.revision;
            span.record("mcp.protocol.version", revision.as_str());
            let Request { method, params, .. } = request;
            let mut job = Job { server, id, terms, peer, params, bytes, span: &span };
            // A filter or a `Deserialize` of the author's runs here, outside any handler.
            match catch_unwind(AssertUnwindSafe(|| span.in_scope(|| route(&mut job, &method)))) {
                Ok(Ok(handled)) => return handled,
                Ok(Err(refusal)) => (Some(revision), refusal),
                Err(payload) => (Some(revision), panicked(&*payload).into()),
            }
        }
        Err(error) => {
            let status = (error.code == code::INVALID_PARAMS).then_some(Status::BadRequest);
            ((era == Era::PerRequest).then_some(Revision::LATEST), Refusal(error, status))
        }
    };
    trace::record_error(&span, &error);
    let reply = Reply::error(revision, Some(id), &error);
    Handled::Reply(match status {
        Some(status) => reply.with_status(status),
        None => reply,
    })
}

fn route(job: &mut Job<'_>, method: &str) -> Answered {
    let activity = match method {
        "tools/call" | "prompts/get" | "resources/read" => Activity::Call,
        "initialize" | "server/discover" | "subscriptions/listen" => Activity::Connect,
        _ => Activity::Other,
    };
    let (server, terms) = (job.server, &job.terms);
    server.live().usage.count(
        job.peer.caller.transport,
        terms.revision,
        &terms.client.name,
        activity,
    );

    // Handshake clients ask for lists without looking at the capabilities, so they get empty ones.
    let (offered, is_old) = (server.0.registry.capabilities(), !job.is_per_request());
    match method {
        "tools/call" if offered.tools || is_old => invoke::tool(job),
        "tools/list" if offered.tools || is_old => lists::tools(job),
        "prompts/get" if offered.prompts || is_old => invoke::prompt(job),
        "prompts/list" if offered.prompts || is_old => lists::prompts(job),
        "resources/read" if offered.resources || is_old => invoke::resource(job),
        "resources/list" if offered.resources || is_old => lists::resources(job),
        "resources/templates/list" if offered.resources || is_old => lists::templates(job),
        "completion/complete" if offered.prompts || offered.resources || is_old => {
            complete::complete(job)
        }

        "initialize" if is_old => introduce(job),
        "ping" if is_old => job.answer(ServerResult::Empty),
        "logging/setLevel" if is_old => sessions::set_log_level(job),
        "resources/subscribe" if is_old => sessions::subscribe(job),
        "resources/unsubscribe" if is_old => sessions::unsubscribe(job),

        "server/discover" if !is_old => introduce(job),
        "subscriptions/listen" if !is_old => listen::listen(job),
        "tasks/get" | "tasks/update" | "tasks/cancel"
            if !is_old && (offered.tasks || offered.changes) =>
        {
            follow_task(job, method)
        }
        _ => Err(no_such_method(method, job.terms.revision).into()),
    }
}

fn follow_task(job: &mut Job<'_>, method: &str) -> Answered {
    tasks::require_extension(job.terms.round.capabilities)?;
    let key = (job.peer.caller.owner(), job.text("taskId")?.into_owned());
    let (method, wish) = match method {
        "tasks/get" => ("tasks/get", Wish::Get),
        "tasks/cancel" => ("tasks/cancel", Wish::Cancel),
        _ => ("tasks/update", Wish::Update(retry::answers(job.params.take("inputResponses"))?)),
    };
    job.run_own(method, tasks::grant(job.server.clone(), key, wish))
}

fn introduce(job: &mut Job<'_>) -> Answered {
    let config = &job.server.0;
    let mut introduction = Introduction::default();
    introduction.capabilities = config.registry.capabilities();
    introduction.capabilities.logging |= config.hook.is_some();
    introduction.instructions = config.instructions.as_deref();
    introduction.cache = config.list_cache;
    job.answer(ServerResult::Introduction(introduction))
}
