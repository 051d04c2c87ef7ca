//! Takes one connection from what is there to what its spec asks for. Any step can be repeated, and none
//! relies on memory for more than speed or patience, so the operator may die between any two.

mod config;
mod context;
mod owned;
mod placement;
mod pods;
mod publish;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::jiff::Timestamp;
use outrigger_crds::McpConnectionStatus;

use self::context::Memory;
pub use self::{
    context::{Context, Shared},
    placement::withdraw,
};
use crate::{
    cluster::{Error, Kind, View},
    connection::{Id, Stored},
    decide::{Config, Finding, Observation, Owner, Reason, Spec, is_news, next_look, ready_condition},
};

/// One reconcile of one connection.
struct Pass<'a> {
    context: &'a Context,
    id: &'a Id,
    objects: View<'a>,
    memory: &'a mut Memory,
    owner: Owner,
    previous: McpConnectionStatus,
    seen: Observation,
    /// How long until a pod is due another touch.
    next_touch: Option<Duration>,
    just_touched: bool,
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
    let pass = Pass {
        context,
        id: &id,
        objects: context.objects.view(&id),
        memory: &mut memory,
        owner: Owner::new(&connection),
        previous: connection.status(),
        seen: Observation::default(),
        next_touch: None,
        just_touched: false,
    };
    match connection.metadata.deletion_timestamp {
        None => pass.maintain(connection).await.map(Some),
        Some(_) => pass.finalize(&connection).await.map(|()| None),
    }
}

impl Pass<'_> {
    async fn maintain(mut self, mut connection: Arc<Stored>) -> Result<Duration, Error> {
        if let Some(patch) = connection.finalizer_patch(true) {
            connection = self.patch_connection(patch).await?.into();
        }
        let latest = self.judge(&connection).await?;
        self.seen.target = self.previous.workload.clone();
        match self.last_valid(&latest).await? {
            Some(valid) => self.converge(&Config { latest: latest.clone(), valid }).await?,
            // With nothing good to go on serving, pods must not keep a configuration that grants access.
            None => self.remove_config().await?,
        }

        let status = self.seen.status(&latest, &self.previous, Timestamp::now());
        if status != self.previous {
            self.write_status(&connection, &status).await?;
            self.memory.changed = Instant::now();
        }
        if let Some(ready) = ready_condition(&status).filter(|_| is_news(&self.previous, &status)) {
            self.emit(&connection, status.phase, &ready.reason, &ready.message).await;
        }
        self.context.shared.metrics.set_phase(self.id, Some(status.phase));
        let look = next_look(&status, &self.seen, self.memory.changed.elapsed());
        Ok(self.next_touch.map_or(look, |touch| touch.min(look)))
    }

    async fn judge(&mut self, connection: &Arc<Stored>) -> Result<Arc<Spec>, Error> {
        let known = self
            .memory
            .latest
            .as_ref()
            .filter(|spec| Some(spec.generation) == connection.metadata.generation);
        if let Some(spec) = known {
            return Ok(spec.clone());
        }
        // Compiling thousands of schemas must not hold up the lease.
        let connection = connection.clone();
        let spec = Arc::new(tokio::task::spawn_blocking(move || Spec::judge(&connection)).await?);
        self.memory.latest = Some(spec.clone());
        self.memory.repairs = Default::default();
        Ok(spec)
    }

    async fn converge(&mut self, config: &Config) -> Result<(), Error> {
        let spec = &config.valid;
        self.seen.valid = Some((spec.generation, spec.digest.clone()));
        let steps = async {
            self.hand_off(config).await?;
            self.ensure(Kind::Service, self.owner.service(spec)).await?;
            self.seen.endpoint = Some(self.owner.endpoint(spec));
            self.place(config).await
        };
        match steps.await {
            Ok(()) => {}
            Err(Stop::Obstacle(finding)) => self.seen.obstacle = Some(finding),
            Err(Stop::Failed(error)) => return Err(error),
        }
        self.visit_pods().await;
        Ok(())
    }

    /// Closes the endpoint, restores the workload, and only then lets the connection go.
    async fn finalize(mut self, connection: &Arc<Stored>) -> Result<(), Error> {
        let Some(patch) = connection.finalizer_patch(false) else { return Ok(()) };
        self.remove(Kind::Service).await?;
        self.remove_config().await?;
        let latest = self.judge(connection).await?;
        let wanted = latest.is_valid().then(|| latest.workload.clone());
        for workload in self.former_workloads().into_iter().chain(wanted) {
            let withdrawn = withdraw(&self.objects, self.id, &workload).await;
            if let Err(error @ Error::Refused(_)) = &withdrawn
                && !std::mem::replace(&mut self.memory.warned_of_refusal, true)
            {
                let note = Reason::WriteRefused.because(format!("cannot remove the sidecar: {error}"));
                self.emit(connection, note.reason.phase(), note.reason.as_str(), &note.message).await;
            }
            withdrawn?;
        }
        self.patch_connection(patch).await.map(drop)
    }
}
