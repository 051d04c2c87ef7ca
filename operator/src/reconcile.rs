//! Takes one connection from what is there to what its spec asks for. Any step can be repeated, and none
//! relies on memory for more than speed or patience, so the operator may die between any two.

mod closing;
mod config;
mod context;
mod deletion;
mod gateway;
mod owned;
mod placement;
mod pods;
mod proof;
mod publish;
mod rollout;
mod shortage;
mod turns;
mod verdict;

use std::{sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use outrigger_crds::{McpConnectionStatus, Membership};

use self::context::Memory;
pub use self::{
    context::{Context, Shared},
    placement::withdraw,
};
use crate::{
    cluster::{Error, Kind, PodRequests, View},
    connection::{Id, Stored},
    decide::{Config, Finding, Observation, Owner, Reason, Spec, next_look, ready_condition, with_reports},
};

const RETRY_NOT_YET: Duration = Duration::from_millis(250);
/// How often a connection looks whether a canary has ended, or its turn has come.
const SOON: Duration = Duration::from_secs(1);
/// How often a workload is looked at while time alone may turn its state into harm.
const WATCH: Duration = Duration::from_secs(3);
/// A new connection's first status waits this long for a canary, which saves a write for each of many.
const FIRST_STATUS: Duration = Duration::from_secs(15);

/// Only a gateway's pods know how its members are. They are asked often just after a change.
const FOLLOW_MEMBERS: (Duration, Duration) = (Duration::from_millis(300), Duration::from_secs(5));

/// One reconcile of one connection.
struct Pass<'a> {
    context: &'a Context,
    id: &'a Id,
    generation: i64,
    objects: View<'a>,
    memory: &'a mut Memory,
    owner: Owner,
    previous: McpConnectionStatus,
    /// The rest of a gateway's status, as this pass has left it.
    membership: Membership,
    seen: Observation,
    /// The connection's resource version, if this pass has moved it.
    version: Option<String>,
    /// How long until something is due that no watch will announce.
    next_look: Duration,
    just_touched: bool,
    /// Whether a change is still being proven, even if the status shows why the last attempt failed.
    is_verifying: bool,
}

/// Why a step did not end.
enum Stop {
    /// Someone has to act, and the status says so.
    Obstacle(Finding),
    /// Trying again may do.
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

/// Returns how long until the connection should be looked at again.
pub async fn reconcile(connection: Arc<Stored>, context: &Context) -> Result<Option<Duration>, Error> {
    let id = connection.id();
    let memory = context.memory(&connection);
    let mut memory = memory.lock().await;
    let latest = match connection.metadata.deletion_timestamp {
        Some(_) => None,
        None => match memory.verdict(&connection, context)? {
            None => return Ok(None),
            latest => latest,
        },
    };
    let Some(_room) = context.shared.judge.room_for(memory.verdicts.weight(&connection)) else {
        return Ok(Some(RETRY_NOT_YET));
    };
    let pass = Pass {
        context,
        id: &id,
        generation: connection.metadata.generation.unwrap_or_default(),
        objects: context.objects.view(&id),
        memory: &mut memory,
        owner: Owner::new(&connection),
        previous: connection.status(),
        membership: connection.membership(),
        seen: Observation::default(),
        version: None,
        next_look: Duration::MAX,
        just_touched: false,
        is_verifying: false,
    };
    match latest {
        Some(latest) => pass.maintain(connection, latest).await.map(Some),
        None => pass.finalize(&connection).await,
    }
}

impl Pass<'_> {
    async fn maintain(mut self, mut connection: Arc<Stored>, latest: Arc<Spec>) -> Result<Duration, Error> {
        if let Some(patch) = connection.finalizer_patch(true) {
            connection = self.patch_connection(patch).await?.into();
        }
        self.seen.target = self.previous.workload.clone();
        match self.memory.verdicts.last_valid() {
            Some(valid) => {
                let Some(federation) = self.federation(&valid, &latest) else { return Ok(RETRY_NOT_YET) };
                self.converge(&Config { latest: latest.clone(), valid, federation }).await?;
            }
            // With nothing good to go on serving, pods must not keep a configuration that grants access.
            None => {
                self.close().await?;
                self.visit_pods().await;
                self.guard().await?;
            }
        }

        self.seen.record = self.memory.rollout.record();
        self.seen.immutable_mounts = self.memory.immutables.0.clone();
        self.seen.refusal = self.memory.shortfall.as_ref().and_then(|shortfall| shortfall.cause.clone());
        let status = self.seen.status(&latest, &self.previous, Timestamp::now());
        let is_verifying =
            ready_condition(&status).is_some_and(|ready| ready.reason == Reason::Verifying.as_str());
        if is_verifying && self.previous.conditions.is_empty() && self.memory.changed.elapsed() < FIRST_STATUS
        {
            return Ok(SOON);
        }
        if !self.id.kind.is_connection() {
            let reports = self
                .seen
                .sightings
                .iter()
                .filter(|it| it.pod.ready_since.is_some())
                .flat_map(|it| &it.report);
            self.membership = with_reports(std::mem::take(&mut self.membership), reports);
            self.look_again((self.memory.changed.elapsed() / 4).clamp(FOLLOW_MEMBERS.0, FOLLOW_MEMBERS.1));
        }
        self.publish(&connection, &status).await?;
        Ok(next_look(&status, &self.seen, self.memory.changed.elapsed()).min(self.next_look))
    }

    fn look_again(&mut self, within: Duration) {
        self.next_look = self.next_look.min(within);
    }

    /// Has the next pass go on with the proof, and keeps this connection in its batch until then.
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
            self.guard().await?;
        }
        match outcome {
            Ok(()) => {}
            Err(Stop::Obstacle(finding)) if self.seen.is_closed && self.seen.cannot_close.is_none() => {
                let message =
                    format!("the endpoint is closed until its ConfigMap is written: {}", finding.message);
                self.seen.obstacle = Some(finding.reason.because(message));
            }
            Err(Stop::Obstacle(finding)) => self.seen.obstacle = Some(finding),
            // However long trying again takes, the status must say that callers are not cut off.
            Err(Stop::Failed(error)) if self.seen.exposure().is_some() => {
                self.seen.obstacle = Some(Reason::WriteRefused.because(error.to_string()));
            }
            Err(Stop::Failed(error)) => return Err(error),
        }
        Ok(())
    }

    /// Keeps the ConfigMap and the Service.
    async fn offer(&mut self, config: &Config) -> Result<(), Stop> {
        // Whatever is wrong with the key, a revocation must reach the pods.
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
