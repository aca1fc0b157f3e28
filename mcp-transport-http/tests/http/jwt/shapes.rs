//! Tokens in the shapes that real issuers give them.

use aws_lc_rs::signature::{
    ECDSA_P384_SHA384_FIXED_SIGNING, ECDSA_P521_SHA512_FIXED_SIGNING, Ed25519KeyPair,
    RSA_PSS_SHA512,
};

use super::*;

async fn identity(verifier: &JwtVerifier, token: &str) -> (String, String) {
    let principal = verifier.verify(token).await.unwrap();
    (principal.subject().to_owned(), principal.scopes().join(","))
}

#[tokio::test]
async fn only_a_bearer_access_token_passes() {
    let key = Key::new("a");
    let verifier = fixed(json!([key.jwk()]));
    let typed = |kind: &str| key.sign(json!({"alg": "ES256", "typ": kind}), json!({}));
    for kind in ["JWT", "jwt", "at+jwt", "application/at+JWT", "application/okta-internal-at+jwt"] {
        verifier.verify(&typed(kind)).await.unwrap();
    }
    for kind in ["logout+jwt", "application/secevent+jwt", "dpop+jwt", "oauth-id-jag+jwt"] {
        assert_invalid(&verifier, &typed(kind), "header typ").await;
    }
    let refused = [
        (json!({"token_use": "id"}), "token_use"),
        (json!({"typ": "ID"}), "claim typ"),
        (json!({"oid": "object", "nonce": "n", "roles": ["admin"]}), "nonce"),
        (json!({"at_hash": "hash"}), "at_hash"),
        (json!({"typ": "Refresh"}), "claim typ"),
        (json!({"typ": "Offline"}), "claim typ"),
        (json!({"token_type": "refresh"}), "token_type"),
        (json!({"cnf": {"jkt": "thumbprint"}}), "cnf"),
        (json!({"events": {"http://schemas.openid.net/event/backchannel-logout": {}}}), "events"),
    ];
    for (claims, mention) in refused {
        assert_invalid(&verifier, &key.token(claims), mention).await;
    }
    let critical = key.sign(json!({"alg": "ES256", "crit": ["b64"], "b64": false}), json!({}));
    assert_invalid(&verifier, &critical, "crit").await;
}

#[tokio::test]
async fn each_issuers_tokens_give_a_subject_and_scopes() {
    let key = Key::new("a");
    let verifier = fixed(json!([key.jwk()]));
    let cases = [
        // Auth0, for a user and for a machine. `permissions` are the user's, not the client's.
        (
            json!({"sub": "auth0|1", "aud": [AUDIENCE, "https://login.example/userinfo"],
                   "azp": "app", "scope": "openid read", "permissions": ["read", "write"]}),
            ("auth0|1", "openid,read"),
        ),
        (
            json!({"sub": "app@clients", "gty": "client-credentials", "scope": "read"}),
            ("app@clients", "read"),
        ),
        // Keycloak, for a user and for a service account without `sub`.
        (
            json!({"typ": "Bearer", "aud": [AUDIENCE, "account"], "azp": "app", "sid": "s", "nonce": "n",
                   "nbf": 0, "scope": "read", "realm_access": {"roles": ["write"]}}),
            ("ada", "read"),
        ),
        (
            json!({"typ": "Bearer", "sub": null, "azp": "app", "client_id": "app",
                   "preferred_username": "service-account-app", "scope": "read"}),
            ("client:app", "read"),
        ),
        // Entra ID, for a user, for a user's roles alone, and for an application.
        (json!({"oid": "object", "scp": "read", "roles": ["write"]}), ("ada", "read")),
        (json!({"oid": "object", "roles": ["write"]}), ("ada", "")),
        (json!({"sub": "object", "oid": "object", "roles": ["a", "b"]}), ("object", "a,b")),
        (json!({"idtyp": "app", "roles": ["not admin"]}), ("ada", "not admin")),
        // Okta.
        (json!({"ver": 1, "cid": "app", "uid": "1", "scp": ["a", "b"]}), ("ada", "a,b")),
        // A machine, which is not the user of the same name.
        (json!({"sub": null, "client_id": "ada", "scope": ["read"]}), ("client:ada", "read")),
    ];
    for (claims, (subject, scopes)) in cases {
        let found = identity(&verifier, &key.token(claims.clone())).await;
        assert_eq!(found, (subject.into(), scopes.into()), "{claims}");
    }
}

#[tokio::test]
async fn the_users_of_one_client_never_become_one_principal() {
    let key = Key::new("a");
    let verifier = fixed(json!([key.jwk()]));
    for mark in ["sid", "auth_time", "preferred_username", "email"] {
        let claims = json!({"sub": null, "azp": "app", mark: "ada"});
        assert_invalid(&verifier, &key.token(claims), "no subject").await;
    }
    assert_invalid(&verifier, &key.token(json!({"sub": 7, "azp": "app"})), "no subject").await;
}

#[tokio::test]
async fn the_author_can_name_further_claims_for_scopes() {
    let key = Key::new("a");
    let verifier = fixed(json!([key.jwk()]))
        .scopes_from("permissions")
        .scopes_from("/realm_access/roles")
        .scopes_from("https://own.example/groups");
    let claims = json!({
        "scope": "a", "permissions": ["b"], "realm_access": {"roles": ["c"]},
        "https://own.example/groups": "d e",
    });
    assert_eq!(identity(&verifier, &key.token(claims)).await.1, "a,b,c,d,e");
}

#[tokio::test]
async fn a_token_without_an_audience_passes_only_for_a_client_that_the_author_names() {
    let key = Key::new("a");
    let cognito = |client: &str, kind: &str, audience: Value| {
        key.token(
            json!({"aud": audience, "client_id": client, "token_use": kind, "scope": "n/read"}),
        )
    };
    let access = cognito("app", "access", Value::Null);
    assert_invalid(&fixed(json!([key.jwk()])), &access, "aud").await;

    let verifier = fixed(json!([key.jwk()])).allow_client_without_audience("app");
    assert_eq!(identity(&verifier, &access).await, ("ada".into(), "n/read".into()));
    assert_invalid(&verifier, &cognito("other", "access", Value::Null), "aud").await;
    assert_invalid(&verifier, &cognito("app", "access", json!("other")), "another audience").await;
    assert_invalid(&verifier, &cognito("app", "id", json!("app")), "token_use").await;
}

#[tokio::test]
async fn every_kind_of_public_key_verifies() {
    let random = SystemRandom::new();
    let mut cases = Vec::new();
    let curves = [
        ("ES384", "P-384", &ECDSA_P384_SHA384_FIXED_SIGNING),
        ("ES512", "P-521", &ECDSA_P521_SHA512_FIXED_SIGNING),
    ];
    for (algorithm, name, curve) in curves {
        let pair = EcdsaKeyPair::generate(curve).unwrap();
        let point = &pair.public_key().as_ref()[1..];
        let (x, y) = point.split_at(point.len() / 2);
        // Half of all P-521 coordinates begin with a zero, which some issuers leave out.
        let x = x.strip_prefix(&[0]).unwrap_or(x);
        let jwk = json!({"kty": "EC", "crv": name, "x": base64(x), "y": base64(y)});
        let sign = |message: &[u8]| pair.sign(&random, message).unwrap().as_ref().into();
        cases.push((jwk, token(json!({"alg": algorithm}), json!({}), sign)));
    }
    for algorithm in ["EdDSA", "Ed25519"] {
        let pair = Ed25519KeyPair::generate().unwrap();
        let jwk = json!({"kty": "OKP", "crv": "Ed25519", "x": base64(pair.public_key())});
        let sign = |message: &[u8]| pair.sign(message).as_ref().into();
        cases.push((jwk, token(json!({"alg": algorithm}), json!({}), sign)));
    }
    let rsa = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
    let parts = PublicKeyComponents::<Vec<u8>>::from(rsa.public_key());
    let jwk = json!({"kty": "RSA", "n": base64([vec![0], parts.n].concat()), "e": base64(parts.e)});
    let sign = |message: &[u8]| {
        let mut signature = vec![0; rsa.public_modulus_len()];
        rsa.sign(&RSA_PSS_SHA512, &random, message, &mut signature).unwrap();
        signature
    };
    cases.push((jwk, token(json!({"alg": "PS512"}), json!({}), sign)));

    for (jwk, token) in cases {
        fixed(json!([jwk])).verify(&token).await.unwrap_or_else(|error| panic!("{jwk}: {error}"));
    }
}
