//! What every `Store` must do.

use std::time::Duration;

use futures_util::StreamExt;
use mcp_server::{MemoryStore, Store};
use tokio::time::{sleep, timeout};

use crate::support::PATIENCE;

/// `one` and `other` are two handles on the same store.
async fn contract(one: impl Store, other: impl Store) {
    // Characters that mean something in a pattern must mean nothing here.
    let prefix = format!("contract:{}:[é*?\\]:", fastrand::u64(..));
    let key = |name: &str| format!("{prefix}{name}");
    let list = async |start: &str| {
        let mut values = other.list(&key(start)).await.unwrap();
        values.sort();
        values
    };

    assert_eq!(other.get(&key("a:1")).await.unwrap(), None);
    one.remove(&key("a:1")).await.unwrap();
    let every_byte: Vec<u8> = (0..=255).collect();
    for (name, value) in [("a:1", &b"old"[..]), ("a:1", b"new"), ("a:2", b""), ("b", &every_byte)] {
        one.put(&key(name), value.to_vec(), PATIENCE).await.unwrap();
        assert_eq!(other.get(&key(name)).await.unwrap().as_deref(), Some(value));
    }
    assert_eq!(list("a:").await, [&b""[..], b"new"]);
    assert!(list("*").await.is_empty() && list("?").await.is_empty());
    one.remove(&key("a:2")).await.unwrap();
    assert_eq!(list("a:").await, [b"new"]);

    for n in 0..1500_u32 {
        one.put(&key(&format!("many:{n}")), n.to_be_bytes().into(), PATIENCE).await.unwrap();
    }
    assert!(list("many:").await.into_iter().eq((0..1500_u32).map(u32::to_be_bytes)));

    // The lifetime of the last write holds.
    let brief = Duration::from_millis(20);
    for (name, lifetime) in [
        ("t:kept", brief),
        ("t:kept", Duration::MAX),
        ("t:zero", Duration::ZERO),
        ("t:gone", PATIENCE),
        ("t:gone", brief),
    ] {
        one.put(&key(name), name.into(), lifetime).await.unwrap();
    }
    sleep(3 * brief).await;
    assert_eq!(other.get(&key("t:gone")).await.unwrap(), None);
    assert_eq!(list("t:").await, [b"t:kept"]);
    one.remove(&key("t:kept")).await.unwrap();

    let channels = [key("x"), key("y")];
    assert!(!one.publish(&channels[0], b"early".into()).await.unwrap());
    let both = other.subscribe(&channels).await.unwrap();
    let second = one.subscribe(&channels[1..]).await.unwrap();
    assert!(!one.publish(&key("z"), b"unheard".into()).await.unwrap());
    for n in 0..100 {
        assert!(one.publish(&channels[usize::from(n % 2)], vec![n]).await.unwrap());
    }
    assert_eq!(both.take(100).concat().await, Vec::from_iter(0..100));
    assert_eq!(second.take(50).concat().await, Vec::from_iter((1..100).step_by(2)));
    // A subscription that is dropped stops counting as a listener.
    while one.publish(&channels[1], Vec::new()).await.unwrap() {
        sleep(brief).await;
    }
}

#[tokio::test]
async fn the_memory_store_keeps_the_contract() {
    let store = MemoryStore::default();
    timeout(PATIENCE, contract(store.clone(), store)).await.unwrap();
}

#[tokio::test]
async fn a_subscription_that_falls_behind_ends_without_a_gap() {
    let (store, channels) = (MemoryStore::default(), ["x".to_owned()]);
    let subscription = store.subscribe(&channels).await.unwrap();
    let mut sent = 0;
    while store.publish("x", vec![]).await.unwrap() {
        sent += 1;
    }
    assert_eq!(subscription.count().await, sent);
}

#[cfg(feature = "redis")]
mod redis {
    use mcp_server::{RedisStore, TaskSupport};

    use super::*;
    use crate::support::*;

    #[tokio::test]
    #[ignore = "needs MCP_TEST_REDIS_URL"]
    async fn the_redis_store_keeps_the_contract() {
        let url = std::env::var("MCP_TEST_REDIS_URL").expect("MCP_TEST_REDIS_URL is set");
        let store = || RedisStore::new(&url).unwrap();
        timeout(PATIENCE, contract(store(), store())).await.unwrap();
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        let error = RedisStore::new("redis://:hunter2@host:port").err().unwrap();
        assert!(!error.to_string().contains("hunter2"));
    }

    #[tokio::test]
    async fn plain_calls_work_while_redis_is_down() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("redis://{}", listener.local_addr().unwrap());
        tokio::spawn(async move { while listener.accept().await.is_ok() {} });
        let tool = simple("t", |_| async { "fine" }).task(TaskSupport::Optional);
        let server = server().secret(SECRET).store(RedisStore::new(&url).unwrap()).mount(tool);
        let mut wire = Wire::open(&server, NEW).await;
        assert_eq!(text(&wire.call("t").await), "fine");
        assert_error(&wire.with_tasks().call("t").await, -32603, "store cannot be reached");
    }
}
