#![allow(dead_code, reason = "the example's `main` reads the command line")]

include!("../../examples/sqlite/main.rs");

use std::{fs, path::PathBuf};

use mcp_server::testing::{TestClient, accept, decline};
use serde_json::{Value, json};

const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

/// A database file, alone in its folder.
struct Shop(PathBuf);

impl Shop {
    fn new() -> Self {
        let folder =
            PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("shop-{}", fastrand::u64(..)));
        fs::create_dir_all(&folder).unwrap();
        let sql = r#"
            CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, price REAL, photo BLOB);
            CREATE INDEX by_name ON items (name);
            CREATE TABLE "order lines" (item REFERENCES items);
            INSERT INTO items VALUES (1, 'tea', 2.5, x'0102'), (2, '5', NULL, NULL);"#;
        rusqlite::Connection::open(folder.join("shop.db")).unwrap().execute_batch(sql).unwrap();
        Self(folder)
    }

    fn client(&self, time_limit: Duration) -> TestClient {
        TestClient::new(explorer::server(
            Database::open(self.0.join("shop.db"), time_limit).unwrap(),
        ))
    }

    fn files(&self) -> Vec<Vec<u8>> {
        fs::read_dir(&self.0).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap()).collect()
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

async fn query(client: &mut TestClient, arguments: Value) -> Value {
    let result = client.call("query", arguments).await.unwrap();
    assert!(!result.is_error(), "{}", result.text());
    result["structuredContent"].clone()
}

#[tokio::test]
async fn rows_are_structured_and_values_are_bound() {
    let shop = Shop::new();
    let mut client = shop.client(TIME_LIMIT);
    let found = query(
        &mut client,
        json!({"sql": "SELECT * FROM items WHERE name = ?", "parameters": ["tea"]}),
    )
    .await;
    let rows = json!([[1, "tea", 2.5, "<2 bytes; select hex(..)>"]]);
    assert_eq!(
        found,
        json!({"columns": ["id", "name", "price", "photo"], "rows": rows, "truncated": false})
    );

    let values = json!(["5", 5, 0.5, null, "' OR 1 --", i64::MAX]);
    let echoed =
        query(&mut client, json!({"sql": "SELECT ?, ?, ?, ?, ?, ?", "parameters": values})).await;
    assert_eq!(echoed["rows"][0], values);
    assert_eq!(
        query(&mut client, json!({"sql": "SELECT -1e999"})).await["rows"],
        json!([["-inf"]])
    );
    for sql in ["PRAGMA TABLE_INFO(items)", "SELECT * FROM json_each('[1, 2, 3, 4]')"] {
        assert_eq!(
            query(&mut client, json!({ "sql": sql })).await["rows"].as_array().unwrap().len(),
            4
        );
    }
    let wrong = client.call("query", json!({"sql": "SELECT cost FROM items"})).await.unwrap();
    assert!(wrong.is_error() && wrong.text().contains("no such column: cost"), "{wrong:?}");
}

#[tokio::test]
async fn a_query_changes_no_file() {
    let shop = Shop::new();
    let (mut client, before, other) =
        (shop.client(TIME_LIMIT), shop.files(), shop.0.join("other.db"));
    let (other, own) = (other.display(), shop.0.join("shop.db").display().to_string());
    for sql in [
        "DELETE FROM items RETURNING id".into(),
        "WITH a AS (SELECT 1) UPDATE items SET price = 0".into(),
        "SELECT 1; DROP TABLE items".into(),
        "CREATE TEMP TABLE t (a)".into(),
        "PRAGMA user_version = 1".into(),
        "PRAGMA query_only = 0".into(),
        format!("VACUUM INTO '{other}'"),
        format!("ATTACH '{own}' AS other"),
        format!("ATTACH '{own}' || '' AS other"),
    ] {
        assert!(client.call("query", json!({ "sql": sql })).await.unwrap().is_error(), "{sql}");
    }
    assert_eq!(shop.files(), before);
}

#[tokio::test]
async fn rows_bytes_and_time_are_limited() {
    let shop = Shop::new();
    let mut client = shop.client(TIME_LIMIT);
    for (sql, rows, truncated) in [
        ("SELECT id FROM items".into(), 2, false),
        (format!("{ENDLESS} SELECT i FROM n"), 2, true),
        (format!("{ENDLESS} SELECT hex(zeroblob(100000)) FROM n"), 1, true),
    ] {
        let found = query(&mut client, json!({"sql": sql, "limit": 2})).await;
        assert_eq!(
            (found["rows"].as_array().unwrap().len(), &found["truncated"]),
            (rows, &json!(truncated))
        );
    }
    let endless = json!({"sql": format!("{ENDLESS} SELECT count(*) FROM n")});
    let stopped = shop.client(Duration::from_millis(50)).call("query", endless).await.unwrap();
    assert_eq!(stopped.text(), "The statement was stopped at the time limit of 50ms.");
}

#[tokio::test]
async fn a_write_needs_a_yes() {
    let shop = Shop::new();
    let (before, delete) =
        (shop.files(), json!({"sql": "DELETE FROM items WHERE id > ?", "parameters": [1]}));
    assert!(shop.client(TIME_LIMIT).call("execute", delete.clone()).await.is_err());
    shop.client(TIME_LIMIT).answering(|_| decline()).call("execute", delete.clone()).await.unwrap();

    let mut agreeing = shop.client(TIME_LIMIT).answering(|_| accept(json!({})));
    let copy = format!("VACUUM INTO '{}'", shop.0.join("copy.db").display());
    for sql in [r#"INSERT INTO "order lines" VALUES (9)"#, &copy] {
        assert!(agreeing.call("execute", json!({ "sql": sql })).await.unwrap().is_error(), "{sql}");
    }
    assert_eq!(shop.files(), before);

    let mut reading = shop.client(TIME_LIMIT).answering(|question| {
        let shown = question["params"]["message"].as_str().unwrap();
        assert!(shown.ends_with("DELETE FROM items WHERE id > ?\n\nValues: [1]"), "{shown}");
        accept(json!({}))
    });
    assert_eq!(reading.call("execute", delete).await.unwrap().text(), "Done. Rows changed: 1.");
    assert_eq!(
        query(&mut reading, json!({"sql": "SELECT id FROM items"})).await["rows"],
        json!([[1]])
    );
}

#[tokio::test]
async fn only_a_change_of_schema_is_announced() {
    let shop = Shop::new();
    let mut client = shop.client(TIME_LIMIT).answering(|_| accept(json!({})));
    client.subscribe(&["sqlite://schema"]).await.unwrap();
    for (sql, announcements) in [("UPDATE items SET price = 1", 0), ("CREATE TABLE t (a)", 2)] {
        assert!(!client.call("execute", json!({ "sql": sql })).await.unwrap().is_error());
        assert_eq!(client.notifications().len(), announcements, "{sql}");
    }
}

#[tokio::test]
async fn the_schema_is_listed_read_and_completed() {
    let shop = Shop::new();
    let mut client = shop.client(TIME_LIMIT);
    let listed = client.request("resources/list", json!({})).await.unwrap();
    let mut texts = Vec::new();
    for resource in listed["resources"].as_array().unwrap() {
        texts.push(client.read(resource["uri"].as_str().unwrap()).await.unwrap().text());
    }
    assert!(texts[1].starts_with("CREATE TABLE items") && texts[1].ends_with("ON items (name);\n"));
    assert_eq!(texts[2], "CREATE TABLE \"order lines\" (item REFERENCES items);\n");
    assert_eq!(texts[0], texts[1..].concat());
    assert!(client.read("sqlite://schema/missing").await.is_err());

    let of = json!({"type": "ref/resource", "uri": "sqlite://schema/{name}"});
    let params = json!({"ref": of, "argument": {"name": "name", "value": "o"}});
    let completed = client.request("completion/complete", params).await.unwrap();
    assert_eq!(completed["completion"]["values"], json!(["order lines"]));
}

#[tokio::test]
async fn a_wrong_command_line_is_explained_and_creates_nothing() {
    let shop = Shop::new();
    let missing = shop.0.join("missing.db").display().to_string();
    assert!(run(&[&missing]).await.unwrap_err().to_string().starts_with("usage:"));
    assert!(
        run(&[&missing, "--http", "127.0.0.1:0"])
            .await
            .unwrap_err()
            .to_string()
            .contains("missing.db")
    );
    assert_eq!(shop.files().len(), 1);
}
