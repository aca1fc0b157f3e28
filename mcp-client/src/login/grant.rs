//! The ways to get a first token, and those of them that need no person.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{
    BoxError, LoginSettings,
    browser::Opener,
    credentials::{Credentials, Issuer},
    discovery, failure, mistake,
    network::Network,
    reach::Reach,
    session::{LoginSession, TokenTerms},
    token::TokenEndpoint,
};
use crate::Error;

const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";

/// Gives a JWT that stands for the user or the workload.
pub(super) type TokenSource =
    Arc<dyn Fn() -> BoxFuture<'static, Result<String, BoxError>> + Send + Sync>;

#[derive(Clone)]
pub(super) enum Grant {
    Browser(Opener),
    ClientCredentials,
    Workload { issuer: Issuer, token: TokenSource },
    Enterprise { provider: Credentials, id_token: TokenSource },
}

impl Grant {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Browser(_) => "browser",
            Self::ClientCredentials => "client credentials",
            Self::Workload { .. } => "workload identity",
            Self::Enterprise { .. } => "enterprise",
        }
    }

    pub fn needs_user(&self) -> bool {
        matches!(self, Self::Browser(_))
    }
}

impl LoginSettings {
    /// The issuers that the program's secrets are tied to. A login must satisfy all of them.
    pub fn issuers(&self) -> impl Iterator<Item = &Issuer> {
        let of_workload = match &self.grant {
            Grant::Workload { issuer, .. } => Some(issuer),
            _ => None,
        };
        of_workload.into_iter().chain(self.credentials.iter().map(|client| &client.issuer))
    }
}

/// Gets a token by a grant that needs no person.
pub(super) async fn log_in_unattended(
    network: &Network,
    settings: &LoginSettings,
    terms: TokenTerms,
) -> Result<LoginSession, Error> {
    let (grant_type, assertion) = match &settings.grant {
        Grant::Browser(_) => return Err(failure("the user must log in again")),
        Grant::ClientCredentials => ("client_credentials", String::new()),
        Grant::Workload { token, .. } => (JWT_BEARER, read(token, "the workload's token").await?),
        Grant::Enterprise { provider, id_token } => {
            (JWT_BEARER, identity_assertion(network, provider, id_token, &terms).await?)
        }
    };
    let grant = [
        ("grant_type", grant_type),
        ("assertion", &assertion),
        ("resource", &terms.resource),
        ("scope", &terms.scopes.join(" ")),
    ];
    let response = terms.endpoint.request(network, settings.credentials.as_ref(), &grant).await?;
    LoginSession::new(terms, response)
}

/// Has the identity provider exchange the user's ID token for an ID-JAG (RFC 8693).
async fn identity_assertion(
    network: &Network,
    provider: &Credentials,
    id_token: &TokenSource,
    terms: &TokenTerms,
) -> Result<String, Error> {
    let Issuer::Url(issuer) = &provider.issuer else {
        return Err(mistake("the credentials for the identity provider must name its URL"));
    };
    let reach = Reach::of_named_issuer(&discovery::issuer_url(issuer)?);
    let metadata = discovery::issuer_metadata(network, reach, issuer).await?;
    let metadata = metadata.ok_or_else(|| discovery::no_issuer_metadata(issuer))?;
    let exchange = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("requested_token_type", "urn:ietf:params:oauth:token-type:id-jag"),
        ("subject_token_type", "urn:ietf:params:oauth:token-type:id_token"),
        ("subject_token", &read(id_token, "the user's ID token").await?),
        ("audience", &terms.endpoint.issuer),
        ("resource", &terms.resource),
        ("scope", &terms.scopes.join(" ")),
    ];
    let endpoint = TokenEndpoint::new(&metadata, reach);
    let response = endpoint.request(network, Some(provider), &exchange).await?;
    Ok(response.access_token.into_secret())
}

async fn read(source: &TokenSource, what: &str) -> Result<String, Error> {
    let failed = |cause| failure(format!("{what} could not be had")).with_source(cause);
    // A token that was read from a file often ends with a line break.
    match source().await.map_err(failed)?.trim() {
        "" => Err(failure(format!("{what} is empty"))),
        token => Ok(token.to_owned()),
    }
}
