//! Shuts off a connection's endpoint by deleting its ConfigMap or, failing that, emptying its Service.

use kube::core::PartialObjectMeta;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Reconciler;
use crate::{
    cluster::{Error, Kind, Write},
    decide::{covers, is_made_for},
};

impl Reconciler<'_> {
    /// Deletes the ConfigMap, without which sidecars reject every call. Returns whether this call deleted it.
    pub(super) async fn close(&mut self) -> Result<bool, Error> {
        self.seen.is_closed = true;
        let name = self.id.names().object();
        let found: Option<PartialObjectMeta> = self.objects.get(Kind::ConfigMap, &name).await?;
        let cause = match found.map(|found| found.metadata) {
            None => return Ok(false),
            Some(found) if !is_made_for(self.id, &found) => "belongs to someone else".into(),
            Some(found) if found.deletion_timestamp.is_some() => "is held by a finalizer".into(),
            Some(found) => match self.objects.delete(Kind::ConfigMap, &found).await {
                Ok(()) => return Ok(true),
                Err(Error::Refused(_)) => String::from("cannot be deleted"),
                Err(error) => return Err(error),
            },
        };
        let remains = match self.close_service(&name).await {
            Ok(()) => "the Service is closed, but open connections and pods' own addresses are not",
            Err(Error::Refused(_)) => "the Service cannot be closed either",
            Err(error) => return Err(error),
        };
        self.seen.cannot_close = Some(format!("ConfigMap {name} {cause}; {remains}"));
        Ok(false)
    }

    async fn close_service(&self, name: &str) -> Result<(), Error> {
        let Some(service) = self.objects.get::<Value>(Kind::Service, name).await? else { return Ok(()) };
        let closed = self.owner.closed_service();
        if is_made_for(self.id, &serde_json::from_value(service["metadata"].clone())?)
            && !covers(&service, &closed)
        {
            self.objects.write::<IgnoredAny>(Kind::Service, name, Write::Merge(closed)).await?;
        }
        Ok(())
    }
}
