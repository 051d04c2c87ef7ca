//! A McpConnection or McpGateway as the API server stores it. A gateway is reconciled like a connection
//! without `targetRef`.
//!
//! The spec and status stay JSON text. One undecodable object fails a whole watch, so this type must
//! deserialize whatever a user has written.

use std::{borrow::Cow, collections::BTreeMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Api, Client, Resource, ResourceExt, api::ObjectMeta, core::DynamicResourceScope};
use outrigger_catalog::gateway::Candidate;
use outrigger_crds::{McpConnection, McpConnectionStatus, McpGateway, Membership, TargetRef};
use outrigger_formats::json;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use crate::names::{FINALIZER, Names, is_object_name};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ResourceKind {
    #[default]
    McpConnection,
    McpGateway,
}

impl ResourceKind {
    pub const ALL: [Self; 2] = [Self::McpConnection, Self::McpGateway];

    pub fn is_connection(&self) -> bool {
        *self == Self::McpConnection
    }

    pub fn as_str(self) -> &'static str {
        if self.is_connection() { "McpConnection" } else { "McpGateway" }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Stored {
    #[serde(default)]
    pub kind: ResourceKind,
    #[serde(deserialize_with = "metadata")]
    pub metadata: ObjectMeta,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
    /// The byte length and target workload of a spec whose text was dropped for being too large.
    #[serde(skip)]
    shed: Option<(usize, Option<TargetRef>)>,
}

/// The largest spec that is cached. A larger spec is fetched on demand, to bound memory use.
pub const SMALL_SPEC: usize = 16 * 1024;

/// Skips the annotations and managed fields, which can be as large and as deeply nested as the spec.
fn metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Used {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        generation: Option<i64>,
        resource_version: Option<String>,
        finalizers: Option<Vec<String>>,
        labels: Option<BTreeMap<String, String>>,
        creation_timestamp: Option<Time>,
        deletion_timestamp: Option<Time>,
    }
    let used = Used::deserialize(deserializer)?;
    Ok(ObjectMeta {
        name: used.name,
        namespace: used.namespace,
        uid: used.uid,
        generation: used.generation,
        resource_version: used.resource_version,
        finalizers: used.finalizers,
        labels: used.labels,
        creation_timestamp: used.creation_timestamp,
        deletion_timestamp: used.deletion_timestamp,
        ..ObjectMeta::default()
    })
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    pub kind: ResourceKind,
    pub namespace: String,
    pub name: String,
}

impl Id {
    pub fn of_connection(namespace: &str, name: &str) -> Self {
        Self { kind: ResourceKind::McpConnection, namespace: namespace.into(), name: name.into() }
    }

    /// The same-named gateway of a connection, or vice versa. Their owned objects' names would collide.
    pub fn namesake(&self) -> Self {
        let kind =
            if self.kind.is_connection() { ResourceKind::McpGateway } else { ResourceKind::McpConnection };
        Self { kind, ..self.clone() }
    }

    /// `namespace/name`.
    pub fn label(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn api(&self, client: &Client) -> Api<Stored> {
        Api::namespaced_with(client.clone(), &self.namespace, &self.kind)
    }

    pub fn names(&self) -> Names<'_> {
        Names(&self.name)
    }
}

impl Stored {
    pub fn id(&self) -> Id {
        Id { kind: self.kind, namespace: self.namespace().unwrap_or_default(), name: self.name_any() }
    }

    pub fn spec(&self) -> &str {
        self.spec.as_ref().map_or("{}", |spec| spec.get())
    }

    pub fn spec_size(&self) -> usize {
        self.shed.as_ref().map_or(self.spec().len(), |(size, _)| *size)
    }

    /// Drops the text of a large spec.
    pub fn shed(&mut self) {
        if self.spec().len() > SMALL_SPEC {
            self.shed = Some((self.spec().len(), self.target()));
            self.spec = None;
        }
    }

    pub fn has_spec(&self) -> bool {
        self.shed.is_none()
    }

    /// The workload that the spec targets. Works on an unvalidated or invalid spec, so deletion can use it.
    pub fn target(&self) -> Option<TargetRef> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec {
            target_ref: Option<TargetRef>,
        }
        if let Some((_, target)) = &self.shed {
            return target.clone();
        }
        let named = serde_json::from_str::<Spec>(self.spec()).ok()?.target_ref;
        Some(named.unwrap_or_else(|| self.id().names().own_deployment()))
            .filter(|it| is_object_name(&it.name))
    }

    /// What a gateway needs to know of this connection. Reads the spec, so call before [`shed`](Self::shed).
    pub fn candidate(&self) -> Candidate {
        let id = self.id();
        let created = self.creation_timestamp().map_or(0, |time| time.0.as_second());
        let labels = self.labels().clone();
        Candidate { labels, created, ..Candidate::read(&id.namespace, &id.name, self.spec()) }
    }

    pub fn status(&self) -> McpConnectionStatus {
        self.status_part()
    }

    /// The part of the status that only a gateway has.
    pub fn membership(&self) -> Membership {
        self.status_part()
    }

    /// An unreadable status is treated as empty, and the next reconcile replaces it.
    fn status_part<T: DeserializeOwned + Default>(&self) -> T {
        self.status.as_ref().and_then(|status| json::parse(status.get()).ok()).unwrap_or_default()
    }

    /// The merge patch that adds or removes the finalizer, or `None` if no change is needed.
    pub fn finalizer_patch(&self, wanted: bool) -> Option<Value> {
        let all = self.metadata.finalizers.iter().flatten().map(String::as_str);
        let (ours, others): (Vec<_>, Vec<_>) = all.partition(|name| *name == FINALIZER);
        let finalizers: Vec<_> = others.into_iter().chain(wanted.then_some(FINALIZER)).collect();
        (ours.is_empty() == wanted).then(
            || json!({"metadata": {"resourceVersion": self.metadata.resource_version, "finalizers": finalizers}}),
        )
    }
}

impl Resource for Stored {
    type DynamicType = ResourceKind;
    type Scope = DynamicResourceScope;

    fn kind(kind: &ResourceKind) -> Cow<'_, str> {
        kind.as_str().into()
    }

    fn group(_: &ResourceKind) -> Cow<'_, str> {
        McpConnection::group(&())
    }

    fn version(_: &ResourceKind) -> Cow<'_, str> {
        McpConnection::version(&())
    }

    fn plural(kind: &ResourceKind) -> Cow<'_, str> {
        if kind.is_connection() { McpConnection::plural(&()) } else { McpGateway::plural(&()) }
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
impl Stored {
    /// The connection `retail/shop` with this spec.
    pub fn example(generation: i64, spec: impl std::fmt::Display) -> Self {
        let metadata = json!({"name": "shop", "namespace": "retail", "uid": "u", "generation": generation});
        serde_json::from_str(&format!(r#"{{"metadata":{metadata},"spec":{spec}}}"#)).unwrap()
    }
}
