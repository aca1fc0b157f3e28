//! stdio: a server that runs as a child process.

mod family;
mod stderr;

use std::{
    pin::pin,
    process::{ExitStatus, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::{process::Command, sync::Notify, task::JoinSet, time::timeout};

use self::{
    family::Family,
    stderr::{LineCallback, StderrTail},
};
use super::{
    Connector, Link, RequestHead,
    lines::{self, LineLink, Outbox},
};
use crate::{Client, ClientBuilder, Error, ErrorKind, lock, session::Router};

/// How long the last output of a child is awaited. Its pipes do not end with it when a process
/// that it started still holds them.
const LAST_OUTPUT_TIME: Duration = Duration::from_millis(250);

/// The builder's settings for child processes.
#[derive(Clone, Default)]
pub(crate) struct ProcessSettings {
    on_stderr: Option<LineCallback>,
}

impl ClientBuilder {
    /// Hears each line that a child writes to standard error, and each line on its standard output
    /// that is no message. Without this they go to `tracing` at the debug level.
    pub fn on_stderr(mut self, callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.process.on_stderr = Some(Arc::new(callback));
        self
    }

    /// Starts a server as a child process, and connects to it over stdio.
    ///
    /// The client takes over the command's three standard streams. If the child dies, the next
    /// call starts it again. It is ended, with all that it started, when the client is closed or
    /// dropped.
    pub async fn spawn(self, command: impl Into<Command>) -> Result<Client, Error> {
        let mut command = command.into();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let program = Program { command: Mutex::new(command), settings: self.process.clone() };
        self.start(vec![Box::new(program)]).await
    }
}

struct Program {
    command: Mutex<Command>,
    settings: ProcessSettings,
}

impl Program {
    fn start(&self, router: Arc<Router>) -> Result<ChildLink, Error> {
        let mut command = lock(&self.command);
        let name = command.as_std().get_program().display().to_string();
        let family = Family::start(&mut command, router.limits().close_time).map_err(|cause| {
            Error::new(ErrorKind::Connect, format!("cannot start `{name}`")).with_source(cause)
        })?;
        let outbox = Arc::new(Outbox::default());
        let stderr = Arc::new(StderrTail::new(self.settings.on_stderr.clone()));
        let work = supervise(family, name, outbox.clone(), stderr.clone(), router.clone());
        Ok(ChildLink { lines: LineLink::spawn(outbox, router, work), stderr })
    }
}

impl Connector for Program {
    fn open(&self, router: Arc<Router>) -> BoxFuture<'_, Result<Arc<dyn Link>, Error>> {
        Box::pin(async {
            let link: Arc<dyn Link> = Arc::new(self.start(router)?);
            Ok(link)
        })
    }

    fn starts_process(&self) -> bool {
        true
    }
}

struct ChildLink {
    lines: LineLink,
    stderr: Arc<StderrTail>,
}

impl Link for ChildLink {
    fn request<'a>(
        &'a self,
        head: &'a RequestHead<'a>,
        body: Vec<u8>,
    ) -> BoxFuture<'a, Result<Option<Bytes>, Error>> {
        self.lines.request(head, body)
    }

    fn send(&self, body: Vec<u8>) -> BoxFuture<'_, Result<(), Error>> {
        self.lines.send(body)
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.lines.close()
    }

    fn stderr(&self) -> Option<String> {
        self.stderr.text()
    }
}

/// Carries messages for as long as the child lives and the client wants it, and then ends it.
async fn supervise(
    mut family: Family,
    name: String,
    outbox: Arc<Outbox>,
    tail: Arc<StderrTail>,
    router: Arc<Router>,
) {
    let stdin = family.child.stdin.take().expect("it is piped");
    let stdout = family.child.stdout.take().expect("it is piped");
    let stderr = family.child.stderr.take().expect("it is piped");

    // These have tasks of their own, so that a message wakes nothing that does not concern it.
    let mut tasks = JoinSet::new();
    let has_ended = Arc::new(Notify::new());
    tasks.spawn({
        let router = router.clone();
        let tail = tail.clone();
        let has_ended = has_ended.clone();
        async move {
            let _ = lines::read_from(stdout, &router, |text| tail.add_stray_output(text)).await;
            has_ended.notify_one();
        }
    });
    tasks.spawn({
        let outbox = outbox.clone();
        let has_ended = has_ended.clone();
        async move {
            let _ = outbox.write_to(stdin).await;
            has_ended.notify_one();
        }
    });
    let stderr_ended = Arc::new(Notify::new());
    tasks.spawn({
        let tail = tail.clone();
        let stderr_ended = stderr_ended.clone();
        async move {
            tail.read_from(stderr).await;
            stderr_ended.notify_one();
        }
    });

    tokio::select! {
        _ = family.child.wait() => {}
        () = has_ended.notified() => {}
        _ = router.disconnected() => {}
    }
    outbox.close();

    // Calls hear of the end as soon as it can be described. A stubborn child is ended after that.
    let mut ending = pin!(family.end(stderr_ended.notified()));
    let exit = timeout(LAST_OUTPUT_TIME, &mut ending).await;
    if exit.is_ok() {
        await_last_output(&mut tasks).await;
    }
    router.disconnect(
        describe_end(&name, exit.as_ref().ok().copied().flatten()).with_stderr(tail.text()),
    );
    if exit.is_err() {
        ending.await;
        await_last_output(&mut tasks).await;
    }
}

async fn await_last_output(tasks: &mut JoinSet<()>) {
    let all_output = async { while tasks.join_next().await.is_some() {} };
    let _ = timeout(LAST_OUTPUT_TIME, all_output).await;
}

fn describe_end(name: &str, status: Option<ExitStatus>) -> Error {
    let message = match status {
        Some(status) => format!("the server `{name}` ended ({status})"),
        None => format!("the server `{name}` closed its standard input or output"),
    };
    Error::new(ErrorKind::Disconnected, message)
}
