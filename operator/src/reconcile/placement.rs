//! Puts the sidecar in its workload, and takes it out of any other.

use std::time::Instant;

use outrigger_crds::TargetRef;
use serde::de::IgnoredAny;
use tracing::info;

use super::{Pass, Stop};
use crate::{
    cluster::{Error, Kind, View, Write},
    connection::Id,
    decide::{Config, Drift, Finding, Reason, Rollout, Sidecar, Spec, Workload, choose_ports, is_made_for},
};

/// Restores a workload, or deletes it if it was made for the connection. Returns whether it had to.
pub async fn withdraw(objects: &View<'_>, connection: &Id, target: &TargetRef) -> Result<bool, Error> {
    let kind = Kind::Workload(target.kind);
    let Some(workload) = objects.get::<Workload>(kind, &target.name).await? else { return Ok(false) };
    if is_own(connection, target, &workload) {
        objects.delete(kind, &workload.metadata).await?;
    } else {
        let Some(patch) = workload.withdrawal(connection.names()) else { return Ok(false) };
        objects.write::<IgnoredAny>(kind, &target.name, Write::Merge(patch)).await?;
    }
    info!(%workload, "withdrew the sidecar");
    Ok(true)
}

fn is_own(connection: &Id, target: &TargetRef, workload: &Workload) -> bool {
    *target == connection.names().own_deployment() && is_made_for(connection, &workload.metadata)
}

impl Pass<'_> {
    pub(super) fn former_workloads(&self) -> Vec<TargetRef> {
        self.previous.workload.iter().chain(&self.memory.workload).cloned().collect()
    }

    pub(super) async fn place(&mut self, config: &Config) -> Result<(), Stop> {
        let spec = &*config.valid;
        for former in self.former_workloads().iter().filter(|former| **former != spec.workload) {
            withdraw(&self.objects, self.id, former).await?;
        }
        self.memory.workload = Some(spec.workload.clone());
        self.seen.target = Some(spec.workload.clone());

        let mut workload = self.find_workload(config).await?;
        let sidecar = match self.sidecar_for(config, &workload) {
            Ok(sidecar) => sidecar,
            Err(finding) => {
                // The application has come to want a port that the sidecar holds, and the application wins.
                if workload.sidecar_takes_a_port(self.id.names()) {
                    withdraw(&self.objects, self.id, &spec.workload).await?;
                }
                return Err(finding.into());
            }
        };
        if let Some(write) = self.needed_write(&workload, &sidecar)? {
            workload =
                self.objects.write(Kind::Workload(spec.workload.kind), &spec.workload.name, write).await?;
            info!(%workload, "wrote the sidecar");
            self.memory.repairs.record(Instant::now());
            self.memory.written =
                Some((workload.metadata.uid.clone(), workload.metadata.generation, sidecar.mark.clone()));
        }
        self.track_upgrade(&workload);
        self.seen.placed = Some((workload, sidecar.mark));
        Ok(())
    }

    /// The target, or the connection's own Deployment, which is made here if need be.
    async fn find_workload(&self, config: &Config) -> Result<Workload, Stop> {
        let Spec { workload: target, standalone, .. } = &*config.valid;
        let kind = Kind::Workload(target.kind);
        if *standalone {
            let wanted = match self.objects.get::<IgnoredAny>(kind, &target.name).await? {
                Some(_) => self.owner.deployment_frame(&config.valid),
                None => {
                    self.owner.deployment(&config.valid, &self.sidecar_for(config, &Workload::default())?)
                }
            };
            self.ensure(kind, wanted).await?;
        }
        match self.objects.get(kind, &target.name).await? {
            Some(workload) if !standalone && is_own(self.id, target, &workload) => {
                let message = format!("{workload} is this connection's own; remove spec.targetRef");
                Err(Reason::UnsupportedTarget.because(message).into())
            }
            Some(workload) => Ok(workload),
            None => {
                self.context.shared.pacer.lock().observe(self.id, Rollout::Done, Instant::now());
                let message = format!("{} {} does not exist in this namespace", target.kind, target.name);
                Err(Reason::TargetNotFound.because(message).into())
            }
        }
    }

    fn sidecar_for(&self, config: &Config, workload: &Workload) -> Result<Sidecar, Finding> {
        let names = self.id.names();
        if workload.runs_on_windows() {
            let message =
                format!("{workload} runs on Windows; remove spec.targetRef and point at its Service");
            return Err(Reason::UnsupportedTarget.because(message));
        }
        if workload.has_namesake(names) {
            let message = format!(
                "{workload} has its own container {}; rename it or the connection",
                names.container()
            );
            return Err(Reason::NameConflict.because(message));
        }
        let ports = choose_ports(names, &config.valid, workload)?;
        Ok(Sidecar::new(
            names,
            &config.valid,
            &config.mounts(),
            ports,
            workload,
            &self.context.shared.release,
        ))
    }

    /// The write that gives the workload this sidecar, if it needs one and this is the time for it.
    fn needed_write(&mut self, workload: &Workload, sidecar: &Sidecar) -> Result<Option<Write>, Finding> {
        let (now, drift, metadata) = (Instant::now(), workload.drift(sidecar), &workload.metadata);
        let written = self.memory.written.as_ref().filter(|(uid, ..)| *uid == metadata.uid);
        let is_as_left = written
            .is_some_and(|(_, generation, mark)| *generation == metadata.generation && *mark == sidecar.mark);
        if written.is_none() {
            self.memory.repairs = Default::default();
        }
        if drift == Drift::None || (drift == Drift::Altered && is_as_left) {
            self.memory.repairs.saw_intact(now);
            return Ok(None);
        }
        if let Some(pause) = self.memory.repairs.pause(now) {
            return Err(Reason::SidecarRemoved.because(format!(
                "something keeps undoing the sidecar in {workload}, so the operator waits {} between attempts; \
                 make it ignore the field manager {}, then edit the connection to try at once",
                humantime::format_duration(pause),
                self.id.names().container(),
            )));
        }
        // A sidecar that does not start holds its pod down, so what may be the fix skips the queue.
        let must_wait = drift == Drift::Outdated
            && workload.wanted_pods() > 0
            && self.context.pods.of(self.id).iter().all(|pod| pod.failure.is_none())
            && !self.context.shared.pacer.lock().admit(self.id, now);
        self.seen.awaits_upgrade = must_wait;
        Ok(match drift {
            _ if must_wait => None,
            Drift::Absent => Some(Write::Apply(workload.injection(sidecar))),
            _ => Some(Write::Merge(workload.replacement(sidecar))),
        })
    }

    fn track_upgrade(&self, workload: &Workload) {
        let Some(mark) = workload.mark(self.id.names()) else { return };
        let pods = self.context.pods.of(self.id);
        let mut pacer = self.context.shared.pacer.lock();
        let rollout = Rollout::of(workload, &mark, &pods, pacer.has_turn(self.id));
        pacer.observe(self.id, rollout, Instant::now());
    }
}
