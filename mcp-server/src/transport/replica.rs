//! Listens to the other replicas, and does what they ask.

use std::{
    collections::BTreeSet,
    io,
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::sync::oneshot;

use crate::{
    base::{lock, session::SessionKey},
    cluster::{
        bus::Bus,
        note::{Change, Errand, Fact, Frame, LISTS, Note, text},
    },
    ctx::Ctx,
    dispatch::{call::Event, retry, sessions, tasks},
    live::listener::Listener,
    server::{Config, Server},
};

const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

/// Starts the two tasks of a replica, once. The receiver tells when the first try to connect is over.
pub(super) fn join(server: &Server) -> Option<oneshot::Receiver<()>> {
    let bus = Arc::clone(server.bus());
    let mut queue = bus.take_queue()?;
    let (sender, weak) = (Arc::downgrade(&bus), Arc::downgrade(&server.0));
    tokio::spawn(async move {
        while let Some((to, note)) = queue.recv().await {
            let Some(bus) = sender.upgrade() else { return };
            if let Err(error) = bus.send(to, &note).await {
                tracing::warn!(%error, "a note to other replicas was lost");
            }
        }
    });
    let (tried, has_tried) = oneshot::channel();
    tokio::spawn(async move {
        let (mut tried, mut was_up) = (Some(tried), true);
        while weak.strong_count() > 0 {
            let ended = listen(&weak, &bus, &mut tried, &mut was_up).await;
            if std::mem::take(&mut was_up) {
                tracing::warn!(
                    error = ended.err().map(tracing::field::display),
                    "the shared store is down; plain calls go on"
                );
            }
            tried.take();
            weak.upgrade().into_iter().for_each(|config| config.live.relays.break_all());
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    });
    Some(has_tried)
}

async fn listen(
    server: &Weak<Config>,
    bus: &Bus,
    tried: &mut Option<oneshot::Sender<()>>,
    is_up: &mut bool,
) -> io::Result<()> {
    let mut notes = pin!(bus.listen().await?);
    // Subscribed first and read second, so that no fact falls between the two.
    let mut facts: Vec<(SessionKey, Fact)> = bus.list(sessions::TABLE).await?;
    facts.sort_by_key(|(_, fact)| matches!(fact, Fact::Deleted));
    if let Some(server) = server.upgrade().map(Server) {
        facts.into_iter().for_each(|(session, fact)| server.hear(0, Note::Fact(session, fact)));
        if tried.is_none() {
            tokio::spawn(make_up_for_outage(server));
        }
    }
    *is_up = true;
    tried.take();
    while let Some((from, note)) = notes.next().await {
        let Some(server) = server.upgrade().map(Server) else { break };
        server.hear(from, note);
    }
    Ok(())
}

/// What other replicas announced meanwhile is lost, so subscribers are told to look again.
async fn make_up_for_outage(server: Server) {
    let live = server.live();
    if server.0.registry.capabilities().changes {
        for kind in LISTS {
            live.announce_here(&Change::List(kind));
        }
    }
    let (uris, task_keys): (Vec<_>, Vec<_>) =
        lock(&live.listeners).values().map(Listener::watched).unzip();
    for uri in BTreeSet::from_iter(uris.concat()) {
        live.announce_here(&Change::Resource(uri));
    }
    for key in BTreeSet::from_iter(task_keys.concat()) {
        if let Ok(task) = tasks::find(&server, &key).await {
            live.announce_here(&Change::Task(key.0, task));
        }
    }
}

impl Server {
    fn hear(&self, from: u64, note: Note) {
        let (live, bus) = (self.live(), self.bus());
        match note {
            Note::Probe => {}
            Note::Change(change) => live.announce_here(&change),
            Note::Fact(session, fact) => {
                if let Err(error) = self.learn(session, &fact) {
                    tracing::warn!(error = error.message, "a session's setting was not kept");
                }
            }
            // Each notification may go out on only one of a session's streams.
            Note::Listening(session) => {
                live.logs.stop_listening(session).iter().for_each(|log| log.supersede())
            }
            Note::Cancel(session, id) => {
                live.running.of(session, Some(&id)).iter().for_each(Ctx::abandon)
            }
            Note::Answer(session, id, answer) => live.running.answer(session, &id, answer),
            Note::Deliver { owner, log, session, message } => {
                let session = session.and_then(|id| self.decode_session(&id, owner));
                if let Some(log) = live.logs.get(owner, log) {
                    self.deliver_here(&log, session, message.into());
                }
            }
            Note::UpdateTask(owner, id, answers) => {
                tasks::update_here(self, &(owner, id), &answers)
            }
            Note::CancelTask(owner, id) => tasks::cancel_here(self, &(owner, id)),
            Note::Open(number, errand) => {
                let busy = live.hold_up_shutdown();
                live.relays.serve(bus, (from, number), self.run_errand(errand), busy);
            }
            Note::Frame(number, at, frame) => live.relays.receive(bus, from, number, at, frame),
            Note::Close(number) => live.relays.close(from, number),
        }
    }

    /// The frames that answer an errand. Nothing runs until they are polled, on a task of their own.
    fn run_errand(&self, errand: Errand) -> BoxStream<'static, Frame> {
        let server = self.clone();
        let frames = async move {
            match errand {
                Errand::Retry(retry) => Some(
                    retry::resume(&server, retry, None, None, tracing::Span::none())
                        .into_events()
                        .map(frame)
                        .boxed(),
                ),
                Errand::Resume { session, log, after } => {
                    let reader = server.rewind(session, log, after)?;
                    let found = Frame::Resumed { is_finished: reader.is_exhausted() };
                    let events =
                        reader.map(|(number, message)| Frame::Event(number, text(message.into())));
                    Some(stream::iter([found]).chain(events).boxed())
                }
                Errand::Attach { owner, log } => {
                    let writer = server.attach(owner, log).await?;
                    let state = writer.0.state();
                    let id = server.encode_session(&state.session, owner);
                    let session = Frame::Session {
                        id,
                        is_assumed: state.session.is_assumed,
                        is_closing: state.is_closing,
                    };
                    drop(state);
                    let until_deserted = async move {
                        writer.0.deserted().await;
                        drop(writer);
                        Frame::Alive
                    };
                    Some(stream::iter([session]).chain(stream::once(until_deserted)).boxed())
                }
            }
        };
        stream::once(frames).flat_map(stream::iter).flatten().boxed()
    }
}

fn frame(event: Event) -> Frame {
    match event {
        Event::Message(message) => Frame::Message(text(message)),
        Event::Reply(reply) => Frame::Reply(text(reply.body), reply.error_code),
    }
}
