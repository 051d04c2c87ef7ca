//! Runs the connections in `-f` files inside this process, and reloads them when the files change.

mod history;

use std::{
    net::SocketAddr,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use async_trait::async_trait;
use outrigger_crds::{
    Phase,
    handoff::Member,
    report::{Offered, Report},
};
use outrigger_sidecar::{
    Failure,
    workbench::{self, ActAs, Config, Event, Interceptor, Workbench},
};
use serde_json::{Map, Value};
use tokio::sync::{Mutex, watch};

use self::history::History;
use crate::inventory::{Entry, Environment, Notice};

pub struct Files {
    pub history: History,
    workbench: Workbench,
    configs: watch::Receiver<Arc<[Config]>>,
    address: SocketAddr,
    reloads: Arc<AtomicU64>,
    /// Serializes playground calls, since they share one trace buffer.
    turn: Mutex<()>,
}

impl Files {
    pub async fn follow(paths: &[PathBuf]) -> Result<Self, Failure> {
        let (history, reloads) = (History::default(), Arc::<AtomicU64>::default());
        let (workbench, counter) =
            (Workbench::new(Interceptor::default(), history.writer()), reloads.clone());
        workbench.on_reload(move || _ = counter.fetch_add(1, Relaxed));
        let (configs, address) = workbench.follow(workbench::Files::new(paths, None)).await?;
        Ok(Self { history, workbench, configs, address, reloads, turn: Mutex::default() })
    }

    /// Returns the result and its trace, or `None` if the tool needs a confirmation that has not been given.
    pub async fn call(
        &self,
        entry: &Entry,
        tool: &str,
        arguments: Map<String, Value>,
        client: Option<String>,
        is_confirmed: bool,
    ) -> Result<Option<(Value, Vec<Event>)>, Notice> {
        let act_as = ActAs { client, claims: None };
        let local = self.workbench.client(Some(&entry.id()), &act_as).await.map_err(Notice::new)?;
        if !is_confirmed && local.catalog().tool(tool).is_some_and(|tool| tool.confirm) {
            return Ok(None);
        }
        let (_turn, trace) = (self.turn.lock().await, &self.workbench.interceptor.trace);
        trace.begin(Some(local.request_id().clone()));
        let (called, events) = (local.call(tool, arguments).await, trace.take());
        Ok(Some((called.map_err(Notice::new)?.into_result(tool), events)))
    }

    fn entry(&self, config: &Config, report: Report) -> Option<Entry> {
        let manifest = config.connection.clone()?;
        let mut problems = Vec::new();
        let mut add = |message: String, fix: &str| problems.push(Notice { message, fix: Some(fix.into()) });
        for problem in report.problems {
            add(problem, "Correct the file. It is read again when you save it.");
        }
        for key in report.missing {
            add(format!("absent or empty: {key}"), "Add it to the files, or give its file with another -f.");
        }
        if let Some(upstream) = report.upstream.filter(|it| !it.reachable) {
            let message = format!("the upstream is unreachable: {}", upstream.message);
            add(message, "Start the service, or correct spec.upstream.url.");
        }
        let phase = match (manifest.enabled(), problems.is_empty(), &report.waiting) {
            (_, false, _) => Phase::Error,
            (false, ..) => Phase::Inactive,
            (.., Some(_)) => Phase::Pending,
            (.., None) => Phase::Active,
        };
        problems.extend(report.waiting.map(Notice::new));
        problems.extend(report.members.iter().filter_map(Notice::of_member));
        let scheme = if manifest.spec.sidecar.tls.is_some() { "https" } else { "http" };
        let endpoint =
            format!("{scheme}://{}/api/{}/mcp/{}", self.address, manifest.namespace, manifest.name);
        Some(Entry {
            phase,
            endpoint: Some(endpoint),
            tools: report.serving.then_some(report.tools),
            problems,
            warnings: report.warnings,
            revision: format!("{}.{}", self.reloads.load(Relaxed), report.tools),
            members: report.members,
            ..Entry::new(manifest)
        })
    }
}

#[async_trait]
impl Environment for Files {
    async fn entries(&self) -> Result<(Vec<Arc<Entry>>, Vec<Notice>), Notice> {
        let (configs, mut entries, mut notices) = (self.configs.borrow().clone(), Vec::new(), Vec::new());
        let mut reports = std::collections::HashMap::<_, _>::from_iter(self.workbench.reports().await);
        for config in configs.iter() {
            match self.entry(config, reports.remove(&config.id()).unwrap_or_default()) {
                Some(entry) => entries.push(entry.into()),
                None => notices.extend(config.problems.iter().map(Notice::new)),
            }
        }
        Ok((entries, notices))
    }

    async fn members(&self, gateway: &Entry) -> (Vec<(Member, Arc<Entry>)>, Vec<Notice>) {
        let configs = self.configs.borrow().clone();
        let find = |id: String| configs.iter().find(|config| config.id() == id);
        let members = find(gateway.id()).into_iter().flat_map(|config| &config.federation.members);
        let with_entry = |member: &Member| {
            Some((member.clone(), Entry::new(find(member.id())?.connection.clone()?).into()))
        };
        (members.filter_map(with_entry).collect(), Vec::new())
    }

    async fn offered(&self, entry: &Entry) -> Result<Offered, Notice> {
        let local =
            self.workbench.dry_client(Some(&entry.id()), &ActAs::default()).await.map_err(Notice::new)?;
        local.offered().await.map_err(Notice::new)
    }
}
