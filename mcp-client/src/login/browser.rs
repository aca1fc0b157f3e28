//! The authorization code grant: the user logs in, in a browser.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use oauth2::{
    AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope, basic::BasicClient,
};
use url::Url;

use super::{
    BoxError, LoginSettings,
    discovery::{IssuerMetadata, lists},
    failure, mistake,
    network::{Network, OAuthError, check_for_others},
    quoted,
    redirect::{self, Parameters, RedirectListener},
    registration::register,
    session::{LoginSession, TokenTerms},
};
use crate::Error;

/// The scope by which OpenID issuers are asked for a refresh token.
const OFFLINE_ACCESS: &str = "offline_access";

/// Brings the user to a URL.
pub(super) type Opener = Arc<dyn Fn(Url) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync>;

pub(super) async fn open_system_browser(url: Url) -> Result<(), BoxError> {
    // A launcher that starts and then fails looks like one that works, so this is always shown.
    eprintln!("To log in, open this URL, unless a browser shows it:\n{url}");
    let open = move || drop(webbrowser::open(url.as_str()));
    Ok(tokio::task::spawn_blocking(open).await?)
}

/// Finds mistakes at `connect`, and not at some later login.
pub(super) fn check_settings(settings: &LoginSettings) -> Result<(), Error> {
    if let Some(uri) = &settings.redirect_uri {
        redirect::parse_uri(uri)?;
    }
    if let Some(document) = &settings.metadata_document
        && !Url::parse(document).is_ok_and(|url| url.scheme() == "https" && url.path() != "/")
    {
        return Err(mistake("a client ID metadata document needs an `https` URL with a path"));
    }
    Ok(())
}

/// Logs the user in. A registration in `terms` is used again if it can be.
pub(super) async fn log_in(
    network: &Network,
    settings: &LoginSettings,
    metadata: &IssuerMetadata,
    mut terms: TokenTerms,
    open: &Opener,
) -> Result<LoginSession, Error> {
    let endpoint = authorization_endpoint(metadata)?;
    check_for_others(terms.endpoint.reach, endpoint).await?;
    // Alone, it would replace the issuer's default scopes with none. A program that names its scopes
    // decides for itself, since not every client is allowed this one.
    let wants_offline_access = lists(&metadata.scopes_supported, OFFLINE_ACCESS)
        && settings.scopes.is_empty()
        && !terms.scopes.is_empty()
        && !terms.scopes.iter().any(|scope| scope == OFFLINE_ACCESS);
    if wants_offline_access {
        terms.scopes.push(OFFLINE_ACCESS.to_owned());
    }

    let listener = listen(settings, &mut terms).await?;
    let client = match &settings.credentials {
        Some(credentials) => credentials.clone(),
        None => {
            let registration = match terms.registration.take() {
                Some(known) => known,
                None => register(network, settings, metadata, &terms, &listener.uri).await?,
            };
            if let Some(method) = &registration.auth_method {
                terms.endpoint.secret_in_form = method == "client_secret_post";
            }
            terms.registration.insert(registration).credentials(&metadata.issuer)
        }
    };

    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let (url, state) = authorization_url(endpoint, &client.id, &listener.uri, &terms, challenge);
    let parameters = visit(open, url, &listener, state.secret()).await?;
    let grant = [
        ("grant_type", "authorization_code"),
        ("code", authorization_code(&parameters, metadata)?),
        ("code_verifier", verifier.secret()),
        ("redirect_uri", &listener.uri),
        ("resource", &terms.resource),
    ];
    let response = terms.endpoint.request(network, Some(&client), &grant).await?;
    LoginSession::new(terms, response)
}

fn authorization_endpoint(metadata: &IssuerMetadata) -> Result<&Url, Error> {
    let lacks = |what| failure(format!("the issuer {} has no {what}", quoted(&metadata.issuer)));
    if !lists(&metadata.code_challenge_methods_supported, "S256") {
        return Err(lacks("PKCE with S256 in its metadata"));
    }
    metadata.authorization_endpoint.as_ref().ok_or_else(|| lacks("authorization endpoint"))
}

/// Listens where the client was registered. If that port is taken, it must register anew.
async fn listen(
    settings: &LoginSettings,
    terms: &mut TokenTerms,
) -> Result<RedirectListener, Error> {
    if let Some(registration) = &terms.registration
        && let Ok(listener) = RedirectListener::bind(&registration.redirect_uri).await
    {
        return Ok(listener);
    }
    terms.registration = None;
    RedirectListener::bind(settings.redirect_uri.as_deref().unwrap_or(redirect::DEFAULT_URI)).await
}

fn authorization_url(
    endpoint: &Url,
    client_id: &str,
    redirect_uri: &str,
    terms: &TokenTerms,
    challenge: PkceCodeChallenge,
) -> (Url, CsrfToken) {
    let redirect_uri = RedirectUrl::new(redirect_uri.to_owned()).expect("it has been listened on");
    let client = BasicClient::new(ClientId::new(client_id.to_owned()))
        .set_auth_uri(AuthUrl::from_url(endpoint.clone()))
        .set_redirect_uri(redirect_uri);
    let mut request = client
        .authorize_url(CsrfToken::new_random)
        .add_scopes(terms.scopes.iter().cloned().map(Scope::new))
        .add_extra_param("resource", &terms.resource)
        .set_pkce_challenge(challenge);
    // OpenID Connect ignores that scope without this.
    if terms.scopes.iter().any(|scope| scope == OFFLINE_ACCESS) {
        request = request.add_extra_param("prompt", "consent");
    }
    request.url()
}

/// Sends the user to `url`, and waits for them to come back.
async fn visit(
    open: &Opener,
    url: Url,
    listener: &RedirectListener,
    state: &str,
) -> Result<Parameters, Error> {
    // Both run at once, since an opener may itself follow the redirects up to the listener.
    tokio::select! {
        biased;
        arrived = listener.wait(state) => {
            arrived.map_err(|cause| failure("cannot wait for the browser").with_source(cause))
        }
        Err(cause) = open(url) => Err(failure("the browser was not opened").with_source(cause)),
    }
}

/// The code, if the response comes from the issuer that the user was sent to (RFC 9207).
fn authorization_code<'a>(
    parameters: &'a Parameters,
    metadata: &IssuerMetadata,
) -> Result<&'a str, Error> {
    // This comes first, since another issuer's error text must not be shown either.
    let must_name_itself = metadata.authorization_response_iss_parameter_supported == Some(true);
    let issuer = quoted(&metadata.issuer);
    match parameters.get("iss") {
        Some(named) if *named != metadata.issuer => {
            let named = quoted(named);
            return Err(failure(format!("the browser came back from {named}, not from {issuer}")));
        }
        None if must_name_itself => {
            return Err(failure(format!("the browser came back without the `iss` of {issuer}")));
        }
        _ => {}
    }
    if let Some(error) = parameters.get("error").cloned() {
        let error_description = parameters.get("error_description").cloned();
        return Err(OAuthError { error, error_description }.refusal("the login"));
    }
    let code = parameters.get("code").map(String::as_str);
    code.ok_or_else(|| failure("the browser came back without a code"))
}
