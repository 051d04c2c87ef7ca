//! Reconciles the ConfigMap that holds the handoff, the sidecars' configuration file.

use k8s_openapi::api::core::v1::ConfigMap;
use outrigger_crds::handoff::CONFIG_KEY;

use super::{Reconciler, Stop};
use crate::{
    cluster::{Error, Head, Kind},
    decide::{CheckedSpec, ClusterInputs, Config, MountKind, document, grant_the_same, last_valid_in},
    judge::fetch,
    names::{MANAGED_BY_LABEL, MANAGER, digest},
};

impl Reconciler<'_> {
    /// Writes the handoff and, if it changed, touches the pods so that their kubelets refresh the volume.
    pub(super) async fn hand_off(&mut self, config: &Config) -> Result<(), Stop> {
        let issuer = config.latest.needs_issuer.then(|| self.context.shared.issuer.current()).transpose();
        let issuer =
            issuer.inspect_err(|error| self.seen.issuer_error = Some(error.clone())).unwrap_or_default();
        let (mounted, unreadable) = self.mounted_objects(config).await?;
        let cluster = ClusterInputs { issuer: issuer.as_deref(), ..mounted };
        let revision = config.revision(&cluster);
        self.seen.revision = Some(revision.clone());
        let is_small = config.latest.document.is_some() && config.valid.document.is_some();
        let has_written = match is_small {
            true => self.write_handoff(config, &cluster).await?,
            false => self.write_large_handoff(config, &cluster).await?,
        };
        self.state.verdicts.handed = Some(config.valid.clone());
        if has_written {
            self.touch_all(&revision).await;
        }
        unreadable.map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    async fn write_handoff(&mut self, config: &Config, cluster: &ClusterInputs<'_>) -> Result<bool, Stop> {
        let latest = self.latest_document(&config.latest).await?;
        let valid = match config.latest.is_valid() {
            true => None,
            false => Some(self.valid_document(&config.valid).await?),
        };
        let handoff = config.render(cluster, &latest, valid.as_deref()).map_err(Error::from)?;
        let mut outcome = self.ensure(Kind::ConfigMap, self.owner.config_map(&handoff)).await;
        // The write was rejected and may revoke access, so fail closed rather than serve the old handoff.
        if matches!(outcome, Err(Stop::Obstacle(_)))
            && !grant_the_same(&self.stored_handoff().await?, &handoff)
        {
            if self.close().await? {
                outcome = self.ensure(Kind::ConfigMap, self.owner.config_map(&handoff)).await;
            }
            self.seen.is_closed = outcome.is_err();
            self.seen.revision.take_if(|_| outcome.is_err());
        }
        outcome
    }

    /// Writes a handoff too large to cache, using the ConfigMap's resource version to detect changes.
    async fn write_large_handoff(
        &mut self,
        config: &Config,
        cluster: &ClusterInputs<'_>,
    ) -> Result<bool, Stop> {
        let name = self.id.names().object();
        let version =
            self.objects.head(Kind::ConfigMap, &name).await?.and_then(|it| it.metadata.resource_version);
        let found = version.map(|version| (config.revision(cluster), version));
        if found.is_some() && found == self.state.handed {
            return Ok(false);
        }
        let has_written = self.write_handoff(config, cluster).await;
        self.objects.uncache(Kind::ConfigMap, &name);
        self.state.handed = found.filter(|_| matches!(has_written, Ok(false)));
        has_written
    }

    async fn stored_handoff(&self) -> Result<String, Error> {
        let stored: Option<ConfigMap> = self.objects.get(Kind::ConfigMap, &self.id.names().object()).await?;
        Ok(stored.and_then(|stored| stored.data?.remove(CONFIG_KEY)).unwrap_or_default())
    }

    async fn latest_document(&self, spec: &CheckedSpec) -> Result<String, Error> {
        if let Some(kept) = &spec.document {
            return Ok(kept.clone());
        }
        let stored = fetch(&self.context.client, self.id).await?;
        document(&stored, spec.extent).ok().filter(|text| digest(text) == spec.digest).ok_or(Error::Stale)
    }

    async fn valid_document(&mut self, spec: &CheckedSpec) -> Result<String, Error> {
        if let Some(kept) = &spec.document {
            return Ok(kept.clone());
        }
        let handoff = self.stored_handoff().await?;
        let Some(found) = last_valid_in(&handoff, &spec.digest) else {
            // The only copy of the last valid spec is gone, so the next reconcile closes the endpoint.
            self.state.verdicts.handed = None;
            return Err(Error::Stale);
        };
        Ok(found.into())
    }

    /// Reads the mounted objects' versions. A denied read is returned alongside the result, because it must
    /// not stop a revocation from being written.
    async fn mounted_objects(
        &mut self,
        config: &Config,
    ) -> Result<(ClusterInputs<'static>, Option<Error>), Error> {
        let (mut cluster, mut unreadable) = (ClusterInputs::default(), None);
        for mount in config.mounts() {
            let kind = match mount.kind {
                MountKind::Secret => Kind::Secret,
                MountKind::ConfigMap => Kind::ConfigMap,
            };
            let head = match self.objects.head(kind, &mount.name).await {
                Err(refusal @ Error::Refused(_)) => {
                    unreadable = Some(refusal);
                    None
                }
                head => head?,
            };
            let uid = head.as_ref().and_then(|head| head.metadata.uid.as_deref());
            let is_stale =
                self.state.immutables.is_stale(&mount, uid, head.as_ref().is_some_and(|it| it.immutable));
            cluster.stale_volumes.extend(is_stale.then(|| mount.volume()));
            let Some(Head { metadata, .. }) = head else {
                self.seen.absent.extend(unreadable.is_none().then_some(mount));
                cluster.versions.push(None);
                continue;
            };
            self.seen.replaced.extend(is_stale.then_some(mount));
            // Ignore a mounted handoff's version, or each write of it would change the revision again.
            let manager = metadata.labels.as_ref().and_then(|labels| labels.get(MANAGED_BY_LABEL));
            let is_handoff = kind == Kind::ConfigMap && manager.is_some_and(|manager| manager == MANAGER);
            cluster.versions.push(metadata.resource_version.filter(|_| !is_handoff));
        }
        Ok((cluster, unreadable))
    }
}
