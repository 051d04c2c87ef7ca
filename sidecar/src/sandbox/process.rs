//! A worker, as its parent sees it.

use std::{env, io, os::unix::process::ExitStatusExt, path::PathBuf, process::Stdio};

use outrigger_jq::Error;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
};

use super::wire::{self, Answer, Setup};

/// Killed when it is dropped.
pub(super) struct Process {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    /// Goes out ahead of the first request.
    setup: Option<Setup>,
}

impl Process {
    pub fn start(heap: u64) -> io::Result<Self> {
        let mut child = Command::new(own_binary()?)
            .arg0("outrigger")
            .arg("expression-worker")
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            // Ctrl-C is for the parent, which still needs its workers while it drains.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let (requests, answers) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            child,
            requests,
            answers: BufReader::with_capacity(wire::BUFFER, answers),
            setup: Some(Setup { parent: std::process::id(), heap }),
        })
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// The worker's answer, or how it died.
    pub async fn ask(&mut self, request: &[u8]) -> Result<Answer, Error> {
        if let Ok(answer) = self.exchange(request).await {
            return Ok(answer);
        }
        Err(match self.child.wait().await {
            // Rust aborts when it is refused memory or overflows its stack.
            Ok(status) if status.signal().is_some() => Error::Exhausted,
            Ok(status) => Error::Unavailable(format!("a worker ended with {status}")),
            Err(error) => Error::Unavailable(format!("a worker was lost: {error}")),
        })
    }

    async fn exchange(&mut self, request: &[u8]) -> io::Result<Answer> {
        if let Some(setup) = self.setup.take() {
            self.requests.write_all(&wire::line(&setup)).await?;
        }
        self.requests.write_all(request).await?;
        let mut line = String::new();
        self.answers.read_line(&mut line).await?;
        wire::parse_answer(&line)
    }
}

/// On Linux, this name still works after the file has been replaced by an upgrade.
fn own_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { env::current_exe() }
}
