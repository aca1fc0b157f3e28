//! Does what another replica asks through a relay.

use futures_util::{Stream, StreamExt};
use tokio::time::sleep;

use super::{
    message::{Frame, RemoteRequest, Sender},
    relay::{LinkEnd, Relay},
};
use crate::{
    account::{Holder, Part},
    base::ids::{SessionKey, StreamId},
    call::retry,
    server::follow_up,
    transport::{self, Event},
};

pub(super) async fn serve(relay: Relay) {
    let _delivery = relay.budget(Part::Deliveries).charge(Holder::Unknown, 1);
    let Ok((Frame::Request(request), _)) = relay.next().await else { return };
    let live = &relay.live;
    let receipt = match *request {
        RemoteRequest::Retry(retry, sender) => match retry::resume_for_peer(live, retry, &sender) {
            Ok(handled) => return forward(&relay, handled.into_events(), |_| None).await,
            Err(receipt) => receipt,
        },
        RemoteRequest::Resume { session, stream, after, sender } => {
            return resume(&relay, session, stream, after, &sender).await;
        }
        RemoteRequest::Attach { owner, stream } => {
            return transport::write_for_peer(&relay, owner, stream).await;
        }
        RemoteRequest::Cancel(cancel) => follow_up::cancel_for_peer(live, &cancel),
        RemoteRequest::Answer(answer) => follow_up::answer_for_peer(live, answer),
        RemoteRequest::Task(key, command) => live.tasks.carry_out(&relay.bus, &key, &command).await,
    };
    relay.send(&Frame::Receipt(receipt));
}

/// Sends the events of a call that runs here to the replica that has its client.
///
/// If that replica closes the relay, the client has given the call up. A broken relay says no such
/// thing, so the call then has `resume_window` to finish, as it would without a reader.
pub(crate) async fn forward(
    relay: &Relay,
    mut events: impl Stream<Item = Event> + Unpin,
    begun_session: impl Fn(&Event) -> Option<String>,
) {
    let send_all = async {
        while let Some(event) = events.next().await {
            let is_reply = matches!(event, Event::Reply(_));
            let session = begun_session(&event);
            relay.send_event(event, session);
            if is_reply {
                return;
            }
            relay.room().await;
            tokio::task::consume_budget().await;
        }
    };
    let given_up = async {
        if relay.ended().await == LinkEnd::Broken {
            sleep(relay.bus.limits.resume_window).await;
        }
    };
    tokio::select! {
        biased;
        () = send_all => {}
        () = given_up => {}
    }
}

async fn resume(relay: &Relay, session: SessionKey, stream: StreamId, after: u64, sender: &Sender) {
    let streams = &relay.live.streams;
    let Some(buffer) = streams.resumable(session, stream) else { return };
    if let Some(gate) = &buffer.gate
        && let Err(refusal) = gate.admit_remote(sender, "resume")
    {
        return relay.send(&Frame::Receipt(refusal));
    }
    let Some(mut reader) = streams.resume(buffer, after, None, &mut None) else { return };
    relay.send(&Frame::Resumed { is_finished: reader.buffer.is_exhausted() });
    let send_all = async {
        while let Some((number, message)) = reader.next().await {
            relay.send_with(&Frame::Event(number), message);
            relay.room().await;
        }
    };
    tokio::select! {
        biased;
        _ = relay.ended() => {}
        () = send_all => {}
    }
}
