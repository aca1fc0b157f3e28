//! What clients see of three replicas that take turns.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};

use super::client::{Client, Generation, Refused, record, text_of};
use super::cluster::Cluster;
use super::{Run, fixture, in_parallel, wait_until};
use crate::clients::Node;
use crate::process;

/// How often each real client goes through its steps, so that they meet different replicas.
const ROUNDS: usize = 6;
const CALLERS: usize = 12;

pub fn real_clients(run: &mut Run) -> Result<()> {
    drive_real_clients(run, &Cluster::start()?)
}

fn drive_real_clients(run: &mut Run, cluster: &Cluster) -> Result<()> {
    let node = Node::install()?;
    let names = ["sdk 1.12.3", "sdk 1.32.3", "client 2.6.0"];
    for (generation, name) in Generation::ALL.into_iter().zip(names) {
        let token = format!("{}-{generation}", run.trial);
        let mut script = node.script("stress.mjs", include_str!("../../stress/client.mjs"))?;
        script.args([generation.to_string(), format!("http://{}", cluster.address)]);
        process::run(script.args([&token, &ROUNDS.to_string()]).arg(fixture::journal_path()))?;
        // The script has checked each step. That no question ran its handler twice shows only here.
        let asked = fixture::journal("ran")?.iter().filter(|ran| ran.starts_with(&token)).count();
        let what =
            format!("{name} ({generation}): rounds of list, call, answer, cancel and change");
        run.exactly(what, asked, ROUNDS);
    }
    Ok(())
}

#[derive(PartialEq)]
enum Fate {
    Answered,
    /// It got an HTTP error, so the client knows to send it again.
    Refused(u16),
    LostOrCrossed,
}

pub fn rolling_restart(run: &mut Run) -> Result<()> {
    let mut cluster = Cluster::start()?;
    let (address, restarts) = (cluster.address, run.size(30, 6));
    let (made, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let calls = std::thread::scope(|scope| {
        let callers = scope.spawn(|| in_parallel(CALLERS, |at| call(address, at, &made, &is_over)));
        let let_calls_pass = || {
            let enough = made.load(Relaxed) + 500;
            wait_until("calls pass", || Ok(made.load(Relaxed) > enough || callers.is_finished()))
        };
        let restarted = let_calls_pass().and_then(|_| {
            (0..restarts).try_for_each(|turn| {
                cluster.restart_replica(turn % 3)?;
                let_calls_pass().map(drop)
            })
        });
        is_over.store(true, Relaxed);
        restarted.and(callers.join().expect("no thread panics"))
    })?;

    let mut runs = HashMap::<String, usize>::new();
    fixture::journal("ran")?.into_iter().for_each(|token| *runs.entry(token).or_default() += 1);
    let count = |matches: &dyn Fn(Generation, &Fate, usize) -> bool| {
        let matches = |(generation, token, fate): &&(Generation, String, Fate)| {
            matches(*generation, fate, runs.get(token).copied().unwrap_or(0))
        };
        calls.iter().flatten().filter(matches).count()
    };
    for wanted in Generation::ALL {
        let answered =
            count(&|generation, fate, _| generation == wanted && *fate == Fate::Answered);
        run.at_least(format!("{wanted} calls answered through {restarts} restarts"), answered, 100);
    }
    run.exactly(
        "Accepted calls lost or crossed",
        count(&|_, fate, _| *fate == Fate::LostOrCrossed),
        0,
    );
    let repeated = count(&|_, fate, runs| *fate == Fate::Answered && runs != 1);
    run.exactly("Answered calls that did not run exactly once", repeated, 0);
    let is_refused = |fate: &Fate| matches!(fate, Fate::Refused(_));
    run.exactly("Refused calls that ran", count(&|_, fate, runs| is_refused(fate) && runs > 0), 0);
    let forgotten = count(&|generation, fate, _| {
        generation == Generation::Sessions && *fate == Fate::Refused(404)
    });
    run.exactly("2025 sessions that had to start again", forgotten, 0);
    // nginx may send a request down a kept connection in the instant that the replica closes it.
    let refused = count(&|generation, fate, _| generation != Generation::Sse && is_refused(fate));
    run.at_most("2025 and 2026 calls refused", refused as f64, restarts as f64, "calls");
    Ok(())
}

/// Makes calls until it is over, and returns what became of each.
fn call(
    address: SocketAddr,
    caller: usize,
    made: &AtomicUsize,
    is_over: &AtomicBool,
) -> Result<Vec<(Generation, String, Fate)>> {
    let generation = Generation::in_turn(caller);
    let (mut client, mut calls) = (connect(address, generation)?, Vec::new());
    while !is_over.load(Relaxed) {
        let token = format!("restart-{caller}-{}", calls.len());
        // Every tenth call is long enough to be under way when its replica is told to stop.
        let milliseconds = if calls.len() % 10 == 0 { 30 } else { 0 };
        let text = client.ask(&record(&token, milliseconds)).and_then(|reply| text_of(&reply));
        let fate = match text.map_err(anyhow::Error::downcast) {
            Ok(text) if text == token => Fate::Answered,
            Err(Ok(Refused(status, ..))) => Fate::Refused(status),
            other => {
                eprintln!("{generation} call {token}: {other:?}");
                Fate::LostOrCrossed
            }
        };
        // A stream of HTTP+SSE ends with its replica, and its client then opens another.
        if generation == Generation::Sse && fate != Fate::Answered {
            client = connect(address, generation)?;
        }
        calls.push((generation, token, fate));
        made.fetch_add(1, Relaxed);
    }
    Ok(calls)
}

fn connect(address: SocketAddr, generation: Generation) -> Result<Client> {
    let mut client = Client::connect(address, generation);
    wait_until("a client connects", || {
        if client.is_err() {
            client = Client::connect(address, generation);
        }
        Ok(client.is_ok())
    })?;
    client
}

pub fn redis_outage(run: &mut Run) -> Result<()> {
    const CALLS: usize = 300;
    let mut cluster = Cluster::start()?;
    let address = cluster.address;
    let mut clients =
        [connect(address, Generation::Sessions)?, connect(address, Generation::Stateless)?];
    let mut old_stream = connect(address, Generation::Sse)?;

    cluster.redis = None;
    cluster.restart_replica(0)?;
    for client in &mut clients {
        let answered = (0..CALLS).filter(|_| client.add().is_ok()).count();
        let what = format!("{} calls answered with Redis down", client.generation);
        run.exactly(what, answered, CALLS);
    }
    let needs_redis = (0..3).filter_map(|_| old_stream.add().err());
    ensure!(needs_redis.count() > 0, "HTTP+SSE did not need Redis, so this shows nothing");

    cluster.restart_redis()?;
    // In so many turns, every replica has to reach every other.
    let all_reach_all = || {
        (0..9).try_for_each(|_| {
            let mut client = Client::connect(address, Generation::Sse)?;
            client.add().and_then(|()| client.add())
        })
    };
    let seconds = wait_until("the replicas recover", || Ok(all_reach_all().is_ok()))?;
    run.at_most("From Redis's return until all replicas reach each other", seconds, 10.0, "s");
    drive_real_clients(run, &cluster)
}
