//! Writes to the connection itself: its finalizer, its status and its Events.

use std::time::Instant;

use k8s_openapi::{api::events::v1::Event, apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use kube::{
    Api, Resource,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
};
use outrigger_crds::{McpConnectionStatus, McpGatewayStatus, Phase};
use serde_json::{Value, json};
use tracing::{info, warn};

use super::Reconciler;
use crate::{
    cluster::Error,
    connection::Stored,
    decide::{is_news, ready_condition},
    names::{MANAGER, target_label},
};

impl Reconciler<'_> {
    fn connections(&self) -> (Api<Stored>, PatchParams) {
        self.context.shared.metrics.count_write(self.id.kind.as_str());
        (self.id.api(&self.context.client), PatchParams::apply(MANAGER))
    }

    pub(super) async fn patch_connection(&self, patch: Value) -> Result<Stored, Error> {
        let (api, params) = self.connections();
        Ok(api.patch(&self.id.name, &params, &Patch::Merge(patch)).await?)
    }

    /// Writes the status if it has changed, with an Event if the change deserves one.
    pub(super) async fn publish(
        &mut self,
        connection: &Stored,
        status: &McpConnectionStatus,
    ) -> Result<(), Error> {
        if *status != self.previous || self.membership != connection.membership() {
            let status = match self.id.kind.is_connection() {
                true => json!(status),
                false => {
                    let names = self.id.names();
                    let selector =
                        format!("{}={}", names.connection_key(), target_label(&names.own_deployment()));
                    let (common, membership) = (status.clone(), self.membership.clone());
                    json!(McpGatewayStatus { common, membership, selector: Some(selector) })
                }
            };
            // Include the resource version, so that a newer status is never overwritten.
            let version = self.version.as_ref().or(connection.metadata.resource_version.as_ref());
            self.patch_status(json!({"metadata": {"resourceVersion": version}, "status": status})).await?;
            self.state.changed = Instant::now();
        }
        if let Some(ready) = ready_condition(status).filter(|_| is_news(&self.previous, status)) {
            info!(phase = %status.phase, reason = ready.reason, note = ready.message, "changed");
            self.emit(connection, status.phase == Phase::Error, &ready.reason, &ready.message).await;
        }
        if let Some(change) = self.state.offer.change(&self.seen.pod_reports) {
            info!("{change}");
            self.emit(connection, true, "ToolsChanged", &change).await;
        }
        self.context.shared.metrics.set_phase(self.id, Some(status.phase));
        Ok(())
    }

    /// Saves the rollout state before the template is written, so that a new leader can still roll back.
    pub(super) async fn save_rollout(&mut self) -> Result<(), Error> {
        let record = self.state.rollout.record();
        if record != self.previous.rollout {
            let saved = self.patch_status(json!({"status": {"rollout": record}})).await?;
            (self.previous, self.version) = (saved.status(), saved.metadata.resource_version);
        }
        Ok(())
    }

    async fn patch_status(&self, patch: Value) -> Result<Stored, Error> {
        let (api, params) = self.connections();
        Ok(api.patch_status(&self.id.name, &params, &Patch::Merge(patch)).await?)
    }

    /// Creates the Event directly: kube's recorder merges Events with the same reason and loses messages.
    async fn emit(&self, connection: &Stored, is_warning: bool, reason: &str, note: &str) {
        let generate_name = Some(format!("{}-", self.id.names().object()));
        let event = Event {
            metadata: ObjectMeta { generate_name, ..Default::default() },
            regarding: Some(connection.object_ref(&self.id.kind)),
            type_: Some(if is_warning { "Warning" } else { "Normal" }.into()),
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
