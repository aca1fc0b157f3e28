//! A document of the issuer's that is kept for a while, and is not asked for too often.

use std::{
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard},
    time::Duration,
};

use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

/// How long a caller waits for a new document while there is an old one. The fetch goes on.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    /// How long a document is used before it is fetched again.
    pub lifetime: Duration,
    /// The least time between fetches, so that bad tokens cannot flood the issuer.
    pub pause: Duration,
}

pub(super) struct Cache<T> {
    state: RwLock<State<T>>,
    /// When the last fetch ended. Holding this is the right to fetch.
    last_fetch: Arc<Mutex<Option<Instant>>>,
}

struct State<T> {
    /// The newest document, and when it came.
    document: Option<(Arc<T>, Instant)>,
    /// Why the last fetch failed, if it did.
    failure: Option<String>,
}

impl<T: Send + Sync + 'static> Cache<T> {
    pub fn new() -> Arc<Self> {
        let state = State { document: None, failure: None };
        Arc::new(Self { state: RwLock::new(state), last_fetch: Arc::default() })
    }

    fn state(&self) -> RwLockReadGuard<'_, State<T>> {
        self.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The document, unless it is due to be fetched again.
    pub fn fresh(&self, schedule: Schedule) -> Option<Arc<T>> {
        let state = self.state();
        let (document, fetched) = state.document.as_ref()?;
        (fetched.elapsed() < schedule.lifetime).then(|| Arc::clone(document))
    }

    /// The document, fetched if that is due. While the issuer is down, the old one goes on.
    pub async fn get<F>(
        self: &Arc<Self>,
        schedule: Schedule,
        fetch: impl FnOnce() -> F,
    ) -> Result<Arc<T>, String>
    where
        F: Future<Output = Result<T, String>> + Send + 'static,
    {
        if let Some(document) = self.fresh(schedule) {
            return Ok(document);
        }
        let old = self.state().document.as_ref().map(|(document, _)| Arc::clone(document));
        let is_down = self.state().failure.is_some();
        match old {
            // One caller at a time waits to see whether the issuer is back.
            Some(old) if is_down && self.last_fetch.try_lock().is_err() => Ok(old),
            Some(old) => match timeout(PATIENCE, self.refresh(schedule, fetch)).await {
                Ok(Ok(document)) => Ok(document),
                _ => Ok(old),
            },
            None => self.refresh(schedule, fetch).await,
        }
    }

    /// The outcome of a new fetch, or of the last one if that was a moment ago.
    pub async fn refresh<F>(
        self: &Arc<Self>,
        schedule: Schedule,
        fetch: impl FnOnce() -> F,
    ) -> Result<Arc<T>, String>
    where
        F: Future<Output = Result<T, String>> + Send + 'static,
    {
        let asked = Instant::now();
        let mut last_fetch = Arc::clone(&self.last_fetch).lock_owned().await;
        if last_fetch.is_none_or(|ended| ended <= asked && ended.elapsed() >= schedule.pause) {
            let cache = Arc::clone(self);
            let fetching = fetch();
            // In a task of its own, so that a client cannot stop a fetch by hanging up.
            let task = tokio::spawn(async move {
                cache.store(fetching.await);
                *last_fetch = Some(Instant::now());
            });
            task.await.map_err(|error| error.to_string())?;
        }
        match &*self.state() {
            State { document: Some((document, _)), failure: None } => Ok(Arc::clone(document)),
            State { failure, .. } => Err(failure.clone().unwrap_or_default()),
        }
    }

    fn store(&self, outcome: Result<T, String>) {
        if let Err(cause) = &outcome {
            tracing::warn!(cause, "the issuer's keys or metadata could not be fetched");
        }
        let mut state = self.state.write().unwrap_or_else(PoisonError::into_inner);
        match outcome {
            Ok(document) => {
                state.document = Some((Arc::new(document), Instant::now()));
                state.failure = None;
            }
            Err(cause) => state.failure = Some(cause),
        }
    }
}
