//! A child with all that it starts, and how they are ended.
//!
//! Launchers such as `npx`, `uvx` and shell scripts run the real server as a child of their own.
//! On Unix the child therefore gets a process group, and signals go to the whole group.

use std::{io, process::ExitStatus, time::Duration};

use tokio::{
    process::{Child, Command},
    time::timeout,
};

use self::group::Group;

/// A child and its descendants. Dropping it kills them.
pub(super) struct Family {
    pub child: Child,
    group: Group,
    grace: Duration,
}

impl Family {
    /// Starts the command. It will get `grace` to exit at each step of [`end`](Self::end).
    pub fn start(command: &mut Command, grace: Duration) -> io::Result<Self> {
        let (child, group) = Group::start(command.kill_on_drop(true), grace)?;
        Ok(Self { child, group, grace })
    }

    /// Waits for a child whose input has ended, then asks it to exit, and then kills it.
    ///
    /// A launcher exits at once when it is asked to. The server behind it is at work for as long as
    /// it holds the pipes, which is until `output_ended`.
    pub async fn end(mut self, output_ended: impl Future<Output = ()>) -> Option<ExitStatus> {
        if let Ok(status) = timeout(self.grace, self.child.wait()).await {
            return status.ok();
        }
        self.group.terminate();
        let all_ended = async { tokio::join!(self.child.wait(), output_ended) };
        if let Ok((status, ())) = timeout(self.grace, all_ended).await {
            return status.ok();
        }
        // It fails only for a child that has exited.
        let _ = self.child.start_kill();
        timeout(self.grace, self.child.wait()).await.ok()?.ok()
    }
}

#[cfg(unix)]
mod group {
    use std::{io, process::Stdio, time::Duration};

    use rustix::process::{Pid, Signal, kill_process_group};
    use tokio::process::{Child, Command};

    /// Ends its own process group once its input ends, which happens when this process is gone.
    /// No destructor runs after a signal, an abort or `process::exit`, so only another process
    /// can see to that.
    const WATCHDOG: &str =
        r#"trap '' TERM HUP; read -r _; sleep "$1"; kill -TERM 0; sleep "$1"; kill -KILL 0"#;

    pub struct Group {
        id: Option<Pid>,
        /// It leads the group, and so keeps the id from being given to another.
        _watchdog: Option<Child>,
    }

    impl Group {
        pub fn start(command: &mut Command, grace: Duration) -> io::Result<(Child, Self)> {
            // A container may have no shell. There the child leads the group itself.
            let watchdog = start_watchdog(grace).ok();
            let leader = watchdog.as_ref().and_then(process_id);
            let child = command.process_group(Pid::as_raw(leader)).spawn()?;
            let id = leader.or_else(|| process_id(&child));
            Ok((child, Self { id, _watchdog: watchdog }))
        }

        pub fn terminate(&self) {
            self.signal(Signal::TERM);
        }

        fn signal(&self, signal: Signal) {
            if let Some(id) = self.id {
                // It fails only when nobody is left.
                let _ = kill_process_group(id, signal);
            }
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            self.signal(Signal::KILL);
        }
    }

    fn start_watchdog(grace: Duration) -> io::Result<Child> {
        let seconds = grace.as_secs().max(1).to_string();
        Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "mcp-client-watchdog", &seconds])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
    }

    fn process_id(child: &Child) -> Option<Pid> {
        Pid::from_raw(child.id()?.try_into().ok()?)
    }
}

#[cfg(not(unix))]
mod group {
    use std::{io, time::Duration};

    use tokio::process::{Child, Command};

    /// Only the child itself can be ended here, and only by force.
    pub struct Group;

    impl Group {
        pub fn start(command: &mut Command, _grace: Duration) -> io::Result<(Child, Self)> {
            Ok((command.spawn()?, Self))
        }

        pub fn terminate(&self) {}
    }
}
