//! Fetches and refreshes a connection's OpenAPI or WSDL document, and imports its tools.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use outrigger_catalog::Catalog;
use outrigger_crds::report::Report;
use outrigger_formats::excerpt;
use outrigger_import::{DocumentSource, Importer, wsdl::bundle::Bundle};
use outrigger_lock::Lock;
use outrigger_rest::{Outgoing, Reply};
use outrigger_spec::Mounts;
use tokio::{sync::watch, task, time};
use tokio_util::task::AbortOnDropHandle;
use url::Position;

use super::config::Compiled;
use crate::upstream::{CallOptions, Upstream};

const MAX_DOCUMENT_BYTES: usize = 32 << 20;
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(5);

/// The result of the last fetch, or `None` until the first has ended.
type Fetched = Option<Result<Bytes, String>>;

#[derive(Default)]
pub struct Documents {
    fetcher: Option<Fetcher>,
    imported: Option<Imported>,
}

struct Fetcher {
    source: DocumentSource,
    is_wsdl: bool,
    upstream: Arc<Upstream>,
    fetched: watch::Receiver<Fetched>,
    _task: AbortOnDropHandle<()>,
}

/// The most recently built catalog, and its inputs.
struct Imported {
    valid: Arc<Compiled>,
    document: Bytes,
    catalog: Arc<Catalog>,
}

impl Documents {
    /// Waits until the first fetch has ended. Returns false if there is nothing to fetch.
    pub async fn first_fetch(&mut self) -> bool {
        let Some(fetcher) = &mut self.fetcher else { return false };
        fetcher.fetched.wait_for(Option::is_some).await.is_ok()
    }

    /// Waits until a fetch gives a different result from the previous one.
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
        valid: &Arc<Compiled>,
        lock: Option<Arc<Lock>>,
        upstream: &Arc<Upstream>,
        mounts: &Mounts,
        report: &mut Report,
    ) -> Arc<Catalog> {
        let importer = valid.catalog.importer.as_ref();
        let older =
            self.imported.as_ref().map(|imported| imported.document.clone()).filter(|_| importer.is_some());
        let newest = match self.newest(importer, upstream, mounts).await {
            Ok(newest) => newest.transpose().unwrap_or_else(|problem| {
                report.problems.push(problem);
                None
            }),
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
            match self.import(valid, lock.clone(), document).await {
                Ok(catalog) => return catalog,
                Err(error) => report.problems.push(error),
            }
        }
        self.imported = None;
        Arc::new(valid.catalog.clone().with_lock(lock))
    }

    /// The outer error says why there is no document yet, and the inner error why it is unusable.
    async fn newest(
        &mut self,
        importer: Option<&Arc<Importer>>,
        upstream: &Arc<Upstream>,
        mounts: &Mounts,
    ) -> Result<Option<Result<Bytes, String>>, String> {
        let running = self.fetcher.take();
        let Some(importer) = importer else { return Ok(None) };
        let (format, is_wsdl) = (importer.format(), importer.is_wsdl());
        match &importer.source {
            DocumentSource::ConfigMap(key) => {
                let absent =
                    format!("the {format} document is not in key {} of ConfigMap {}", key.key, key.name);
                let (importer, key, mounts) = (importer.clone(), key.clone(), mounts.clone());
                let read = task::spawn_blocking(move || importer.mounted(&key, &mounts)).await;
                let document = read.map_err(|error| error.to_string())?.ok_or(absent)?;
                Ok(Some(document.map(Bytes::from).map_err(|error| error.to_string())))
            }
            source @ DocumentSource::Upstream { target, refresh } => {
                let running = running.filter(|it| {
                    it.source == *source && it.is_wsdl == is_wsdl && Arc::ptr_eq(&it.upstream, upstream)
                });
                let fetcher = self.fetcher.insert(running.unwrap_or_else(|| {
                    let (sender, fetched) = watch::channel(None);
                    let task =
                        tokio::spawn(follow(upstream.clone(), target.clone(), is_wsdl, *refresh, sender));
                    let (source, upstream) = (source.clone(), upstream.clone());
                    Fetcher { source, is_wsdl, upstream, fetched, _task: AbortOnDropHandle::new(task) }
                }));
                let fetched = fetcher.fetched.borrow_and_update().clone();
                let fetched = fetched.unwrap_or_else(|| Err("no answer yet".into()));
                let failed = |why| format!("the {format} document at {target} was not fetched: {why}");
                Ok(Some(Ok(fetched.map_err(failed)?)))
            }
        }
    }

    async fn import(
        &mut self,
        valid: &Arc<Compiled>,
        lock: Option<Arc<Lock>>,
        document: Bytes,
    ) -> Result<Arc<Catalog>, String> {
        let is_current = |it: &&Imported| {
            Arc::ptr_eq(&it.valid, valid) && it.catalog.lock == lock && it.document == document
        };
        if let Some(imported) = self.imported.as_ref().filter(is_current) {
            return Ok(imported.catalog.clone());
        }
        let valid = valid.clone();
        let import = move || {
            let catalog = valid.catalog.clone().with_lock(lock).with_document(document.clone());
            let catalog = Arc::new(catalog.map_err(|error| error.to_string())?);
            Ok::<_, String>(Imported { valid, document, catalog })
        };
        let imported = task::spawn_blocking(import).await.map_err(|error| error.to_string())??;
        Ok(self.imported.insert(imported).catalog.clone())
    }
}

async fn follow(
    upstream: Arc<Upstream>,
    target: String,
    is_wsdl: bool,
    refresh: Duration,
    sender: watch::Sender<Fetched>,
) {
    let mut retry = FIRST_RETRY;
    loop {
        let options = CallOptions::starting_now(true, MAX_DOCUMENT_BYTES, FETCH_TIMEOUT);
        let fetched = Some(match is_wsdl {
            true => fetch_wsdl(&upstream, &target, options).await,
            false => fetch(&upstream, &target, options).await.and_then(|reply| body(&upstream, &reply)),
        });
        let pause = if let Some(Ok(_)) = fetched { refresh } else { retry.min(refresh) };
        retry = if let Some(Ok(_)) = fetched { FIRST_RETRY } else { LAST_RETRY.min(retry * 2) };
        if *sender.borrow() != fetched {
            sender.send_replace(fetched);
        }
        time::sleep(pause).await;
    }
}

/// Skips an import that the upstream denies. Any other failure may be transient, so it fails the fetch.
async fn fetch_wsdl(upstream: &Upstream, target: &str, options: CallOptions) -> Result<Bytes, String> {
    let url = format!("{}{target}", &upstream.settings.url[..Position::BeforePath]);
    let mut bundle = Bundle::new(url.parse().map_err(|error| format!("its URL is invalid: {error}"))?);
    let mut file = Some(body(upstream, &fetch(upstream, target, options).await?)?);
    loop {
        let add = task::spawn_blocking(move || bundle.add(file.as_deref()).map(|()| bundle));
        bundle = add.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
        let Some(url) = bundle.wanted() else { return Ok(bundle.finish().into()) };
        let import = &url[Position::BeforePath..Position::AfterQuery];
        let failed = |why| format!("its import {:?}: {why}", excerpt(import, 200));
        let reply = fetch(upstream, import, options).await.map_err(failed)?;
        let is_denied = matches!(reply.status.as_u16(), 400..=405 | 410);
        file = if is_denied { None } else { Some(body(upstream, &reply).map_err(failed)?) };
    }
}

async fn fetch(upstream: &Upstream, target: &str, options: CallOptions) -> Result<Reply, String> {
    let request = Outgoing { target: target.into(), ..Outgoing::default() };
    upstream.fetch(&request, options).await.map_err(|error| upstream.redactor().display(error))
}

fn body(upstream: &Upstream, reply: &Reply) -> Result<Bytes, String> {
    match reply.status {
        status if status.is_success() => Ok(upstream.redactor().bytes(&reply.body).into_owned().into()),
        status => Err(format!("the upstream answered {status}")),
    }
}
