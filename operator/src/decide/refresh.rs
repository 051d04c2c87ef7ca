//! Schedules "touches": changes to a pod annotation that make the kubelet refresh the pod's volumes.
//!
//! The kubelet refreshes mounted objects about once a minute, or at once when the pod changes. A touch can
//! arrive before the kubelet has seen the object's new value, so it is retried until the sidecar reports the
//! revision. That proves only that the ConfigMap has arrived. The kubelet watches each Secret separately, so
//! one more touch follows.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const FOLLOW_UP: Duration = Duration::from_secs(2);
/// With exponential backoff, the last attempt comes after 30 seconds. Then the periodic refresh takes over.
const MAX_ATTEMPTS: u32 = 7;

/// The annotation's value. It holds all of the retry state, so that a new leader can resume the schedule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Touch {
    pub revision: String,
    pub attempt: u32,
    pub time: Timestamp,
}

/// The next touch, and how long until it is due. `loaded` says that the sidecar has reported `revision`.
pub fn next_touch(
    last: Option<&Touch>,
    revision: &str,
    loaded: bool,
    now: Timestamp,
) -> Option<(Touch, Duration)> {
    let touch = |attempt| Touch { revision: revision.into(), attempt, time: now };
    let Some(last) = last.filter(|last| last.revision == revision) else {
        return (!loaded).then(|| (touch(1), Duration::ZERO));
    };
    let (attempt, wait) = match last.attempt {
        MAX_ATTEMPTS.. => return None,
        _ if loaded => (MAX_ATTEMPTS, FOLLOW_UP),
        attempt => (attempt + 1, FIRST_RETRY * 2u32.pow(attempt.saturating_sub(1))),
    };
    Some((touch(attempt), wait.saturating_sub(now.duration_since(last.time).unsigned_abs())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds at which a pod is touched, if its sidecar reports the revision after `needed` touches.
    fn schedule(needed: usize) -> Vec<i64> {
        let mut now = Timestamp::UNIX_EPOCH;
        let mut last = Touch { revision: "old".into(), attempt: MAX_ATTEMPTS, time: now };
        let mut times = Vec::new();
        while let Some((touch, wait)) = next_touch(Some(&last), "new", times.len() >= needed, now) {
            now += wait;
            last = Touch { time: now, ..touch };
            times.push(now.as_millisecond());
        }
        times
    }

    #[test]
    fn leaves_a_pod_that_started_with_the_revision() {
        assert_eq!(schedule(0), [0; 0]);
    }

    #[test]
    fn follows_up_once_for_secrets_that_lag_the_config_map() {
        assert_eq!(schedule(1), [0, 2000]);
    }

    #[test]
    fn repeats_a_touch_that_came_before_the_kubelet_saw_the_change() {
        assert_eq!(schedule(3), [0, 500, 1500, 3500]);
    }

    #[test]
    fn stops_writing_to_a_pod_that_never_answers() {
        assert_eq!(schedule(usize::MAX), [0, 500, 1500, 3500, 7500, 15500, 31500]);
    }
}
