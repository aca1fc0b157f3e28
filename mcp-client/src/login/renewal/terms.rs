//! Works out the terms of a login: which issuer, which resource, which scopes, and whether DPoP.

use std::{collections::HashSet, sync::Arc};

use super::Renewer;
use crate::{
    Error,
    login::{
        account::Demand,
        credentials::Issuer,
        discovery::{self, IssuerMetadata, ResourceMetadata, is_same_issuer, lists},
        dpop::{self, DpopKey},
        failure, quoted,
        reach::Reach,
        session::{LoginSession, TokenTerms},
        token::TokenEndpoint,
    },
};

impl Renewer {
    /// Finds the issuer, and what to ask it for.
    pub(super) async fn discover(
        &self,
        demand: &Demand,
        stale: Option<&LoginSession>,
    ) -> Result<(IssuerMetadata, TokenTerms), Error> {
        let Self { network, server, .. } = self;
        let mut reach = Reach::of_server(server, demand.peer);
        let named_url = demand.challenge.resource_metadata.as_deref();
        let resource = discovery::resource_metadata(network, reach, server, named_url).await?;
        let issuer = self.choose_issuer(resource.as_ref(), stale)?;
        if self.named_issuer().is_some() {
            reach = Reach::of_named_issuer(&discovery::issuer_url(&issuer)?);
        }
        let is_own_issuer = is_same_issuer(&issuer, &server.origin().ascii_serialization());
        let metadata = match discovery::issuer_metadata(network, reach, &issuer).await? {
            Some(metadata) => metadata,
            None if resource.is_none() && is_own_issuer => IssuerMetadata::assumed(server),
            None => return Err(discovery::no_issuer_metadata(&issuer)),
        };
        self.first_issuer.get_or_init(|| issuer);

        let mut endpoint = TokenEndpoint::new(&metadata, reach);
        if self.uses_dpop(demand, resource.as_ref(), &metadata) {
            endpoint.dpop_key = Some(Arc::new(DpopKey::generate()?));
        }
        let mut scopes = self.settings.scopes.clone();
        add_scopes(&mut scopes, &demand.challenge.scopes);
        let resource = match resource {
            Some(ResourceMetadata { resource, scopes_supported, .. }) => {
                if scopes.is_empty() {
                    scopes = scopes_supported.unwrap_or_default();
                }
                resource
            }
            None => discovery::canonical_resource(server),
        };
        Ok((metadata, TokenTerms { endpoint, resource, scopes, registration: None }))
    }

    /// The issuer that the program has named for its secrets, if it has.
    fn named_issuer(&self) -> Option<&str> {
        self.settings.issuers().find_map(|issuer| match issuer {
            Issuer::Url(url) => Some(url.as_str()),
            Issuer::FirstNamed => None,
        })
    }

    /// Whether the program's secrets may go to this issuer.
    pub(super) fn may_use(&self, issuer: &str) -> bool {
        self.settings.issuers().all(|allowed| match allowed {
            Issuer::Url(url) => is_same_issuer(url, issuer),
            Issuer::FirstNamed => {
                self.first_issuer.get().is_none_or(|first| is_same_issuer(first, issuer))
            }
        })
    }

    fn choose_issuer(
        &self,
        resource: Option<&ResourceMetadata>,
        stale: Option<&LoginSession>,
    ) -> Result<String, Error> {
        let listed = resource.and_then(|resource| resource.authorization_servers.clone());
        let listed = listed.filter(|listed| !listed.is_empty()).unwrap_or_else(|| {
            // In 2025-03-26 a server is its own issuer.
            let own = || self.server.origin().ascii_serialization();
            vec![self.named_issuer().map_or_else(own, str::to_owned)]
        });
        let allowed = || listed.iter().filter(|issuer| self.may_use(issuer));
        let is_current = |issuer: &&String| {
            stale.is_some_and(|session| is_same_issuer(&session.terms.endpoint.issuer, issuer))
        };
        allowed().find(is_current).or(allowed().next()).cloned().ok_or_else(|| {
            failure(format!(
                "the server sends its clients to {}, but the credentials belong to another issuer",
                quoted(&listed.join(" and ")),
            ))
        })
    }

    /// The issuer's support alone is no reason: a server that knows no DPoP refuses a bound token.
    fn uses_dpop(
        &self,
        demand: &Demand,
        resource: Option<&ResourceMetadata>,
        issuer: &IssuerMetadata,
    ) -> bool {
        let challenge = &demand.challenge;
        let is_required = self.settings.requires_dpop
            || (challenge.offers_dpop && !challenge.offers_bearer)
            || resource.is_some_and(|it| it.dpop_bound_access_tokens_required == Some(true));
        let is_offered = challenge.offers_dpop
            || resource
                .is_some_and(|it| lists(&it.dpop_signing_alg_values_supported, dpop::ALGORITHM));
        is_required
            || (is_offered && lists(&issuer.dpop_signing_alg_values_supported, dpop::ALGORITHM))
    }
}

pub(super) fn add_scopes(scopes: &mut Vec<String>, more: &[String]) {
    scopes.extend_from_slice(more);
    let mut seen = HashSet::new();
    scopes.retain(|scope| seen.insert(scope.clone()));
}
