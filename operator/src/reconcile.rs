//! Reconciles one connection. Every step is idempotent, and in-memory state affects only speed and timing, so
//! the operator can safely crash between any two steps.

mod closing;
mod config;
mod context;
mod deletion;
mod gateway;
mod owned;
mod permits;
mod placement;
mod pods;
mod proof;
mod publish;
mod rollout;
mod shortage;
mod verdict;

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use outrigger_crds::{McpConnectionStatus, Membership};

use self::context::ConnectionState;
pub use self::{
    context::{Context, Shared},
    placement::withdraw,
};
use crate::{
    cluster::{Error, Kind, PodRequests, View},
    connection::{Id, Stored},
    decide::{
        CheckedSpec, Config, Finding, Observation, Owner, Reason, ready_condition, requeue_after,
        with_reports,
    },
};

const RETRY_NOT_YET: Duration = Duration::from_millis(250);
/// The requeue delay while a connection waits for a canary to finish or for a rollout permit.
const SOON: Duration = Duration::from_secs(1);
/// The requeue delay while a workload could reach a rollback deadline without any watch event.
const WATCH: Duration = Duration::from_secs(3);
/// How long a new connection's first status waits for a canary. This saves one write per connection.
const FIRST_STATUS: Duration = Duration::from_secs(15);

/// The shortest and longest poll interval for a gateway's pods, the only source of its members' states.
const FOLLOW_MEMBERS: (Duration, Duration) = (Duration::from_millis(300), Duration::from_secs(5));

/// The state of a single reconcile of one connection.
struct Reconciler<'a> {
    context: &'a Context,
    id: &'a Id,
    generation: i64,
    objects: View<'a>,
    state: &'a mut ConnectionState,
    owner: Owner,
    previous: McpConnectionStatus,
    /// The gateway-only part of the status, as updated by this reconcile.
    membership: Membership,
    seen: Observation,
    /// The connection's new resource version, if this reconcile has saved its rollout state.
    version: Option<String>,
    /// The requeue delay: the time until the next deadline that no watch event will signal.
    requeue_after: Duration,
    just_touched: bool,
    /// Whether preflight checks are still running, even if the status shows why the last attempt failed.
    is_verifying: bool,
}

/// Why a reconcile step did not complete.
enum Stop {
    /// The step is blocked, usually until a user acts, and the status reports why.
    Obstacle(Finding),
    /// An error that a retry may fix.
    Failed(Error),
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Obstacle(finding)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(_) => Self::Obstacle(Reason::WriteRefused.because(error.to_string())),
            other => Self::Failed(other),
        }
    }
}

/// Reconciles the connection. Returns the requeue delay, or `None` to wait for the next event.
pub async fn reconcile(connection: Arc<Stored>, context: &Context) -> Result<Option<Duration>, Error> {
    let id = connection.id();
    let state = context.state(&connection);
    let mut state = state.lock().await;
    let latest = match connection.metadata.deletion_timestamp {
        Some(_) => None,
        None => match state.verdict(&connection, context)? {
            None => return Ok(None),
            latest => latest,
        },
    };
    let Some(_room) = context.shared.judge.room_for(state.verdicts.weight(&connection)) else {
        return Ok(Some(RETRY_NOT_YET));
    };
    let reconciler = Reconciler {
        context,
        id: &id,
        generation: connection.metadata.generation.unwrap_or_default(),
        objects: context.objects.view(&id),
        state: &mut state,
        owner: Owner::new(&connection),
        previous: connection.status(),
        membership: connection.membership(),
        seen: Observation::default(),
        version: None,
        requeue_after: Duration::MAX,
        just_touched: false,
        is_verifying: false,
    };
    match latest {
        Some(latest) => reconciler.maintain(connection, latest).await.map(Some),
        None => reconciler.finalize(&connection).await,
    }
}

impl Reconciler<'_> {
    async fn maintain(
        mut self,
        mut connection: Arc<Stored>,
        latest: Arc<CheckedSpec>,
    ) -> Result<Duration, Error> {
        if let Some(patch) = connection.finalizer_patch(true) {
            connection = self.patch_connection(patch).await?.into();
        }
        self.seen.target = self.previous.workload.clone();
        match self.state.verdicts.last_valid() {
            Some(valid) => {
                let Some(federation) = self.federation(&valid, &latest) else { return Ok(RETRY_NOT_YET) };
                self.converge(&Config { latest: latest.clone(), valid, federation }).await?;
            }
            // There is no valid spec to serve, so pods must not keep a configuration that grants access.
            None => {
                self.close().await?;
                self.visit_pods().await;
                self.roll_back_if_harmed().await?;
            }
        }

        self.seen.record = self.state.rollout.record();
        self.seen.immutable_mounts = self.state.immutables.0.clone();
        self.seen.refusal = self.state.shortfall.as_ref().and_then(|shortfall| shortfall.cause.clone());
        let status = self.seen.status(&latest, &self.previous, Timestamp::now());
        let is_verifying =
            ready_condition(&status).is_some_and(|ready| ready.reason == Reason::Verifying.as_str());
        if is_verifying && self.previous.conditions.is_empty() && self.state.changed.elapsed() < FIRST_STATUS
        {
            return Ok(SOON);
        }
        if !self.id.kind.is_connection() {
            let ready = self.seen.pod_reports.iter().filter(|it| it.pod.ready_since.is_some());
            let reports = ready.flat_map(|it| &it.report);
            self.membership = with_reports(std::mem::take(&mut self.membership), reports);
            self.look_again((self.state.changed.elapsed() / 4).clamp(FOLLOW_MEMBERS.0, FOLLOW_MEMBERS.1));
        }
        self.publish(&connection, &status).await?;
        Ok(requeue_after(&status, &self.seen, self.state.changed.elapsed()).min(self.requeue_after))
    }

    fn look_again(&mut self, within: Duration) {
        self.requeue_after = self.requeue_after.min(within);
    }

    /// Requeues to continue the preflight checks, and keeps this connection in its batch until then.
    fn keep_verifying(&mut self) {
        self.is_verifying = true;
        self.look_again(SOON);
    }

    fn pod_requests(&self) -> PodRequests<'_> {
        self.context.pod_requests(&self.id.namespace)
    }

    async fn converge(&mut self, config: &Config) -> Result<(), Error> {
        self.seen.valid = Some((config.valid.generation, config.valid.digest.clone()));
        let mut outcome = self.offer(config).await;
        self.visit_pods().await;
        if outcome.is_ok() {
            outcome = self.place(config).await;
        }
        if !self.is_verifying {
            self.context.batches.lock().leave(self.id);
        }
        if self.seen.placed.is_none() {
            self.roll_back_if_harmed().await?;
        }
        match outcome {
            Ok(()) => {}
            Err(Stop::Obstacle(finding)) if self.seen.is_closed && self.seen.cannot_close.is_none() => {
                let message =
                    format!("the endpoint is closed until its ConfigMap is written: {}", finding.message);
                self.seen.obstacle = Some(finding.reason.because(message));
            }
            Err(Stop::Obstacle(finding)) => self.seen.obstacle = Some(finding),
            // Report the error rather than only retry: the status must show that revoked callers have access.
            Err(Stop::Failed(error)) if self.seen.exposure().is_some() => {
                self.seen.obstacle = Some(Reason::WriteRefused.because(error.to_string()));
            }
            Err(Stop::Failed(error)) => return Err(error),
        }
        Ok(())
    }

    /// Reconciles the ConfigMap, the Service and, for a gateway, the signing key.
    async fn offer(&mut self, config: &Config) -> Result<(), Stop> {
        // Write the ConfigMap even if the signing key fails, because revocations must reach the pods.
        let key = if config.valid.members.is_some() { self.keep_signing_key().await } else { Ok(()) };
        if !matches!(key, Err(Stop::Failed(Error::Stale))) {
            self.hand_off(config).await?;
        }
        key?;
        self.ensure(Kind::Service, self.owner.service(config)).await?;
        self.seen.endpoint = Some(self.owner.endpoint(&config.valid));
        Ok(())
    }
}
