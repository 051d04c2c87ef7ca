use std::{
    io::{BufRead, BufReader, Read},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::Arc,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{Client, KEY, PATIENCE, Upstream, eventually, http, manifest};

const ANY_PORT: &str = "127.0.0.1:0";

/// A running `outrigger serve`. It dereferences to a [`Client`] that holds [`KEY`].
pub struct Sidecar {
    /// `http://127.0.0.1:{port}`.
    pub origin: String,
    pub admin: String,
    pub file: PathBuf,
    pub process: Child,
    client: Client,
    stdout: Arc<Mutex<String>>,
    stderr: Arc<Mutex<String>>,
    _directory: TempDir,
}

pub fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_outrigger"))
}

/// Runs `outrigger VERB -f MANIFEST REST...`, and gives its exit code, stdout and stderr.
pub async fn run(verb: &str, manifest: impl AsRef<[u8]>, rest: &[&str]) -> (i32, String, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, manifest).unwrap();
    let mut command = tokio::process::Command::from(command());
    let output = command.args([verb, "-f"]).arg(file.path()).args(rest).kill_on_drop(true).output();
    let output = tokio::time::timeout(5 * PATIENCE, output).await.expect("the command to end").unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

impl Sidecar {
    /// Serves [`manifest`] of `spec` in front of `upstream`, and insists that it is valid.
    pub async fn start(upstream: &Upstream, spec: &str) -> Self {
        let sidecar = Self::serve(&manifest(&upstream.url, spec)).await;
        assert!(!sidecar.log().contains("ERROR"), "{}", sidecar.log());
        sidecar
    }

    pub async fn serve(manifest: &str) -> Self {
        Self::serve_with(manifest, |_| ()).await
    }

    /// `adjust` may set the environment, or take stdout for itself.
    pub async fn serve_with(manifest: &str, adjust: impl FnOnce(&mut Command)) -> Self {
        let directory = TempDir::new().unwrap();
        let file = directory.path().join("connection.yaml");
        std::fs::write(&file, manifest).unwrap();
        let mut command = command();
        command.args(["serve", "-f"]).arg(&file).args(["--listen", ANY_PORT]).stdout(Stdio::piped());
        adjust(&mut command);
        Self::spawn(command, file, directory).await
    }

    /// Serves a directory of `files` as a pod's sidecar would.
    pub async fn mounted(files: &[(&str, String)]) -> Self {
        Self::mounted_on(ANY_PORT, files).await
    }

    pub async fn mounted_on(address: &str, files: &[(&str, String)]) -> Self {
        let directory = TempDir::new().unwrap();
        for (path, content) in files {
            let path = directory.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        let mut command = command();
        command
            .args(["serve", "--mounted"])
            .arg(directory.path())
            .args(["--listen", address, "--admin-listen", ANY_PORT])
            .stdout(Stdio::piped());
        Self::spawn(command, directory.path().join("config/config.json"), directory).await
    }

    async fn spawn(mut command: Command, file: PathBuf, directory: TempDir) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (collect(process.stdout.take()), collect(process.stderr.take()));
        let address = |before: &str, after: &str| {
            Some(stderr.lock().split_once(before)?.1.split_once(after)?.0.to_owned())
        };
        let admin = eventually("the sidecar to listen", async || {
            assert_eq!(process.try_wait().unwrap(), None, "{}", stderr.lock());
            address("serving status at ", "/status")
        });
        let (admin, origin) = (admin.await, address("serving MCP at ", "/mcp").unwrap());
        let client = Client::new(&format!("{origin}/mcp")).bearer(KEY);
        Self { origin, admin, file, process, client, stdout, stderr, _directory: directory }
    }

    pub fn anonymous(&self) -> Client {
        Client::new(&format!("{}/mcp", self.origin))
    }

    pub fn bearer(&self, credential: &str) -> Client {
        self.anonymous().bearer(credential)
    }

    /// Saves the file anew, and waits until the sidecar has read it.
    pub async fn rewrite(&self, content: &str) {
        let reloads = || {
            let endings = ["configuration loaded", "serving what last worked", "no valid configuration"];
            self.log().lines().filter(|line| endings.iter().any(|ending| line.contains(ending))).count()
        };
        let (before, draft) = (reloads(), self.file.with_extension("new"));
        std::fs::write(&draft, content).unwrap();
        std::fs::rename(draft, &self.file).unwrap();
        eventually("a reload", async || (reloads() > before).then_some(())).await;
    }

    pub async fn status(&self) -> Value {
        http("GET", &format!("{}/status", self.admin), &[], "").await.json()
    }

    pub async fn metrics(&self) -> String {
        http("GET", &format!("{}/metrics", self.admin), &[], "").await.body
    }

    pub fn log(&self) -> String {
        self.stderr.lock().clone()
    }

    /// Waits for `words` to reach the log, which is written in the background.
    pub async fn logs(&self, words: &str) {
        eventually(words, async || self.log().contains(words).then_some(())).await;
    }

    /// The audit log, once it has at least `count` lines.
    pub async fn audit(&self, count: usize) -> Vec<Value> {
        let lines = || self.stdout.lock().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        eventually("audit lines", async || Some(lines()).filter(|lines: &Vec<_>| lines.len() >= count)).await
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
    }

    pub async fn exited(&mut self) -> ExitStatus {
        eventually("the sidecar to exit", async || self.process.try_wait().unwrap()).await
    }
}

impl std::ops::Deref for Sidecar {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
        if std::thread::panicking() {
            eprintln!("the sidecar's log:\n{}", self.log());
        } else {
            assert!(!self.log().contains("panicked"), "{}", self.log());
        }
    }
}

fn collect(stream: Option<impl Read + Send + 'static>) -> Arc<Mutex<String>> {
    let text = Arc::<Mutex<String>>::default();
    let sink = text.clone();
    std::thread::spawn(move || {
        for line in stream.into_iter().flat_map(|stream| BufReader::new(stream).lines()).map_while(Result::ok)
        {
            *sink.lock() += &(line + "\n");
        }
    });
    text
}
