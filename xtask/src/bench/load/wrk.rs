//! Streamable HTTP, loaded by wrk.

use std::fs;
use std::net::SocketAddr;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{CONNECTIONS, Load, Round, check_volume};
use crate::bench::http::Connection;
use crate::bench::output_directory;
use crate::bench::protocol::{ID, messages};
use crate::bench::workload::Workload;
use crate::process::{output, workspace_root};

/// A longer request is sent unchanged, because Lua would copy and hash all of it for a new id.
const LONGEST_RENUMBERED: usize = 16 << 10;

pub struct Wrk {
    address: SocketAddr,
    request: String,
    answer_size: usize,
}

impl Wrk {
    pub fn checked(address: SocketAddr, request: String, workload: &Workload) -> Result<Self> {
        let response = Connection::open(address)?.exchange(&request)?.successful()?;
        workload.check(&messages(&response)?)?;
        let answer_size = response.size();
        Ok(Self { address, request, answer_size })
    }
}

impl Load for Wrk {
    fn run(&mut self, duration: Duration) -> Result<Round> {
        let file = output_directory().join("request.http");
        fs::write(&file, &self.request)?;
        let mut wrk = Command::new("wrk");
        wrk.args(["--threads=1", "--timeout=30s"])
            .arg(format!("--connections={CONNECTIONS}"))
            .arg(format!("--duration={}s", duration.as_secs()))
            .arg("--script")
            .arg(workspace_root().join("xtask/src/bench/load/wrk.lua"))
            .arg(format!("http://{}", self.address))
            .arg(file)
            .args((self.request.len() <= LONGEST_RENUMBERED).then(|| ID.to_string()));
        let printed = output(&mut wrk)?;
        let [requests, bytes, failures, elapsed, p99]: [usize; 5] =
            serde_json::from_str(printed.lines().last().unwrap_or_default())?;
        ensure!(failures == 0, "failed {failures} of {requests} requests under load");
        check_volume(bytes, requests, self.answer_size)?;
        Ok(Round {
            requests,
            elapsed: Duration::from_micros(elapsed as u64),
            p99: Duration::from_micros(p99 as u64),
        })
    }
}
