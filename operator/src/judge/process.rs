//! A worker, as the operator sees it.

use std::{
    env, io,
    os::unix::process::ExitStatusExt,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use outrigger_jq::COMPILER_STACKS;
use rustix::process::Signal;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    time::timeout,
};

use super::{Limits, worker::Request};
use crate::decide::{CheckedSpec, Validation};

const MAX_VERDICT: u64 = 128 * 1024;
/// The limit is on CPU time, so that a busy node makes no spec invalid. This is for a worker that is stuck.
const WALL_TIME_PER_CPU_SECOND: Duration = Duration::from_secs(20);
/// Rust's exit code after a panic.
const PANICKED: i32 = 101;

#[derive(Debug, PartialEq)]
pub enum Failure {
    Time,
    Memory,
    /// The worker panicked, or its verdict is too large to keep.
    Unfit,
    /// Not the spec's fault, so it is judged again later.
    Unavailable(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// Killed when it is dropped.
pub struct Process {
    child: Child,
    requests: ChildStdin,
    verdicts: BufReader<ChildStdout>,
    deadline: Duration,
}

impl Process {
    pub fn start(Limits { heap_mib, cpu_seconds }: Limits) -> Result<Self, Failure> {
        let mut child = Command::new(env::current_exe()?)
            .args(["judge-worker".into(), heap_mib.to_string(), cpu_seconds.to_string()])
            .env_clear()
            .env("GLIBC_TUNABLES", format!("glibc.pthread.stack_cache_size={}", 2 * COMPILER_STACKS[1]))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, verdicts) = pipes.ok_or(io::Error::from(io::ErrorKind::BrokenPipe))?;
        let deadline = WALL_TIME_PER_CPU_SECOND * cpu_seconds;
        Ok(Self { child, requests, verdicts: BufReader::new(verdicts), deadline })
    }

    pub async fn examine(&mut self, document: &str, validation: Validation) -> Result<CheckedSpec, Failure> {
        let deadline = self.deadline;
        let verdict = async {
            match self.exchange(Request { validation, document: document.into() }).await {
                Ok(line) if line.ends_with(b"\n") => {
                    serde_json::from_slice(&line).map_err(|_| Failure::Unfit)
                }
                Ok(line) if line.len() as u64 == MAX_VERDICT => Err(Failure::Unfit),
                _ => Err(cause_of(self.child.wait().await?)),
            }
        };
        timeout(deadline, verdict)
            .await
            .map_err(|_| Failure::Unavailable(format!("no verdict in {deadline:?}")))?
    }

    async fn exchange(&mut self, request: Request) -> io::Result<Vec<u8>> {
        let mut line = serde_json::to_vec(&request)?;
        line.push(b'\n');
        self.requests.write_all(&line).await?;
        line.clear();
        (&mut self.verdicts).take(MAX_VERDICT).read_until(b'\n', &mut line).await?;
        Ok(line)
    }
}

fn cause_of(status: ExitStatus) -> Failure {
    match status.signal().and_then(Signal::from_named_raw) {
        Some(Signal::XCPU) => Failure::Time,
        // Rust aborts when it is refused memory or overflows its stack.
        Some(Signal::ABORT | Signal::SEGV) => Failure::Memory,
        _ if status.code() == Some(PANICKED) => Failure::Unfit,
        _ => Failure::Unavailable(format!("a worker ended with {status}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blames_the_spec_only_for_the_limits_that_it_hit() {
        let after = |signal: Signal| cause_of(ExitStatus::from_raw(signal.as_raw()));
        assert_eq!((after(Signal::XCPU), after(Signal::ABORT)), (Failure::Time, Failure::Memory));
        assert!(matches!(after(Signal::KILL), Failure::Unavailable(_)));
    }
}
