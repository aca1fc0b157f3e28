//! Ends a round of questions under 2026-07-28, with the `requestState` that leads to the next.

use mcp_types::{json::JsonText, jsonrpc::Error};
use serde::{Deserialize, Serialize};

use crate::{
    base::quota::Seat,
    ctx::{Ctx, questions::Given},
    live::running::Running,
    server::Server,
};

/// What a `requestState` holds once it is unsealed. This is a stored format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RequestState {
    /// The handler waits in the memory of one replica.
    Waiting { replica: u64, handle: u128 },
    /// The handler runs again, with the answers so far and the digest of each open question.
    Replay { rounds: u32, given: Vec<Given>, asked: Vec<(String, u128)> },
}

pub(super) fn waiting_seat(server: &Server, ctx: &Ctx) -> Result<Seat, Error> {
    let limits = server.current_limits();
    let (all, each) = (limits.waiting_calls, limits.waiting_calls_per_principal);
    server.live().waiting_seats.take(ctx.caller().owner(), "waiting_calls", all, each)
}

/// The open questions of a handler, and the state for its retry.
pub(super) fn suspend(
    server: &Server,
    running: Running,
) -> Result<(Vec<(String, JsonText)>, String), Error> {
    let (limits, asking) = (server.current_limits(), running.asking);
    let questions = running.ctx.state().questions().pose();
    let state = match asking.replayed_rounds {
        Some(rounds) => replay_state(&running.ctx, rounds)?,
        None => {
            let kept = server.live().keep_for_long(&running.ctx);
            let seat =
                kept.and_then(|()| waiting_seat(server, &running.ctx)).map_err(|mut error| {
                    error
                        .message
                        .push_str(". The call stopped at a question, and may have partly run");
                    error
                })?;
            RequestState::Waiting {
                replica: server.instance(),
                handle: server.live().waiting.park(running, seat),
            }
        }
    };
    let token = server.0.settings.keys.seal_token(asking.binding, &state, limits.question_timeout);
    Ok((questions, token.expect("request state always serializes")))
}

fn replay_state(ctx: &Ctx, rounds: u32) -> Result<RequestState, Error> {
    let (limits, mut state) = (ctx.limits(), ctx.state());
    let exceeds = |name: &str, limit: usize| {
        Error::invalid_params(format!("this call exceeds the limit `{name}` ({limit})"))
    };
    if rounds >= limits.question_rounds {
        return Err(exceeds("question_rounds", limits.question_rounds as usize));
    }
    let questions = state.questions();
    let mut given = std::mem::take(&mut questions.given);
    given.retain(|given| given.question.is_some());
    if given.iter().map(|given| given.key.len() + given.answer.len()).sum::<usize>()
        > limits.state_bytes
    {
        return Err(exceeds("state_bytes", limits.state_bytes));
    }
    let asked = questions.unanswered().map(|open| (open.key.clone(), open.digest())).collect();
    Ok(RequestState::Replay { rounds: rounds + 1, given, asked })
}
