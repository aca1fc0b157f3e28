//! An issuer that is known by its URL alone.

use axum::{Router, routing::get};
use mcp_server::Principal;
use mcp_transport_http::reqwest;
use tokio::net::TcpListener;

use super::*;

const OAUTH: &str = "/.well-known/oauth-authorization-server";
const OPENID: &str = "/.well-known/openid-configuration";

struct Discoverable {
    name: String,
    key: Key,
}

impl Discoverable {
    /// An issuer with this path in its name, and its metadata at that place.
    async fn start(path: &str, metadata_path: &str) -> Self {
        Self::with(path, metadata_path, json!({}), |router| router).await
    }

    async fn with(
        path: &str,
        metadata_path: &str,
        changes: Value,
        wrap: impl FnOnce(Router) -> Router,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (name, key) = (format!("{origin}{path}"), Key::new("a"));
        let mut metadata = json!({
            "issuer": name,
            "jwks_uri": format!("{origin}/keys"),
            "token_endpoint": format!("{origin}/token"),
        });
        metadata.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let keys = json!({"keys": [key.jwk()]});
        let router = Router::new()
            .route(metadata_path, get(metadata.to_string()))
            .route("/keys", get(keys.to_string()))
            .fallback(async || "<html>Log in</html>");
        tokio::spawn(axum::serve(listener, wrap(router)).into_future());
        Self { name, key }
    }

    fn verifier(&self) -> JwtVerifier {
        JwtVerifier::discover(&self.name).unwrap()
    }

    fn token(&self, audience: &str) -> String {
        self.key.token(json!({"iss": self.name, "aud": audience}))
    }
}

#[tokio::test]
async fn the_keys_are_found_wherever_the_metadata_may_be() {
    let places = [
        ("", OAUTH.to_owned()),
        ("", OPENID.to_owned()),
        ("/", OPENID.to_owned()),
        ("/oauth2/default", format!("{OAUTH}/oauth2/default")),
        ("/tenant", format!("{OPENID}/tenant")),
        ("/realms/own", format!("/realms/own{OPENID}")),
        ("/tenant/", format!("/tenant{OPENID}")),
    ];
    for (path, metadata_path) in places {
        let issuer = Discoverable::start(path, &metadata_path).await;
        let principal = issuer.verifier().audience(AUDIENCE).verify(&issuer.token(AUDIENCE)).await;
        assert_eq!(principal.unwrap().issuer(), issuer.name);
    }
}

#[tokio::test]
async fn a_last_slash_or_line_break_in_the_setting_makes_no_difference() {
    for (path, added) in [("/", ""), ("", "/"), ("", "\n")] {
        let issuer = Discoverable::start(path, OPENID).await;
        let written = format!("{}{added}", issuer.name.trim_end_matches('/'));
        let auth = Auth::new(JwtVerifier::discover(written).unwrap().audience(AUDIENCE));
        let app = App::with(|http| http.auth(auth)).await;
        let metadata = app.client().at("/.well-known/oauth-protected-resource").get().await;
        assert_eq!(metadata.reply().await["authorization_servers"], json!([issuer.name]));
        app.modern().token(&issuer.token(AUDIENCE)).assert_served().await;
    }
}

#[tokio::test]
async fn metadata_of_another_issuer_or_with_keys_in_the_clear_is_not_used() {
    let cases = [
        (json!({"issuer": "https://other.example"}), "other.example"),
        (json!({"jwks_uri": "http://other.example/keys"}), "HTTPS"),
        (json!({"jwks_uri": null}), "jwks_uri"),
    ];
    for (changes, mention) in cases {
        let issuer = Discoverable::with("", OAUTH, changes, |router| router).await;
        let outcome = issuer.verifier().audience(AUDIENCE).verify(&issuer.token(AUDIENCE)).await;
        let Err(VerifyError::Unavailable(cause)) = outcome else { panic!("{outcome:?}") };
        assert_mentions(&cause, &[mention]);
    }
    assert!(JwtVerifier::discover("http://login.example").is_err());
}

#[tokio::test]
async fn the_audience_is_the_servers_own_url_and_never_what_a_request_calls_it() {
    let issuer = Discoverable::start("", OAUTH).await;
    let status = async |client: Client, audience: &str| {
        client.token(&issuer.token(audience)).add().await.status
    };
    let local = App::with(|http| http.auth(Auth::new(issuer.verifier())).allow_hosts(["*"])).await;
    assert_eq!(status(local.modern(), &format!("http://{}/mcp", local.address)).await, 200);
    assert_eq!(status(local.modern(), "http://127.0.0.1:1/mcp").await, 401);
    let misnamed = local.modern().with("host", "other.example");
    assert_eq!(status(misnamed, "http://other.example/mcp").await, 401);

    let settings = |http: Http| http.public_url("https://own.example/api");
    let public = App::with(|http| settings(http).auth(Auth::new(issuer.verifier()))).await;
    for (path, expected) in [("/api/mcp", 200), ("/api/sse", 200), ("/api", 401), ("/mcp", 401)] {
        assert_eq!(status(public.modern(), &format!("https://own.example{path}")).await, expected);
    }

    let unknown = Http::new(Fixture::default().server()).auth(Auth::new(issuer.verifier()));
    let error = unknown.into_service().await.unwrap_err();
    assert_mentions(&error.to_string(), &["audience", "MCP_PUBLIC_URL"]);
    assert_invalid(&issuer.verifier(), &issuer.token(AUDIENCE), "another audience").await;
}

#[tokio::test]
async fn several_issuers_and_api_keys_are_served_together_and_kept_apart() {
    let first = Discoverable::start("", OAUTH).await;
    let second = Discoverable::start("", OPENID).await;
    let api_keys = |key: String| async move {
        let is_known = key == "key";
        is_known.then(|| Principal::new("keys", "ada")).ok_or(VerifyError::invalid("no such key"))
    };
    let auth = Auth::new(first.verifier()).or(second.verifier()).or(api_keys);
    let settings = |http: Http| http.public_url("https://own.example").auth(auth);
    let app = App::of(|server| server.secret(SECRET), settings).await;
    for token in [first.token(AUDIENCE), second.token(AUDIENCE), "key".into()] {
        app.modern().token(&token).assert_served().await;
    }
    let metadata = app.client().at("/.well-known/oauth-protected-resource").get().await;
    assert_eq!(metadata.reply().await["authorization_servers"], json!([first.name, second.name]));

    let refused = [
        (second.key.token(json!({"iss": first.name})), "not signed"),
        (second.token("other"), "another audience"),
        ("other key".into(), "no such key"),
    ];
    for (token, mention) in refused {
        let code = mcp_server::code::UNAUTHORIZED.into();
        app.modern().token(&token).add().await.refused(401, code, &[mention]).await;
    }
    let session = app.client().token(&first.token(AUDIENCE)).initialize("2025-11-25").await;
    assert_eq!(session.token(&second.token(AUDIENCE)).add().await.status, 404);
}

#[tokio::test]
async fn the_issuer_is_reached_with_the_authors_own_client() {
    async fn require_pass(
        request: axum::extract::Request,
    ) -> Result<axum::extract::Request, StatusCode> {
        request.headers().contains_key("x-pass").then_some(request).ok_or(StatusCode::FORBIDDEN)
    }
    let guarded = |router: Router| router.layer(axum::middleware::map_request(require_pass));
    let issuer = Discoverable::with("", OAUTH, json!({}), guarded).await;
    let (verifier, token) = (|| issuer.verifier().audience(AUDIENCE), issuer.token(AUDIENCE));
    assert!(matches!(verifier().verify(&token).await, Err(VerifyError::Unavailable(_))));

    let pass = [("x-pass".parse().unwrap(), "1".parse().unwrap())];
    let client = reqwest::Client::builder().no_proxy().default_headers(pass.into_iter().collect());
    verifier().http_client(client.build().unwrap()).verify(&token).await.unwrap();
    assert!(verifier().root_certificates("not a certificate").is_err());
}

#[tokio::test]
async fn a_client_of_2025_03_26_finds_the_issuers_metadata_at_our_origin() {
    let issuer = Discoverable::start("/realms/own", &format!("/realms/own{OPENID}")).await;
    let keys_url = issuer.name.replace("/realms/own", "/keys");
    for verifier in
        [issuer.verifier(), JwtVerifier::new(&issuer.name, AUDIENCE, &keys_url).unwrap()]
    {
        let app = App::with(|http| http.auth(Auth::new(verifier))).await;
        let metadata = app.client().at(OAUTH).get().await.reply().await;
        assert_eq!(metadata["token_endpoint"], issuer.name.replace("/realms/own", "/token"));
    }
}
