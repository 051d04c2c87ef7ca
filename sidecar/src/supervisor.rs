//! Keeps the container running when the server crashes.
//!
//! Kubernetes takes a pod out of its Services while any container is down, and restarts containers with a
//! growing backoff. So in a pod the first process only runs the server as its child, and restarts it.

mod hook;

use std::{
    env, io,
    os::unix::process::CommandExt,
    process::{self, Command, ExitCode},
    time::Duration,
};

use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getppid, kill_process, wait};
use tokio::{
    signal::unix::{self, SignalKind, signal},
    time::{Instant, sleep},
};

use self::hook::Hook;
pub use self::hook::announce;

/// The environment variable that gives the server its supervisor's process ID.
const SUPERVISOR: &str = "OUTRIGGER_SUPERVISOR";
const FIRST_PAUSE: Duration = Duration::from_millis(10);
/// Short enough that MCP is back within a second, and long enough that a crash loop does not spin.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// A server that ran this long before it crashed is restarted with no backoff.
const STEADY: Duration = Duration::from_secs(1);

/// Runs this same command line as a child process until told to stop. In the child, this function calls
/// `serve`, which listens on `port`.
pub fn supervise(port: u16, serve: impl FnOnce() -> ExitCode) -> ExitCode {
    let outcome = match env::var(SUPERVISOR) {
        Ok(supervisor) => end_with(&supervisor).map(|()| serve()),
        Err(_) => {
            tracing_subscriber::fmt().with_target(false).with_writer(io::stderr).init();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.and_then(|runtime| runtime.block_on(keep_running(port)))
        }
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: cannot supervise the server: {error}");
        ExitCode::FAILURE
    })
}

/// Makes the server die with its supervisor. An orphan would keep the ports from the next server.
fn end_with(supervisor: &str) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    let is_parent = Pid::as_raw(getppid()).to_string() == supervisor;
    if is_parent { Ok(()) } else { Err(io::Error::other(format!("{SUPERVISOR} is not the parent process"))) }
}

async fn keep_running(port: u16) -> io::Result<ExitCode> {
    // PID 1 adopts orphans anyway, but this process is not PID 1 if the pod shares its process namespace.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let mut stops = StopSignals::listen()?;
    let mut children = signal(SignalKind::child())?;
    let (hook, mut pause) = (Hook::listen(port), Duration::ZERO);
    loop {
        let began = Instant::now();
        match start() {
            Ok(server) => match watch(server, &mut stops, &hook, &mut children).await {
                Ending::Stopped(status) => return Ok(exit_code(status)),
                Ending::Drained => break,
                Ending::Crashed(status) => tracing::error!("the server {}; restarting it", describe(status)),
            },
            Err(error) => tracing::error!("cannot start the server, and will keep trying: {error}"),
        }
        pause = next_pause(pause, began.elapsed());
        tokio::select! {
            () = sleep(pause) => {}
            () = stops.next() => return Ok(ExitCode::SUCCESS),
            () = hook.has_run() => break,
        }
    }
    // Wait for the stop signal: exiting now would make the pod unready while the application drains.
    stops.next().await;
    Ok(ExitCode::SUCCESS)
}

fn start() -> io::Result<Pid> {
    let mut server = Command::new(env::current_exe()?);
    server.args(env::args_os().skip(1)).env(SUPERVISOR, process::id().to_string());
    // In its own process group, the server gets Ctrl-C only once. A second signal would abort its drain.
    server.process_group(0).spawn().map(|child| Pid::from_child(&child))
}

enum Ending {
    Stopped(WaitStatus),
    /// The server exited after the preStop hook ran.
    Drained,
    Crashed(WaitStatus),
}

/// Forwards stop signals and the preStop hook to the server, and reaps children, until the server exits.
async fn watch(server: Pid, stops: &mut StopSignals, hook: &Hook, children: &mut unix::Signal) -> Ending {
    let (mut is_stopping, mut is_ending) = (false, false);
    loop {
        while let Ok(Some((child, status))) = wait(WaitOptions::NOHANG) {
            if child == server {
                return match (is_stopping, is_ending) {
                    (true, _) => Ending::Stopped(status),
                    (false, true) => Ending::Drained,
                    (false, false) => Ending::Crashed(status),
                };
            }
        }
        tokio::select! {
            _ = children.recv() => {}
            () = stops.next() => {
                is_stopping = true;
                kill_process(server, Signal::TERM).ok();
            }
            () = hook.has_run() => {
                is_ending = true;
                kill_process(server, Signal::USR1).ok();
            }
        }
    }
}

/// The signals that ask a process to stop.
pub struct StopSignals {
    terminate: unix::Signal,
    interrupt: unix::Signal,
}

impl StopSignals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

fn next_pause(last: Duration, ran_for: Duration) -> Duration {
    if ran_for >= STEADY { Duration::ZERO } else { (last * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE) }
}

fn exit_code(status: WaitStatus) -> ExitCode {
    // A server that was killed before it installed its signal handlers had nothing to drain.
    let was_killed_by = |signal: Signal| status.terminating_signal() == Some(signal.as_raw());
    let had_nothing_to_drain = was_killed_by(Signal::TERM) || was_killed_by(Signal::USR1);
    let is_clean = had_nothing_to_drain || status.exit_status() == Some(0);
    if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn describe(status: WaitStatus) -> String {
    match status.terminating_signal() {
        Some(signal) => format!("was killed by signal {signal}"),
        None => format!("exited with code {}", status.exit_status().unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_longer_after_each_bad_start_but_never_a_second() {
        let next = |last: &Duration| Some(next_pause(*last, Duration::from_millis(5)));
        let pauses = std::iter::successors(Some(Duration::ZERO), next).map(|pause| pause.as_millis());
        assert_eq!(pauses.take(9).collect::<Vec<_>>(), [0, 10, 20, 40, 80, 160, 320, 500, 500]);
        assert_eq!(next_pause(LONGEST_PAUSE, STEADY), Duration::ZERO);
    }
}
