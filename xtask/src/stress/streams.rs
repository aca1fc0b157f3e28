//! What open streams and forgotten sessions cost.

use std::time::Instant;

use anyhow::Result;

use super::client::{Client, Generation};
use super::fixture::Fixture;
use super::{Run, in_parallel};
use crate::bench::http::Connection;
use crate::bench::protocol;

pub const STREAMS: usize = 10_000;

pub fn open_streams(run: &mut Run) -> Result<()> {
    let server = Fixture::start(&[])?;
    let mut client = server.client(Generation::Stateless)?;
    let calls = run.size(50_000, 10_000);
    let (alone, before) = (time_calls(&server, &mut client, calls)?, server.resident_mib()?);

    let listen = |turn| server.client(Generation::in_turn(turn))?.into_listener();
    let streams = in_parallel(4, |_| (0..STREAMS / 4).map(listen).collect::<Result<Vec<_>>>())?;
    let each = (server.resident_mib()? - before) * 1024.0 / STREAMS as f64;
    run.at_most(
        format!("Memory for each of {STREAMS} streams, with its connection"),
        each,
        40.0,
        "KiB",
    );

    let beside = time_calls(&server, &mut client, calls)?;
    let what = format!("Median call beside them ({:.2} ms alone)", alone.median_millis);
    run.at_most(what, beside.median_millis, 20.0, "ms");
    let what = format!("CPU time of a call beside them, against {:.0} µs alone", alone.cpu_micros);
    run.at_most(what, beside.cpu_micros / alone.cpu_micros, 4.0, "times");

    client.call("announce", serde_json::json!({}))?;
    let mut told = 0;
    for mut stream in streams.into_iter().flatten() {
        while !stream.events()?.contains("notifications/tools/list_changed") {}
        told += 1;
    }
    run.exactly("Streams that then got a change notification", told, STREAMS);
    Ok(())
}

struct Timing {
    median_millis: f64,
    cpu_micros: f64,
}

fn time_calls(server: &Fixture, client: &mut Client, calls: usize) -> Result<Timing> {
    let before = server.cpu_seconds()?;
    let time = |_| {
        let start = Instant::now();
        client.add().map(|()| start.elapsed())
    };
    let mut times = (0..calls).map(time).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(Timing {
        median_millis: times[calls / 2].as_secs_f64() * 1e3,
        cpu_micros: (server.cpu_seconds()? - before) * 1e6 / calls as f64,
    })
}

pub fn abandoned_sessions(run: &mut Run) -> Result<()> {
    const THREADS: usize = 8;
    let (server, sessions) = (Fixture::start(&[])?, run.size(100_000, 40_000));
    let mut oldest = server.client(Generation::Sessions)?;
    let resident_after = |sessions: usize| {
        in_parallel(THREADS, |_| {
            let mut connection = Connection::open(server.address)?;
            (0..sessions / THREADS)
                .try_for_each(|_| protocol::open_session(&mut connection, server.address).map(drop))
        })?;
        server.resident_mib()
    };
    let before = resident_after(1000)?;
    let each = (resident_after(sessions)? - before) * f64::from(1 << 20) / sessions as f64;
    run.at_most(format!("Memory for each of {sessions} abandoned sessions"), each, 100.0, "bytes");
    // They are still good.
    oldest.add()
}
