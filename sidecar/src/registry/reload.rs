//! Runs reloads: keeps a [`Loader`] for each connection, and publishes each new snapshot.

use std::{sync::Arc, time::Duration};

use futures::future::{join_all, select_all};
use tokio::{sync::watch, time::timeout};

use super::{Config, Registry, Snapshot, loader::Loader};
use crate::backend::gateway::Gateway;

pub struct Reloader {
    registry: Arc<Registry>,
    loaders: Vec<Loader>,
}

impl Reloader {
    /// Loads `configs`. Waits up to `patience` for imported documents, and again for gateways' members.
    pub async fn start(registry: Arc<Registry>, configs: &[Config], patience: Duration) -> Self {
        let reloading = registry.loopback.reloading.write().await;
        let mut reloader = Self { registry: registry.clone(), loaders: Vec::new() };
        reloader.apply(configs).await;
        let fetches = reloader.loaders.iter_mut().map(|it| timeout(patience, it.documents.first_fetch()));
        for (place, _) in join_all(fetches).await.into_iter().enumerate().filter(|(_, it)| *it == Ok(true)) {
            reloader.loaders[place].load(&configs[place], &reloader.registry).await;
        }
        reloader.publish();
        drop(reloading);
        let gateways = reloader.loaders.iter().filter_map(|it| it.gateway.as_ref());
        timeout(patience, join_all(gateways.map(Gateway::settled))).await.ok();
        reloader
    }

    pub async fn follow(mut self, mut updates: watch::Receiver<Arc<[Config]>>, mut configs: Arc<[Config]>) {
        self.loaders.iter_mut().for_each(Loader::log_changes);
        loop {
            let documents = select_all(self.loaders.iter_mut().map(|it| Box::pin(it.documents.changed())));
            let with_new_document = tokio::select! {
                Ok(()) = updates.changed() => None,
                ((), place, _) = documents => Some(place),
            };
            let registry = self.registry.clone();
            let _reloading = registry.loopback.reloading.write().await;
            match with_new_document {
                Some(place) => self.loaders[place].load(&configs[place], &self.registry).await,
                None => {
                    configs = updates.borrow_and_update().clone();
                    self.apply(&configs).await;
                }
            }
            self.publish();
            self.loaders.iter_mut().for_each(Loader::log_changes);
        }
    }

    /// Loads each of `configs` with its own loader, in the same order, and retires the other loaders.
    async fn apply(&mut self, configs: &[Config]) {
        let mut before = std::mem::take(&mut self.loaders);
        for config in configs {
            let known = before.iter().position(|it| it.connection.pipeline.id == config.id());
            let mut loader =
                known.map_or_else(|| Loader::new(&self.registry), |place| before.swap_remove(place));
            loader.load(config, &self.registry).await;
            self.loaders.push(loader);
        }
        before.into_iter().for_each(Loader::retire);
    }

    fn publish(&self) {
        let connections = self.loaders.iter().map(|loader| loader.connection.clone()).collect();
        let absent = self.registry.snapshot().absent.clone();
        self.registry.snapshots.send_replace(Snapshot { connections, absent }.into());
    }
}
