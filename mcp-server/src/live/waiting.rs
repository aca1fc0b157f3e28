//! Calls that wait for a 2026 client to retry with its answers.

use std::{
    future::poll_fn,
    sync::{Arc, Mutex},
    task::{Poll, Waker},
};

use tracing::Span;

use super::{Table, running::Running};
use crate::{
    base::{lock, quota::Seat, seal::random},
    ctx::Ctx,
};

#[derive(Default)]
struct Place {
    /// The seat leaves with the call, which may need one again at once.
    call: Option<(Running, Seat)>,
    has_ended: bool,
    keeper: Option<Waker>,
}

type Places = Arc<Table<u128, (Ctx, Arc<Mutex<Place>>)>>;

#[derive(Default)]
pub(crate) struct WaitingCalls(Places);

impl WaitingCalls {
    /// Keeps a call until it is taken or expires, and returns its handle.
    ///
    /// A task of its own goes on polling it meanwhile, so that its timers and any work that it
    /// joined with the question do not freeze.
    pub fn park(&self, mut call: Running, seat: Seat) -> u128 {
        let (handle, ctx) = (random(), call.ctx.clone());
        let lifetime = ctx.limits().question_timeout;
        // The request is over, and its retry brings another span.
        call.span = Span::none();

        let place = Arc::new(Mutex::new(Place { call: Some((call, seat)), ..Place::default() }));
        self.0.insert(handle, (ctx, Arc::clone(&place)));
        let keeper = Keeper { places: Arc::clone(&self.0), handle, place };
        tokio::spawn(async move { tokio::time::timeout(lifetime, keeper.until_taken()).await });
        handle
    }

    /// Takes a call out, which uses up its handle.
    pub fn take(&self, handle: u128) -> Option<Running> {
        let (_, (_, place)) = self.0.remove(&handle)?;
        let mut place = lock(&place);
        place.keeper.take().into_iter().for_each(Waker::wake);
        place.call.take().map(|(call, _seat)| call)
    }

    /// Fails the questions of every call, since no retry can arrive any more.
    pub fn hang_up(&self) {
        self.0.iter().for_each(|entry| entry.0.hang_up());
    }
}

struct Keeper {
    places: Places,
    handle: u128,
    place: Arc<Mutex<Place>>,
}

impl Keeper {
    async fn until_taken(&self) {
        poll_fn(|task| {
            let Place { call, has_ended, keeper } = &mut *lock(&self.place);
            let Some((call, _)) = call else {
                return Poll::Ready(());
            };
            if !*has_ended && let Poll::Ready(done) = call.poll(task) {
                call.put_back(done);
                *has_ended = true;
            }
            // Blocking code that has returned meanwhile has put its place back.
            call.ctx.state().permits[0] = None;
            *keeper = Some(task.waker().clone());
            Poll::Pending
        })
        .await;
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.places.remove(&self.handle);
    }
}
