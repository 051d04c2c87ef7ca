//! A read-through cache of the objects that connections depend on.
//!
//! Watches deliver only metadata, which is not stored: an event invalidates the cached copy and requeues the
//! connections that read it. So memory use grows with the connections and not with the cluster, a
//! steady-state reconcile makes no API request, and a Secret's data is never cached.

use std::{collections::HashSet, fmt::Debug, sync::Arc};

use futures::{StreamExt, stream::BoxStream};
use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        apps::v1::{DaemonSet, Deployment, StatefulSet},
        core::v1::{ConfigMap, LimitRange, ResourceQuota, Secret, Service},
        policy::v1::PodDisruptionBudget,
    },
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DeleteParams, GetParams, ListParams, ObjectMeta, Patch, PatchParams, PostParams, Preconditions},
    core::{PartialObjectMeta, Request, request},
    runtime::watcher::{self, Event},
};
use outrigger_crds::{TargetRef, WorkloadKind};
use outrigger_formats::json;
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::cache::{ALL, Cache, Change, Key};
use super::{Error, Scope};
use crate::{
    connection::Id,
    decide::Workload,
    metrics::Metrics,
    names::{GATEWAY_ANNOTATION, MANAGED_BY_LABEL, MANAGER, PUBLIC_KEY_ANNOTATION},
};

mod cache;

type BuiltRequest = Result<http::Request<Vec<u8>>, request::Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Secret,
    ConfigMap,
    Service,
    LimitRange,
    ResourceQuota,
    PodDisruptionBudget,
    Workload(WorkloadKind),
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Secret => "Secret",
            Self::ConfigMap => "ConfigMap",
            Self::Service => "Service",
            Self::LimitRange => "LimitRange",
            Self::ResourceQuota => "ResourceQuota",
            Self::PodDisruptionBudget => "PodDisruptionBudget",
            Self::Workload(kind) => kind.as_str(),
        }
    }

    fn requests(self, namespace: &str) -> Request {
        let url_path = match self {
            Self::Secret => Secret::url_path,
            Self::ConfigMap => ConfigMap::url_path,
            Self::Service => Service::url_path,
            Self::LimitRange => LimitRange::url_path,
            Self::ResourceQuota => ResourceQuota::url_path,
            Self::PodDisruptionBudget => PodDisruptionBudget::url_path,
            Self::Workload(WorkloadKind::Deployment) => Deployment::url_path,
            Self::Workload(WorkloadKind::StatefulSet) => StatefulSet::url_path,
            Self::Workload(WorkloadKind::DaemonSet) => DaemonSet::url_path,
        };
        Request::new(url_path(&(), Some(namespace)))
    }
}

/// An object's metadata and `immutable` flag, without its data.
#[derive(Deserialize)]
pub struct Head {
    /// Only the uid, resource version, labels, and the annotations of a gateway's signing key.
    pub metadata: ObjectMeta,
    pub immutable: bool,
}

pub enum Write {
    Create(Value),
    Apply(Value),
    Merge(Value),
}

pub struct Objects {
    client: Client,
    cache: Arc<Mutex<Cache>>,
    metrics: Arc<Metrics>,
}

impl Objects {
    pub fn new(client: Client, metrics: Arc<Metrics>) -> Self {
        Self { client, cache: Arc::default(), metrics }
    }

    /// One stream per kind, of the connections to requeue. The first item means that the watch has synced.
    pub fn watches(&self, scope: &Scope) -> [BoxStream<'static, Vec<Id>>; 9] {
        [
            self.watch::<Secret>(scope, Kind::Secret),
            self.watch::<ConfigMap>(scope, Kind::ConfigMap),
            self.watch::<Service>(scope, Kind::Service),
            self.watch::<LimitRange>(scope, Kind::LimitRange),
            self.watch::<ResourceQuota>(scope, Kind::ResourceQuota),
            self.watch::<PodDisruptionBudget>(scope, Kind::PodDisruptionBudget),
            self.watch::<Deployment>(scope, Kind::Workload(WorkloadKind::Deployment)),
            self.watch::<StatefulSet>(scope, Kind::Workload(WorkloadKind::StatefulSet)),
            self.watch::<DaemonSet>(scope, Kind::Workload(WorkloadKind::DaemonSet)),
        ]
    }

    fn watch<K>(&self, scope: &Scope, kind: Kind) -> BoxStream<'static, Vec<Id>>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + Send + 'static,
    {
        let cache = self.cache.clone();
        let woken = move |event: Event<PartialObjectMeta<K>>| {
            let (object, change) = match event {
                Event::Init | Event::InitApply(_) => return None,
                Event::InitDone => return Some(cache.lock().relisted(kind)),
                Event::Delete(object) => (object, Change::Deleted),
                Event::Apply(object) => {
                    let version = object.resource_version()?;
                    (object, Change::Version(version))
                }
            };
            Some(cache.lock().changed(kind, &object.namespace()?, &object.name_any(), &change))
        };
        super::watch(scope.api(), watcher::Config::default())
            .filter_map(move |event| std::future::ready(woken(event)))
            .boxed()
    }

    /// Objects read through the view requeue `reader` when they change, until its next view is dropped.
    pub fn view<'a>(&'a self, reader: &'a Id) -> View<'a> {
        View { objects: self, reader, read: Mutex::default() }
    }

    /// Gives a background task a view for one job. `task` must be a name that no connection can have, so that
    /// no connection's subscriptions change.
    pub async fn view_once<T>(
        &self,
        namespace: &str,
        task: &str,
        job: impl AsyncFnOnce(&View<'_>) -> T,
    ) -> T {
        let reader = Id::of_connection(namespace, task);
        let result = job(&self.view(&reader)).await;
        self.forget(&reader);
        result
    }

    pub fn forget(&self, reader: &Id) {
        self.cache.lock().retain_for(reader, HashSet::new());
    }
}

/// Cached access to the objects in one connection's namespace, for the length of one reconcile.
pub struct View<'a> {
    objects: &'a Objects,
    reader: &'a Id,
    read: Mutex<HashSet<Key>>,
}

impl Drop for View<'_> {
    fn drop(&mut self) {
        self.objects.cache.lock().retain_for(self.reader, std::mem::take(self.read.get_mut()));
    }
}

impl View<'_> {
    pub async fn get<T: DeserializeOwned>(&self, kind: Kind, name: &str) -> Result<Option<T>, Error> {
        self.read(self.key(kind, name, true)).await
    }

    pub async fn workload(&self, target: &TargetRef) -> Result<Option<Workload>, Error> {
        self.get(Kind::Workload(target.kind), &target.name).await
    }

    pub async fn list<T: DeserializeOwned>(&self, kind: Kind) -> Result<Vec<T>, Error> {
        #[derive(Deserialize)]
        struct List<T> {
            items: Vec<T>,
        }
        Ok(self.get::<List<T>>(kind, ALL).await?.map(|list| list.items).unwrap_or_default())
    }

    pub async fn head(&self, kind: Kind, name: &str) -> Result<Option<Head>, Error> {
        self.read(self.key(kind, name, false)).await
    }

    /// Lists the Services that the operator does not manage. Uncached, since only a rollout needs them.
    pub async fn services_of_others(&self) -> Result<Vec<Service>, Error> {
        let api = Api::<Service>::namespaced(self.objects.client.clone(), &self.reader.namespace);
        Ok(api.list(&ListParams::default().labels(&format!("{MANAGED_BY_LABEL}!={MANAGER}"))).await?.items)
    }

    pub async fn write<T: DeserializeOwned>(&self, kind: Kind, name: &str, write: Write) -> Result<T, Error> {
        let manager = self.reader.names().container();
        let requests = kind.requests(&self.reader.namespace);
        let request = match write {
            Write::Create(object) => {
                let params = PostParams { field_manager: Some(manager), ..PostParams::default() };
                requests.create(&params, serde_json::to_vec(&object)?)
            }
            Write::Apply(object) => {
                requests.patch(name, &PatchParams::apply(&manager).force(), &Patch::Apply(object))
            }
            Write::Merge(patch) => requests.patch(name, &PatchParams::apply(&manager), &Patch::Merge(patch)),
        };
        let key = self.key(kind, name, true);
        let stamp = self.objects.cache.lock().discard(&key);
        self.objects.metrics.count_write(kind.as_str());
        let object = self.objects.client.request_text(request.map_err(kube::Error::BuildRequest)?).await?;
        Ok(serde_json::from_str(&self.keep(&key, stamp, json::parse(&object)?))?)
    }

    /// Drops the cached copy of an object that is too large to keep.
    pub fn uncache(&self, kind: Kind, name: &str) {
        let key = self.key(kind, name, true);
        self.objects.cache.lock().discard(&key);
    }

    /// Deletes the object, with a uid precondition that protects a newer object of the same name.
    pub async fn delete(&self, kind: Kind, metadata: &ObjectMeta) -> Result<(), Error> {
        let name = metadata.name.as_deref().unwrap_or_default();
        let same = Preconditions { uid: metadata.uid.clone(), resource_version: None };
        let params = DeleteParams::background().preconditions(same);
        let request = kind.requests(&self.reader.namespace).delete(name, &params);
        let key = self.key(kind, name, true);
        self.objects.cache.lock().discard(&key);
        self.objects.metrics.count_write(kind.as_str());
        self.objects.client.request_text(request.map_err(kube::Error::BuildRequest)?).await?;
        Ok(())
    }

    fn key(&self, kind: Kind, name: &str, whole: bool) -> Key {
        let key = Key { kind, namespace: self.reader.namespace.clone(), name: name.into(), whole };
        self.objects.cache.lock().subscribe(&key, self.reader);
        self.read.lock().insert(key.clone());
        key
    }

    async fn read<T: DeserializeOwned>(&self, key: Key) -> Result<Option<T>, Error> {
        let cached = self.objects.cache.lock().get(&key);
        let text = match cached {
            Ok(text) => text,
            Err(stamp) => match self.fetch(&key).await? {
                Some(object) => self.keep(&key, stamp, object),
                None => {
                    self.objects.cache.lock().fill(&key, stamp, None, "null".into());
                    return Ok(None);
                }
            },
        };
        Ok(serde_json::from_str(&text)?)
    }

    async fn fetch(&self, key: &Key) -> Result<Option<Value>, Error> {
        let (requests, params) = (key.kind.requests(&key.namespace), GetParams::default());
        if key.name == ALL {
            return self.send(requests.list(&ListParams::default())).await;
        }
        if !key.whole {
            let head = self.send(requests.get_metadata(&key.name, &params)).await?;
            // `managedFields` shows whether `immutable` is set, but its value takes a full GET.
            let may_be_immutable = |head: &Value| {
                let managers = head["metadata"]["managedFields"].as_array();
                managers.is_none_or(|all| all.iter().any(|it| it["fieldsV1"]["f:immutable"].is_object()))
            };
            if !head.as_ref().is_some_and(may_be_immutable) {
                return Ok(head);
            }
        }
        self.send(requests.get(&key.name, &params)).await
    }

    async fn send(&self, request: BuiltRequest) -> Result<Option<Value>, Error> {
        match self.objects.client.request_text(request.map_err(kube::Error::BuildRequest)?).await {
            Ok(object) => Ok(Some(json::parse(&object)?)),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Caches the object without its large, unused fields. kubectl copies a Secret's data into an annotation,
    /// so a `Head` keeps only the operator's own annotations.
    fn keep(&self, key: &Key, stamp: u64, mut object: Value) -> Arc<str> {
        let metadata = &mut object["metadata"];
        let version = metadata["resourceVersion"].as_str().map(str::to_owned);
        metadata["managedFields"].take();
        if let Some(annotations) = metadata["annotations"].as_object_mut() {
            annotations.shift_remove("kubectl.kubernetes.io/last-applied-configuration");
        }
        if !key.whole {
            let own = [GATEWAY_ANNOTATION, PUBLIC_KEY_ANNOTATION].into_iter();
            let own: Value =
                own.filter_map(|key| Some((key, metadata["annotations"][key].as_str()?))).collect();
            let metadata = json!({"uid": metadata["uid"], "resourceVersion": version, "labels": metadata["labels"], "annotations": own});
            object = json!({"metadata": metadata, "immutable": object["immutable"] == true});
        }
        let text: Arc<str> = object.to_string().into();
        self.objects.cache.lock().fill(key, stamp, version, text.clone());
        text
    }
}
