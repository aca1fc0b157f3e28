//! Passes an upstream's questions and log messages to a caller.

use futures_util::future::try_join_all;
use mcp_client::{Answer, Call, Log, Question};
use mcp_server::{
    ClientCapabilities, Ctx, Era, QuestionError, RpcError,
    types::{decode, json::JsonText},
};

pub(crate) fn all_kinds() -> ClientCapabilities {
    ClientCapabilities::FORMS
        | ClientCapabilities::URLS
        | ClientCapabilities::SAMPLING
        | ClientCapabilities::ROOTS
}

/// Has the caller answer this call's questions. One that it cannot be asked fails, and so reaches
/// nobody else.
pub(super) fn passed_to<T>(ctx: &Ctx, call: Call<T>, era: Era) -> Call<T> {
    let ctx = ctx.clone();
    if era == Era::Handshake {
        return call.on_question(all_kinds(), move |question| ask(ctx.clone(), None, question));
    }
    call.on_round(move |round| {
        try_join_all(round.into_iter().map(|(key, question)| ask(ctx.clone(), Some(key), question)))
    })
}

async fn ask(ctx: Ctx, key: Option<String>, question: Question) -> Result<Answer, RpcError> {
    try_ask(ctx, key, question).await.map_err(unanswered)?
}

pub(crate) fn unanswered(error: QuestionError) -> RpcError {
    RpcError::internal(error.to_string())
}

/// The caller's answer or error, unless none came.
///
/// `key` is the server's own for the question. Before 2026-07-28 there is none.
pub(crate) async fn try_ask(
    ctx: Ctx,
    key: Option<String>,
    question: Question,
) -> Result<Result<Answer, RpcError>, QuestionError> {
    let kind = question.needs();
    let key = key.as_deref().unwrap_or(match question {
        Question::Sampling(_) => "sampling",
        Question::Roots => "roots",
        _ => "elicitation",
    });
    Ok(ctx.ask_raw(key, question).await?.and_then(|answer| for_server(kind, answer)))
}

fn for_server(kind: ClientCapabilities, answer: JsonText) -> Result<Answer, RpcError> {
    // These two differ between revisions, so they are written anew for the server's.
    let decoded = match kind {
        ClientCapabilities::SAMPLING => {
            answer.to_node().and_then(decode::sampled).map(Answer::from)
        }
        ClientCapabilities::ROOTS => answer.to_node().and_then(decode::roots).map(Answer::from),
        _ => return Ok(Answer::raw(answer)),
    };
    decoded
        .map_err(|error| RpcError::internal(format!("the client's answer is not valid: {error}")))
}

pub(crate) fn pass_log(ctx: &Ctx, log: &Log) {
    match &log.logger {
        Some(logger) => ctx.log_as(logger, log.level, &log.data),
        None => ctx.log(log.level, &log.data),
    }
}
