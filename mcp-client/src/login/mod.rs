//! Logging in to a server with OAuth 2.1.
//!
//! A [`Login`] says how to get a token. The client sends its first request without one, learns from
//! the refusal where to log in, and from then on renews the token whenever it must.
//!
//! ```no_run
//! use mcp_client::{Client, login::{FileStore, Login}};
//!
//! # async fn run() -> Result<(), mcp_client::Error> {
//! let login = Login::browser().name("Notes").store(FileStore::new("tokens"));
//! let client = Client::builder("notes", "1.0.0").login(login).connect("https://example.com/mcp").await?;
//! # Ok(()) }
//! ```

// `account` decides when to renew a token, and `renewal` how. The rest are the steps of a renewal.
mod account;
mod browser;
mod challenge;
mod credentials;
mod discovery;
mod dpop;
mod grant;
mod keys;
mod network;
mod reach;
mod redirect;
mod registration;
mod renewal;
mod session;
mod store;
mod token;

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::FutureExt;
use url::Url;

use self::{
    account::Account,
    browser::Opener,
    grant::{Grant, TokenSource},
};
pub use self::{
    credentials::{Credentials, Issuer},
    store::{FileStore, TokenStore},
};
use crate::{Authorizer, ClientBuilder, Error, ErrorKind, lock, transport::http::BoxError};

/// A server's URL, and the PEM texts of the extra certificates that are trusted for it.
type AccountKey = (Url, Vec<Vec<u8>>);

/// How a client gets its access tokens. Give it to [`ClientBuilder::login`].
///
/// Clones share their tokens, so several clients of one server log in once. Each server has tokens
/// of its own, and a clone that is configured further starts with only those in its store.
#[derive(Clone)]
#[must_use]
pub struct Login {
    settings: LoginSettings,
    accounts: Arc<Mutex<HashMap<AccountKey, Arc<Account>>>>,
}

#[derive(Clone)]
struct LoginSettings {
    grant: Grant,
    credentials: Option<Credentials>,
    metadata_document: Option<String>,
    name: String,
    scopes: Vec<String>,
    redirect_uri: Option<String>,
    store: Option<Arc<dyn TokenStore>>,
    requires_dpop: bool,
    timeout: Duration,
}

impl Login {
    fn new(grant: Grant, credentials: Option<Credentials>) -> Self {
        let settings = LoginSettings {
            grant,
            credentials,
            metadata_document: None,
            name: "MCP client".to_owned(),
            scopes: Vec::new(),
            redirect_uri: None,
            store: None,
            requires_dpop: false,
            timeout: Duration::from_secs(300),
        };
        Self { settings, accounts: Arc::default() }
    }

    /// The user logs in in their browser: the authorization code grant, with PKCE.
    ///
    /// Where no browser can be opened, the URL is printed to standard error.
    pub fn browser() -> Self {
        Self::browser_with(browser::open_system_browser)
    }

    /// Like [`browser`](Self::browser), but `open` brings the user to the URL.
    ///
    /// It may return at once. The login is over when the browser arrives at the redirect URI.
    pub fn browser_with<F>(open: impl Fn(Url) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        let opener: Opener = Arc::new(move |url| open(url).boxed());
        Self::new(Grant::Browser(opener), None)
    }

    /// The program logs in as itself: the client credentials grant.
    pub fn client_credentials(credentials: Credentials) -> Self {
        Self::new(Grant::ClientCredentials, Some(credentials))
    }

    /// The program logs in with a JWT that its platform gave it, such as the token of a Kubernetes
    /// service account: workload identity federation, by the JWT bearer grant.
    ///
    /// `token` is asked anew for each login, since platforms rotate these.
    pub fn workload_identity<F>(
        issuer: impl Into<Issuer>,
        token: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        let token: TokenSource = Arc::new(move || token().boxed());
        Self::new(Grant::Workload { issuer: issuer.into(), token }, None)
    }

    /// The user's single sign-on stands for a login: enterprise-managed authorization.
    ///
    /// `id_token` gives the user's OpenID Connect ID token. The identity provider, at which the
    /// client has the credentials `provider`, exchanges it for a grant (an ID-JAG). The server's
    /// issuer, at which the client has `credentials`, exchanges that for an access token.
    pub fn enterprise<F>(
        credentials: Credentials,
        provider: Credentials,
        id_token: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        let id_token: TokenSource = Arc::new(move || id_token().boxed());
        Self::new(Grant::Enterprise { provider, id_token }, Some(credentials))
    }

    fn configure(mut self, change: impl FnOnce(&mut LoginSettings)) -> Self {
        change(&mut self.settings);
        Self { settings: self.settings, accounts: Arc::default() }
    }

    /// Logs in as a client that was registered beforehand, instead of registering one.
    pub fn credentials(self, credentials: Credentials) -> Self {
        self.configure(|settings| settings.credentials = Some(credentials))
    }

    /// The `https` URL of the client ID metadata document that describes this program.
    ///
    /// It is the client's id at each issuer that supports such documents.
    pub fn metadata_document(self, url: impl Into<String>) -> Self {
        self.configure(|settings| settings.metadata_document = Some(url.into()))
    }

    /// The name that a user is asked to trust, where the client registers itself.
    pub fn name(self, name: impl Into<String>) -> Self {
        self.configure(|settings| settings.name = name.into())
    }

    /// Asks for these scopes in place of all that the server's metadata lists. Those that a refusal
    /// names are asked for as well. Include `offline_access` if the issuer needs it for a refresh token.
    pub fn scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.configure(|settings| settings.scopes = scopes.into_iter().map(Into::into).collect())
    }

    /// Where the browser comes back to: an `http` URL on `127.0.0.1`, `[::1]` or `localhost`.
    ///
    /// The default is `http://127.0.0.1/callback`. Without a port, any free one is used.
    pub fn redirect_uri(self, uri: impl Into<String>) -> Self {
        self.configure(|settings| settings.redirect_uri = Some(uri.into()))
    }

    /// Keeps the tokens of a browser login between runs. The other logins need no person, so their
    /// tokens are only ever held in memory.
    pub fn store(self, store: impl TokenStore) -> Self {
        self.configure(|settings| settings.store = Some(Arc::new(store)))
    }

    /// Takes only tokens that are bound to a key with DPoP. Without this, DPoP is used where the
    /// server offers it.
    pub fn require_dpop(self) -> Self {
        self.configure(|settings| settings.requires_dpop = true)
    }

    /// How long one login may take, the user's part included. The default is five minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.configure(|settings| settings.timeout = timeout)
    }

    /// Forgets the tokens for the server at this URL, in memory and in the store.
    ///
    /// The issuer is not told, so they stay valid until they expire.
    pub async fn log_out(&self, server: &str) -> Result<(), Error> {
        let server = Url::parse(server.trim())
            .map_err(|cause| mistake("the server's URL is not valid").with_source(cause))?;
        let server = without_credentials(server);
        // This makes sure that there is an account, through which the store is reached.
        self.account(&server, &[]);
        let accounts = lock(&self.accounts).clone();
        for (_, account) in accounts.iter().filter(|((url, _), _)| *url == server) {
            account.log_out().await?;
        }
        Ok(())
    }

    fn account(&self, server: &Url, root_certificates: &[Vec<u8>]) -> Arc<Account> {
        let server = without_credentials(server.clone());
        let mut accounts = lock(&self.accounts);
        let entry = accounts.entry((server.clone(), root_certificates.to_vec()));
        let new_account = || Account::new(server, self.settings.clone(), root_certificates);
        entry.or_insert_with(new_account).clone()
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Login")
            .field("grant", &self.settings.grant.name())
            .field("credentials", &self.settings.credentials)
            .field("scopes", &self.settings.scopes)
            .finish_non_exhaustive()
    }
}

impl ClientBuilder {
    /// Logs in with OAuth when the server asks for it.
    pub fn login(self, login: Login) -> Self {
        self.authorizer_with(move |server, root_certificates| {
            browser::check_settings(&login.settings)?;
            let account: Arc<dyn Authorizer> = login.account(server, root_certificates);
            Ok(account)
        })
    }
}

fn without_credentials(mut url: Url) -> Url {
    // These fail only on a URL that can have no credentials.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url.set_fragment(None);
    url
}

/// An error of the login itself.
fn failure(message: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::Unauthorized, format!("cannot log in: {}", message.as_ref()))
}

/// An error in what the program has set.
fn mistake(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

/// A stranger's text, fit for an error message: short, and with control characters escaped.
fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(300).collect::<String>())
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/client-login.md")]
struct LoginGuide;
