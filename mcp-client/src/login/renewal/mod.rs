//! Gets an account its next token: from the store, by a refresh, or by a login.

mod stored;
mod terms;

use std::sync::{Arc, Mutex, OnceLock};

use url::Url;

use self::terms::add_scopes;
use super::{
    LoginSettings,
    account::{Demand, Need},
    browser, failure,
    grant::{self, Grant},
    network::Network,
    session::{LoginSession, TokenTerms},
    token::TokenError,
};
use crate::{Error, lock};

/// Owns an account's session, in memory and in the store.
pub(super) struct Renewer {
    server: Url,
    settings: LoginSettings,
    network: Network,
    session: Mutex<Option<Arc<LoginSession>>>,
    /// Held during a refresh, which may outlive the renewal that began it.
    refreshing: tokio::sync::Mutex<()>,
    /// What `Issuer::FirstNamed` has come to mean.
    first_issuer: OnceLock<String>,
}

impl Renewer {
    pub fn new(server: Url, settings: LoginSettings, root_certificates: &[Vec<u8>]) -> Self {
        Self {
            server,
            settings,
            network: Network::new(root_certificates),
            session: Mutex::default(),
            refreshing: tokio::sync::Mutex::default(),
            first_issuer: OnceLock::new(),
        }
    }

    pub fn session(&self) -> Option<Arc<LoginSession>> {
        lock(&self.session).clone()
    }

    pub fn needs_user(&self) -> bool {
        self.settings.grant.needs_user()
    }

    pub fn timeout(&self) -> std::time::Duration {
        self.settings.timeout
    }

    /// Replaces `stale`. An expiry alone never asks the user, so `stale` may then stay.
    pub async fn renew(
        self: &Arc<Self>,
        stale: Option<Arc<LoginSession>>,
        need: Need,
    ) -> Result<(), Error> {
        match (need, stale) {
            (Need::Refusal(demand), stale) => self.renew_after_refusal(demand, stale).await,
            (Need::Expiry, Some(stale)) if self.needs_user() => self.refresh(stale).await.map(drop),
            (Need::Expiry, Some(stale)) => self.log_in_unattended(stale.terms.clone()).await,
            (Need::Expiry, None) => Ok(()),
        }
    }

    async fn renew_after_refusal(
        self: &Arc<Self>,
        demand: Demand,
        stale: Option<Arc<LoginSession>>,
    ) -> Result<(), Error> {
        // Another process may have logged in meanwhile.
        if self.adopt_stored(stale.as_deref()).await? {
            return Ok(());
        }
        // Each refusal starts from the server's metadata, for the server may have changed its issuer.
        let (metadata, mut terms) = self.discover(&demand, stale.as_deref()).await?;
        let previous = stale.filter(|session| session.terms.endpoint.issuer == metadata.issuer);
        if let Some(previous) = &previous {
            add_scopes(&mut terms.scopes, &previous.terms.scopes);
        }
        let Grant::Browser(open) = &self.settings.grant else {
            return self.log_in_unattended(terms).await;
        };

        if let Some(previous) = previous {
            let fits = previous.terms.resource == terms.resource
                && previous.terms.endpoint.dpop_key.is_some() == terms.endpoint.dpop_key.is_some();
            if demand.is_step_up {
                // Only now is it certain that the issuer still knows the client. One that has
                // forgotten it shows the user an error, and never sends the browser back.
                let registration = previous.terms.registration.clone();
                terms.registration = registration.filter(|known| known.allows(&terms.scopes));
            } else if demand.may_refresh && fits && self.refresh(previous).await? {
                return Ok(());
            }
        }
        let session =
            browser::log_in(&self.network, &self.settings, &metadata, terms, open).await?;
        self.keep(session).await
    }

    async fn log_in_unattended(&self, terms: TokenTerms) -> Result<(), Error> {
        self.keep(grant::log_in_unattended(&self.network, &self.settings, terms).await?).await
    }

    /// Returns whether there is a new token.
    ///
    /// It runs to its end even if nobody waits: the issuer may replace the refresh token, and then
    /// its answer is the only copy of the new one.
    async fn refresh(self: &Arc<Self>, stale: Arc<LoginSession>) -> Result<bool, Error> {
        let this = Arc::clone(self);
        let refresh = tokio::spawn(async move { this.refresh_alone(&stale).await });
        refresh.await.map_err(|cause| failure("the refresh was cut short").with_source(cause))?
    }

    async fn refresh_alone(&self, stale: &LoginSession) -> Result<bool, Error> {
        let _in_process = self.refreshing.lock().await;
        let _among_processes = self.in_store("locked", |store, key| store.lock(key)).await?;
        self.adopt_stored(self.session().as_deref()).await?;
        let Some(session) = self.session() else {
            return Ok(false);
        };
        if !session.has_same_access_token(stale) && !session.has_expired() {
            return Ok(true);
        }
        let Some(refresh_token) = &session.refresh_token else {
            return Ok(false);
        };

        let TokenTerms { endpoint, resource, registration, .. } = &session.terms;
        let registered = registration.as_ref().map(|it| it.credentials(&endpoint.issuer));
        let client = registered.as_ref().or(self.settings.credentials.as_ref());
        let grant = [
            ("grant_type", "refresh_token"),
            ("refresh_token", refresh_token.secret()),
            ("resource", resource),
        ];
        match endpoint.request(&self.network, client, &grant).await {
            Ok(response) => self.keep(session.refreshed(response)?).await.map(|()| true),
            Err(TokenError::Refused(_)) => {
                let mut ended = LoginSession::clone(&session);
                ended.refresh_token = None;
                self.keep(ended).await.map(|()| false)
            }
            Err(TokenError::Failed(error)) => Err(error),
        }
    }
}
