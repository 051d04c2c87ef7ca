//! Detects when a caller whose access was revoked may still be served by a sidecar with stale configuration.

use std::time::{Duration, Instant};

use super::{Finding, Observation, PodReport, Reason};

/// The revision that a sidecar reports while it has no configuration, and so rejects every call.
pub const CLOSED: &str = "";
/// How long a sidecar may lag before that is an error. An edit normally reaches a pod in about a second.
const OVERDUE: Duration = Duration::from_secs(15);

impl Observation {
    /// The revision that sidecars should have, if that is known.
    pub fn expected(&self) -> Option<&str> {
        if self.is_closed { Some(CLOSED) } else { self.revision.as_deref() }
    }

    /// Finds a sidecar, in a ready or unready pod, that still serves an old revision, and that revision.
    pub fn behind(&self) -> Option<(&PodReport, &str)> {
        let expected = self.expected()?;
        self.pod_reports.iter().find_map(|seen| {
            let revision = seen.report.as_ref().ok()?.revision.as_str();
            (revision != expected && revision != CLOSED).then_some((seen, revision))
        })
    }

    pub fn exposure(&self) -> Option<Finding> {
        let may_serve = |seen: &PodReport| seen.pod.admin.is_some() && !seen.has_loaded(CLOSED);
        let cause = match &self.cannot_close {
            Some(cause) if self.pod_reports.iter().any(may_serve) => cause.clone(),
            _ => {
                let (seen, _) = self.behind().filter(|_| self.is_overdue)?;
                let hint = if seen.pod.terminating { "it is terminating" } else { "look at its kubelet" };
                format!("pod {} has not loaded this revision after {OVERDUE:?}; {hint}", seen.pod.name)
            }
        };
        let obstacle = self.obstacle.as_ref().map(|it| format!("; {}", it.message)).unwrap_or_default();
        let message = format!("a caller that was cut off can still call: {cause}{obstacle}");
        Some(Reason::StaleConfig.because(message))
    }
}

/// The outdated revision that a sidecar was last seen serving, and when that was first seen.
#[derive(Debug, Default)]
pub struct Lag(Option<(String, Instant)>);

impl Lag {
    /// Whether a sidecar has served the revision `behind` for too long. Later edits do not reset the timer.
    pub fn is_overdue(&mut self, behind: Option<&str>, now: Instant) -> bool {
        let known = self.0.take().filter(|(revision, _)| Some(&**revision) == behind);
        self.0 = known.or_else(|| Some((behind?.into(), now)));
        self.0.as_ref().is_some_and(|(_, since)| now >= *since + OVERDUE)
    }
}
