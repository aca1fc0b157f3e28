//! Calls that wait for a 2026 client to retry with its answers.

use std::{
    future::poll_fn,
    sync::{Arc, Mutex},
    task::{Poll, Waker},
};

use super::{Table, running::Running};
use crate::{
    base::{lock, quota::Seat, seal::random},
    ctx::state::Round,
};

#[derive(Default)]
struct Place {
    call: Option<Running>,
    has_ended: bool,
    keeper: Option<Waker>,
}

type Places = Arc<Table<u128, Arc<Mutex<Place>>>>;

#[derive(Default)]
pub(crate) struct WaitingCalls(Places);

impl WaitingCalls {
    /// Keeps a call until it is taken or expires, and returns its handle.
    ///
    /// A task of its own goes on polling it meanwhile, so that its timers and any work that it
    /// joined with the question do not freeze.
    pub fn park(&self, call: Running, seat: Seat) -> u128 {
        let (handle, lifetime) = (random(), call.ctx.limits().question_timeout);
        let mut state = call.ctx.state();
        let capabilities = state.round.capabilities;
        state.begin_round(Round { capabilities, ..Round::default() });
        state.permits[0] = None;
        drop(state);

        let place = Arc::new(Mutex::new(Place { call: Some(call), ..Place::default() }));
        self.0.insert(handle, Arc::clone(&place));
        let keeper = Keeper { places: Arc::clone(&self.0), handle, place, _seat: seat };
        tokio::spawn(async move { tokio::time::timeout(lifetime, keeper.until_taken()).await });
        handle
    }

    /// Takes a call out, which uses up its handle.
    pub fn take(&self, handle: u128) -> Option<Running> {
        let (_, place) = self.0.remove(&handle)?;
        let mut place = lock(&place);
        place.keeper.take().into_iter().for_each(Waker::wake);
        place.call.take()
    }
}

struct Keeper {
    places: Places,
    handle: u128,
    place: Arc<Mutex<Place>>,
    _seat: Seat,
}

impl Keeper {
    async fn until_taken(&self) {
        poll_fn(|task| {
            let Place { call, has_ended, keeper } = &mut *lock(&self.place);
            let Some(call) = call else {
                return Poll::Ready(());
            };
            if !*has_ended && let Poll::Ready(done) = call.poll(task) {
                call.put_back(done);
                *has_ended = true;
            }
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
