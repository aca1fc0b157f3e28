//! JSON Web Tokens, against an issuer on loopback whose keys are made here.

mod discovery;
mod shapes;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use aws_lc_rs::{
    rand::SystemRandom,
    rsa::{KeySize, PublicKeyComponents},
    signature::{
        ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
    },
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use http::StatusCode;
use mcp_transport_http::{Auth, JwtVerifier, Verifier, VerifyError};

use crate::support::*;

const ISSUER: &str = "https://login.example";
const AUDIENCE: &str = "https://own.example/mcp";

fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

/// A token of good claims with these changes, where `null` leaves a claim out.
fn token(header: Value, changes: Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> String {
    let good = json!({"iss": ISSUER, "aud": AUDIENCE, "sub": "ada", "exp": now() + 600});
    let mut claims = good.as_object().unwrap().clone();
    claims.extend(changes.as_object().unwrap().clone());
    claims.retain(|_, value| !value.is_null());
    let message = format!("{}.{}", base64(header.to_string()), base64(json!(claims).to_string()));
    format!("{message}.{}", base64(sign(message.as_bytes())))
}

struct Key(&'static str, EcdsaKeyPair);

impl Key {
    fn new(id: &'static str) -> Self {
        Self(id, EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap())
    }

    fn jwk(&self) -> Value {
        let (x, y) = self.1.public_key().as_ref()[1..].split_at(32);
        json!({"kty": "EC", "crv": "P-256", "kid": self.0, "x": base64(x), "y": base64(y)})
    }

    fn sign(&self, header: Value, changes: Value) -> String {
        token(header, changes, |message| {
            self.1.sign(&SystemRandom::new(), message).unwrap().as_ref().into()
        })
    }

    fn token(&self, changes: Value) -> String {
        self.sign(json!({"alg": "ES256", "kid": self.0}), changes)
    }

    fn good(&self) -> String {
        self.token(json!({}))
    }
}

/// Serves a JWKS, or 500 while it has none, and counts the fetches.
#[derive(Clone, Default)]
struct Issuer(Arc<Mutex<(Option<String>, usize)>>);

impl Issuer {
    async fn start(keys: Value) -> (Self, JwtVerifier) {
        let (issuer, listener) =
            (Self::default(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
        let url = format!("http://{}/jwks", listener.local_addr().unwrap());
        issuer.publish(keys);
        let shared = issuer.clone();
        let answer = async move || {
            let mut state = shared.0.lock().unwrap();
            state.1 += 1;
            state.0.clone().ok_or(StatusCode::INTERNAL_SERVER_ERROR)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        let verifier = JwtVerifier::new(ISSUER, AUDIENCE, &url).unwrap();
        (issuer, verifier.refresh(Duration::from_secs(600), Duration::from_secs(60)))
    }

    fn publish(&self, keys: Value) {
        self.0.lock().unwrap().0 = (!keys.is_null()).then(|| json!({"keys": keys}).to_string());
    }

    fn fetches(&self) -> usize {
        self.0.lock().unwrap().1
    }
}

fn fixed(keys: Value) -> JwtVerifier {
    JwtVerifier::with_keys(ISSUER, AUDIENCE, &json!({"keys": keys}).to_string()).unwrap()
}

async fn assert_invalid(verifier: &JwtVerifier, token: &str, mention: &str) {
    match verifier.verify(token).await {
        Err(VerifyError::Invalid(reason)) => assert_mentions(&reason, &[mention]),
        other => panic!("expected `{mention}`, got {other:?}"),
    }
}

#[tokio::test]
async fn a_server_takes_its_issuers_tokens_and_names_that_issuer() {
    let key = Key::new("a");
    let (_issuer, verifier) = Issuer::start(json!([key.jwk()])).await;
    let app = App::with(|http| http.auth(Auth::new(verifier))).await;
    let scopes = [
        json!({"scope": "read write"}),
        json!({"scp": ["read", "write"]}),
        json!({"scp": "write read"}),
    ];
    for scopes in scopes {
        assert_eq!(
            text(&app.modern().token(&key.token(scopes)).run("edit").await.reply().await),
            "edited"
        );
    }
    assert_eq!(app.modern().token(&key.good()).run("edit").await.status, 403);
    assert_eq!(app.modern().token(&key.token(json!({"exp": 1}))).add().await.status, 401);
    let metadata =
        app.client().at("/.well-known/oauth-protected-resource").get().await.reply().await;
    assert_eq!(metadata["authorization_servers"], json!([ISSUER]));
}

#[tokio::test]
async fn issuer_audience_and_time_are_checked() {
    let (key, now) = (Key::new("a"), now());
    let verifier = fixed(json!([key.jwk()])).audience("second").leeway(Duration::from_secs(100));
    let good = [
        json!({"aud": ["other", AUDIENCE]}),
        json!({"aud": "second"}),
        json!({"exp": now - 1, "nbf": now + 50}),
    ];
    for changes in good {
        let principal = verifier.verify(&key.token(changes)).await.unwrap();
        assert_eq!((principal.issuer(), principal.subject()), (ISSUER, "ada"));
        // Its streams last for as long as it would be accepted.
        let exp = principal.claims()["exp"].as_u64().unwrap();
        assert_eq!(
            principal.expiry(),
            Some(std::time::UNIX_EPOCH + Duration::from_secs(exp + 100))
        );
    }
    let bad = [
        (json!({"iss": "https://other.example"}), "another issuer"),
        (json!({"aud": "https://other.example/mcp"}), "another audience"),
        (json!({"aud": []}), "another audience"),
        (json!({"exp": now - 200}), "expired"),
        (json!({"nbf": now + 500}), "not valid yet"),
        (json!({"nbf": "soon"}), "nbf"),
        (json!({"exp": null}), "exp"),
        (json!({"exp": "never"}), "exp"),
        (json!({"aud": null}), "aud"),
        (json!({"iss": null}), "iss"),
        (json!({"sub": null}), "sub"),
        (json!({"sub": ""}), "subject"),
    ];
    for (changes, mention) in bad {
        assert_invalid(&verifier, &key.token(changes), mention).await;
    }
}

#[tokio::test]
async fn a_remembered_token_still_expires() {
    let key = Key::new("a");
    let verifier = fixed(json!([key.jwk()])).leeway(Duration::ZERO);
    let mut brief = String::new();
    eventually(async || {
        brief = key.token(json!({"exp": now() + 1}));
        verifier.verify(&brief).await.is_ok()
    })
    .await;
    eventually(async || verifier.verify(&brief).await.is_err()).await;
}

#[tokio::test]
async fn a_token_cannot_choose_its_own_key_or_algorithm() {
    let (key, forger, rsa) =
        (Key::new("a"), Key::new("a"), RsaKeyPair::generate(KeySize::Rsa2048).unwrap());
    let parts = PublicKeyComponents::<Vec<u8>>::from(rsa.public_key());
    let rsa_jwk = |id, alg| json!({"kty": "RSA", "kid": id, "alg": alg, "n": base64(&parts.n), "e": base64(&parts.e)});
    let shared = json!({"kty": "oct", "kid": "shared", "k": base64(SECRET)});
    let mut for_encryption = forger.jwk();
    for_encryption["use"] = json!("enc");
    let keys = json!([{"kty": "new"}, key.jwk(), rsa_jwk("rsa", "RS256"), rsa_jwk("pss", "PS256"), shared, for_encryption]);
    let verifier = fixed(keys);

    let with_rsa = |id: &str| {
        token(json!({"alg": "RS256", "kid": id}), json!({}), |message| {
            let mut signature = vec![0; rsa.public_modulus_len()];
            rsa.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signature).unwrap();
            signature
        })
    };
    let with_hmac = |id: &str, secret: &[u8]| {
        let key = aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, secret);
        token(json!({"alg": "HS256", "kid": id}), json!({}), |message| {
            aws_lc_rs::hmac::sign(&key, message).as_ref().into()
        })
    };
    for good in [with_rsa("rsa"), key.sign(json!({"alg": "ES256"}), json!({}))] {
        verifier.verify(&good).await.unwrap();
    }
    let forged = [
        forger.good(),
        forger.sign(json!({"alg": "ES256", "jwk": forger.jwk()}), json!({})),
        with_rsa("pss"),
        with_rsa("a"),
        with_hmac("a", key.1.public_key().as_ref()),
        with_hmac("rsa", rsa.public_key().as_ref()),
        with_hmac("shared", SECRET.as_bytes()),
        token(json!({"alg": "none"}), json!({}), |_| Vec::new()),
        token(json!({"alg": "ES256", "kid": "a"}), json!({}), |_| vec![0; 64]),
        "opaque".into(),
        "..".into(),
    ];
    for token in forged {
        assert_invalid(&verifier, &token, "not").await;
    }
}

#[tokio::test]
async fn keys_are_fetched_once_and_unknown_ids_cause_no_flood() {
    let (key, stranger) = (Key::new("a"), Key::new("b"));
    let (issuer, verifier) = Issuer::start(json!([key.jwk()])).await;
    let tokens = [key.good(), key.good(), key.good()];
    futures_util::future::try_join_all(tokens.iter().map(|token| verifier.verify(token)))
        .await
        .unwrap();
    for _ in 0..5 {
        assert_invalid(&verifier, &stranger.good(), "not signed").await;
    }
    assert_eq!(issuer.fetches(), 1);
}

#[tokio::test]
async fn a_new_key_is_fetched_for_its_first_token_and_a_withdrawn_one_lapses() {
    let (old, new) = (Key::new("old"), Key::new("new"));
    let (issuer, verifier) = Issuer::start(json!([old.jwk()])).await;
    let remembered = old.good();
    verifier.verify(&remembered).await.unwrap();

    issuer.publish(json!([old.jwk(), new.jwk()]));
    skip(61).await;
    verifier.verify(&new.good()).await.unwrap();
    verifier.verify(&remembered).await.unwrap();

    issuer.publish(json!([new.jwk()]));
    skip(601).await;
    assert_invalid(&verifier, &remembered, "not signed").await;
    assert_eq!(issuer.fetches(), 3);
}

#[tokio::test]
async fn while_the_issuer_is_down_known_keys_go_on_and_others_must_wait() {
    let (key, unknown) = (Key::new("a"), Key::new("b"));
    let (issuer, verifier) = Issuer::start(Value::Null).await;
    let must_wait = async |key: &Key| {
        matches!(verifier.verify(&key.good()).await, Err(VerifyError::Unavailable(_)))
    };
    assert!(must_wait(&key).await && must_wait(&key).await);
    assert_eq!(issuer.fetches(), 1);

    issuer.publish(json!([key.jwk()]));
    skip(61).await;
    verifier.verify(&key.good()).await.unwrap();

    for broken in [
        Value::Null,
        json!("under maintenance"),
        json!([{"kty": "x".repeat(2 << 20)}, unknown.jwk()]),
    ] {
        issuer.publish(broken);
        skip(601).await;
        verifier.verify(&key.good()).await.unwrap();
        assert!(must_wait(&unknown).await);
    }
}

#[tokio::test]
async fn an_issuer_that_hangs_does_not_hold_up_known_keys() {
    let key = Key::new("a");
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/jwks", listener.local_addr().unwrap());
    let keys = Arc::new(Mutex::new(Some(json!({"keys": [key.jwk()]}).to_string())));
    let answer_once = async move || {
        let first = keys.lock().unwrap().take();
        if let Some(keys) = first { keys } else { std::future::pending().await }
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer_once)).into_future());
    let verifier = JwtVerifier::new(ISSUER, AUDIENCE, &url).unwrap();
    verifier.verify(&key.good()).await.unwrap();

    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(601)).await;
    let asked = tokio::time::Instant::now();
    verifier.verify(&key.good()).await.unwrap();
    assert!(asked.elapsed() < Duration::from_secs(3), "on the paused clock: {:?}", asked.elapsed());
}

#[tokio::test]
async fn an_issuer_withdraws_every_key_by_emptying_its_set() {
    for emptied in [json!([]), json!([{"kty": "new"}])] {
        let key = Key::new("a");
        let (issuer, verifier) = Issuer::start(json!([key.jwk()])).await;
        let remembered = key.good();
        verifier.verify(&remembered).await.unwrap();

        issuer.publish(emptied);
        skip(601).await;
        // Neither slips through while the keys are being fetched for the other.
        tokio::join!(assert_invalid(&verifier, &remembered, "not signed"), async {
            assert_invalid(&verifier, &key.good(), "not signed").await
        },);
    }
}

#[tokio::test]
async fn a_new_key_is_fetched_even_without_an_id_or_under_the_old_one() {
    for (id_in_key, id_in_token) in [(false, false), (false, true), (true, false), (true, true)] {
        let publish = |key: &Key| {
            let mut jwk = key.jwk();
            jwk.as_object_mut().unwrap().retain(|name, _| id_in_key || name != "kid");
            json!([jwk])
        };
        let token = |key: &Key| match id_in_token {
            true => key.good(),
            false => key.sign(json!({"alg": "ES256"}), json!({})),
        };
        let (old, new) = (Key::new("a"), Key::new("a"));
        let (issuer, verifier) = Issuer::start(publish(&old)).await;
        let remembered = token(&old);
        verifier.verify(&remembered).await.unwrap();

        issuer.publish(publish(&new));
        skip(61).await;
        verifier.verify(&token(&new)).await.unwrap();
        assert_invalid(&verifier, &remembered, "not signed").await;
        assert_eq!(issuer.fetches(), 2);
    }
}

#[tokio::test]
async fn a_client_that_hangs_up_neither_stops_a_fetch_nor_causes_another() {
    let key = Key::new("a");
    let (issuer, verifier) = Issuer::start(json!([key.jwk()])).await;
    for _ in 0..5 {
        assert!(futures_util::FutureExt::now_or_never(verifier.verify(&key.good())).is_none());
    }
    eventually(async || issuer.fetches() > 0).await;
    verifier.verify(&key.good()).await.unwrap();
    assert_eq!(issuer.fetches(), 1);
}

#[tokio::test]
async fn no_change_to_a_token_is_accepted() {
    let key = Key::new("a");
    let (verifier, good) = (fixed(json!([key.jwk()])), key.good());
    verifier.verify(&good).await.unwrap();
    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..500 {
        let mut changed: Vec<char> = good.chars().collect();
        let place = random.usize(..changed.len());
        let other = random.choice(['.', '=', 'A', 'e', '0', '_', ' ', 'é']).unwrap();
        match random.u8(..3) {
            0 => changed[place] = other,
            1 => changed.insert(place, other),
            _ => changed.truncate(place),
        }
        let changed = String::from_iter(changed);
        assert_eq!(verifier.verify(&changed).await.is_ok(), changed == good, "{changed}");
    }
}

#[test]
fn keys_are_not_fetched_in_the_clear() {
    let error = JwtVerifier::new(ISSUER, AUDIENCE, "http://login.example/jwks").err().unwrap();
    assert_mentions(&error.to_string(), &["HTTPS"]);
}
