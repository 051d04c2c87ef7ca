//! Writes to the connection itself: its finalizer, its status and its Events.

use k8s_openapi::{api::events::v1::Event, apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use kube::{
    Api, Resource,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
};
use outrigger_crds::{McpConnectionStatus, Phase};
use serde_json::{Value, json};
use tracing::{info, warn};

use super::Pass;
use crate::{cluster::Error, connection::Stored, names::MANAGER};

impl Pass<'_> {
    fn connections(&self) -> (Api<Stored>, PatchParams) {
        self.context.shared.metrics.count_write("McpConnection");
        (Api::namespaced(self.context.client.clone(), &self.id.namespace), PatchParams::apply(MANAGER))
    }

    pub(super) async fn patch_connection(&self, patch: Value) -> Result<Stored, Error> {
        let (api, params) = self.connections();
        Ok(api.patch(&self.id.name, &params, &Patch::Merge(patch)).await?)
    }

    /// Names the resource version, so that a status is never written over one that it has not seen.
    pub(super) async fn write_status(
        &self,
        connection: &Stored,
        status: &McpConnectionStatus,
    ) -> Result<(), Error> {
        let (api, params) = self.connections();
        let patch =
            json!({"metadata": {"resourceVersion": connection.metadata.resource_version}, "status": status});
        api.patch_status(&self.id.name, &params, &Patch::Merge(patch)).await?;
        Ok(())
    }

    /// kube's recorder would fold Events that share a reason into the first, and lose their messages.
    pub(super) async fn emit(&self, connection: &Stored, phase: Phase, reason: &str, note: &str) {
        info!(%phase, reason, note, "changed");
        let event = Event {
            metadata: ObjectMeta {
                generate_name: Some(format!("{}-", self.id.names().object())),
                ..Default::default()
            },
            regarding: Some(connection.object_ref(&())),
            type_: Some(if phase == Phase::Error { "Warning" } else { "Normal" }.into()),
            action: Some("Reconcile".into()),
            reason: Some(reason.into()),
            note: Some(note.into()),
            event_time: Some(MicroTime(Timestamp::now())),
            reporting_controller: Some("mcp.outrigger.dev/operator".into()),
            reporting_instance: Some(self.context.shared.identity.clone()),
            ..Event::default()
        };
        self.context.shared.metrics.count_write("Event");
        let api = Api::namespaced(self.context.client.clone(), &self.id.namespace);
        match api.create(&PostParams::default(), &event).await.map_err(Error::from) {
            Ok(_) | Err(Error::NamespaceEnding) => {}
            Err(error) => warn!(%error, "cannot record an Event"),
        }
    }
}
