//! The trait for a source of configuration, and helpers that read its files.

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
};

use outrigger_crds::handoff::Handoff;
use outrigger_spec::{Mounts, Problem, references::Reference};

const MAX_FILE_BYTES: u64 = 32 << 20;

pub trait Source: Send + 'static {
    /// Reads the current connections, and returns them with any problems in reading them.
    fn read(&mut self) -> (Vec<Handoff>, Vec<Problem>);

    fn mounts(&mut self, namespace: &str, references: &[Reference]) -> (Mounts, Vec<Problem>);

    /// The paths to watch for changes to the connections or their mounts.
    fn paths(&self) -> Vec<PathBuf>;

    /// Whether the last read hit a transient error, which can clear without any file changing.
    fn should_retry(&self) -> bool;

    /// Whether the connection has been deleted, so that no earlier version may be served.
    fn is_withdrawn(&self) -> bool {
        false
    }
}

/// Reads a file, and sets `should_retry` on a system error, such as running out of file descriptors.
pub fn read_watched(path: &Path, should_retry: &mut bool) -> io::Result<Vec<u8>> {
    read_file(path).inspect_err(|error| {
        *should_retry |= !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::FileTooLarge)
    })
}

pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        let why = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(io::Error::new(ErrorKind::FileTooLarge, why));
    }
    Ok(bytes)
}

pub fn problem_in(path: &Path, error: impl std::fmt::Display) -> Problem {
    Problem { path: path.display().to_string(), message: error.to_string() }
}
