//! What a client's later messages do to what it has under way: cancels, answers and new tokens.

use std::time::SystemTime;

use futures_util::{
    StreamExt,
    stream::{self, FuturesUnordered},
};
use mcp_types::{
    Revision,
    json::Node,
    jsonrpc::{Error, Id, Request},
};

use super::{
    Server,
    access::{Access, missing_scopes},
    live::Live,
};
use crate::{
    account::{Holder, SMALL_BYTES},
    base::{Table, excerpt, ids::SessionKey},
    call::{Ctx, running::RunningCalls},
    cluster::{
        bus::out_of_touch,
        message::{Broadcast, Cancel, ClientAnswer, Receipt, RemoteRequest, Sender},
        relay::{NotSent, Relay},
    },
    transport::{Event, Handled, Peer, Reply, Session, Status, is_short_id},
};

/// For each session, the expiry of the best token that this replica has told the others of.
#[derive(Default)]
pub(crate) struct ToldTokens(Table<SessionKey, Option<SystemTime>>);

impl ToldTokens {
    /// Whether a token outlives the one that was told. One without an expiry outlives all.
    fn is_news(&self, session: SessionKey, expiry: Option<SystemTime>) -> bool {
        let Some(told) = self.0.get(&session) else { return true };
        told.is_some_and(|told| expiry.is_none_or(|expiry| expiry > told))
    }

    /// Forgetting costs only one more message for each session.
    pub fn forget_all(&self) {
        self.0.clear();
    }
}

/// Lets a session's streams, on any replica, go on under the token that this message has brought.
pub(super) fn renew_streams(server: &Server, peer: &Peer<'_>) {
    let (Some(session), Some(principal)) = (peer.key(), &peer.caller.principal) else { return };
    let live = server.live();
    live.streams.renew(session, principal);
    if !may_span_replicas(server, peer) || !live.told_tokens.is_news(session, principal.expiry()) {
        return;
    }
    // Without room for the message, the next request tries again.
    if server.post(peer.holder(), &Broadcast::Renewed(session, principal.into())).is_ok() {
        if live.told_tokens.0.len() >= server.current_limits().session_records {
            live.told_tokens.forget_all();
        }
        live.told_tokens.0.insert(session, principal.expiry());
    }
}

/// Whether the sender can have calls or streams on other replicas. A connection has them all here.
fn may_span_replicas(server: &Server, peer: &Peer<'_>) -> bool {
    peer.connection.is_none() && !peer.has_no_session_id && server.bus().is_shared
}

/// Admits a later message to a call. What its sender cannot see does not exist, and is ignored.
fn may_reach(ctx: &Ctx, access: Access<'_>) -> Result<bool, Error> {
    ctx.gate().map_or(Ok(true), |gate| gate.lets_through(access))
}

pub(super) fn cancel(
    server: &Server,
    request: &Request<'_>,
    peer: &Peer<'_>,
) -> Result<Handled, Error> {
    let id = request.params.get("requestId").and_then(Id::from_node).filter(is_short_id);
    let Some((id, session)) = id.zip(peer.key()) else { return Ok(Handled::Nothing) };
    let calls = server.live().running.with_id(session, &id);
    if calls.is_empty() && may_span_replicas(server, peer) {
        let cancel = Cancel { session, id, sender: Sender::from(&peer.caller) };
        let receipt = cancel_elsewhere(server.clone(), peer.holder(), cancel);
        return Ok(once_delivered(peer, receipt));
    }
    let access = Access { server, caller: &peer.caller, method: &request.method };
    for ctx in calls {
        if may_reach(&ctx, access)? {
            ctx.cancel();
        }
    }
    Ok(Handled::Nothing)
}

/// A request's id does not say where it runs, so every replica is asked.
async fn cancel_elsewhere(
    server: Server,
    holder: Holder,
    cancel: Cancel,
) -> Result<Receipt, Error> {
    let bus = server.bus();
    let ask = |peer| Relay::ask(bus, holder, peer, RemoteRequest::Cancel(cancel.clone()));
    let mut receipts: FuturesUnordered<_> = bus.lease.peers().into_iter().map(ask).collect();
    let mut failure = None;
    while let Some(receipt) = receipts.next().await {
        match receipt {
            Ok(Receipt::NotHere) | Err(NotSent::Left | NotSent::Lapsed) => {}
            Ok(receipt) => return Ok(receipt),
            Err(NotSent::Refused(error)) => failure = Some(error),
        }
    }
    if let Some(error) = failure {
        return Err(error);
    }
    // Most likely the call has ended. A replica that is cut off, or has only just joined, reads this.
    server.post(holder, &Broadcast::Cancel(cancel.clone()))?.stored().await?;
    Ok(Receipt::NotHere)
}

/// A client's error is kept without a charge, so it must be small.
fn shortened(error: Error) -> Error {
    let mut short = Error::new(error.code, excerpt(&error.message));
    short.data = error.data.filter(|data| data.to_string().len() <= SMALL_BYTES);
    short
}

/// Passes on a handshake client's answer to a question.
pub(super) fn answer(
    server: &Server,
    session: SessionKey,
    id: Id,
    outcome: Result<Node<'_>, Error>,
    peer: &Peer<'_>,
) -> Result<Handled, Error> {
    let Some(replica) = RunningCalls::asker(&id).filter(|_| is_short_id(&id)) else {
        return Ok(Handled::Nothing);
    };
    let answer = || match outcome {
        Ok(result) => Ok(result.to_string()),
        Err(error) => Err(shortened(error)),
    };
    if replica != server.live().replica && may_span_replicas(server, peer) {
        let sender = Sender::from(&peer.caller);
        let request = RemoteRequest::Answer(ClientAnswer { session, id, answer: answer(), sender });
        let bus = server.bus().clone();
        let holder = peer.holder();
        let receipt = async move {
            match Relay::ask(&bus, holder, replica, request).await {
                Ok(receipt) => Ok(receipt),
                Err(NotSent::Left) => Ok(Receipt::NotHere),
                Err(NotSent::Lapsed) => Err(out_of_touch()),
                Err(NotSent::Refused(error)) => Err(error),
            }
        };
        return Ok(once_delivered(peer, receipt));
    }
    if let Some(ctx) = server.live().running.asking(session, &id)
        && may_reach(&ctx, Access { server, caller: &peer.caller, method: ctx.method() })?
    {
        ctx.answer_request(&id, answer());
    }
    Ok(Handled::Nothing)
}

/// Ends without an event once another replica has a message, or else with the reason why not.
fn once_delivered(
    peer: &Peer<'_>,
    receipt: impl Future<Output = Result<Receipt, Error>> + Send + 'static,
) -> Handled {
    let revision = peer.session.map(Session::revision);
    let outcome = async move {
        let error = match receipt.await {
            Ok(Receipt::Taken | Receipt::NotHere | Receipt::Hidden) => return None,
            Ok(Receipt::MissingScopes(scopes)) => missing_scopes(&scopes),
            Err(error) => error,
        };
        Some(Event::Reply(refusal(revision, &error)))
    };
    Handled::from_stream(stream::once(outcome).flat_map(stream::iter).boxed(), None)
}

/// Such a message has no response that could carry an error, so the status must.
fn refusal(revision: Option<Revision>, error: &Error) -> Reply {
    let mut reply = Reply::error(revision, None, error);
    if reply.status == Status::Ok {
        reply.status = Status::Overloaded;
    }
    reply
}

pub(crate) fn cancel_for_peer(live: &Live, cancel: &Cancel) -> Receipt {
    let mut receipt = Receipt::NotHere;
    for ctx in live.running.with_id(cancel.session, &cancel.id) {
        if let Err(refusal) = ctx.admit_remote(&cancel.sender, "notifications/cancelled") {
            return refusal;
        }
        ctx.cancel();
        receipt = Receipt::Taken;
    }
    receipt
}

pub(crate) fn answer_for_peer(live: &Live, answer: ClientAnswer) -> Receipt {
    let Some(ctx) = live.running.asking(answer.session, &answer.id) else {
        return Receipt::NotHere;
    };
    if let Err(refusal) = ctx.admit_remote(&answer.sender, ctx.method()) {
        return refusal;
    }
    ctx.answer_request(&answer.id, answer.answer);
    Receipt::Taken
}
