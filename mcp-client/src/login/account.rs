//! One login at one server: which token to send, and when to get another.
//!
//! However many requests need a new token at once, one renewal runs, and all share its outcome.

use std::{
    net::IpAddr,
    pin::pin,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, WeakShared},
};
use http::{HeaderMap, Method, StatusCode};
use tokio::{
    sync::OnceCell,
    time::{Instant, timeout},
};
use url::Url;

use super::{
    LoginSettings, challenge::Challenge, dpop, failure, keys::unix_seconds, lock, renewal::Renewer,
    session::LoginSession,
};
use crate::{Authorizer, Error, Refusal};

/// After this many refusals, a request causes no further login.
const ATTEMPTS: u32 = 4;

/// If a request is refused again with a token that is at most this old, getting another token in
/// the same way would not help.
const JUST_ISSUED_SECONDS: u64 = 10;

/// How long a failed renewal answers for new ones. Requests that were under way when the user said
/// no must not each open the browser again.
const FAILURE_HOLDS: Duration = Duration::from_secs(2);

/// How long a request waits for a new token while its old one is still good.
const EARLY_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Account {
    /// Itself, for the renewals that outlive the request which began them.
    this: Weak<Self>,
    renewer: Arc<Renewer>,
    /// Set once the store has been read.
    loaded: OnceCell<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// It is held weakly, so a login that nobody waits for any more is dropped.
    renewal: Option<WeakShared<BoxFuture<'static, Result<(), Error>>>>,
    last_failure: Option<Failure>,
    /// The nonce that the server wants in DPoP proofs.
    nonce: Option<String>,
}

struct Failure {
    at: Instant,
    error: Error,
    /// A failure to renew ahead of time says nothing of a login that the user could still make.
    followed_refusal: bool,
}

/// Why a new token is needed.
pub(super) enum Need {
    /// The token is about to expire.
    Expiry,
    /// The server has refused a request.
    Refusal(Demand),
}

/// What a refusal calls for.
pub(super) struct Demand {
    pub challenge: Challenge,
    /// The address that the refusal came from.
    pub peer: Option<IpAddr>,
    /// Whether the token is good, but lacks a scope.
    pub is_step_up: bool,
    pub may_refresh: bool,
}

impl Account {
    pub fn new(server: Url, settings: LoginSettings, root_certificates: &[Vec<u8>]) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            renewer: Arc::new(Renewer::new(server, settings, root_certificates)),
            loaded: OnceCell::new(),
            state: Mutex::default(),
        })
    }

    pub async fn log_out(&self) -> Result<(), Error> {
        self.renewer.forget().await
    }

    async fn headers(&self, method: &Method, url: &Url) -> Result<HeaderMap, Error> {
        self.loaded.get_or_try_init(|| self.renewer.load()).await?;
        if let Some(due) = self.renewer.session().filter(|session| self.renews_early(session)) {
            self.renew_early(&due).await?;
        }
        // Even a token that cannot be renewed is sent, and its refusal leads to a login. Without it,
        // a server whose login is optional would quietly answer as it does to a stranger.
        let Some(session) = self.renewer.session() else {
            return Ok(HeaderMap::new());
        };
        let nonce = lock(&self.state).nonce.clone();
        session.headers(method, url, nonce.as_deref())
    }

    /// A token that has time left is still worth sending, if the issuer fails or is slow.
    async fn renew_early(&self, due: &Arc<LoginSession>) -> Result<(), Error> {
        let has_expired = || self.renewer.session().is_some_and(|session| session.has_expired());
        let mut renewal = pin!(self.renew(Some(due), Need::Expiry));
        let outcome = match timeout(EARLY_PATIENCE, &mut renewal).await {
            Ok(outcome) => outcome,
            Err(_) if has_expired() => renewal.await,
            Err(_) => return Ok(()),
        };
        outcome.or_else(|error| if has_expired() { Err(error) } else { Ok(()) })
    }

    fn renews_early(&self, session: &LoginSession) -> bool {
        session.is_due() && (session.refresh_token.is_some() || !self.renewer.needs_user())
    }

    async fn refused(&self, refusal: Refusal<'_>) -> Result<bool, Error> {
        let challenge = Challenge::parse(refusal.headers);
        let has_nonce = self.note_nonce(refusal.headers);
        if challenge.is_error(dpop::USE_NONCE) && refusal.sent.contains_key(dpop::PROOF_HEADER) {
            return Ok(has_nonce);
        }
        let lacks_scope = challenge.is_error("insufficient_scope");
        if !challenge.may_be_oauth() || (refusal.status == StatusCode::FORBIDDEN && !lacks_scope) {
            return Ok(false);
        }

        let current = self.renewer.session();
        if current.as_ref().is_some_and(|session| !session.is_in(refusal.sent)) {
            // Another request has got a new token since this one was sent.
            return Ok(true);
        }
        let is_step_up = lacks_scope && current.is_some();
        let mut may_refresh = !lacks_scope;
        if let Some(session) = &current {
            let asked_for = |scope| session.terms.scopes.contains(scope);
            if is_step_up && session.is_from_this_run && challenge.scopes.iter().all(asked_for) {
                return Ok(false);
            }
            let age = unix_seconds().saturating_sub(session.issued_at);
            if !is_step_up && refusal.attempt > 1 && age <= JUST_ISSUED_SECONDS {
                if !session.was_refreshed {
                    return Ok(false);
                }
                may_refresh = false;
            }
        }
        if refusal.attempt > ATTEMPTS {
            return Ok(false);
        }

        let demand = Demand { challenge, peer: refusal.peer, is_step_up, may_refresh };
        self.renew(current.as_ref(), Need::Refusal(demand)).await.map(|()| true)
    }

    fn note_nonce(&self, headers: &HeaderMap) -> bool {
        let Some(nonce) = dpop::nonce(headers) else {
            return false;
        };
        lock(&self.state).nonce = Some(nonce);
        true
    }

    /// Replaces `stale`, or waits for the renewal that is under way.
    async fn renew(&self, stale: Option<&Arc<LoginSession>>, need: Need) -> Result<(), Error> {
        let renewal = {
            let mut state = lock(&self.state);
            let is_refusal = matches!(need, Need::Refusal(_));
            if let Some(running) = state.renewal.as_ref().and_then(WeakShared::upgrade) {
                running
            } else if self.renewer.session().as_ref().map(Arc::as_ptr) != stale.map(Arc::as_ptr) {
                return Ok(());
            } else if let Some(failure) = &state.last_failure
                && failure.at.elapsed() < FAILURE_HOLDS
                && (failure.followed_refusal || !is_refusal)
            {
                return Err(failure.error.clone());
            } else {
                let this = self.this.upgrade().expect("an account is only ever in an `Arc`");
                let renewal = this.run_renewal(stale.cloned(), need).boxed().shared();
                state.renewal = renewal.downgrade();
                renewal
            }
        };
        renewal.await
    }

    async fn run_renewal(
        self: Arc<Self>,
        stale: Option<Arc<LoginSession>>,
        need: Need,
    ) -> Result<(), Error> {
        let followed_refusal = matches!(need, Need::Refusal(_));
        let limit = self.renewer.timeout();
        let outcome = timeout(limit, self.renewer.renew(stale, need)).await;
        let outcome =
            outcome.unwrap_or_else(|_| Err(failure(format!("it took longer than {limit:?}"))));
        let mut state = lock(&self.state);
        state.renewal = None;
        let error = outcome.clone().err();
        state.last_failure =
            error.map(|error| Failure { at: Instant::now(), error, followed_refusal });
        outcome
    }
}

impl Authorizer for Account {
    fn headers<'a>(
        &'a self,
        method: &'a Method,
        url: &'a Url,
    ) -> BoxFuture<'a, Result<HeaderMap, Error>> {
        self.headers(method, url).boxed()
    }

    fn refused<'a>(&'a self, refusal: Refusal<'a>) -> BoxFuture<'a, Result<bool, Error>> {
        self.refused(refusal).boxed()
    }

    fn accepted(&self, _url: &Url, headers: &HeaderMap) {
        self.note_nonce(headers);
    }
}
