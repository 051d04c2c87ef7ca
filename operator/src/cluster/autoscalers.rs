//! Caches a scope's HorizontalPodAutoscalers. Their status changes constantly, so their events trigger no
//! reconcile; a connection sees a change at its next reconcile.

use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use kube::{
    api::ObjectMeta,
    runtime::{
        reflector::{Store, store::Writer},
        watcher::{self, Event},
    },
};

use super::Scope;
use crate::connection::Id;

pub struct Autoscalers(Store<HorizontalPodAutoscaler>);

impl Autoscalers {
    /// The caller must poll the stream. It yields an empty item each time the cache has synced.
    pub fn watch(scope: &Scope) -> (Self, BoxStream<'static, Vec<Id>>) {
        let mut writer = Writer::<HorizontalPodAutoscaler>::default();
        let store = Self(writer.as_reader());
        let events = super::watch(scope.api(), watcher::Config::default()).filter_map(move |event| {
            let event = event.modify(|autoscaler: &mut HorizontalPodAutoscaler| {
                let ObjectMeta { name, namespace, .. } = std::mem::take(&mut autoscaler.metadata);
                (autoscaler.metadata.name, autoscaler.metadata.namespace) = (name, namespace);
                autoscaler.status = None;
            });
            writer.apply_watcher_event(&event);
            std::future::ready(matches!(event, Event::InitDone).then(Vec::new))
        });
        (store, events.boxed())
    }

    pub fn within(&self, namespace: &str) -> impl Iterator<Item = Arc<HorizontalPodAutoscaler>> {
        self.0.state().into_iter().filter(move |it| it.metadata.namespace.as_deref() == Some(namespace))
    }
}
