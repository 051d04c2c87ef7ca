//! Configuration from the volumes that the operator mounts.

use std::{
    collections::BTreeSet,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use outrigger_crds::handoff::{CONFIG_DIR, CONFIG_KEY, CONFIG_MAPS_DIR, Handoff, SECRETS_DIR};
use outrigger_formats::json;
use outrigger_spec::{
    Mounts, Problem,
    references::{Reference, ReferenceKind},
};

use super::source::{Source, problem_in, read_watched};

pub struct Mounted {
    root: PathBuf,
    /// The directories to watch. The kubelet updates a volume by swapping a symlink in its directory.
    volumes: BTreeSet<PathBuf>,
    /// The volumes that the handoff says to ignore.
    stale: Vec<PathBuf>,
    should_retry: bool,
}

impl Mounted {
    pub fn new(root: PathBuf) -> Self {
        Self { root, volumes: BTreeSet::new(), stale: Vec::new(), should_retry: false }
    }

    fn handoff_path(&self) -> PathBuf {
        self.root.join(CONFIG_DIR).join(CONFIG_KEY)
    }
}

/// The keys in a mounted volume. Directories are skipped, since they are the kubelet's own entries.
fn keys_in(volume: &Path, should_retry: &mut bool) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(volume);
    *should_retry |= entries.as_ref().is_err_and(|error| error.kind() != ErrorKind::NotFound);
    let files = entries.into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
    files.filter_map(|entry| entry.file_name().into_string().ok())
}

impl Source for Mounted {
    fn read(&mut self) -> (Vec<Handoff>, Vec<Problem>) {
        let path = self.handoff_path();
        self.should_retry = false;
        let read = read_watched(&path, &mut self.should_retry);
        match read.and_then(|bytes| Ok(json::parse::<Handoff>(&bytes)?)) {
            Ok(handoff) => {
                self.stale = handoff.stale_volumes.iter().map(|volume| self.root.join(volume)).collect();
                (vec![handoff], Vec::new())
            }
            Err(error) => (Vec::new(), vec![problem_in(&path, error)]),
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
            if self.stale.contains(&volume) {
                continue;
            }
            let mut keys = BTreeSet::from([reference.key.clone()]);
            if reference.needs_all_keys() {
                keys.extend(keys_in(&volume, &mut self.should_retry));
            }
            for key in keys {
                match read_watched(&volume.join(&key), &mut self.should_retry) {
                    Ok(bytes) => mounts.insert(&Reference { key, ..reference.clone() }, bytes),
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => {
                        problems.push(Problem { path: reference.path.clone(), message: error.to_string() })
                    }
                }
            }
            self.volumes.insert(volume);
        }
        (mounts, problems)
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.volumes.iter().cloned().chain([self.handoff_path()]).collect()
    }

    fn should_retry(&self) -> bool {
        self.should_retry
    }

    /// A pod can outlive its connection, as in a StatefulSet that updates OnDelete.
    fn is_withdrawn(&self) -> bool {
        !self.handoff_path().exists()
    }
}
