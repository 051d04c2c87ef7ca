//! Reads a connection and its Secrets from disk, and decides what is served after an invalid edit.
//!
//! The catalog falls back to the last valid version, minus whatever the edit removes. Access never falls
//! back: it comes from the newest manifest and the newest Secrets, so a revoked key stops working.

use std::sync::Arc;

use outrigger_catalog::{Catalog, manifest::Connection};
use outrigger_crds::handoff::{ClusterIssuer, Federation, Handoff};
use outrigger_policy::Policy;
use outrigger_spec::{
    Mounts, Problem, pod_ip,
    references::{Reference, ReferenceKind},
};

use super::{LockState, Source};

/// A connection whose catalog compiled.
pub struct Compiled {
    pub connection: Connection,
    pub catalog: Catalog,
}

#[derive(Clone, Default)]
pub struct Config {
    pub revision: String,
    /// The newest version of the connection, valid or not.
    pub connection: Option<Connection>,
    /// The version that is served: the newest, or after an invalid edit `last_good` narrowed by that edit.
    pub valid: Option<Arc<Compiled>>,
    /// The newest version that compiled.
    last_good: Option<Arc<Compiled>>,
    /// Absent while `access` is invalid.
    pub policy: Option<Policy>,
    pub cluster_issuer: Option<ClusterIssuer>,
    pub federation: Federation,
    pub mounts: Mounts,
    pub lock: LockState,
    pub missing: Vec<Reference>,
    pub problems: Vec<Problem>,
}

impl Config {
    /// Rereads `source`, with `before` as the fallback. Returns at least one config, to carry any problems.
    pub fn read_all(source: &mut dyn Source, before: &[Self]) -> Arc<[Self]> {
        let ((handoffs, problems), nothing) = (source.read(), [Self::default()]);
        if handoffs.is_empty() {
            let standing = if before.is_empty() || source.is_withdrawn() { &nothing } else { before };
            return standing.iter().map(|it| it.reread(None, source, problems.clone())).collect();
        }
        let reread = |handoff: Handoff| {
            let connection = Connection::read(&handoff.connection);
            let before = before.iter().find(|it| it.id() == connection.id()).unwrap_or(&nothing[0]);
            before.reread(Some((connection, handoff)), source, problems.clone())
        };
        handoffs.into_iter().map(reread).collect()
    }

    /// `namespace/name`, or empty until a connection has been read.
    pub fn id(&self) -> String {
        self.connection.as_ref().map(Connection::id).unwrap_or_default()
    }

    pub fn is_narrowed(&self) -> bool {
        let versions =
            self.valid.as_ref().zip(self.connection.as_ref()).filter(|_| !self.problems.is_empty());
        versions.is_some_and(|(valid, newest)| !valid.connection.offers_the_same_as(newest))
    }

    pub fn is_gateway(&self) -> bool {
        self.connection.as_ref().is_some_and(|it| it.gateway.is_some())
    }

    fn reread(
        &self,
        read: Option<(Connection, Handoff)>,
        source: &mut dyn Source,
        mut problems: Vec<Problem>,
    ) -> Self {
        let (mut next, mut last_good) = (self.clone(), None);
        if let Some((connection, handoff)) = read {
            next.connection = Some(connection);
            (next.revision, next.cluster_issuer) = (handoff.revision, handoff.cluster_issuer);
            (next.federation, last_good) = (handoff.federation, handoff.last_good);
        }
        let Some(connection) = &next.connection else { return Self { problems, ..next } };

        (next.last_good, next.valid) = match self.compile(connection) {
            Ok(valid) => (Some(valid.clone()), Some(valid)),
            Err(found) => {
                let handed = last_good.and_then(|object| self.compile(&Connection::read(&object)).ok());
                let good = handed.or(next.last_good);
                let left = good.as_ref().and_then(|good| self.narrow(good, connection, &found));
                problems.extend(found);
                (good, left)
            }
        };
        next.policy = connection.policy().map_err(|found| problems.extend(found)).ok();

        let mut wanted = connection.references();
        wanted.extend(next.federation.signing_key.clone().map(|key| Reference {
            kind: ReferenceKind::Secret,
            name: key.name,
            key: key.key,
            path: "the gateway's signing key".into(),
        }));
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
        let key = next.valid.as_ref().and_then(|valid| valid.connection.spec.lock_ref.as_ref());
        let lock = key.map(|key| self.lock.reread(key, &mounts)).unwrap_or_default();
        Self { mounts, lock, missing, problems, ..next }
    }

    fn narrow(&self, good: &Arc<Compiled>, edit: &Connection, problems: &[Problem]) -> Option<Arc<Compiled>> {
        // Another name marks the operator's fallback for outdated sidecars, which already offers nothing.
        if good.connection.name != edit.name {
            return Some(good.clone());
        }
        self.compile(&good.connection.narrowed_by(edit, problems)).ok()
    }

    fn compile(&self, connection: &Connection) -> Result<Arc<Compiled>, Vec<Problem>> {
        let mut known = self.valid.iter().chain(&self.last_good);
        if let Some(valid) = known.find(|valid| valid.connection.offers_the_same_as(connection)) {
            return Ok(valid.clone());
        }
        let (mut catalog, address) = (connection.catalog()?, std::env::var(pod_ip::VARIABLE).ok());
        pod_ip::resolve(&connection.spec, &mut catalog.upstream.url, address.as_deref())
            .map_err(|problem| vec![problem])?;
        Ok(Arc::new(Compiled { catalog, connection: connection.clone() }))
    }
}
