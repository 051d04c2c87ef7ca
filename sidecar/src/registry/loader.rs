//! Builds one connection from its newest configuration, keeping whatever has not changed.

use std::{
    collections::HashSet,
    sync::{Arc, Weak},
};

use outrigger_catalog::Catalog;
use outrigger_crds::{Discovery, Protocol, report::Report};
use outrigger_lock::fingerprints;
use outrigger_people::People;
use outrigger_spec::Mounts;

use super::{Config, Connection, Registry, documents::Documents, sign_in::SignInLoader};
use crate::{
    auth::{self, Authenticator},
    backend::{
        Backend,
        gateway::{Gateway, Setup, SigningKey},
        mcp::Mcp,
        rest::Rest,
        search::Search,
    },
    pipeline::{Pipeline, Service, Webhook},
    store::Store,
    upstream::{Upstream, Upstreams},
};

pub struct Loader {
    pub connection: Connection,
    pub documents: Documents,
    pub gateway: Option<Gateway>,
    mcp: Option<Mcp>,
    sign_in: SignInLoader,
    mounts: Option<Mounts>,
    good_loads: i64,
    /// The last report that was logged. It is set only while a newer report is waiting to be logged.
    logged: Option<Report>,
}

impl Loader {
    pub fn new(registry: &Registry) -> Self {
        let pipeline = Pipeline::unconfigured(registry.telemetry.clone()).into();
        let connection = Connection { pipeline, ..registry.snapshot().absent.clone() };
        Self {
            connection,
            documents: Documents::default(),
            gateway: None,
            mcp: None,
            sign_in: SignInLoader::default(),
            mounts: None,
            good_loads: 0,
            logged: None,
        }
    }

    pub async fn load(&mut self, config: &Config, registry: &Registry) {
        let Connection { pipeline: before, report: reported, tls, .. } = self.connection.clone();
        let mounts = &config.mounts;
        let mounts_changed = self.mounts.replace(mounts.clone()).is_some_and(|old| old != *mounts);
        let mut report = Report {
            revision: config.revision.clone(),
            narrowed: config.is_narrowed(),
            problems: config.problems.iter().map(ToString::to_string).collect(),
            missing: config.missing.iter().map(ToString::to_string).collect(),
            mount_changes: reported.mount_changes + u64::from(mounts_changed),
            ..Report::default()
        };
        let (id, service) = (config.id(), self.service(config, registry, &mut report).await);
        let gateway = service.as_ref().and_then(|service| service.gateway.as_ref());
        self.sign_in.maintain(gateway);
        self.good_loads += i64::from(report.problems.is_empty());

        let newest = config.connection.as_ref();
        let public =
            service.iter().zip(newest).flat_map(|(it, newest)| it.catalog.marked_public(&newest.spec));
        let policy = config.policy.clone().map(|policy| policy.with_public_tools(public));
        let context = auth::Context {
            connection_id: &id,
            cluster_issuer: config.cluster_issuer.as_ref(),
            gateway_keys: &config.federation.gateway_keys,
            mounts,
            has_sign_in: service.as_ref().is_some_and(|service| service.catalog.sign_in.is_some()),
            people: gateway.and_then(|gateway| gateway.people.as_ref()),
        };
        let authenticator = Authenticator::new(policy, context, &before.authenticator, &mut report);
        let served = config.valid.as_ref().map(|valid| &valid.connection).or(newest);
        let tls = tls.reload(served.and_then(|it| it.spec.sidecar.tls.as_ref()), mounts, &mut report);
        let pipeline = Arc::new(Pipeline {
            id,
            enabled: newest.is_some_and(|it| it.enabled()),
            authenticator,
            service,
            limiter: before.limiter.clone(),
            tickets: before.tickets.clone(),
            ledger: before.ledger.clone(),
            telemetry: before.telemetry.clone(),
            newest: before.newest.clone(),
        });
        *pipeline.newest.lock() = Arc::downgrade(&pipeline);

        let (metrics, id) = (&registry.telemetry.metrics, &pipeline.id);
        let generation = newest.map_or(0, |it| it.generation.unwrap_or(self.good_loads));
        let is_valid = report.serving && report.problems.is_empty() && report.missing.is_empty();
        metrics.loaded(id, generation, is_valid);
        metrics.forget_names(id, names(&before).difference(&names(&pipeline)).copied());
        self.logged.get_or_insert(reported);
        let (replicas, is_gateway) = (config.federation.replicas.as_slice().into(), config.is_gateway());
        self.connection = Connection { pipeline, report, replicas, is_gateway, tls };
    }

    async fn service(
        &mut self,
        config: &Config,
        registry: &Registry,
        report: &mut Report,
    ) -> Option<Arc<Service>> {
        let (valid, before) = (config.valid.as_ref()?, self.connection.pipeline.service.as_ref());
        let (connection, mounts) = (&valid.connection, &config.mounts);
        let upstream = Upstream::reuse_or_new(
            before.map(|it| &it.upstreams.shared),
            connection,
            &valid.catalog,
            mounts,
            &registry.sandbox,
            // A gateway is not traced or mocked: only its members' requests to their upstreams are.
            registry.interceptor.as_ref().filter(|_| connection.gateway.is_none()),
        );
        report.problems.extend(upstream.problem());
        let lock = config.lock.in_force(report);
        let catalog = self.documents.catalog(valid, lock, &upstream, mounts, report).await;
        let newest = config.connection.as_ref().filter(|_| config.policy.is_some() && !upstream.is_offline());
        let (credentials, misfits) =
            newest.map(|it| it.client_credentials(&catalog.upstream)).unwrap_or_default();
        let kept = before.map(|it| &it.upstreams);
        let upstreams =
            Upstreams::new(kept, upstream, credentials, (&config.id(), &catalog), mounts, &registry.sandbox);
        report.problems.extend(misfits.iter().map(ToString::to_string).chain(upstreams.problems()));
        if let Some(policy) = &config.policy {
            report.warnings.extend([catalog.lock_warnings(policy), catalog.access_warnings(policy)].concat());
        }
        report.fingerprints = catalog.survey().map(|survey| fingerprints::for_report(survey.fingerprints()));
        report.serving = true;
        report.tools = catalog.tools.len();
        report.resources = catalog.resources.len();
        report.import.clone_from(&catalog.import);
        report.warnings.extend(catalog.warnings.iter().map(ToString::to_string));
        let is_offline = registry.interceptor.as_ref().is_some_and(|it| it.is_offline());
        let store =
            catalog.limits.store.as_ref().filter(|_| !is_offline).map(|settings| {
                Store::reuse_or_new(before.and_then(|it| it.store.as_ref()), settings, mounts)
            });
        let people = self.sign_in.load(config, &catalog, registry, report);
        let address = connection.gateway.as_ref().and_then(|it| it.approvals.as_ref()?.webhook_ref.as_ref());
        let webhook = address
            .and_then(|at| Webhook::new(mounts.secret(at).ok()?).map_err(|it| report.problems.push(it)).ok());
        Some(Arc::new(Service {
            backend: self.backend(config, catalog.clone(), &upstreams, people, registry),
            needs_sessions: connection.needs_sessions(),
            has_confirm: connection.has_confirm(),
            webhook,
            audits_arguments: connection.spec.audit.arguments,
            gateway: self.gateway.clone(),
            sandbox: registry.sandbox.clone(),
            store: store.or_else(|| self.sign_in.store.clone()),
            catalog,
            upstreams,
        }))
    }

    fn backend(
        &mut self,
        config: &Config,
        catalog: Arc<Catalog>,
        upstreams: &Upstreams,
        people: Option<Arc<People>>,
        registry: &Registry,
    ) -> Box<dyn Backend> {
        let (before, gateway) = (self.mcp.take(), self.gateway.take());
        match catalog.upstream.protocol {
            _ if let Some(spec) = config.valid.as_ref().and_then(|it| it.connection.gateway.as_ref()) => {
                let setup =
                    gateway_setup(config, spec.discovery, catalog, &upstreams.shared, people, registry);
                Box::new(self.gateway.insert(Gateway::new(setup, gateway)).clone())
            }
            Protocol::Mcp => Box::new(
                self.mcp.insert(Mcp::new(catalog, upstreams, config.policy.as_ref(), before)).clone(),
            ),
            Protocol::Rest => {
                let inner = Box::new(Rest::new(catalog.clone(), registry.sandbox.clone()));
                match catalog.search().cloned() {
                    Some(search) => Box::new(Search { search, inner }),
                    None => inner,
                }
            }
        }
    }

    /// Ends the queries of a deleted connection, and removes its metrics.
    pub fn retire(self) {
        let pipeline = &self.connection.pipeline;
        *pipeline.newest.lock() = Weak::new();
        pipeline.telemetry.metrics.forget_names(&pipeline.id, names(pipeline));
        pipeline.telemetry.metrics.forget_connection(&pipeline.id);
    }

    pub fn log_changes(&mut self) {
        let Some(before) = &self.logged.take() else { return };
        let Connection { pipeline, report: now, .. } = &self.connection;
        let new = |list: fn(&Report) -> &[String]| {
            list(now).iter().filter(move |line| !list(before).contains(line))
        };
        let (connection, enabled, tools, resources) =
            (&*pipeline.id, pipeline.enabled, now.tools, now.resources);
        new(|report| &report.problems).for_each(|problem| tracing::error!(connection, "{problem}"));
        new(|report| &report.missing).for_each(|key| tracing::error!(connection, "missing or empty: {key}"));
        new(|report| &report.warnings).for_each(|warning| tracing::warn!(connection, "{warning}"));
        new(|report| report.waiting.as_slice()).for_each(|reason| tracing::warn!(connection, "{reason}"));
        if let (Some(before), Some(now)) = (&before.fingerprints, &now.fingerprints)
            && let Some(change) = fingerprints::describe_change(before, now)
        {
            tracing::warn!(connection, "{change}");
        }
        match (now.serving, now.problems.is_empty()) {
            (true, true) if self.gateway.is_some() => {
                tracing::info!(gateway = connection, enabled, "configuration loaded")
            }
            (true, true) if self.mcp.is_some() => {
                tracing::info!(connection, protocol = "MCP", enabled, "configuration loaded")
            }
            (true, true) => tracing::info!(connection, tools, resources, enabled, "configuration loaded"),
            (true, false) => tracing::warn!(connection, tools, resources, "serving what last worked"),
            (false, _) => tracing::warn!(connection, "no valid configuration yet; callers get 503"),
        }
    }
}

fn gateway_setup<'a>(
    config: &'a Config,
    discovery: Discovery,
    catalog: Arc<Catalog>,
    upstream: &'a Arc<Upstream>,
    people: Option<Arc<People>>,
    registry: &Registry,
) -> Setup<'a> {
    let (mut federation, mounts) = (config.federation.clone(), &config.mounts);
    for member in federation.members.iter_mut().filter(|member| member.endpoint.is_none()) {
        member.endpoint = registry.loopback.endpoint(member);
    }
    let key = match &federation.signing_key {
        Some(at) => mounts.secret(at).ok().and_then(SigningKey::read),
        None => SigningKey::of_process(),
    };
    Setup {
        policy: config.policy.clone().unwrap_or_default().into(),
        id: config.id(),
        catalog,
        discovery,
        federation,
        key,
        people,
        upstream,
        mounts,
        on_change: registry.on_change(),
    }
}

/// The tool and resource names that appear as label values in the pipeline's metrics.
fn names(pipeline: &Pipeline) -> HashSet<&str> {
    let catalogs = pipeline.service.iter().map(|service| &service.catalog);
    let names =
        catalogs.flat_map(|it| it.tools.keys().chain(it.resources.iter().map(|resource| &resource.name)));
    names.map(String::as_str).collect()
}
