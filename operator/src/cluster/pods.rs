//! Watches the pods that have a sidecar, and indexes them by connection. No other pod is watched.

mod requests;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use futures::{StreamExt, stream::BoxStream};
use k8s_openapi::{
    api::core::v1::Pod,
    jiff::{SignedDuration, Timestamp},
};
use kube::{
    ResourceExt,
    runtime::watcher::{self, Event},
};
use parking_lot::Mutex;

pub use self::requests::{PodRequests, Refusal};
use super::Scope;
use crate::{connection::Id, decide::SidecarPod, names::SIDECAR_LABEL};

/// A pod that has been ready for this long is assumed not to be in a crash loop.
const STEADY: SignedDuration = SignedDuration::from_secs(20);

#[derive(Default)]
struct Index {
    by_connection: HashMap<Id, BTreeMap<String, SidecarPod>>,
    /// The connections that have a sidecar in each pod, keyed by the pod's namespace and name.
    by_pod: HashMap<(String, String), Vec<Id>>,
}

impl Index {
    /// Replaces the pod's recorded sidecars, and returns the connections of both the old and the new.
    fn set(&mut self, pod: &Pod, sidecars: Vec<SidecarPod>) -> Vec<Id> {
        let key = (pod.namespace().unwrap_or_default(), pod.name_any());
        let mut concerned = self.by_pod.remove(&key).unwrap_or_default();
        for id in &concerned {
            let Some(pods) = self.by_connection.get_mut(id) else { continue };
            pods.remove(&key.1);
            if pods.is_empty() {
                self.by_connection.remove(id);
            }
        }
        for sidecar in sidecars {
            let (kind, name) = (sidecar.mark.kind, sidecar.mark.connection.clone());
            let id = Id { kind, namespace: key.0.clone(), name };
            self.by_connection.entry(id.clone()).or_default().insert(key.1.clone(), sidecar);
            self.by_pod.entry(key.clone()).or_default().push(id.clone());
            concerned.push(id);
        }
        concerned
    }
}

#[derive(Default)]
pub struct Pods(Arc<Mutex<Index>>);

impl Pods {
    pub fn of(&self, connection: &Id) -> Vec<SidecarPod> {
        self.0.lock().by_connection.get(connection).into_iter().flat_map(BTreeMap::values).cloned().collect()
    }

    pub fn matching(&self, holds: impl Fn(&SidecarPod) -> bool) -> Vec<(Id, SidecarPod)> {
        let index = self.0.lock();
        let all = index.by_connection.iter().flat_map(|(id, pods)| pods.values().map(move |pod| (id, pod)));
        all.filter(|(_, pod)| holds(pod)).map(|(id, pod)| (id.clone(), pod.clone())).collect()
    }

    /// Whether any pod with this sidecar image has stayed ready, which shows that the image itself works.
    pub fn has_stable_pod(&self, image: &str, now: Timestamp) -> bool {
        let index = self.0.lock();
        let mut all = index.by_connection.values().flat_map(BTreeMap::values);
        all.any(|pod| {
            pod.image == image && pod.ready_since.is_some_and(|since| now.duration_since(since) >= STEADY)
        })
    }

    pub fn connections(&self) -> Vec<Id> {
        self.0.lock().by_connection.keys().cloned().collect()
    }

    /// A stream of the connections to requeue. The first item means that the watch has synced.
    pub fn watch(&self, scope: &Scope) -> BoxStream<'static, Vec<Id>> {
        let (index, mut listed) = (self.0.clone(), Index::default());
        let mut woken = move |event: Event<Pod>| match event {
            Event::Apply(pod) => Some(index.lock().set(&pod, SidecarPod::all_in(&pod))),
            Event::Delete(pod) => Some(index.lock().set(&pod, Vec::new())),
            Event::Init => {
                listed = Index::default();
                None
            }
            Event::InitApply(pod) => {
                listed.set(&pod, SidecarPod::all_in(&pod));
                None
            }
            Event::InitDone => {
                let mut index = index.lock();
                let before = std::mem::replace(&mut *index, std::mem::take(&mut listed));
                Some(before.by_connection.into_keys().chain(index.by_connection.keys().cloned()).collect())
            }
        };
        let events = super::watch(scope.api(), watcher::Config::default().labels(SIDECAR_LABEL));
        events.filter_map(move |event| std::future::ready(woken(event))).boxed()
    }
}
