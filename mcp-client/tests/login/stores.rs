//! Logins that outlive their process. Each new `Login` stands for another run.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use futures_util::future::join_all;
use mcp_client::login::{FileStore, Login, TokenStore};
use serde_json::json;
use tempfile::tempdir;

use crate::{browser, call, connect, failure, mock::Mock};

fn stored_in(folder: &Path) -> Login {
    browser().store(FileStore::new(folder.join("tokens")))
}

fn record(folder: &Path) -> Option<PathBuf> {
    let mut files = fs::read_dir(folder.join("tokens")).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().unwrap() == "json")
}

#[tokio::test]
async fn runs_share_a_login_and_take_turns_to_refresh_it() {
    let (mock, folder) = (Mock::start().await, tempdir().unwrap());
    let mut clients = Vec::new();
    for _ in 0..4 {
        clients.push(connect(&mock, &stored_in(folder.path())).await.unwrap());
    }
    mock.state().access_tokens.clear();
    for token in join_all(clients.iter().map(|client| call(client, "whoami"))).await {
        assert_eq!(token.unwrap(), "access-2");
    }
    assert_eq!(mock.grants(), ["authorization_code", "refresh_token"]);

    stored_in(folder.path()).log_out(&mock.url()).await.unwrap();
    assert_eq!(record(folder.path()), None);
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_the_files() {
    use std::os::unix::fs::PermissionsExt;

    let (mock, folder) = (Mock::start().await, tempdir().unwrap());
    connect(&mock, &stored_in(folder.path())).await.unwrap();
    let file = record(folder.path()).unwrap();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&file), mode(file.parent().unwrap())), (0o600, 0o700));

    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    assert!(failure(&mock, &stored_in(folder.path())).await.contains("chmod 600"));
}

#[tokio::test]
async fn a_record_of_version_1_opens_and_one_that_cannot_be_read_is_left_alone() {
    let (mock, folder) = (Mock::start().await, tempdir().unwrap());
    connect(&mock, &stored_in(folder.path())).await.unwrap();
    let file = record(folder.path()).unwrap();
    let version_1 = json!({
        "version": 1,
        "terms": {
            "endpoint": {
                "issuer": mock.issuer(), "url": format!("{}/token", mock.issuer()),
                "reach": {"private_addresses": true, "plain_http": true},
                "secret_in_form": true, "dpop_key": null,
            },
            "resource": mock.url(),
            "scopes": ["read"],
            "registration": {
                "client_id": "old", "client_secret": "secret", "auth_method": "client_secret_post",
                "redirect_uri": "http://127.0.0.1:1/callback", "scopes": null,
            },
        },
        "access_token": "expired", "is_bound": false, "refresh_token": "refresh-1",
        "issued_at": 1, "expires_at": 2, "was_refreshed": false,
    });
    fs::write(&file, version_1.to_string()).unwrap();
    connect(&mock, &stored_in(folder.path())).await.unwrap();
    assert_eq!(mock.grants(), ["authorization_code", "refresh_token"]);
    assert_eq!(mock.state().token_requests[1]["client_secret"], "secret");

    for (text, reason) in [(r#"{"version":2}"#, "format version 2"), (r#"{"vers"#, "damaged")] {
        fs::write(&file, text).unwrap();
        assert!(failure(&mock, &stored_in(folder.path())).await.contains(reason));
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[tokio::test]
async fn the_key_of_a_bound_token_is_kept_with_it() {
    let (mock, folder) = (Mock::start().await, tempdir().unwrap());
    mock.state().resource_metadata = json!({"dpop_signing_alg_values_supported": ["ES256"]});
    connect(&mock, &stored_in(folder.path())).await.unwrap();
    mock.state().access_tokens.clear();
    connect(&mock, &stored_in(folder.path())).await.unwrap();

    assert_eq!(mock.grants(), ["authorization_code", "refresh_token"]);
    let requests = &mock.state().token_requests;
    let [login, refresh] = [0, 1].map(|at| requests[at]["dpop"].split_once('.').unwrap());
    // The header of a proof holds the public key.
    assert_eq!(login.0, refresh.0);
    assert_ne!(login.1, refresh.1);
}

#[tokio::test]
async fn a_later_run_asks_again_for_a_scope_that_was_denied() {
    let (mock, folder) = (Mock::start().await, tempdir().unwrap());
    for authorizations in [2, 3] {
        let client = connect(&mock, &stored_in(folder.path())).await.unwrap();
        for _ in 0..2 {
            call(&client, "never").await.unwrap_err();
        }
        assert_eq!(mock.state().authorizations.len(), authorizations);
    }
}

/// A store on a disk that is full.
struct Full(FileStore);

impl TokenStore for Full {
    fn load(&self, key: &str) -> io::Result<Option<String>> {
        self.0.load(key)
    }

    fn save(&self, _key: &str, _record: &str) -> io::Result<()> {
        Err(io::ErrorKind::StorageFull.into())
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        self.0.remove(key)
    }
}

#[tokio::test]
async fn a_spent_refresh_token_does_not_stay_in_a_store_that_cannot_be_written() {
    let (mock, folder) = (Mock::start().await, tempdir().unwrap());
    connect(&mock, &stored_in(folder.path())).await.unwrap();
    mock.state().access_tokens.clear();
    let full = browser().store(Full(FileStore::new(folder.path().join("tokens"))));
    assert!(failure(&mock, &full).await.contains("cannot be written"));
    assert_eq!(record(folder.path()), None);
}
