//! Reads a connection and its Secrets from disk, and decides what stands after a bad edit.
//!
//! The offer falls back to the last good one. Access never does: it comes from the newest text and
//! the newest Secrets, so a revoked key cannot live on.

mod files;
mod mounted;
mod watch;

use std::{path::PathBuf, sync::Arc};

use outrigger_catalog::{
    Catalog,
    access::Policy,
    manifest::{Connection, Reference},
    mounts::Mounts,
    problem::Problem,
};
use outrigger_crds::handoff::{ClusterIssuer, Handoff};

pub use self::{files::Files, mounted::Mounted, watch::watch};

/// Where configuration comes from.
pub trait Source: Send + 'static {
    /// The connection as it is written now, and what went wrong in reading it.
    fn read(&mut self) -> (Option<Handoff>, Vec<Problem>);

    fn mounts(&mut self, namespace: &str, references: &[Reference]) -> (Mounts, Vec<Problem>);

    /// The paths that change when any of the above would.
    fn paths(&self) -> Vec<PathBuf>;

    /// Whether the connection has been deleted, so that nothing read before may stand.
    fn is_withdrawn(&self) -> bool {
        false
    }
}

/// A connection whose offer compiled.
pub struct Valid {
    pub connection: Connection,
    pub catalog: Catalog,
}

#[derive(Clone, Default)]
pub struct Config {
    pub revision: String,
    /// As it was last written, valid or not.
    pub connection: Option<Connection>,
    /// The newest offer that compiled.
    pub valid: Option<Arc<Valid>>,
    /// Absent while `access` is invalid.
    pub policy: Option<Policy>,
    pub cluster_issuer: Option<ClusterIssuer>,
    pub mounts: Mounts,
    pub missing: Vec<Reference>,
    pub problems: Vec<Problem>,
}

impl Config {
    /// What `source` says now, given that it said `self` before.
    pub fn reread(&self, source: &mut dyn Source) -> Self {
        let (handoff, mut problems) = source.read();
        let mut next =
            if handoff.is_none() && source.is_withdrawn() { Self::default() } else { self.clone() };
        let mut last_good = None;
        if let Some(handoff) = handoff {
            next.connection = Some(Connection::read(&handoff.connection));
            (next.revision, next.cluster_issuer) = (handoff.revision, handoff.cluster_issuer);
            last_good = handoff.last_good;
        }
        let Some(connection) = &next.connection else { return Self { problems, ..next } };

        next.valid = match self.compile(connection) {
            Ok(valid) => Some(valid),
            Err(found) => {
                problems.extend(found);
                last_good.and_then(|object| self.compile(&Connection::read(&object)).ok()).or(next.valid)
            }
        };
        next.policy = connection.policy().map_err(|found| problems.extend(found)).ok();

        let mut wanted = connection.references();
        wanted.retain(|reference| reference.problem().is_none());
        let own = wanted.len();
        wanted.extend(next.valid.iter().flat_map(|valid| valid.connection.references()));
        let (mounts, mut unreadable) = source.mounts(&connection.namespace, &wanted);
        unreadable.retain(|problem| wanted[..own].iter().any(|reference| reference.path == problem.path));
        for problem in unreadable {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        let missing = wanted.into_iter().take(own).filter(|reference| !mounts.has(reference)).collect();
        Self { mounts, missing, problems, ..next }
    }

    fn compile(&self, connection: &Connection) -> Result<Arc<Valid>, Vec<Problem>> {
        match &self.valid {
            Some(valid) if valid.connection.offers_the_same_as(connection) => Ok(valid.clone()),
            _ => Ok(Arc::new(Valid { catalog: connection.catalog()?, connection: connection.clone() })),
        }
    }
}

/// Reads a file of at most `MAX_FILE_BYTES`.
fn read_file(path: &std::path::Path) -> std::io::Result<Vec<u8>> {
    use std::io::{Error, Read};
    const MAX_FILE_BYTES: u64 = 32 << 20;

    let mut bytes = Vec::new();
    if std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(Error::other(format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

fn problem_in(path: &std::path::Path, error: impl std::fmt::Display) -> Problem {
    Problem { path: path.display().to_string(), message: error.to_string() }
}
