//! Three replicas and their Redis, behind nginx with the configuration from the docs.

use std::fs;
use std::net::SocketAddr;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::directory;
use super::fixture::{self, Fixture};
use crate::process::{Running, free_address, workspace_root};

pub struct Cluster {
    /// Where nginx listens.
    pub address: SocketAddr,
    pub replicas: Vec<Fixture>,
    pub redis: Option<Running>,
    redis_address: SocketAddr,
    _nginx: Running,
}

impl Cluster {
    pub fn start() -> Result<Self> {
        let redis_address = free_address()?;
        let redis = Some(redis(redis_address)?);
        let replicas = (0..3).map(|_| replica(free_address()?, redis_address));
        let replicas = replicas.collect::<Result<Vec<_>>>()?;
        let address = free_address()?;
        Ok(Self { _nginx: nginx(address, &replicas)?, address, replicas, redis, redis_address })
    }

    pub fn restart_replica(&mut self, at: usize) -> Result<()> {
        self.replicas[at].terminate()?;
        self.replicas[at] = replica(self.replicas[at].address, self.redis_address)?;
        Ok(())
    }

    pub fn restart_redis(&mut self) -> Result<()> {
        self.redis = Some(redis(self.redis_address)?);
        Ok(())
    }
}

fn replica(address: SocketAddr, redis: SocketAddr) -> Result<Fixture> {
    let mut command = fixture::command(&address.to_string(), &[])?;
    command.env("MCP_SECRET", "the secret of the stress test");
    Fixture::spawn(command.env("MCP_REDIS_URL", format!("redis://{redis}")), address)
}

fn redis(address: SocketAddr) -> Result<Running> {
    let mut command = Command::new("redis-server");
    command.args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""]);
    let mut redis = Running::spawn(command.current_dir(directory()).stdout(Stdio::null()))?;
    redis.wait_for_port(address)?;
    Ok(redis)
}

fn nginx(address: SocketAddr, replicas: &[Fixture]) -> Result<Running> {
    let mut site = fs::read_to_string(workspace_root().join("docs/nginx.conf"))?;
    let upstreams = (1..).zip(replicas);
    let upstreams = upstreams.map(|(at, to)| (format!("10.0.0.{at}:8931"), to.address.to_string()));
    for (written, real) in upstreams.chain([("listen 80".into(), format!("listen {address}"))]) {
        ensure!(site.contains(&written), "docs/nginx.conf has no `{written}`");
        site = site.replace(&written, &real);
    }
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let temporary = temporary.map(|kind| format!("{kind}_temp_path nginx-{kind};\n")).concat();
    // One process, which leaves no worker behind when it is killed.
    let main = "daemon off;\nmaster_process off;\npid nginx.pid;\nevents {}\n";
    let whole = format!("{main}http {{\naccess_log off;\n{temporary}{site}}}\n");
    fs::write(directory().join("nginx.conf"), whole)?;

    let mut command = Command::new("nginx");
    command.arg("-p").arg(directory()).args(["-c", "nginx.conf", "-e", "nginx.log"]);
    let mut nginx = Running::spawn(&mut command)?;
    nginx.wait_for_port(address)?;
    Ok(nginx)
}
