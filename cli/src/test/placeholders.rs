//! Lets a test run without the upstream's Secrets.

use std::path::PathBuf;

use outrigger_crds::handoff::Handoff;
use outrigger_sidecar::workbench::{Files, Source};
use outrigger_spec::{
    Mounts, Problem,
    references::{Reference, ReferenceKind},
};

/// Replaces every upstream Secret with a placeholder, so that results do not depend on the real Secrets.
pub struct Placeholders(pub Files);

impl Source for Placeholders {
    fn read(&mut self) -> (Vec<Handoff>, Vec<Problem>) {
        self.0.read()
    }

    fn mounts(&mut self, namespace: &str, references: &[Reference]) -> (Mounts, Vec<Problem>) {
        let (mut mounts, problems) = self.0.mounts(namespace, references);
        let is_upstreams = |it: &&Reference| {
            it.kind == ReferenceKind::Secret
                && ["spec.upstream", "spec.wsdl"].iter().any(|field| it.path.starts_with(field))
        };
        for reference in references.iter().filter(is_upstreams) {
            mounts.insert(reference, format!("placeholder-for-{}-{}", reference.name, reference.key).into());
        }
        (mounts, problems)
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.0.paths()
    }

    fn should_retry(&self) -> bool {
        false
    }
}
