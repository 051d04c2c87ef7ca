//! Converts a rollout to and from `status.rollout`, which encodes the state by setting `trial` and `hold`.

use outrigger_crds::{RolloutHold, RolloutRecord, RolloutTrial};
use outrigger_formats::json;
use serde_json::json;

use super::{Hold, Rollout, State};
use crate::decide::Reason;

impl Rollout {
    pub fn resume(stored: Option<RolloutRecord>) -> Self {
        let RolloutRecord { workload_uid, sidecar, application, fallback, trial, hold } =
            stored.unwrap_or_default();
        let fallback = fallback.and_then(|text| json::parse(&text).ok());
        let hold = hold.and_then(|RolloutHold { reason, message, circumstances, image }| {
            Some(Hold { finding: Reason::named(&reason)?.because(message), circumstances, image })
        });
        let state = match (trial, hold) {
            (None, None) => State::Steady,
            (Some(trial), None) => State::Trial { trial, fallback },
            (Some(_), Some(hold)) => State::BackingOut { hold, fallback },
            (None, Some(hold)) => State::Held { hold, fallback },
        };
        Self { workload_uid, sidecar, application, state, lost: None }
    }

    /// `Settling` is stored as `Trial`, since a new leader can derive it from the pods.
    pub fn record(&self) -> Option<RolloutRecord> {
        let (trial, hold) = match &self.state {
            State::Steady => (None, None),
            State::Trial { trial, .. } | State::Settling { trial, .. } => (Some(trial.clone()), None),
            State::BackingOut { hold, .. } => (Some(RolloutTrial::default()), Some(hold)),
            State::Held { hold, .. } => (None, Some(hold)),
        };
        (!self.workload_uid.is_empty()).then(|| RolloutRecord {
            workload_uid: self.workload_uid.clone(),
            sidecar: self.sidecar.clone(),
            application: self.application.clone(),
            fallback: self.state.fallback().map(|sidecar| json!(sidecar).to_string()),
            trial,
            hold: hold.cloned().map(|Hold { finding, circumstances, image }| RolloutHold {
                reason: finding.reason.as_str().into(),
                message: finding.message,
                circumstances,
                image,
            }),
        })
    }
}
