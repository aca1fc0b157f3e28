//! Gives the client an identity at an issuer that has never heard of it.

use http::{HeaderMap, HeaderValue, header::CONTENT_TYPE};
use oauth2::ClientSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    LoginSettings,
    credentials::{Credentials, Issuer, Proof},
    discovery::{IssuerMetadata, lists},
    failure,
    network::Network,
    quoted,
    session::TokenTerms,
};
use crate::Error;

/// An identity at one issuer. It is stored with the tokens.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Registration {
    client_id: String,
    client_secret: Option<ClientSecret>,
    /// Some issuers insist on the port that was registered, though RFC 8252 lets it vary.
    pub redirect_uri: String,
    /// The `token_endpoint_auth_method` that the issuer settled on.
    pub auth_method: Option<String>,
    /// The scopes that the client was registered for, if it was for any in particular.
    scopes: Option<Vec<String>>,
}

impl Registration {
    pub fn allows(&self, scopes: &[String]) -> bool {
        self.scopes.is_none() || scopes.iter().all(|scope| lists(&self.scopes, scope))
    }

    pub fn credentials(&self, issuer: &str) -> Credentials {
        let proof = match &self.client_secret {
            Some(secret) if self.auth_method.as_deref() != Some("none") => {
                Proof::Secret(secret.clone())
            }
            _ => Proof::None,
        };
        Credentials { issuer: Issuer::from(issuer), id: self.client_id.clone(), proof }
    }
}

/// Takes the client's metadata document for its id where the issuer can, and else registers it.
pub(super) async fn register(
    network: &Network,
    settings: &LoginSettings,
    metadata: &IssuerMetadata,
    terms: &TokenTerms,
    redirect_uri: &str,
) -> Result<Registration, Error> {
    if let Some(document) = &settings.metadata_document
        && metadata.client_id_metadata_document_supported == Some(true)
    {
        return Ok(Registration {
            client_id: document.clone(),
            client_secret: None,
            redirect_uri: redirect_uri.to_owned(),
            auth_method: None,
            scopes: None,
        });
    }
    let Some(endpoint) = &metadata.registration_endpoint else {
        return Err(failure(format!(
            "the issuer {} does not register clients; register one there, and give it to \
             `Login::credentials`",
            quoted(&metadata.issuer),
        )));
    };

    // Some issuers grant only what was registered, and others refuse to register a scope that they
    // do not list, such as one that belongs to a resource.
    let supported = &metadata.scopes_supported;
    let is_known = |scope: &String| supported.is_none() || lists(supported, scope);
    let registers_scopes = !terms.scopes.is_empty() && terms.scopes.iter().all(is_known);
    let scopes = registers_scopes.then(|| terms.scopes.clone());

    let request = client_metadata(settings, metadata, scopes.as_deref(), redirect_uri);
    let headers =
        HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let response = network.post(terms.endpoint.reach, endpoint, headers, request).await?;

    #[derive(Deserialize)]
    struct Registered {
        client_id: String,
        client_secret: Option<ClientSecret>,
        token_endpoint_auth_method: Option<String>,
    }
    match response.json::<Registered>() {
        Ok(registered) if response.status.is_success() => Ok(Registration {
            client_id: registered.client_id,
            client_secret: registered.client_secret.filter(|secret| !secret.secret().is_empty()),
            redirect_uri: redirect_uri.to_owned(),
            auth_method: registered.token_endpoint_auth_method,
            scopes,
        }),
        _ => Err(response.refusal("the client's registration")),
    }
}

/// The body of a dynamic registration (RFC 7591).
fn client_metadata(
    settings: &LoginSettings,
    metadata: &IssuerMetadata,
    scopes: Option<&[String]>,
    redirect_uri: &str,
) -> String {
    let methods = &metadata.token_endpoint_auth_methods_supported;
    let preferred = ["none", "client_secret_basic", "client_secret_post"];
    let auth_method = preferred.into_iter().find(|method| lists(methods, method));
    let grants = &metadata.grant_types_supported;
    let grant_types: &[&str] = match grants.is_none() || lists(grants, "refresh_token") {
        true => &["authorization_code", "refresh_token"],
        false => &["authorization_code"],
    };
    let mut client = json!({
        "client_name": settings.name,
        // OpenID issuers allow a loopback redirect for this type alone.
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "grant_types": grant_types,
        "response_types": ["code"],
        "token_endpoint_auth_method": auth_method.unwrap_or("none"),
    });
    if let Some(scopes) = scopes {
        client["scope"] = scopes.join(" ").into();
    }
    client.to_string()
}
