//! A server of our own on hyper: accepting, and draining at shutdown.

mod connection;
mod watched;

use std::{io, pin::pin, sync::Arc, time::Duration};

use tokio::{
    net::{TcpListener, TcpSocket, ToSocketAddrs, lookup_host},
    sync::watch,
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{service::HttpService, settings::Generation};

/// Takes a burst of thousands. The kernel may cap it (`net.core.somaxconn`).
const BACKLOG: u32 = 8192;
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub(crate) async fn bind(address: impl ToSocketAddrs) -> io::Result<TcpListener> {
    let mut result =
        Err(io::Error::new(io::ErrorKind::InvalidInput, "the address resolves to nothing"));
    for address in lookup_host(address).await? {
        let listen = || {
            let socket =
                if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
            // On Windows this would let another process take the port over.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        result = listen().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"))
        });
        if result.is_ok() {
            break;
        }
    }
    result
}

/// Waits for SIGTERM or Ctrl-C. Both are caught from this call on, not from the first poll.
#[cfg(unix)]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}

pub(crate) async fn run(
    service: HttpService,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let (settings, address) = (service.settings(), listener.local_addr()?);
    let limits = settings.server.current_limits();
    if settings.generations().any(|generation| generation != Generation::Sse) {
        eprintln!("Streamable HTTP  http://{address}{}", settings.path(Generation::Streamable2026));
    }
    if settings.serves(Generation::Sse) {
        eprintln!("HTTP+SSE         http://{address}{}", settings.path(Generation::Sse));
    }

    let (drain, draining) = watch::channel(false);
    let (protocols, mut connections, mut stop) =
        (Arc::new(connection::protocols(limits)), JoinSet::new(), pin!(stop));
    let serve = |connections: &mut JoinSet<()>, stream, peer| {
        if connections.len() >= limits.connections {
            return connection::turn_away(stream, limits.connections);
        }
        connections.spawn(connection::serve(
            service.clone(),
            Arc::clone(&protocols),
            stream,
            peer,
            draining.clone(),
        ));
    };
    loop {
        tokio::select! {
            biased;
            () = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, peer)) => serve(&mut connections, stream, peer),
                // Mostly this is a lack of file descriptors, which passes as connections close.
                Err(error) => {
                    tracing::warn!(%error, "a connection could not be accepted");
                    sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
    // What the kernel has accepted already would be reset by closing the listener.
    let listener = listener.into_std()?;
    while let Ok((stream, peer)) = listener.accept() {
        if let Ok(stream) =
            stream.set_nonblocking(true).and_then(|()| tokio::net::TcpStream::from_std(stream))
        {
            serve(&mut connections, stream, peer);
        }
    }
    drop(listener);

    drain.send_replace(true);
    let drained = async {
        while connections.join_next().await.is_some() {}
        // A last request may have left a call behind that runs by itself.
        settings.server.shut_down().await
    };
    let outcome = tokio::join!(settings.server.shut_down(), timeout(limits.drain_timeout, drained));
    if outcome != (true, Ok(true)) {
        tracing::warn!("calls were still running at the limit `drain_timeout`");
    }
    Ok(())
}
