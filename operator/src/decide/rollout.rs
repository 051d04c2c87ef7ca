//! The state machine that rolls out a change to a pod template, and rolls it back if it harms the service.
//!
//! ```text
//!            proven          every pod is ready        the application answers for a minute
//! Steady ───────────▶ Trial ───────────────────▶ Settling ──────────────────────────────▶ Steady
//!    │                  │                           │
//!    └──────────────────┴───────── harm ────────────┴─▶ BackingOut ──▶ Held ── something changes ──▶ Steady
//! ```
//!
//! If the workload's owner reverts the sidecar, the state goes straight to `Held`. [`Rollout::transition`]
//! returns the next step, and the reconciler only carries it out.

mod facts;
mod gate;
mod harm;
mod hold;
mod stored;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use outrigger_crds::RolloutTrial;

pub use self::{
    facts::{Facts, Shortage},
    gate::budget_in_the_way,
    harm::{is_stuck, may_be_stuck},
};
use self::{gate::gate, harm::harm, hold::Hold};
use super::{Drift, Finding, Reason, Sidecar};

/// How long a change is monitored. An application can respond on one port and then fail to bind another.
const SETTLING: SignedDuration = SignedDuration::from_secs(60);

/// The rollout state of one pod template. It is saved in the status, so that a new leader can resume it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rollout {
    workload_uid: String,
    /// Digests of the template as last seen: of the sidecar, if intact, and (`application`) of the rest.
    sidecar: Option<String>,
    application: String,
    state: State,
    /// Not persisted: a new leader waits for the workload to be healthy, which at worst costs a restart.
    lost: Option<Lost>,
}

/// A sidecar that someone else removed from the template. It is remembered until the workload is healthy
/// again, since the pods that ran it can be gone before the operator has restored it.
#[derive(Clone, Debug, PartialEq)]
struct Lost {
    digest: String,
    had_passed_trial: bool,
}

/// `fallback` is the sidecar to roll back to. If it is `None`, a rollback removes the sidecar.
#[derive(Clone, Debug, Default, PartialEq)]
enum State {
    /// No change is under way.
    #[default]
    Steady,
    /// A change is about to be written, or has yet to reach every pod.
    Trial { trial: RolloutTrial, fallback: Option<Sidecar> },
    /// Every pod has the change and has been ready, which proves little if there is no readiness probe.
    Settling { trial: RolloutTrial, fallback: Option<Sidecar>, answering_since: Option<Timestamp> },
    /// The change harmed the workload, and the rollback has yet to be written.
    BackingOut { hold: Hold, fallback: Option<Sidecar> },
    /// No change is retried until the inputs recorded in `hold` change.
    Held { hold: Hold, fallback: Option<Sidecar> },
}

#[derive(Debug)]
pub enum Event {
    /// A reconcile has read the workload's current state.
    Observed,
    /// This sidecar has passed the checks that [`Step::Prove`] asked for.
    Proven(Box<Sidecar>),
    /// The write that the last step asked for has succeeded.
    Written,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Rest,
    /// Leave the template alone, and report why.
    Wait(Finding),
    /// Check that the planned sidecar would be admitted and would start.
    Prove,
    /// Save the rollout state, and write this sidecar only if saving succeeded.
    Write(Sidecar),
    /// Roll back to this sidecar, or to no sidecar, even if the rollout state cannot be saved.
    Restore(Option<Sidecar>),
}

impl Rollout {
    pub fn transition(&self, event: Event, facts: &Facts<'_>) -> (Self, Step) {
        let workload_uid = facts.workload.metadata.uid.clone().unwrap_or_default();
        let (is_same_workload, sidecar) = (self.workload_uid == workload_uid, facts.intact_sidecar());
        let lost = if is_same_workload && sidecar.is_none() { self.lost(facts) } else { None };
        let application = facts.workload.application();
        let seen = Self { workload_uid, sidecar, application, state: State::Steady, lost };
        let before = if is_same_workload { self } else { &seen };
        let (state, step) = match (event, before.state.clone()) {
            (Event::Observed, _) => before.after_edit(&seen, facts).advance(facts).act(&seen, facts),
            (Event::Proven(sidecar), state) => state.write(*sidecar, &seen, facts),
            (Event::Written, State::BackingOut { hold, fallback }) => State::held(hold, fallback),
            (Event::Written, state) => (state, Step::Rest),
        };
        (Self { state, ..seen }, step)
    }

    /// Returns the state after accounting for any change to the template's sidecar since it was last seen.
    fn after_edit(&self, seen: &Self, facts: &Facts<'_>) -> State {
        let is_same_application = self.application == seen.application;
        match &self.state {
            state if self.sidecar == seen.sidecar => state.clone(),
            state @ (State::BackingOut { .. } | State::Held { .. }) => state.clone(),
            _ if self.sidecar.is_some()
                && let Some(finding) = hold::undoing(facts, is_same_application) =>
            {
                let fallback = facts.installed();
                let hold = Hold::new(finding, facts.settings(), fallback.is_some(), facts);
                State::Held { hold, fallback }
            }
            // No matter who wrote this sidecar, it is untested, so start a trial.
            State::Steady if seen.sidecar.is_some() => {
                State::Trial { trial: facts.trial(is_same_application), fallback: None }
            }
            state => state.clone(),
        }
    }

    /// The sidecar missing from the template, unless the rollout is held or the workload is healthy again.
    fn lost(&self, facts: &Facts<'_>) -> Option<Lost> {
        if self.is_held() || facts.workload.is_healthy() {
            return None;
        }
        let just_lost =
            self.sidecar.clone().map(|digest| Lost { digest, had_passed_trial: self.is_steady() });
        just_lost.or_else(|| self.lost.clone())
    }

    /// Whether the sidecar was removed from the template and the pods are still being replaced as a result.
    /// Restoring the sidecar at once saves a restart.
    pub fn is_repair(&self, facts: &Facts<'_>) -> bool {
        facts.pods_run_lost_sidecar() || (self.lost.is_some() && facts.workload.ready_pods() == 0)
    }

    /// Whether the application has already passed a trial with this exact sidecar.
    fn has_worked(&self, sidecar: &Sidecar, facts: &Facts<'_>) -> bool {
        self.lost.as_ref().is_some_and(|lost| lost.had_passed_trial && lost.digest == sidecar.mark.digest())
            || facts.pod_reports.iter().any(|it| it.pod.mark == sidecar.mark && facts.has_settled(it))
    }

    pub fn is_steady(&self) -> bool {
        self.state == State::Steady
    }

    /// Whether a change has yet to reach every pod.
    pub fn is_rolling_out(&self) -> bool {
        matches!(self.state, State::Trial { .. })
    }

    pub fn is_held(&self) -> bool {
        matches!(self.state, State::BackingOut { .. } | State::Held { .. })
    }

    /// The new image of an upgrade that is failing or was rolled back. Other workloads do not receive it.
    pub fn failed_image(&self, facts: &Facts<'_>) -> Option<String> {
        match &self.state {
            State::BackingOut { hold, .. } | State::Held { hold, .. } => hold.image.clone(),
            state => state.image_on_trial(facts).filter(|_| facts.sidecar_fails()),
        }
    }
}

impl State {
    /// Applies the state transitions that need no write.
    fn advance(self, facts: &Facts<'_>) -> Self {
        let mark = facts.workload.mark(facts.names);
        let is_in_template = |sidecar: &Option<Sidecar>| mark.as_ref() == sidecar.as_ref().map(|it| &it.mark);
        match self {
            Self::Trial { fallback, .. } | Self::Settling { fallback, .. } if is_in_template(&fallback) => {
                Self::Steady
            }
            // The application has worked with this sidecar, so do not blame it for a new application version.
            Self::Trial { ref trial, .. } | Self::Settling { ref trial, .. }
                if trial.application != facts.workload.application() && self.has_answered(facts) =>
            {
                Self::Steady
            }
            Self::Trial { trial, fallback } if facts.all_pods(&trial, |it| it.pod.ready_since.is_some()) => {
                Self::Settling { trial, fallback, answering_since: None }.advance(facts)
            }
            Self::Settling { trial, fallback, answering_since } => {
                let answers = facts.all_pods(&trial, |it| facts.answers(it));
                let answering_since = answers.then(|| answering_since.unwrap_or(facts.now));
                // Also check uptime, since a container can crash and recover between two reconciles.
                let has_passed = answering_since
                    .is_some_and(|since| facts.now.duration_since(since) >= SETTLING)
                    && facts.all_pods(&trial, |it| it.pod.has_run_for(SETTLING, facts.now));
                if has_passed { Self::Steady } else { Self::Settling { trial, fallback, answering_since } }
            }
            Self::BackingOut { hold, fallback } if is_in_template(&fallback) => Self::Held { hold, fallback },
            // The template matches the plan: the edit was reverted, or the owner applied the change.
            Self::Held { fallback, .. } if facts.plan.is_some_and(|plan| plan.drift == Drift::None) => {
                Self::Trial { trial: facts.trial(true), fallback }.advance(facts)
            }
            Self::Held { hold, fallback } if hold.is_over(fallback.is_some(), facts) => Self::Steady,
            state => state,
        }
    }

    fn act(self, rollout: &Rollout, facts: &Facts<'_>) -> (Self, Step) {
        let trial = match self {
            Self::Held { hold, fallback } => return Self::held(hold, fallback),
            Self::BackingOut { hold, fallback } => return Self::backing_out(hold, fallback),
            Self::Trial { ref trial, .. } | Self::Settling { ref trial, .. } => Some(trial),
            Self::Steady => None,
        };
        // A standalone Deployment has only the sidecar, so it cannot roll back without a fallback.
        let can_back_out = !facts.is_standalone || self.fallback().is_some();
        if let Some(harm) = harm(facts, trial).filter(|_| can_back_out) {
            return self.back_out(harm, facts);
        }
        if let Some(Shortage { cause, refitted, is_admitted_without_sidecar }) = facts.shortage {
            // The service is already down, so changing the sidecar's resources costs no extra restart.
            if let Some(refitted) = refitted {
                return self.write(refitted.clone(), rollout, facts);
            }
            if can_back_out && (matches!(self, Self::Trial { .. }) || *is_admitted_without_sidecar) {
                let harm = Reason::PodsNotCreated.because(format!("its pods were refused: {cause}"));
                return self.back_out(harm, facts);
            }
        }
        let step = match facts.plan.filter(|plan| plan.drift != Drift::None) {
            Some(plan) => gate(rollout, &self, plan, facts).map_or(Step::Prove, Step::Wait),
            None => Step::Rest,
        };
        (self, step)
    }

    /// Starts a trial of `sidecar`. The replaced sidecar becomes the fallback, if it was seen to work.
    fn write(self, sidecar: Sidecar, rollout: &Rollout, facts: &Facts<'_>) -> (Self, Step) {
        let fallback = match self {
            Self::Trial { fallback, .. } | Self::Settling { fallback, answering_since: None, .. } => fallback,
            _ => facts.installed().filter(|present| present.mark != sidecar.mark && !facts.sidecar_fails()),
        };
        // A restored sidecar that worked before is not blamed if a new application version fails.
        let is_put_back = rollout.has_worked(&sidecar, facts);
        (Self::Trial { trial: facts.trial(!is_put_back), fallback }, Step::Write(sidecar))
    }

    fn back_out(self, harm: Finding, facts: &Facts<'_>) -> (Self, Step) {
        // Record the settings that produced this sidecar, since the current settings may already be fixed.
        let settings = match &self {
            Self::Trial { trial, .. } | Self::Settling { trial, .. } => &trial.settings,
            _ if facts.drift() == Drift::None => facts.settings(),
            _ => "",
        };
        let image = self.image_on_trial(facts).filter(|_| harm.reason != Reason::PodsNotCreated);
        let finding = harm.reason.because(format!(
            "{} is back on its last working template until something changes, because {}",
            facts.workload, harm.message
        ));
        let fallback = self.fallback().cloned();
        Self::backing_out(Hold { image, ..Hold::new(finding, settings, fallback.is_some(), facts) }, fallback)
    }

    fn backing_out(hold: Hold, fallback: Option<Sidecar>) -> (Self, Step) {
        let step = Step::Restore(fallback.clone());
        (Self::BackingOut { hold, fallback }, step)
    }

    fn held(hold: Hold, fallback: Option<Sidecar>) -> (Self, Step) {
        let step = Step::Wait(hold.finding.clone());
        (Self::Held { hold, fallback }, step)
    }

    fn has_answered(&self, facts: &Facts<'_>) -> bool {
        matches!(self, Self::Settling { answering_since: Some(_), .. })
            || facts.current_pods().any(|it| facts.has_settled(it))
    }

    fn fallback(&self) -> Option<&Sidecar> {
        match self {
            Self::Steady => None,
            Self::Trial { fallback, .. }
            | Self::Settling { fallback, .. }
            | Self::BackingOut { fallback, .. }
            | Self::Held { fallback, .. } => fallback.as_ref(),
        }
    }

    /// The template's sidecar image, if it differs from the fallback's.
    fn image_on_trial(&self, facts: &Facts<'_>) -> Option<String> {
        let (fallback, installed) = (self.fallback()?, facts.installed()?);
        (fallback.image() != installed.image()).then(|| installed.image().into())
    }
}

#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
