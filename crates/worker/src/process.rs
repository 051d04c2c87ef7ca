//! One worker, as its parent sees it.

use std::{
    env, io,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::Signal;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
};

use crate::Meter;

/// Rust's exit code after a panic.
const PANICKED: i32 = 101;
/// The size of a pipe, so that one read can drain it.
const BUFFER: usize = 64 * 1024;

/// How to start a worker, and what its answers may take.
pub struct Program {
    /// The name that `ps` shows, and then the arguments.
    pub arguments: Vec<String>,
    /// A worker inherits no variables, since they may hold credentials.
    pub environment: Vec<(&'static str, String)>,
    pub deadline: Duration,
    pub max_answer_bytes: u64,
}

/// Why a worker gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("a worker gave no answer in {0:?}")]
    Deadline(Duration),
    #[error("a worker ran out of CPU time")]
    OutOfCpu,
    #[error("a worker ran out of memory or stack")]
    OutOfMemory,
    #[error("a worker panicked")]
    Panicked,
    #[error("a worker's answer is too long")]
    AnswerTooLong,
    /// None of its own limits ended it. The cause may be the kernel's OOM killer.
    #[error("a worker ended with {0}")]
    Ended(ExitStatus),
    #[error("no worker starts: {0}")]
    NotStarted(io::Error),
    #[error("a worker was lost: {0}")]
    Lost(io::Error),
}

impl Failure {
    /// Whether the worker ran out of a resource. In a pod, the OOM killer may get there before its own limit.
    pub fn is_exhaustion(&self) -> bool {
        match self {
            Self::Ended(status) => status.signal().is_some(),
            other => matches!(other, Self::OutOfMemory | Self::OutOfCpu),
        }
    }
}

/// Killed when it is dropped.
pub(crate) struct Process {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Process {
    pub fn start(program: &Program) -> io::Result<Self> {
        let (name, arguments) = program.arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut child = Command::new(own_binary()?)
            .arg0(name)
            .args(arguments)
            .env_clear()
            .envs(program.environment.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            // Ctrl-C is for the parent, which still needs its workers while it drains.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let (requests, answers) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, requests, answers: BufReader::with_capacity(BUFFER, answers) })
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn meter(&self) -> Meter {
        Meter { process: self.child.id() }
    }

    /// The line that the worker answers with, less its line break.
    pub async fn ask(&mut self, request: &[u8], max_bytes: u64) -> Result<String, Failure> {
        let mut line = Vec::new();
        // A pipe fails only when the worker has ended, and its exit status says why.
        if self.requests.write_all(request).await.is_ok() {
            (&mut self.answers).take(max_bytes).read_until(b'\n', &mut line).await.ok();
        }
        match line.pop_if(|byte| *byte == b'\n') {
            Some(_) => String::from_utf8(line).map_err(|error| Failure::Lost(io::Error::other(error))),
            None if line.len() as u64 == max_bytes => Err(Failure::AnswerTooLong),
            None => Err(self.child.wait().await.map_or_else(Failure::Lost, cause_of)),
        }
    }
}

fn cause_of(status: ExitStatus) -> Failure {
    match status.signal().and_then(Signal::from_named_raw) {
        Some(Signal::XCPU) => Failure::OutOfCpu,
        // Rust aborts when it is refused memory or overflows its stack.
        Some(Signal::ABORT | Signal::SEGV) => Failure::OutOfMemory,
        _ if status.code() == Some(PANICKED) => Failure::Panicked,
        _ => Failure::Ended(status),
    }
}

/// On Linux, this name still works after an upgrade has replaced the file.
fn own_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { env::current_exe() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blames_a_limit_only_if_the_worker_hit_it() {
        let after = |signal: Signal| cause_of(ExitStatus::from_raw(signal.as_raw()));
        assert!(matches!(after(Signal::XCPU), Failure::OutOfCpu));
        assert!(matches!(after(Signal::ABORT), Failure::OutOfMemory));
        assert!(matches!(after(Signal::KILL), Failure::Ended(_)));
    }
}
