//! Keeps a connection's OpenAPI document fresh, and its imported tools with it.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use outrigger_catalog::{Catalog, import::DocumentSource, mounts::Mounts, request::Outgoing};
use outrigger_crds::report::Report;
use tokio::{sync::watch, time};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    config::Valid,
    upstream::{Terms, Upstream},
};

const MAX_DOCUMENT_BYTES: usize = 32 << 20;
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(5);

/// What the last fetch gave, once there has been one.
type Fetched = Option<Result<Bytes, String>>;

#[derive(Default)]
pub struct Documents {
    fetcher: Option<Fetcher>,
    imported: Option<Imported>,
}

struct Fetcher {
    source: DocumentSource,
    upstream: Arc<Upstream>,
    fetched: watch::Receiver<Fetched>,
    _task: AbortOnDropHandle<()>,
}

/// The catalog last made, and what it was made from.
struct Imported {
    valid: Arc<Valid>,
    document: Bytes,
    catalog: Arc<Catalog>,
}

impl Documents {
    /// Waits until the first fetch has ended, and says whether there is one.
    pub async fn first_fetch(&mut self) -> bool {
        match &mut self.fetcher {
            Some(fetcher) => fetcher.fetched.wait_for(Option::is_some).await.is_ok(),
            None => false,
        }
    }

    /// Waits until a fetch has something new to say.
    pub async fn changed(&mut self) {
        if let Some(fetcher) = &mut self.fetcher
            && fetcher.fetched.changed().await.is_ok()
        {
            return;
        }
        std::future::pending().await
    }

    /// The catalog of `valid` with the tools of the newest document that can be read.
    pub async fn catalog(
        &mut self,
        valid: &Arc<Valid>,
        upstream: &Arc<Upstream>,
        mounts: &Mounts,
        report: &mut Report,
    ) -> Arc<Catalog> {
        let source = valid.catalog.importer.as_ref().map(|importer| &importer.source);
        let older =
            self.imported.as_ref().map(|imported| imported.document.clone()).filter(|_| source.is_some());
        let newest = match self.newest(source, upstream, mounts) {
            Ok(newest) => newest,
            Err(reason) if older.is_some() => {
                report.warnings.push(format!("{reason}; serving the tools of the last document"));
                None
            }
            Err(reason) => {
                report.waiting = Some(reason);
                None
            }
        };
        for document in [newest, older].into_iter().flatten() {
            match self.import(valid, document).await {
                Ok(catalog) => return catalog,
                Err(error) => report.problems.push(format!("spec.openapi: {error}")),
            }
        }
        self.imported = None;
        Arc::new(valid.catalog.clone())
    }

    fn newest(
        &mut self,
        source: Option<&DocumentSource>,
        upstream: &Arc<Upstream>,
        mounts: &Mounts,
    ) -> Result<Option<Bytes>, String> {
        let running = self.fetcher.take();
        match source {
            None => Ok(None),
            Some(DocumentSource::ConfigMap(key)) => match mounts.config(key) {
                Some(document) => Ok(Some(Bytes::copy_from_slice(document))),
                None => {
                    Err(format!("the OpenAPI document is not in key {} of ConfigMap {}", key.key, key.name))
                }
            },
            Some(source @ DocumentSource::Upstream { target, refresh }) => {
                let running =
                    running.filter(|it| it.source == *source && Arc::ptr_eq(&it.upstream, upstream));
                let fetcher = self.fetcher.insert(running.unwrap_or_else(|| {
                    let (sender, fetched) = watch::channel(None);
                    let task = tokio::spawn(follow(upstream.clone(), target.clone(), *refresh, sender));
                    let (source, upstream) = (source.clone(), upstream.clone());
                    Fetcher { source, upstream, fetched, _task: AbortOnDropHandle::new(task) }
                }));
                let fetched = fetcher.fetched.borrow_and_update().clone();
                let fetched = fetched.unwrap_or_else(|| Err("no answer yet".into()));
                fetched
                    .map(Some)
                    .map_err(|why| format!("the OpenAPI document at {target} was not fetched: {why}"))
            }
        }
    }

    async fn import(&mut self, valid: &Arc<Valid>, document: Bytes) -> Result<Arc<Catalog>, String> {
        let is_current = |it: &&Imported| Arc::ptr_eq(&it.valid, valid) && it.document == document;
        if let Some(imported) = self.imported.as_ref().filter(is_current) {
            return Ok(imported.catalog.clone());
        }
        let valid = valid.clone();
        let import = move || {
            let catalog =
                Arc::new(valid.catalog.with_document(&document).map_err(|error| error.to_string())?);
            Ok::<_, String>(Imported { valid, document, catalog })
        };
        let imported = tokio::task::spawn_blocking(import).await.map_err(|error| error.to_string())??;
        Ok(self.imported.insert(imported).catalog.clone())
    }
}

async fn follow(upstream: Arc<Upstream>, target: String, refresh: Duration, sender: watch::Sender<Fetched>) {
    let request = Outgoing { target, ..Outgoing::default() };
    let mut retry = FIRST_RETRY;
    loop {
        let fetched = Some(fetch(&upstream, &request).await);
        let pause = if let Some(Ok(_)) = fetched { refresh } else { retry.min(refresh) };
        retry = if let Some(Ok(_)) = fetched { FIRST_RETRY } else { LAST_RETRY.min(retry * 2) };
        if *sender.borrow() != fetched {
            sender.send_replace(fetched);
        }
        time::sleep(pause).await;
    }
}

async fn fetch(upstream: &Upstream, request: &Outgoing) -> Result<Bytes, String> {
    let reply = upstream.fetch(request, Terms::starting_now(true, MAX_DOCUMENT_BYTES, FETCH_TIMEOUT)).await;
    let redactor = upstream.redactor();
    match reply {
        Ok(reply) if reply.status.is_success() => Ok(redactor.bytes(&reply.body).into_owned().into()),
        Ok(reply) => Err(format!("the upstream answered {}", reply.status)),
        Err(error) => Err(redactor.display(error)),
    }
}
