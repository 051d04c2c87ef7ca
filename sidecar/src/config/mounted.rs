//! Configuration from the volumes that the operator mounts.

use std::{collections::BTreeSet, io::ErrorKind, path::PathBuf};

use outrigger_catalog::{
    manifest::{Reference, ReferenceKind},
    mounts::Mounts,
    problem::Problem,
};
use outrigger_crds::handoff::{CONFIG_DIR, CONFIG_KEY, CONFIG_MAPS_DIR, Handoff, SECRETS_DIR};

use super::{Source, problem_in, read_file};

pub struct Mounted {
    root: PathBuf,
    /// The kubelet updates a volume by swapping a link in it, which changes the directory.
    volumes: BTreeSet<PathBuf>,
}

impl Mounted {
    pub fn new(root: PathBuf) -> Self {
        Self { root, volumes: BTreeSet::new() }
    }

    fn handoff_path(&self) -> PathBuf {
        self.root.join(CONFIG_DIR).join(CONFIG_KEY)
    }
}

impl Source for Mounted {
    fn read(&mut self) -> (Option<Handoff>, Vec<Problem>) {
        let path = self.handoff_path();
        match read_file(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
            Ok(handoff) => (Some(handoff), Vec::new()),
            Err(error) => (None, vec![problem_in(&path, error)]),
        }
    }

    fn mounts(&mut self, _: &str, references: &[Reference]) -> (Mounts, Vec<Problem>) {
        let (mut mounts, mut problems) = (Mounts::default(), Vec::new());
        self.volumes.clear();
        for reference in references {
            let kind = match reference.kind {
                ReferenceKind::Secret => SECRETS_DIR,
                ReferenceKind::ConfigMap => CONFIG_MAPS_DIR,
            };
            let volume = self.root.join(kind).join(&reference.name);
            match read_file(&volume.join(&reference.key)) {
                Ok(bytes) => mounts.insert(reference, bytes),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    problems.push(Problem { path: reference.path.clone(), message: error.to_string() })
                }
            }
            self.volumes.insert(volume);
        }
        (mounts, problems)
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.volumes.iter().cloned().chain([self.handoff_path()]).collect()
    }

    /// A pod can outlive its connection, as in a StatefulSet that updates OnDelete.
    fn is_withdrawn(&self) -> bool {
        !self.handoff_path().exists()
    }
}
