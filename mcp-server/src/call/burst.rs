//! Runs blocking jobs that arrive together on one thread, for as long as they are quick.
//!
//! Waking a thread costs more than most plain `fn`s do. So the jobs that an executor thread starts
//! before it next looks for I/O go to the blocking pool as one burst. A second thread watches the
//! bursts, and after [`PATIENCE`] gives each job that has not begun a thread of its own.

use std::{
    cell::RefCell,
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, Weak},
    thread,
    time::Duration,
};

use tokio::{
    runtime::{self, Handle},
    sync::oneshot,
    task::{spawn_blocking, yield_now},
};

use crate::base::lock;

/// A job that blocks holds up the others of its burst for between once and twice this time.
const PATIENCE: Duration = Duration::from_micros(250);

/// Does the work, and returns what hands its result over.
type Job = Box<dyn FnOnce() -> Delivery + Send>;
type Delivery = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The burst that this thread's next job joins, unless that has left.
    static GATHERING: RefCell<Weak<Burst>> = const { RefCell::new(Weak::new()) };
    /// The watch that this thread's next burst joins, unless that has ended.
    static WATCHING: RefCell<Weak<Watch>> = const { RefCell::new(Weak::new()) };
}

struct Burst {
    runtime: runtime::Id,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Whether it has gone to the pool, and so takes no more jobs.
    has_left: bool,
    waiting: VecDeque<Job>,
    /// Results are handed over together, so that the executor too is woken only once.
    finished: Vec<Delivery>,
}

/// Runs `work` on the blocking pool. The receiver gets its value or its panic, or is closed if the
/// runtime ends first.
pub(super) fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> oneshot::Receiver<thread::Result<T>> {
    let (sender, receiver) = oneshot::channel();
    let job: Job = Box::new(move || {
        let result = catch_unwind(AssertUnwindSafe(work));
        // If nobody waits any more, the result is dropped here, which runs the author's code too.
        Box::new(move || drop(catch_unwind(AssertUnwindSafe(|| drop(sender.send(result))))))
    });
    let runtime = Handle::current();
    let gathering = GATHERING.with_borrow(Weak::upgrade);
    if let Some(burst) = gathering.filter(|burst| burst.runtime == runtime.id()) {
        let mut state = lock(&burst.state);
        if !state.has_left {
            state.waiting.push_back(job);
            return receiver;
        }
    }
    let state = State { waiting: VecDeque::from([job]), ..State::default() };
    let burst = Arc::new(Burst { runtime: runtime.id(), state: Mutex::new(state) });
    GATHERING.set(Arc::downgrade(&burst));
    runtime.spawn(burst.gather());
    receiver
}

impl Burst {
    async fn gather(self: Arc<Self>) {
        // The other tasks that are ready run first, and add their jobs.
        yield_now().await;
        let mut state = lock(&self.state);
        state.has_left = true;
        let has_several = state.waiting.len() > 1;
        drop(state);
        if has_several {
            Watch::add(Arc::clone(&self));
        }
        spawn_blocking(move || self.run());
    }

    fn run(&self) {
        let mut next = lock(&self.state).waiting.pop_front();
        while let Some(job) = next {
            let delivery = job();
            let mut state = lock(&self.state);
            state.finished.push(delivery);
            next = state.waiting.pop_front();
        }
        self.dissolve();
    }

    /// Hands over the results that are there, and gives each job that still waits its own thread.
    fn dissolve(&self) {
        let dissolved = State { has_left: true, ..State::default() };
        let State { waiting, finished, .. } = std::mem::replace(&mut *lock(&self.state), dissolved);
        for deliver in finished {
            deliver();
        }
        for job in waiting {
            spawn_blocking(move || {
                let deliver = job();
                deliver();
            });
        }
    }
}

/// One thread's watch over bursts. It lasts while more keep coming, since waking a thread for each
/// would cost as much as the bursts save.
struct Watch {
    runtime: runtime::Id,
    /// Those that came since its last look. There is no list once the watch has ended.
    new_bursts: Mutex<Option<Vec<Arc<Burst>>>>,
}

impl Watch {
    fn add(burst: Arc<Burst>) {
        let watching = WATCHING.with_borrow(Weak::upgrade);
        if let Some(watch) = watching.filter(|watch| watch.runtime == burst.runtime)
            && let Some(bursts) = &mut *lock(&watch.new_bursts)
        {
            return bursts.push(burst);
        }
        let watch = Arc::new(Self { runtime: burst.runtime, new_bursts: Some(vec![burst]).into() });
        WATCHING.set(Arc::downgrade(&watch));
        spawn_blocking(move || {
            while let Some(bursts) = watch.take_or_end() {
                thread::sleep(PATIENCE);
                bursts.iter().for_each(|burst| burst.dissolve());
            }
        });
    }

    fn take_or_end(&self) -> Option<Vec<Arc<Burst>>> {
        let mut new_bursts = lock(&self.new_bursts);
        let bursts = new_bursts.take().filter(|bursts| !bursts.is_empty())?;
        *new_bursts = Some(Vec::new());
        Some(bursts)
    }
}
