//! Reads what a 2026 request brings from earlier rounds, and goes on with a waiting call.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use mcp_types::{
    json::Node,
    jsonrpc::{Error, Id},
    model::ClientCapabilities,
};
use serde::{Deserialize, Serialize};
use tracing::Span;

use super::{
    Answers, Holdings, Round,
    exchange::Exchange,
    questions::Resumption,
    request_state::{Given, RequestState, binding},
};
use crate::{
    base::{
        excerpt,
        ids::{ReplicaId, SessionKey, WaitingId},
        limits::after_effects,
        seal::SealError,
    },
    cluster::{
        message::{Frame, Receipt, RemoteRequest, Sender},
        relay::{LinkEnd, NotSent, Relay},
    },
    define::handler::Handler,
    server::{access::missing_scopes, live::Live, request::RequestScope, trace::record_error},
    transport::{Event, Handled, Reply},
};

const MAY_HAVE_RUN: &str = "The call may have partly run; check its effects before you repeat it.";

/// The retry of a call that waits for answers.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Retry {
    pub replica: ReplicaId,
    pub handle: WaitingId,
    pub id: Id,
    pub round: Round,
    pub answers: Answers,
}

/// How a request goes on.
pub(super) enum Continuation {
    /// The handler starts, with what it brings from earlier rounds if it is replayed.
    Start(Option<Resumption>),
    /// A handler waits for it.
    Resume(Retry),
}

/// The answers in `inputResponses`.
pub(crate) fn read_answers(responses: Option<Node<'_>>) -> Result<Answers, Error> {
    let Some(responses) = responses else { return Ok(Vec::new()) };
    if !responses.is_object() || responses.repeated_key().is_some() {
        return Err(Error::invalid_params(
            "`inputResponses` must be an object with one result for each key",
        ));
    }
    // What is not even an object answers nothing, so its question is asked again.
    let results = responses.members().iter().filter(|(_, result)| result.is_object());
    Ok(results.map(|(key, result)| (key.to_string(), result.to_string())).collect())
}

pub(super) fn continuation(
    scope: &mut RequestScope<'_>,
    name: &str,
    handler: &Handler,
    uses_ctx: bool,
) -> Result<Continuation, Error> {
    if !scope.is_per_request() {
        return Ok(Continuation::Start(None));
    }
    let Some(token) = scope.optional_text("requestState")? else {
        let can_ask = uses_ctx && scope.negotiated.round.capabilities != ClientCapabilities::NONE;
        let responses = can_ask.then(|| scope.params.take("inputResponses")).flatten();
        return Ok(Continuation::Start(answers_in_advance(read_answers(responses)?, handler)));
    };
    let answers = read_answers(scope.params.take("inputResponses"))?;
    let binding = binding(scope.method, &scope.params, scope.peer.caller.owner());
    let state = scope.server.keys().open_token(binding, &token);
    match state.map_err(|error| bad_state(error, name, handler))? {
        RequestState::Waiting { replica, handle } => {
            let round = std::mem::take(&mut scope.negotiated.round);
            Ok(Continuation::Resume(Retry {
                replica,
                handle,
                id: scope.id.clone(),
                round,
                answers,
            }))
        }
        // The handler was replaced by one with effects, which must not start on old answers.
        RequestState::Replay { .. } if !handler.replays => Err(gone()),
        RequestState::Replay { rounds, mut given, asked } => {
            for (key, answer) in answers {
                if let Some((_, question)) = asked.iter().find(|(asked, _)| *asked == key) {
                    given.push(Given { key, question: Some(*question), answer });
                }
            }
            let resumption = Resumption { binding: Some(binding), replayed_rounds: rounds, given };
            Ok(Continuation::Start(Some(resumption)))
        }
    }
}

/// A replayed handler takes answers that come before their questions. A waiting one never does.
fn answers_in_advance(answers: Answers, handler: &Handler) -> Option<Resumption> {
    if answers.is_empty() || !handler.replays {
        return None;
    }
    let given = answers.into_iter().map(|(key, answer)| Given { key, question: None, answer });
    Some(Resumption { given: given.collect(), ..Resumption::default() })
}

fn bad_state(error: SealError, name: &str, handler: &Handler) -> Error {
    let reason = match error {
        SealError::Expired => "has expired".into(),
        _ => format!("is not valid for this call of `{}` with these arguments", excerpt(name)),
    };
    let effects = if handler.replays { "Call again without it." } else { MAY_HAVE_RUN };
    Error::invalid_params(format!("`requestState` {reason}. {effects}"))
}

fn gone() -> Error {
    Error::invalid_params(format!(
        "The call that this `requestState` belongs to is gone: it was already answered, it expired, \
         or its server stopped or is another replica without a shared store (MCP_REDIS_URL). {MAY_HAVE_RUN}"
    ))
}

/// The error for a request whose replica fell silent after it may have got it.
pub(crate) fn lost_touch() -> Error {
    let error = Error::internal("it has stopped, or is cut off from the shared store");
    after_effects(
        "the replica that had this request gave no answer, and the call may have partly run",
        error,
    )
}

pub(super) fn resume_anywhere(
    scope: &RequestScope<'_>,
    retry: Retry,
    holdings: Holdings,
) -> Handled {
    let (server, revision) = (scope.server, scope.negotiated.revision);
    if retry.replica != server.live().replica {
        return resume_elsewhere(scope, retry, holdings);
    }
    let id = retry.id.clone();
    let live = server.live();
    let gate = live.waiting.ctx(retry.handle).and_then(|ctx| ctx.gate());
    // A retry that is refused leaves the call waiting.
    let admitted = gate.map_or(Ok(()), |gate| gate.admit(scope.access(), gone));
    let resumed = admitted.and_then(|()| {
        resume(live, retry, holdings, scope.peer.key(), scope.span.clone()).ok_or_else(gone)
    });
    resumed.unwrap_or_else(|error| {
        record_error(scope.span, &error);
        Handled::Reply(Reply::error(Some(revision), Some(&id), &error))
    })
}

/// Goes on with a call that waits here, for a retry that came to another replica.
pub(crate) fn resume_for_peer(
    live: &Live,
    retry: Retry,
    sender: &Sender,
) -> Result<Handled, Receipt> {
    let ctx = live.waiting.ctx(retry.handle).ok_or(Receipt::NotHere)?;
    ctx.admit_remote(sender, ctx.method())?;
    resume(live, retry, Holdings::default(), None, Span::none()).ok_or(Receipt::NotHere)
}

/// Goes on with a call that waits on this replica, if it is still there.
fn resume(
    live: &Live,
    retry: Retry,
    holdings: Holdings,
    session: Option<SessionKey>,
    span: Span,
) -> Option<Handled> {
    let mut call = live.waiting.take(retry.handle)?;
    call.ctx.begin_round(retry.round, &retry.answers, holdings);
    call.handler.set_span(Some(span.clone()));
    Some(Exchange::begin(call, retry.id, session, span))
}

/// Has another replica go on with its call, and passes on what it sends.
fn resume_elsewhere(scope: &RequestScope<'_>, retry: Retry, holdings: Holdings) -> Handled {
    let bus = Arc::clone(scope.server.bus());
    let (revision, holder) = (scope.negotiated.revision, scope.holder());
    let (id, replica) = (retry.id.clone(), retry.replica);
    let request = RemoteRequest::Retry(retry, Sender::from(&scope.peer.caller));
    let fail = move |error: Error| Event::Reply(Reply::error(Some(revision), Some(&id), &error));
    let events = async move {
        let relay = match Relay::open(&bus, holder, replica, request).await {
            Ok(relay) => relay,
            Err(NotSent::Left | NotSent::Lapsed) => return stream::iter([fail(gone())]).boxed(),
            Err(NotSent::Refused(error)) => return stream::iter([fail(error)]).boxed(),
        };
        let next = move |rest: Option<(Relay, Holdings)>| {
            let fail = fail.clone();
            async move {
                let (relay, holdings) = rest?;
                let last = match relay.next().await {
                    Ok((Frame::Message, message)) => {
                        return Some((Event::Message(message), Some((relay, holdings))));
                    }
                    Ok((Frame::Reply { status, .. }, body)) => {
                        Event::Reply(Reply::new(body, status.into()))
                    }
                    Ok((Frame::Receipt(Receipt::MissingScopes(scopes)), _)) => {
                        fail(missing_scopes(&scopes))
                    }
                    Ok(_) | Err(LinkEnd::Closed) => fail(gone()),
                    Err(LinkEnd::Broken) => fail(lost_touch()),
                };
                Some((last, None))
            }
        };
        stream::unfold(Some((relay, holdings)), next).boxed()
    };
    Handled::from_stream(stream::once(events).flatten().boxed(), None)
}
