//! Finds a server's transport, era and revision.
//!
//! The specification says to probe with `server/discover`, and to take any answer but a modern one
//! as the sign of an older server. Silence is no sure sign, since a server may only be slow to
//! start. So after silence `initialize` is sent as well, and both answers are awaited.

use std::{pin::pin, sync::Arc, time::Duration};

use mcp_types::{
    Era, ProtocolVersion, Revision, decode,
    jsonrpc::code,
    model::{ClientNotification, ClientRequest, ServerDescription},
};
use tokio::time::{Instant, sleep, timeout};

use super::{Connection, Deadline, Exchange, Router, Session, Settings};
use crate::{Error, ErrorKind, protocol, transport::Connector};

/// How long a real answer may follow a line of plain text, which could have been only a banner.
const AFTER_STRAY_OUTPUT: Duration = Duration::from_millis(250);
/// A child that has answered neither request for this long may have been wedged by the probe, as
/// early Python servers are.
const WEDGED_TIME: Duration = Duration::from_secs(10);

/// What a server has agreed to.
struct Agreement {
    revision: Revision,
    server: ServerDescription,
}

/// What `server/discover` showed.
enum Probe {
    Modern(Box<Agreement>),
    /// The server is not modern, going by this error.
    Legacy(Error),
    /// `initialize` would fare no better.
    Hopeless(Error),
}

/// Opens a session through the first of the connectors that the server speaks. `last_era` is that
/// of the session that this one replaces.
pub(crate) async fn open(
    connectors: &[Box<dyn Connector>],
    settings: &Arc<Settings>,
    last_era: Option<Era>,
) -> Result<Session, Error> {
    let deadline = Deadline::of(&settings.limits);
    let mut first_error = None;
    for connector in connectors {
        match Box::pin(negotiate(&**connector, settings, last_era, deadline)).await {
            Ok((connection, agreement)) => {
                let session = deadline.bound(begin(connection, agreement)).await;
                return session.map_err(Error::before_sending);
            }
            // The transport that the server lacks says less than one that it has, but is busy on.
            Err(error) if is_busy(&error) && first_error.is_some() => first_error.insert(error),
            Err(error) if suggests_other_transport(&error) => first_error.get_or_insert(error),
            Err(error) => return Err(error.before_sending()),
        };
    }
    Err(first_error.expect("there is a connector").before_sending())
}

fn suggests_other_transport(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Http | ErrorKind::Protocol | ErrorKind::Disconnected => true,
        ErrorKind::Rpc => error.status().is_some() && !is_modern(error),
        _ => false,
    }
}

fn is_busy(error: &Error) -> bool {
    matches!(error.status(), Some(429 | 502..=504))
}

/// Whether only a server of 2026-07-28 or later gives this error.
fn is_modern(error: &Error) -> bool {
    matches!(
        error.rpc_code(),
        Some(code::UNSUPPORTED_VERSION | code::HEADER_MISMATCH | code::MISSING_CAPABILITY)
    )
}

async fn negotiate(
    connector: &dyn Connector,
    settings: &Arc<Settings>,
    last_era: Option<Era>,
    deadline: Deadline,
) -> Result<(Connection, Agreement), Error> {
    let connection = deadline.bound(Connection::open(connector, settings)).await?;
    let starts_with_probe = settings.pinned.is_none() && last_era != Some(Era::Handshake);
    let agreement = async {
        match settings.pinned {
            Some(revision) => agree_on(&connection, revision).await,
            None if connector.has_only_handshake() => handshake(&connection).await,
            None if starts_with_probe => probe_or_handshake(&connection, connector).await,
            None => handshake_or_probe(&connection).await,
        }
    };
    let error = match deadline.bound(agreement).await {
        Ok(agreement) => return Ok((connection, agreement)),
        Err(error) => error.with_stderr(connection.link.stderr()),
    };
    let can_try_without_probe =
        starts_with_probe && connector.starts_process() && Instant::now() < deadline.end;
    if can_try_without_probe && may_be_the_probes_fault(&error) {
        // First, so that two copies of the server never hold its files or its port at once.
        connection.close().await;
        return Box::pin(negotiate(connector, settings, Some(Era::Handshake), deadline)).await;
    }
    Err(error)
}

fn may_be_the_probes_fault(error: &Error) -> bool {
    // Some servers refuse all that follows a first message other than `initialize`.
    matches!(error.kind(), ErrorKind::Disconnected | ErrorKind::Timeout)
        || (error.kind() == ErrorKind::Rpc && !is_modern(error))
}

async fn agree_on(connection: &Connection, revision: Revision) -> Result<Agreement, Error> {
    if revision.era() == Era::Handshake {
        let agreement = initialize(connection, revision).await?;
        if agreement.revision != revision {
            return Err(unsupported(&agreement.server.versions, &format!("the pinned {revision}")));
        }
        return Ok(agreement);
    }
    match probe(connection, revision).await {
        Probe::Modern(agreement) => Ok(*agreement),
        Probe::Hopeless(error) => Err(error),
        Probe::Legacy(error) => {
            let message = format!("the server does not speak the pinned {revision}");
            Err(Error::new(ErrorKind::Unsupported, message).with_source(error.before_sending()))
        }
    }
}

async fn probe_or_handshake(
    connection: &Connection,
    connector: &dyn Connector,
) -> Result<Agreement, Error> {
    let mut first_probe = pin!(probe(connection, Revision::LATEST));
    tokio::select! {
        biased;
        probed = &mut first_probe => return match probed {
            Probe::Modern(agreement) => Ok(*agreement),
            Probe::Legacy(error) if is_busy(&error) => handshake_or_probe(connection).await,
            Probe::Legacy(_) => handshake(connection).await,
            Probe::Hopeless(error) => Err(error),
        },
        () = lose_patience(&connection.router) => {}
    }
    let both = await_both(connection, first_probe);
    if connector.starts_process() {
        let time = WEDGED_TIME.min(connection.router.limits().silence);
        return Deadline::new(time, time).bound(both).await;
    }
    both.await
}

/// Ends when the probe has gone unanswered for long enough.
async fn lose_patience(router: &Router) {
    let silence = Deadline::new(Duration::MAX, router.limits().probe_time);
    let stray_output = async {
        router.stray_output().await;
        sleep(AFTER_STRAY_OUTPUT).await;
    };
    tokio::select! {
        _ = silence.passed(|| router.interactions().last_activity()) => {}
        () = stray_output => {}
    }
}

/// Sends `initialize` while the probe is still out.
async fn await_both(
    connection: &Connection,
    mut first_probe: impl Future<Output = Probe> + Unpin,
) -> Result<Agreement, Error> {
    let patience = connection.router.limits().probe_time;
    let mut handshake = pin!(handshake(connection));
    let modern = tokio::select! {
        biased;
        probed = &mut first_probe => match probed {
            Probe::Modern(agreement) => *agreement,
            _ => return handshake.await,
        },
        shaken = &mut handshake => {
            if shaken.is_err()
                && let Ok(Probe::Modern(agreement)) = timeout(patience, first_probe).await
            {
                return Ok(*agreement);
            }
            return shaken;
        }
    };
    let Ok(Ok(legacy)) = timeout(patience, handshake).await else {
        return Ok(modern);
    };
    // The server has both eras. Some then stay in the one that they were last spoken to in.
    match timeout(patience, probe(connection, Revision::LATEST)).await {
        Ok(Probe::Modern(agreement)) => Ok(*agreement),
        _ => Ok(legacy),
    }
}

/// For a server that is thought to be old, but may have been replaced.
async fn handshake_or_probe(connection: &Connection) -> Result<Agreement, Error> {
    let error = match handshake(connection).await {
        Err(error) if error.kind() == ErrorKind::Rpc => error,
        outcome => return outcome,
    };
    let patience = connection.router.limits().probe_time;
    match timeout(patience, probe(connection, Revision::LATEST)).await {
        Ok(Probe::Modern(agreement)) => Ok(*agreement),
        _ => Err(error),
    }
}

async fn probe(connection: &Connection, revision: Revision) -> Probe {
    let mut answer = introduce(connection, revision).await;
    // Replicas in the midst of an upgrade can refuse a version, and list it as supported.
    if answer.as_ref().is_err_and(|error| supported_by(error).contains(&revision.into())) {
        answer = introduce(connection, revision).await;
    }
    let versions = match answer {
        Ok(server) if server.versions.contains(&revision.into()) => {
            return Probe::Modern(Box::new(Agreement { revision, server }));
        }
        Ok(server) => server.versions,
        Err(error) if error.rpc_code() == Some(code::UNSUPPORTED_VERSION) => supported_by(&error),
        Err(error) if is_modern(&error) => return Probe::Hopeless(error),
        Err(error) => match error.kind() {
            ErrorKind::Connect | ErrorKind::Unauthorized => return Probe::Hopeless(error),
            _ => return Probe::Legacy(error),
        },
    };
    let error = unsupported(&versions, revision.as_str());
    let has_handshake = versions.iter().any(|version| version.era() == Era::Handshake);
    if has_handshake || versions.is_empty() { Probe::Legacy(error) } else { Probe::Hopeless(error) }
}

fn supported_by(error: &Error) -> Vec<ProtocolVersion> {
    error.rpc().map(decode::supported_versions).unwrap_or_default()
}

/// `initialize` with the newest revision that has it. A server should answer with the revision
/// that it has instead, but some refuse and list theirs.
async fn handshake(connection: &Connection) -> Result<Agreement, Error> {
    let error = match initialize(connection, Revision::LATEST_HANDSHAKE).await {
        Ok(agreement) => return Ok(agreement),
        Err(error) => error,
    };
    let data = error.rpc().and_then(|error| error.data.as_ref());
    let listed = data.and_then(|data| data["supported"].as_array()).into_iter().flatten();
    let known = listed.filter_map(|version| Revision::parse(version.as_str()?));
    match known.filter(|revision| *revision < Revision::LATEST_HANDSHAKE).max() {
        Some(older) => initialize(connection, older).await,
        None => Err(error),
    }
}

async fn initialize(connection: &Connection, offered: Revision) -> Result<Agreement, Error> {
    let server = introduce(connection, offered).await?;
    let chosen = server.versions.first().and_then(ProtocolVersion::revision);
    match chosen.filter(|revision| revision.era() == Era::Handshake) {
        Some(revision) => Ok(Agreement { revision, server }),
        None => Err(unsupported(&server.versions, "a revision that this client can start")),
    }
}

async fn introduce(
    connection: &Connection,
    revision: Revision,
) -> Result<ServerDescription, Error> {
    let settings = connection.router.settings();
    let exchange = Exchange::new(ClientRequest::Introduce, Deadline::of(&settings.limits));
    let response = connection.exchange(revision, &exchange).await?;
    Ok(decode::introduction(protocol::read_result(&response, &settings.limits)?)?)
}

fn unsupported(offered: &[ProtocolVersion], wanted: &str) -> Error {
    let offered: Vec<&str> = offered.iter().map(ProtocolVersion::as_str).collect();
    let message = format!("the server speaks [{:.200}], not {wanted}", offered.join(", "));
    Error::new(ErrorKind::Unsupported, message)
}

/// Does what is due between the agreement and the first call.
async fn begin(connection: Connection, agreement: Agreement) -> Result<Session, Error> {
    let Agreement { revision, server } = agreement;
    connection.router.set_revision(revision);
    let session = Session::new(connection, revision, server);
    if revision.era() == Era::Handshake {
        let connection = &session.connection;
        match connection.notify(revision, ClientNotification::Initialized).await {
            // Small hand-written servers refuse every method that they do not know.
            Err(error) if error.kind() != ErrorKind::Rpc => return Err(error),
            _ => {}
        }
        connection.link.clone().listen().await;
        if let Some(level) = connection.router.settings().handlers.log_level() {
            session.ask_for_logs(level).await?;
        }
    }
    Ok(session)
}
