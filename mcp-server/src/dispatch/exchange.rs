//! Drives a handler for one request, and turns what it does into messages.

use std::{
    collections::VecDeque,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures_util::Stream;
use mcp_types::{
    Era, Revision, encode,
    jsonrpc::Id,
    model::{Notification, Page, ServerResult},
};

use super::{
    call::{Event, Handled},
    reply::Reply,
    rounds, task_runner,
    trace::record_error,
};
use crate::{
    base::{BoxFuture, error::QuestionError, quota::Seat, session::SessionKey},
    define::outcome::Done,
    live::{listener, running::Running},
    server::Server,
};

pub(super) struct Exchange {
    server: Server,
    id: Id,
    revision: Revision,
    stage: Stage,
    /// What the handler sent before it ended or left.
    unsent: VecDeque<Vec<u8>>,
    /// Its entry among the running calls.
    registration: Option<(SessionKey, u64)>,
    /// Its place among the waiting calls, while a handshake client is being asked.
    seat: Option<Seat>,
}

enum Stage {
    Running(Running),
    BecomingTask(BoxFuture<'static, Done>),
    Ended(Option<Reply>),
}

/// What a pending handler needs from its driver.
enum Need {
    Nothing,
    AnotherLook,
    Answers,
    Task,
}

/// The replica that sent the request with this id.
pub(super) fn asker(id: &Id) -> Option<u64> {
    let Id::String(id) = id else { return None };
    u64::from_str_radix(id.split_once('-')?.0, 16).ok()
}

impl Exchange {
    pub fn begin(
        server: &Server,
        id: Id,
        running: Running,
        session: Option<SessionKey>,
    ) -> Handled {
        let exchange = Self {
            server: server.clone(),
            id,
            revision: running.ctx.revision(),
            stage: Stage::Running(running),
            unsent: VecDeque::new(),
            registration: None,
            seat: None,
        };
        Handled::begin(exchange, |exchange| {
            if let (Some(session), Stage::Running(running)) = (session, &exchange.stage) {
                let number =
                    server.live().running.insert(session, exchange.id.clone(), running.ctx.clone());
                exchange.registration = Some((session, number));
            }
        })
    }

    /// Takes the handler out of this exchange, with what it has yet to send.
    fn release(&mut self) -> Option<Running> {
        self.unregister();
        let Stage::Running(running) = std::mem::replace(&mut self.stage, Stage::Ended(None)) else {
            return None;
        };
        self.unsent = running.ctx.state().end_round(self.revision);
        Some(running)
    }

    fn unregister(&mut self) {
        if let Some((session, number)) = self.registration.take() {
            self.server.live().running.remove(session, number);
        }
    }

    fn end(&mut self, done: Done) {
        let shares_connection = self.registration.is_some();
        let running = self.release();
        // A call that was cancelled while it made its last step gets no answer either.
        if running.as_ref().is_some_and(|running| running.ctx.state().abandoned) {
            return;
        }
        match (&done, &running) {
            (Done::Error(error), Some(running)) => record_error(&running.span, error),
            (failed, Some(running)) if failed.is_failure() => {
                running.span.record("error.type", "tool_error").record("otel.status_code", "error");
            }
            _ => {}
        }
        let was_subscription =
            running.as_ref().is_some_and(|running| running.ctx.method() == listener::METHOD);
        let reply = self.encode(&done, running.is_some_and(|running| running.loose_output));
        // Where no closing response stream shows that a subscription is over, a notification does.
        if shares_connection && was_subscription {
            let over = encode::notification(
                self.revision,
                Notification::Cancelled(&self.id),
                Some(&self.id),
            );
            return self.unsent.extend([reply.body, over]);
        }
        self.stage = Stage::Ended(Some(reply));
    }

    fn encode(&self, done: &Done, loose_output: bool) -> Reply {
        let page;
        self.reply(match done {
            Done::Error(error) => return Reply::error(Some(self.revision), Some(&self.id), error),
            Done::Empty => ServerResult::Empty,
            Done::Tool(result) => ServerResult::Tool { result, loose_output },
            Done::Prompt(result) => ServerResult::Prompt(result),
            Done::Resource(result) => ServerResult::Resource(result),
            Done::Resources(owned, cache) => {
                page = Page::new(owned.items.iter().collect(), owned.next_cursor.clone());
                ServerResult::Resources(&page, *cache)
            }
            Done::Completion(completion) => ServerResult::Completion(completion),
            Done::TaskCreated(task) => ServerResult::TaskCreated(task),
            Done::Task(task) => ServerResult::Task(task),
            Done::SubscriptionEnded => ServerResult::SubscriptionEnded(&self.id),
        })
    }

    fn reply(&self, result: ServerResult<'_>) -> Reply {
        Reply::new(self.server.0.encoder.response(self.revision, &self.id, result), None, None)
    }

    /// Looks at a handler that is pending, and has it wake this task if it needs nothing yet.
    fn attend(&mut self, task: &Context<'_>) -> Need {
        let Stage::Running(running) = &self.stage else {
            return Need::AnotherLook;
        };
        let mut state = running.ctx.state();
        if state.abandoned {
            return Need::AnotherLook;
        }
        if state.wants_task && running.may_become_task {
            return Need::Task;
        }
        let mut requests = Vec::new();
        let mut is_asking = false;
        for open in state.questions.iter_mut().flat_map(|questions| questions.unanswered()) {
            if self.revision.era() == Era::PerRequest {
                return Need::Answers;
            }
            is_asking = true;
            if open.request.is_some() {
                continue;
            }
            match self
                .seat
                .take()
                .map_or_else(|| rounds::waiting_seat(&self.server, &running.ctx), Ok)
            {
                Ok(seat) => self.seat = Some(seat),
                Err(error) => {
                    open.settle(Err(QuestionError::Failed(error.message)));
                    return Need::AnotherLook;
                }
            }
            let number = self.server.live().running.next_number();
            let id = Id::String(format!("{:016x}-{number}", self.server.instance()));
            requests.push(encode::request(self.revision, &id, &open.question));
            open.request = Some(id);
        }
        self.seat.take_if(|_| !is_asking);
        requests.into_iter().for_each(|request| state.push(request));
        if state.unsent_bytes() > 0 {
            return Need::AnotherLook;
        }
        state.driver = Some(task.waker().clone());
        Need::Nothing
    }

    fn end_round(&mut self) {
        let Some(running) = self.release() else { return };
        let span = running.span.clone();
        let reply = match rounds::suspend(&self.server, running) {
            Ok((questions, state)) => {
                self.reply(ServerResult::InputRequired { questions: &questions, state: &state })
            }
            Err(error) => {
                record_error(&span, &error);
                self.encode(&Done::Error(error), false)
            }
        };
        self.stage = Stage::Ended(Some(reply));
    }
}

impl Stream for Exchange {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Event>> {
        let this = &mut *self;
        loop {
            if let Some(message) = this.unsent.pop_front() {
                return Poll::Ready(Some(Event::Message(message)));
            }
            let running = match &mut this.stage {
                Stage::Running(running) => running,
                Stage::Ended(reply) => return Poll::Ready(reply.take().map(Event::Reply)),
                Stage::BecomingTask(creation) => {
                    let done = ready!(creation.as_mut().poll(task));
                    this.end(done);
                    continue;
                }
            };
            let mut state = running.ctx.state();
            let (is_abandoned, message) = (state.abandoned, state.pop());
            state.driver = None;
            drop(state);
            if is_abandoned {
                drop(this.release());
            } else if let Some(message) = message {
                return Poll::Ready(Some(Event::Message(message)));
            } else if let Poll::Ready(done) = running.poll(task) {
                this.end(done);
            } else {
                match this.attend(task) {
                    Need::Nothing => return Poll::Pending,
                    Need::AnotherLook => {}
                    Need::Answers => this.end_round(),
                    Need::Task => {
                        let creation = this
                            .release()
                            .map(|running| task_runner::create(this.server.clone(), running));
                        this.stage = creation.map_or(Stage::Ended(None), |creation| {
                            Stage::BecomingTask(Box::pin(creation))
                        });
                    }
                }
            }
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.unregister();
    }
}
