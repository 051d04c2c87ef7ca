//! A McpConnection as the API server stores it.
//!
//! Its spec and status stay JSON text. A watch fails as a whole on one object that it cannot decode, so
//! decoding this type must succeed whatever a user has written.

use std::borrow::Cow;

use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::Time};
use kube::{Resource, api::ObjectMeta};
use outrigger_crds::{McpConnection, McpConnectionStatus};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json, value::RawValue};

use crate::names::{FINALIZER, Names};

#[derive(Clone, Debug, Deserialize)]
pub struct Stored {
    #[serde(deserialize_with = "metadata")]
    pub metadata: ObjectMeta,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

/// Leaves out the annotations and managed fields, which repeat the spec in size and in depth.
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
        deletion_timestamp: Option<Time>,
    }
    let Used { name, namespace, uid, generation, resource_version, finalizers, deletion_timestamp } =
        Used::deserialize(deserializer)?;
    let rest = ObjectMeta::default();
    Ok(ObjectMeta {
        name,
        namespace,
        uid,
        generation,
        resource_version,
        finalizers,
        deletion_timestamp,
        ..rest
    })
}

/// A connection's namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    pub namespace: String,
    pub name: String,
}

impl Id {
    pub fn names(&self) -> Names<'_> {
        Names(&self.name)
    }
}

impl Stored {
    pub fn id(&self) -> Id {
        let ObjectMeta { namespace, name, .. } = &self.metadata;
        Id { namespace: namespace.clone().unwrap_or_default(), name: name.clone().unwrap_or_default() }
    }

    pub fn spec(&self) -> &str {
        self.spec.as_ref().map_or("{}", |spec| spec.get())
    }

    /// A status that cannot be read is as good as none: the next reconcile replaces it.
    pub fn status(&self) -> McpConnectionStatus {
        self.status.as_ref().and_then(|status| serde_json::from_str(status.get()).ok()).unwrap_or_default()
    }

    /// The merge patch that adds or removes the finalizer, unless it is already so.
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
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind(unit: &()) -> Cow<'_, str> {
        McpConnection::kind(unit)
    }

    fn group(unit: &()) -> Cow<'_, str> {
        McpConnection::group(unit)
    }

    fn version(unit: &()) -> Cow<'_, str> {
        McpConnection::version(unit)
    }

    fn plural(unit: &()) -> Cow<'_, str> {
        McpConnection::plural(unit)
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
