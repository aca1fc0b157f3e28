//! Keeps the session in memory and the one in the store in step.

use std::sync::Arc;

use super::Renewer;
use crate::{
    Error, lock,
    login::{failure, network::shown, session::LoginSession, store::TokenStore},
};

impl Renewer {
    /// Takes up the login of an earlier run.
    pub async fn load(&self) -> Result<(), Error> {
        self.adopt_stored(None).await.map(drop)
    }

    /// Takes up the stored session if it is newer than `known`, and returns whether it did.
    pub(super) async fn adopt_stored(&self, known: Option<&LoginSession>) -> Result<bool, Error> {
        let Some(record) = self.in_store("read", |store, key| store.load(key)).await?.flatten()
        else {
            return Ok(false);
        };
        let stored = LoginSession::from_record(&record).map_err(|cause| {
            let server = shown(&self.server);
            let message = format!("the stored login for {server} (`Login::log_out` removes it)");
            failure(format!("{message} cannot be read")).with_source(cause)
        })?;
        let is_newer = known.is_none_or(|known| {
            !stored.has_same_tokens(known) && stored.issued_at >= known.issued_at
        });
        let fits = self.may_use(&stored.terms.endpoint.issuer)
            && (stored.is_bound || !self.settings.requires_dpop);
        if is_newer && fits {
            self.first_issuer.get_or_init(|| stored.terms.endpoint.issuer.clone());
            *lock(&self.session) = Some(Arc::new(stored));
        }
        Ok(is_newer && fits)
    }

    pub(super) async fn keep(&self, session: LoginSession) -> Result<(), Error> {
        if self.settings.requires_dpop && !session.is_bound {
            return Err(failure("the issuer gave a token that is not bound with DPoP"));
        }
        let record = session.to_record();
        *lock(&self.session) = Some(Arc::new(session));
        let save = move |store: &dyn TokenStore, key: &str| {
            store.save(key, &record).inspect_err(|error| {
                tracing::warn!(%error, "a login cannot be stored, and lasts only for this run");
                // The old record has a refresh token that is spent, and must not be used again.
                let _ = store.remove(key);
            })
        };
        self.in_store("written", save).await.map(drop)
    }

    pub async fn forget(&self) -> Result<(), Error> {
        // A refresh that is under way would bring the session back.
        let _in_process = self.refreshing.lock().await;
        *lock(&self.session) = None;
        self.in_store("changed", |store, key| store.remove(key)).await.map(drop)
    }

    /// Runs `work` on the store, if there is one. `verb` completes "the store cannot be".
    pub(super) async fn in_store<T: Send + 'static>(
        &self,
        verb: &str,
        work: impl FnOnce(&dyn TokenStore, &str) -> std::io::Result<T> + Send + 'static,
    ) -> Result<Option<T>, Error> {
        let Some(store) = self.settings.store.clone().filter(|_| self.needs_user()) else {
            return Ok(None);
        };
        let key = match &self.settings.credentials {
            Some(client) => format!("{} {}", self.server, client.id),
            None => self.server.to_string(),
        };
        let outcome = tokio::task::spawn_blocking(move || work(&*store, &key)).await;
        let outcome = outcome.unwrap_or_else(|cause| Err(cause.into()));
        let failed =
            |cause| failure(format!("the token store cannot be {verb}")).with_source(cause);
        outcome.map(Some).map_err(failed)
    }
}
