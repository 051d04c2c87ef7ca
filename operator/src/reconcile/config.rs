//! Keeps the ConfigMap that sidecars read.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use outrigger_crds::handoff::CONFIG_KEY;

use super::{Pass, Stop};
use crate::{
    cluster::{Error, Kind},
    decide::{Config, MountKind, Spec, last_valid_in},
    names::{MANAGED_BY_LABEL, MANAGER},
};

impl Pass<'_> {
    pub(super) async fn last_valid(&mut self, latest: &Arc<Spec>) -> Result<Option<Arc<Spec>>, Error> {
        if latest.is_valid() {
            self.memory.last_valid = Some(latest.clone());
        } else if let (None, Some(digest)) =
            (&self.memory.last_valid, self.previous.last_valid_digest.clone())
        {
            let stored: Option<ConfigMap> =
                self.objects.get(Kind::ConfigMap, &self.id.names().object()).await?;
            let handoff = stored.and_then(|stored| stored.data?.remove(CONFIG_KEY)).unwrap_or_default();
            let recovered = tokio::task::spawn_blocking(move || last_valid_in(&handoff, &digest)).await?;
            self.memory.last_valid = recovered.map(Arc::new);
        }
        Ok(self.memory.last_valid.clone())
    }

    /// Writes the handoff and, if that changed it, has the kubelets fetch it.
    pub(super) async fn hand_off(&mut self, config: &Config) -> Result<(), Stop> {
        let versions = self.mounted_versions(config).await?;
        let issuer = config.latest.needs_issuer.then(|| self.context.shared.issuer.current()).transpose();
        let issuer =
            issuer.inspect_err(|error| self.seen.issuer_error = Some(error.clone())).unwrap_or_default();
        let revision = config.revision(&versions, issuer.as_deref());
        let handoff = config.render(&revision, issuer.as_deref()).map_err(Error::from)?;
        if self.ensure(Kind::ConfigMap, self.owner.config_map(&handoff)).await? {
            self.touch_all(&revision).await;
        }
        self.seen.revision = Some(revision);
        Ok(())
    }

    pub(super) async fn remove_config(&mut self) -> Result<(), Error> {
        if self.remove(Kind::ConfigMap).await? {
            self.touch_all("none").await;
        }
        Ok(())
    }

    async fn mounted_versions(&mut self, config: &Config) -> Result<Vec<Option<String>>, Error> {
        let mut versions = Vec::new();
        for mount in config.mounts() {
            let kind = match mount.kind {
                MountKind::Secret => Kind::Secret,
                MountKind::ConfigMap => Kind::ConfigMap,
            };
            let Some(head) = self.objects.head(kind, &mount.name).await? else {
                self.seen.absent.push(mount);
                versions.push(None);
                continue;
            };
            // A revision that depended on a handoff's version would change with every write of it.
            let manager = head.labels.as_ref().and_then(|labels| labels.get(MANAGED_BY_LABEL));
            let is_handoff = kind == Kind::ConfigMap && manager.is_some_and(|manager| manager == MANAGER);
            versions.push(head.resource_version.filter(|_| !is_handoff));
        }
        Ok(versions)
    }
}
