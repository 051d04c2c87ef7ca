//! Reads a connection's lock. One that cannot be read withholds every tool that it would have covered.

use std::sync::Arc;

use outrigger_catalog::locking;
use outrigger_crds::{KeyRef, report::Report};
use outrigger_lock::Lock;
use outrigger_spec::{Mounts, Problem};

/// What `spec.lockRef` leads to.
#[derive(Clone, Default)]
pub enum LockState {
    #[default]
    Unset,
    Missing(KeyRef),
    Invalid(Problem),
    Read(Arc<Lock>),
}

impl LockState {
    pub fn reread(&self, key: &KeyRef, mounts: &Mounts) -> Self {
        match (locking::read(key, mounts), self) {
            (None, _) => Self::Missing(key.clone()),
            (Some(Err(problem)), _) => Self::Invalid(problem),
            // The catalog shares the old copy, and a lock can be large.
            (Some(Ok(lock)), Self::Read(old)) if lock == **old => self.clone(),
            (Some(Ok(lock)), _) => Self::Read(lock.into()),
        }
    }

    /// The lock to serve by. If that is an empty one in place of the real one, `report` says why.
    pub(super) fn in_force(&self, report: &mut Report) -> Option<Arc<Lock>> {
        match self {
            Self::Unset => return None,
            Self::Read(lock) => return Some(lock.clone()),
            Self::Invalid(problem) => {
                report.problems.push(format!("{problem}; the upstream's tools are withheld"))
            }
            Self::Missing(KeyRef { name, key }) => {
                let why = format!(
                    "the lock is not in key {key} of ConfigMap {name}, so the upstream's tools are withheld"
                );
                report.waiting = Some(why);
            }
        }
        Some(Arc::default())
    }
}
