//! Session ids: real ones, edited ones, and any bytes under a check value that holds.

#![no_main]

use std::sync::LazyLock;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use libfuzzer_sys::fuzz_target;
use mcp_fuzz::{block_on, initialize, splice};
use mcp_server::transport::Sessions;
use mcp_server::{
    Caller, Era, Server, Transport,
    transport::{Handled, Peer, Resumed},
};
use sha2::Sha256;

const CHECK_BYTES: usize = 16;

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::new("fuzz", "1"));

/// Without a secret anyone can compute the check value, and so reach the parser behind it.
fn with_check(body: &[u8]) -> String {
    let mac = |key: &[u8], text: &[u8]| {
        Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize().into_bytes()
    };
    URL_SAFE_NO_PAD.encode([body, &mac(&mac(b"", b"mcp session 1"), body)[..CHECK_BYTES]].concat())
}

fn has_right_check(id: &str) -> bool {
    let bytes = URL_SAFE_NO_PAD.decode(id).unwrap();
    with_check(&bytes[..bytes.len() - CHECK_BYTES]) == id
}

fuzz_target!(|input: (&str, (u8, u8, &str), &[u8])| {
    let (text, edit, body) = input;
    let caller = Caller::new(Transport::StreamableHttp);
    let message = initialize("2025-11-25", text);
    let incoming = SERVER.parse(message.as_bytes(), None).expect("it is a message");
    let Handled::Reply(reply) = SERVER.dispatch(incoming, Peer::new(caller.clone(), None)) else {
        panic!("a handshake is answered at once");
    };
    let session = *reply.session.expect("any name gets a session");
    let id = Sessions::of(&SERVER).id(&session, &caller);
    assert!(id.bytes().all(|byte| byte.is_ascii_graphic()));
    assert_eq!(Sessions::of(&SERVER).get(&id, &caller).as_ref(), Some(&session));

    assert!(has_right_check(&id), "the format has changed");
    // An edit can put the whole id of an earlier run in its place.
    let edited = splice(&id, edit);
    if let Some(opened) = Sessions::of(&SERVER).get(&edited, &caller) {
        assert!(has_right_check(&edited));
        assert_eq!(opened == session, edited == id);
    }

    if let Some(made_up) = Sessions::of(&SERVER).get(&with_check(body), &caller) {
        assert_eq!(made_up.revision().era(), Era::Handshake);
        let again = Sessions::of(&SERVER).id(&made_up, &caller);
        assert_eq!(Sessions::of(&SERVER).get(&again, &caller), Some(made_up));
    }

    // The ids of events and of HTTP+SSE streams.
    block_on(async {
        assert!(Sessions::of(&SERVER).sse_sender(text, &caller).await.is_err());
        let resumed = Sessions::of(&SERVER).resume(text, &session, &caller).await;
        assert!(!matches!(resumed, Ok(Resumed::Finished)));
    });
});
