//! Creates, corrects and deletes the operator's own objects, and never anyone else's.

use kube::{api::ObjectMeta, core::PartialObjectMeta};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{Reconciler, Stop};
use crate::{
    cluster::{Error, Kind, Write},
    decide::{CheckedSpec, Reason, covers, is_made_for, needs_disruption_budget},
};

impl Reconciler<'_> {
    /// Creates the object, or patches it to match `wanted`. Returns whether a write was needed.
    pub(super) async fn ensure(&self, kind: Kind, mut wanted: Value) -> Result<bool, Stop> {
        let name = self.id.names().object();
        let write = match self.objects.get::<Value>(kind, &name).await? {
            None => Write::Create(wanted),
            Some(actual) => {
                let metadata = Deserialize::deserialize(&actual["metadata"]).map_err(Error::from)?;
                if !is_made_for(self.id, &metadata) {
                    let kind = kind.as_str();
                    let message =
                        format!("{kind} {name} belongs to someone else; rename it or the connection");
                    return Err(Reason::NameConflict.because(message).into());
                }
                if covers(&actual, &wanted) {
                    return Ok(false);
                }
                wanted["metadata"]["resourceVersion"] = metadata.resource_version.into();
                Write::Merge(wanted)
            }
        };
        self.objects.write::<IgnoredAny>(kind, &name, write).await?;
        Ok(true)
    }

    pub(super) async fn keep_budget(&self, spec: &CheckedSpec, deployment: &ObjectMeta) -> Result<(), Stop> {
        if !needs_disruption_budget(spec) {
            return Ok(self.remove(Kind::PodDisruptionBudget).await?);
        }
        match self.ensure(Kind::PodDisruptionBudget, self.owner.disruption_budget(spec, deployment)).await {
            // Someone else has created a PodDisruptionBudget of this name, so leave theirs in place.
            Err(Stop::Obstacle(finding)) if finding.reason == Reason::NameConflict => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    pub(super) async fn remove(&self, kind: Kind) -> Result<(), Error> {
        let actual: Option<PartialObjectMeta> = self.objects.get(kind, &self.id.names().object()).await?;
        match actual.filter(|actual| is_made_for(self.id, &actual.metadata)) {
            Some(actual) => self.objects.delete(kind, &actual.metadata).await,
            None => Ok(()),
        }
    }
}
