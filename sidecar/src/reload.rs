//! Builds each [`State`] from the newest configuration, keeping whatever has not changed.

mod documents;

use std::sync::Arc;

use outrigger_catalog::mounts::Mounts;
use outrigger_crds::report::Report;
use tokio::sync::watch;

use self::documents::Documents;
use crate::{
    auth::Authenticator,
    config::Config,
    offer::Offer,
    state::{Sidecar, State},
    upstream::Upstream,
};

pub struct Reloader {
    sidecar: Arc<Sidecar>,
    documents: Documents,
    mounts: Option<Mounts>,
    loads: i64,
}

impl Reloader {
    pub fn new(sidecar: Arc<Sidecar>) -> Self {
        Self { sidecar, documents: Documents::default(), mounts: None, loads: 0 }
    }

    /// Applies `config`, giving an OpenAPI document up to `patience` to arrive.
    pub async fn start(&mut self, config: &Config, patience: std::time::Duration) {
        self.apply(config).await;
        if tokio::time::timeout(patience, self.documents.first_fetch()).await == Ok(true) {
            self.apply(config).await;
        }
    }

    pub async fn follow(mut self, mut configs: watch::Receiver<Arc<Config>>) {
        log_changes(&Report::default(), &self.sidecar.state());
        loop {
            tokio::select! {
                Ok(()) = configs.changed() => {}
                () = self.documents.changed() => {}
            }
            let (before, config) = (self.sidecar.state(), configs.borrow_and_update().clone());
            self.apply(&config).await;
            log_changes(&before.report, &self.sidecar.state());
        }
    }

    async fn apply(&mut self, config: &Config) {
        let before = self.sidecar.state();
        let mounts_changed =
            self.mounts.replace(config.mounts.clone()).is_some_and(|old| old != config.mounts);
        let mut report = Report {
            revision: config.revision.clone(),
            problems: config.problems.iter().map(ToString::to_string).collect(),
            missing: config.missing.iter().map(ToString::to_string).collect(),
            mount_changes: before.report.mount_changes + u64::from(mounts_changed),
            ..Report::default()
        };
        let offer = self.offer(config, &before, &mut report).await;
        self.loads += i64::from(report.problems.is_empty());
        let state = match &config.connection {
            Some(connection) => {
                let public = offer.iter().flat_map(|offer| offer.catalog.marked_public(&connection.spec));
                let policy = config.policy.clone().map(|policy| policy.with_public_tools(public));
                let served = config.valid.as_ref().map_or(connection, |valid| &valid.connection);
                let tls = served.spec.sidecar.tls.as_ref();
                State {
                    id: connection.id(),
                    uid: connection.uid.clone().unwrap_or_default(),
                    generation: connection.generation.unwrap_or(self.loads),
                    enabled: connection.enabled(),
                    authenticator: Authenticator::new(policy, config, &before.authenticator, &mut report),
                    transport: before.transport.reload(tls, &config.mounts, &mut report),
                    offer,
                    report,
                }
            }
            None => State { report, ..State::default() },
        };
        self.sidecar.telemetry.metrics.reloaded(&before, &state);
        self.sidecar.states.send_replace(Arc::new(state));
    }

    async fn offer(&mut self, config: &Config, before: &State, report: &mut Report) -> Option<Arc<Offer>> {
        let valid = config.valid.as_ref()?;
        let upstream =
            Upstream::reuse_or_new(before.offer.as_ref().map(|offer| &offer.upstream), valid, &config.mounts);
        report.problems.extend(upstream.problem());
        let catalog = self.documents.catalog(valid, &upstream, &config.mounts, report).await;
        report.serving = true;
        report.tools = catalog.tools.len();
        report.resources = catalog.resources.len();
        report.import.clone_from(&catalog.import);
        report.warnings.extend(catalog.warnings.iter().map(ToString::to_string));
        Some(Arc::new(Offer::new(&valid.connection, catalog, upstream)))
    }
}

fn log_changes(before: &Report, state: &State) {
    let now = &state.report;
    let new =
        |list: fn(&Report) -> &[String]| list(now).iter().filter(move |line| !list(before).contains(line));
    new(|report| &report.problems).for_each(|problem| tracing::error!("{problem}"));
    new(|report| &report.missing).for_each(|key| tracing::error!("missing or empty: {key}"));
    new(|report| &report.warnings).for_each(|warning| tracing::warn!("{warning}"));
    new(|report| report.waiting.as_slice()).for_each(|reason| tracing::warn!("{reason}"));
    let (connection, tools, resources) = (state.id.as_str(), now.tools, now.resources);
    match (now.serving, now.problems.is_empty()) {
        (true, true) if state.offer.as_ref().is_some_and(|offer| offer.catalog.is_relayed()) => {
            tracing::info!(connection, protocol = "MCP", enabled = state.enabled, "configuration loaded")
        }
        (true, true) => {
            tracing::info!(connection, tools, resources, enabled = state.enabled, "configuration loaded")
        }
        (true, false) => tracing::warn!(connection, tools, resources, "serving what last worked"),
        (false, _) => tracing::warn!("no valid configuration yet; callers get 503"),
    }
}
