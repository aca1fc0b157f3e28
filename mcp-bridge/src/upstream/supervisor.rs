//! Starts an upstream when it is wanted, starts it again after a failure, and ends it when idle.

use std::{convert::Infallible, sync::Arc, time::Duration};

use mcp_client::{Client, Error, ErrorKind};
use tokio::time::{Instant, sleep, sleep_until};

use super::{Link, Pool, Upstream};

const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// A connection that lasted this long was sound, so its end counts as a first failure.
const SOUND_TIME: Duration = Duration::from_secs(10);
/// How often it looks whether the upstream is idle, and which subscribers have left.
const SWEEP_INTERVAL: Duration = Duration::from_millis(500);

pub(super) async fn run(pool: &Pool, upstream: &Arc<Upstream>) {
    let mut client = None;
    tokio::select! {
        biased;
        () = sweep_until_ended(pool, upstream) => {}
        never = keep_up(upstream, &mut client) => match never {},
    }
    upstream.tell_of_end();
    if let Some(client) = client {
        client.close().await;
    }
}

async fn sweep_until_ended(pool: &Pool, upstream: &Arc<Upstream>) {
    loop {
        let link_changed = upstream.link_changed.notified();
        upstream.tend_watches();
        pool.end_if_idle(upstream);
        if matches!(upstream.state().link, Link::Ended) {
            return;
        }
        tokio::select! {
            () = sleep(SWEEP_INTERVAL) => {}
            () = link_changed => {}
        }
    }
}

/// Connects again and again. `current` has the client meanwhile, to be closed at the end.
async fn keep_up(upstream: &Arc<Upstream>, current: &mut Option<Client>) -> Infallible {
    let server = &upstream.settings.name;
    let mut delay = FIRST_DELAY;
    loop {
        upstream.until_wanted().await;
        upstream.set_link(Link::Starting);
        match start(upstream, current).await {
            Ok(client) => {
                tracing::debug!(server, revision = %client.revision(), "connected");
                let since = Instant::now();
                let error = client.disconnected().await;
                tracing::warn!(server, error = ?error.to_string(), "the connection has ended");
                if since.elapsed() >= SOUND_TIME {
                    delay = FIRST_DELAY;
                }
            }
            Err(error) => {
                tracing::error!(server, error = ?error.to_string(), "cannot connect");
                let mut state = upstream.state();
                state.failed_starts += 1;
                state.is_wanted = false;
            }
        }
        let next_start = Instant::now() + delay;
        upstream.set_link(Link::Down { next_start });
        upstream.forget_connection();
        if let Some(client) = current {
            client.close().await;
        }
        *current = None;
        sleep_until(next_start).await;
        delay = (delay * 2).min(LONGEST_DELAY);
    }
}

async fn start(upstream: &Arc<Upstream>, current: &mut Option<Client>) -> Result<Client, Error> {
    let settings = &upstream.settings;
    // A restart of the client's own would come without a pause, and unknown to the watches.
    let builder =
        upstream.introduce(settings.client.clone()).reconnect(false).keep_property_order();
    let client = current.insert(settings.endpoint.connect(builder).await?).clone();
    // Lists are handed out only once a change to them would be heard.
    upstream.watch_lists(&client).await;
    if !client.is_connected() {
        return Err(Error::new(ErrorKind::Connect, "it has ended as soon as it was connected")
            .with_source(client.disconnected().await));
    }
    upstream.state().is_wanted = false;
    upstream.set_link(Link::Up(client.clone()));
    upstream.tell_of_start();
    Ok(client)
}

impl Upstream {
    /// Waits until a request needs the connection, or a client would otherwise miss a change.
    async fn until_wanted(&self) {
        loop {
            {
                let state = self.state();
                if state.is_wanted || state.watches.has_listeners() || state.lists.were_missed() {
                    return;
                }
            }
            self.supervisor_wake.notified().await;
        }
    }

    fn set_link(&self, link: Link) {
        let mut state = self.state();
        if !matches!(state.link, Link::Ended) {
            state.link = link;
        }
        self.link_changed.notify_waiters();
    }

    fn forget_connection(&self) {
        let mut state = self.state();
        state.lists.forget_all();
        state.watches.stop_all();
    }
}
