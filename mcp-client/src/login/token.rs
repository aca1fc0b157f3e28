//! Requests to a token endpoint. Every grant goes through here.
//!
//! The `oauth2` crate has neither the JWT bearer grant nor token exchange, signed client assertions
//! or DPoP, so its requests would have been a second path beside this one.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderValue, Method, header};
use oauth2::{AccessToken, RefreshToken};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{
    credentials::{Credentials, Proof},
    discovery::{IssuerMetadata, lists},
    dpop::{self, DpopKey},
    failure,
    keys::unix_seconds,
    network::{Network, OAuthError, Response},
    reach::Reach,
};
use crate::Error;

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const ASSERTION_SECONDS: u64 = 120;

/// Where and how to ask an issuer for tokens. It is stored with them.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TokenEndpoint {
    pub issuer: String,
    pub url: Url,
    pub reach: Reach,
    /// Whether a client's secret goes in the form (`client_secret_post`), and not in a header.
    pub secret_in_form: bool,
    pub dpop_key: Option<Arc<DpopKey>>,
}

#[derive(Deserialize)]
pub(super) struct TokenResponse {
    pub access_token: AccessToken,
    pub token_type: Option<String>,
    pub refresh_token: Option<RefreshToken>,
    #[serde(default)]
    expires_in: Value,
}

/// Why there is no token.
pub(super) enum TokenError {
    /// The issuer has judged the request, and would refuse it again.
    Refused(Error),
    /// It may work later.
    Failed(Error),
}

impl From<TokenError> for Error {
    fn from(error: TokenError) -> Self {
        match error {
            TokenError::Refused(error) | TokenError::Failed(error) => error,
        }
    }
}

impl TokenEndpoint {
    pub fn new(metadata: &IssuerMetadata, reach: Reach) -> Self {
        let methods = &metadata.token_endpoint_auth_methods_supported;
        Self {
            issuer: metadata.issuer.clone(),
            url: metadata.token_endpoint.clone(),
            reach,
            secret_in_form: lists(methods, "client_secret_post")
                && !lists(methods, "client_secret_basic"),
            dpop_key: None,
        }
    }

    /// Asks for a token. Parameters with an empty value are left out.
    pub async fn request(
        &self,
        network: &Network,
        client: Option<&Credentials>,
        parameters: &[(&str, &str)],
    ) -> Result<TokenResponse, TokenError> {
        let send = async |nonce: Option<String>| {
            let (headers, form) = self.prepare(client, parameters, nonce.as_deref())?;
            network.post(self.reach, &self.url, headers, form).await
        };
        let mut response = send(None).await.map_err(TokenError::Failed)?;
        if self.dpop_key.is_some() && error_code(&response).as_deref() == Some(dpop::USE_NONCE) {
            response = send(dpop::nonce(&response.headers)).await.map_err(TokenError::Failed)?;
        }

        let refusal = || response.refusal("the request for a token");
        match error_code(&response).as_deref() {
            Some("server_error" | "temporarily_unavailable" | "slow_down" | dpop::USE_NONCE) => {
                Err(TokenError::Failed(refusal()))
            }
            // Some issuers send their errors with 200.
            Some(_) if matches!(response.status.as_u16(), 200 | 400..=403) => {
                Err(TokenError::Refused(refusal()))
            }
            None if matches!(response.status.as_u16(), 400 | 401) => {
                Err(TokenError::Refused(refusal()))
            }
            // The parser's own message may quote the response, and with it a token.
            None if response.status.is_success() => response.json().map_err(|_| {
                TokenError::Failed(failure(
                    "the issuer's answer is not JSON with an `access_token`",
                ))
            }),
            _ => Err(TokenError::Failed(refusal())),
        }
    }

    /// The headers and the form of one attempt. Signatures are good for one attempt only.
    fn prepare(
        &self,
        client: Option<&Credentials>,
        parameters: &[(&str, &str)],
        nonce: Option<&str>,
    ) -> Result<(HeaderMap, String), Error> {
        let mut headers = HeaderMap::new();
        let form_type = HeaderValue::from_static("application/x-www-form-urlencoded");
        headers.insert(header::CONTENT_TYPE, form_type);
        if let Some(key) = &self.dpop_key {
            headers.insert(dpop::PROOF_HEADER, key.proof(&Method::POST, &self.url, None, nonce)?);
        }
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()));
        let Some(Credentials { id, proof, .. }) = client else {
            return Ok((headers, form.finish()));
        };
        match proof {
            Proof::None => {
                form.append_pair("client_id", id);
            }
            Proof::Secret(secret) if self.secret_in_form => {
                form.append_pair("client_id", id).append_pair("client_secret", secret.secret());
            }
            Proof::Secret(secret) => {
                headers.insert(header::AUTHORIZATION, basic(id, secret.secret()));
            }
            Proof::PrivateKey { key, key_id } => {
                let mut header = json!({"typ": "JWT"});
                if let Some(key_id) = key_id {
                    header["kid"] = key_id.as_str().into();
                }
                // The audience is the issuer, which was checked. An endpoint is whatever the
                // metadata says, and so could be that of another issuer.
                let expiry = unix_seconds() + ASSERTION_SECONDS;
                let claims = json!({"iss": id, "sub": id, "aud": self.issuer, "exp": expiry});
                form.append_pair("client_id", id);
                form.append_pair("client_assertion_type", ASSERTION_TYPE);
                form.append_pair("client_assertion", &key.sign(header, claims)?);
            }
        }
        Ok((headers, form.finish()))
    }
}

fn error_code(response: &Response) -> Option<String> {
    response.json::<OAuthError>().ok().map(|refusal| refusal.error).filter(|code| !code.is_empty())
}

/// `client_secret_basic`, which unlike plain Basic form-encodes both parts.
fn basic(id: &str, secret: &str) -> HeaderValue {
    let encode = |part: &str| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
    let pair = STANDARD.encode(format!("{}:{}", encode(id), encode(secret)));
    let mut value = HeaderValue::try_from(format!("Basic {pair}")).expect("Base64 is ASCII");
    value.set_sensitive(true);
    value
}

impl TokenResponse {
    /// For how many seconds the token is good, if the issuer says. Some write it as a string.
    pub fn lifetime(&self) -> Option<u64> {
        let seconds = self.expires_in.as_f64().or_else(|| self.expires_in.as_str()?.parse().ok());
        seconds.map(|seconds| seconds as u64).filter(|seconds| *seconds > 0)
    }
}
