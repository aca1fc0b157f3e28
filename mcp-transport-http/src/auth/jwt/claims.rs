//! What a signed token must say, and the principal that it stands for.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mcp_server::Principal;
use serde_json::Value;

use super::token::Token;

/// Where issuers name the client: RFC 9068 and Cognito, Okta, OpenID Connect, and Entra ID v1.
const CLIENT_CLAIMS: [&str; 4] = ["client_id", "cid", "azp", "appid"];

/// What the author asks of a token's claims. An error is the reason for a refusal.
#[derive(Debug)]
pub(super) struct Rules {
    pub audiences: Vec<String>,
    /// The clients whose tokens need no `aud`.
    pub clients_without_audience: Vec<String>,
    /// The claims that hold scopes besides the usual ones, as names or JSON pointers.
    pub scope_claims: Vec<String>,
    pub leeway: Duration,
}

impl Rules {
    /// The principal of a token of this issuer, whose expiry allows for the leeway.
    pub fn apply(&self, token: Token<'_>, issuer: &str) -> Result<Principal, String> {
        check_is_bearer_access_token(&token)?;
        self.check_audience(&token)?;
        let expiry = self.check_time(&token)?;
        let principal = Principal::new(issuer, subject(&token)?).with_scopes(self.scopes(&token));
        Ok(principal.with_claims(token.claims).with_expiry(expiry))
    }

    fn check_audience(&self, token: &Token<'_>) -> Result<(), String> {
        if !token.has("aud") {
            let is_excused = |client| self.clients_without_audience.iter().any(|one| one == client);
            return match client(token).is_some_and(is_excused) {
                true => Ok(()),
                false => Err("it lacks the claim aud".into()),
            };
        }
        let is_ours = |named| self.audiences.iter().any(|audience| audience == named);
        match strings(&token.claims["aud"]).any(is_ours) {
            true => Ok(()),
            false => Err("it is for another audience".into()),
        }
    }

    fn check_time(&self, token: &Token<'_>) -> Result<SystemTime, String> {
        let now = SystemTime::now();
        let expiry = time(token, "exp")?.ok_or("it lacks the claim exp")?;
        let expiry = expiry.checked_add(self.leeway).unwrap_or(expiry);
        if now >= expiry {
            return Err("it has expired".into());
        }
        let wait = time(token, "nbf")?.and_then(|start| start.duration_since(now).ok());
        if wait.is_some_and(|wait| wait > self.leeway) {
            return Err("it is not valid yet".into());
        }
        Ok(expiry)
    }

    fn scopes<'t>(&self, token: &'t Token<'_>) -> Vec<&'t str> {
        // RFC 9068 says `scope`. Entra ID and Okta write `scp`, the latter as a list.
        let usual = ["scope", "scp"].into_iter().find(|name| token.has(name));
        let usual = usual.map(|name| strings(&token.claims[name]).flat_map(str::split_whitespace));
        let mut scopes: Vec<&str> = usual.into_iter().flatten().collect();

        // A user's roles say what the user may do, which can be more than was granted to a client.
        let roles = (scopes.is_empty() && is_entra_application(token)).then_some("roles");
        let names = self.scope_claims.iter().map(String::as_str).chain(roles);
        for claim in names.filter_map(|name| find_claim(token, name)) {
            match claim {
                Value::String(list) => scopes.extend(list.split_whitespace()),
                // A role such as "not admin" is one name, and must not grant `admin`.
                other => scopes.extend(strings(other)),
            }
        }
        scopes
    }
}

/// An issuer signs ID, refresh and logout tokens with the same keys, and none of them grants access.
fn check_is_bearer_access_token(token: &Token<'_>) -> Result<(), String> {
    const OTHER_KINDS: [&str; 7] =
        ["id", "id_token", "refresh", "refresh_token", "offline", "logout", "dpop"];
    let is_other_kind = |kind: &str| OTHER_KINDS.iter().any(|one| one.eq_ignore_ascii_case(kind));

    if token.header.critical.is_some() {
        return Err("its header crit asks for an extension that is not supported".into());
    }
    if token.has("cnf") {
        return Err("its claim cnf binds it to a key, so it is no bearer token".into());
    }
    let objection = if !token.header.media_type.as_deref().is_none_or(may_be_access_token) {
        "header typ"
    } else if token.has("token_use") && token.text("token_use") != Some("access") {
        "claim token_use"
    } else if token.text("typ").is_some_and(is_other_kind) {
        "claim typ"
    } else if token.text("token_type").is_some_and(is_other_kind) {
        "claim token_type"
    } else if token.claims.get("events").is_some_and(Value::is_object) {
        // Logout tokens and other security events (RFC 8417) have this, often with no `typ`.
        "claim events"
    } else if looks_like_id_token(token) {
        "claim nonce, at_hash or c_hash, without a scope,"
    } else {
        return Ok(());
    };
    Err(format!("its {objection} says that it is no access token"))
}

/// Entra ID's ID tokens do not say what they are, and can have the audience of its access tokens.
/// Some access tokens have these claims too, but then with a scope or a type.
fn looks_like_id_token(token: &Token<'_>) -> bool {
    let has_any = |names: &[&str]| names.iter().any(|name| token.has(name));
    let media_type = token.header.media_type.as_deref().unwrap_or_default();
    has_any(&["nonce", "at_hash", "c_hash"])
        && !has_any(&["scope", "scp", "token_use", "typ"])
        && !media_type.to_ascii_lowercase().ends_with("at+jwt")
}

fn may_be_access_token(media_type: &str) -> bool {
    let media_type = media_type.to_ascii_lowercase();
    let name = media_type.strip_prefix("application/").unwrap_or(&media_type);
    // Okta writes `okta-internal-at+jwt`.
    matches!(name, "jwt" | "at+jwt" | "jose" | "jws" | "bearer") || name.ends_with("-at+jwt")
}

/// The user, or else the client that acts for itself.
fn subject(token: &Token<'_>) -> Result<String, String> {
    if let Some(subject) = token.text("sub") {
        return Ok(subject.to_owned());
    }
    // Going by the client would make all of its users one principal, who share sessions and tasks.
    let is_machine = !token.has("sub") && !speaks_of_a_user(token);
    match client(token).filter(|_| is_machine) {
        // The prefix keeps a client apart from a user of the same name.
        Some(client) => Ok(format!("client:{client}")),
        None => Err("it names no subject in the claim sub".into()),
    }
}

fn speaks_of_a_user(token: &Token<'_>) -> bool {
    const USER_CLAIMS: [&str; 9] = [
        "auth_time",
        "sid",
        "session_state",
        "uid",
        "oid",
        "upn",
        "email",
        "username",
        "user_name",
    ];
    // Keycloak gives each machine a user name of this form.
    let is_person = |name: &str| !name.starts_with("service-account-");
    USER_CLAIMS.iter().any(|name| token.has(name))
        || token.text("preferred_username").is_some_and(is_person)
}

/// Entra ID gives an application `roles` in place of scopes. `idtyp` is an optional claim, but only
/// an application's subject is its object id.
fn is_entra_application(token: &Token<'_>) -> bool {
    token.text("idtyp") == Some("app")
        || token.text("oid").is_some_and(|object| token.text("sub") == Some(object))
}

fn client<'t>(token: &'t Token<'_>) -> Option<&'t str> {
    CLIENT_CLAIMS.iter().find_map(|name| token.text(name))
}

fn find_claim<'t>(token: &'t Token<'_>, name: &str) -> Option<&'t Value> {
    let Some(pointer) = name.strip_prefix('/') else {
        return token.claims.get(name);
    };
    let (first, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    token.claims.get(&first.replace("~1", "/").replace("~0", "~"))?.pointer(rest)
}

/// The strings of a claim that is one string or a list of them.
fn strings(claim: &Value) -> impl Iterator<Item = &str> {
    let items = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

fn time(token: &Token<'_>, name: &str) -> Result<Option<SystemTime>, String> {
    if !token.has(name) {
        return Ok(None);
    }
    let seconds = token.claims[name].as_f64();
    let since_epoch = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = since_epoch.and_then(|duration| UNIX_EPOCH.checked_add(duration));
    time.map(Some).ok_or_else(|| format!("its claim {name} is malformed"))
}
