//! Whether a caller that the spec has cut off may still get answers.

use std::time::{Duration, Instant};

use super::{Finding, Observation, Reason, Sighting};

/// The revision that a sidecar reports while it has no configuration, and so answers nobody.
pub const CLOSED: &str = "";
/// An edit takes about a second to reach a pod.
const OVERDUE: Duration = Duration::from_secs(15);

impl Observation {
    /// The revision that sidecars should have, if that is known.
    pub fn expected(&self) -> Option<&str> {
        if self.is_closed { Some(CLOSED) } else { self.revision.as_deref() }
    }

    /// A sidecar that takes calls under an earlier revision, in any pod, ready or not. With that revision.
    pub fn behind(&self) -> Option<(&Sighting, &str)> {
        let expected = self.expected()?;
        self.sightings.iter().find_map(|seen| {
            let revision = seen.report.as_ref().ok()?.revision.as_str();
            (revision != expected && revision != CLOSED).then_some((seen, revision))
        })
    }

    pub fn exposure(&self) -> Option<Finding> {
        let may_serve = |seen: &Sighting| seen.pod.admin.is_some() && !seen.has_loaded(CLOSED);
        let cause = match &self.cannot_close {
            Some(cause) if self.sightings.iter().any(may_serve) => cause.clone(),
            _ => {
                let (seen, _) = self.behind().filter(|_| self.is_overdue)?;
                let hint = if seen.pod.terminating { "it is terminating" } else { "look at its kubelet" };
                format!("pod {} has not loaded this revision after {OVERDUE:?}; {hint}", seen.pod.name)
            }
        };
        let obstacle = self.obstacle.as_ref().map(|it| format!("; {}", it.message)).unwrap_or_default();
        Some(
            Reason::StaleConfig
                .because(format!("a caller that was cut off can still call: {cause}{obstacle}")),
        )
    }
}

/// The earlier revision that a sidecar was last seen to have, and since when.
#[derive(Debug, Default)]
pub struct Lag(Option<(String, Instant)>);

impl Lag {
    /// Whether a sidecar has stayed on `behind` for too long. Further edits do not restart the clock.
    pub fn is_overdue(&mut self, behind: Option<&str>, now: Instant) -> bool {
        let known = self.0.take().filter(|(revision, _)| Some(&**revision) == behind);
        self.0 = known.or_else(|| Some((behind?.into(), now)));
        self.0.as_ref().is_some_and(|(_, since)| now >= *since + OVERDUE)
    }
}
