//! Joins a catalog to its lock: what there is to lock, and which parts of the manifest a change affects.

use outrigger_crds::{KeyRef, McpConnectionSpec, Protocol};
use outrigger_import as import;
use outrigger_lock::{Admission, Lock, Side, Survey};
use outrigger_policy::Policy;
use outrigger_spec::{Mounts, Problem};

use crate::Catalog;

/// Whether the upstream can change the connection's tools.
pub fn applies_to(spec: &McpConnectionSpec) -> bool {
    spec.upstream.protocol == Protocol::Mcp || import::settings(spec).is_some()
}

/// The lock in `key`, unless that is not mounted.
pub fn read(key: &KeyRef, mounts: &Mounts) -> Option<Result<Lock, Problem>> {
    let invalid = |error| Problem { path: "spec.lockRef".into(), message: format!("{error}") };
    Some(Lock::read(mounts.config(key)?).map_err(invalid))
}

/// The paths at which the rules of `policy` name a field of `tool`.
pub fn rules_naming(policy: &Policy, tool: &str, side: Side, field: &str) -> Vec<String> {
    match side {
        Side::Arguments => policy.rules.naming_argument(tool, field),
        Side::Answer => policy.rules.naming_field(tool, field),
    }
}

impl Catalog {
    /// How the imported tools compare with the lock. Absent until the document has been read.
    pub fn survey(&self) -> Option<&Survey> {
        self.surveyed.as_ref().map(|(_, survey)| &**survey)
    }

    /// What the imported document offers, as a lock.
    pub fn offer(&self) -> Result<Lock, import::Error> {
        let mut lock = Lock::default();
        if let Some((document, _)) = &self.surveyed {
            self.importing(document, &mut |name, entry| {
                lock.insert(name, entry);
                Admission::AsOffered
            })?;
        }
        Ok(lock)
    }

    /// The expressions and rules that name a field of `tool`.
    pub fn naming(&self, policy: &Policy, tool: &str, side: Side, field: &str) -> Vec<String> {
        let shaped = self.tools.get(tool).filter(|_| side == Side::Answer);
        let expressions = shaped.into_iter().flat_map(|tool| tool.operation.plan.naming(field));
        let expressions = expressions.map(|expression| format!("its {}", expression.name()));
        expressions.chain(rules_naming(policy, tool, side, field)).collect()
    }

    /// The warnings that name each imported tool that differs from the lock.
    pub fn lock_warnings(&self, policy: &Policy) -> Vec<String> {
        let readers = |tool: &str, side, field: &str| self.naming(policy, tool, side, field);
        self.survey().map(|survey| survey.warnings(&readers)).unwrap_or_default()
    }
}
