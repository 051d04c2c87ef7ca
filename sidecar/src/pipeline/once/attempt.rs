//! One sending of a guarded write, and what it means for an equal call. Times are milliseconds since the Unix epoch.
//!
//! | The attempt is | An equal call |
//! |---|---|
//! | `Running` | Waits for it, unless the two were made together. |
//! | `Running`, and its lease has lapsed | Takes it for `Unknown` and open. |
//! | `Unknown` and open | Is not sent on a check's word, since the service may yet act on the first request. |
//! | `Unknown` and closed | Is sent if a check shows that it was not made. |
//! | `Answered` | Gets that answer, unless it has been delivered. |
//! | `NotSent`, or settled | Is sent. |

use std::{sync::Arc, time::UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::backend::Doubt;

/// Equal calls that begin this close together are each meant, since no client gives up so soon.
pub const TOGETHER: u64 = 1000;
/// An attempt whose replica has not renewed its lease for this long has an unknown outcome.
pub const LEASE: u64 = 10_000;

/// An attempt's id, which is also its `$idempotencyKey`.
pub type Id = u128;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub began: u64,
    pub expires: u64,
    pub state: State,
    /// Whether it ran with an approval, or repeats an attempt that did.
    pub was_approved: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum State {
    /// It is in doubt if it is a repeat, or if its caller no longer waits for it.
    Running {
        lease: u64,
        is_in_doubt: bool,
    },
    Unknown {
        is_open: bool,
    },
    /// The result is sealed. Once it is delivered, it is only for the calls that were waiting already.
    Answered {
        result: Arc<str>,
        is_delivered: bool,
    },
    /// It was cancelled before it was sent, which the gateway that cancelled it cannot know.
    NotSent,
    /// A check has found that this other attempt was made, while it was still running.
    Settles(Id),
}

/// What holds a call back.
#[derive(Debug, PartialEq)]
pub enum Obstacle {
    UnderWay,
    Unknown(Doubt),
    Answered(Arc<str>),
}

pub fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

/// The oldest of `attempts` that holds back an equal call, which may have been waiting for `awaited`.
pub fn first_obstacle(
    attempts: &[(Id, Attempt)],
    awaited: Option<Id>,
    now: u64,
) -> Option<(Id, &Attempt, Obstacle)> {
    let is_settled = |id| attempts.iter().any(|(_, it)| it.state == State::Settles(id));
    let all = attempts.iter().filter_map(|(id, it)| Some((*id, it, it.obstacle(awaited == Some(*id), now)?)));
    all.filter(|(id, ..)| !is_settled(*id)).min_by_key(|(id, it, _)| (awaited != Some(*id), it.began))
}

impl Attempt {
    fn obstacle(&self, is_awaited: bool, now: u64) -> Option<Obstacle> {
        match &self.state {
            State::Running { lease, .. } if now >= *lease => Some(Obstacle::Unknown(self.doubt(true))),
            State::Running { is_in_doubt, .. } => {
                (*is_in_doubt || is_awaited || now >= self.began + TOGETHER).then_some(Obstacle::UnderWay)
            }
            State::Unknown { is_open } => Some(Obstacle::Unknown(self.doubt(*is_open))),
            State::Answered { result, is_delivered } => {
                (is_awaited || !is_delivered).then(|| Obstacle::Answered(result.clone()))
            }
            State::NotSent | State::Settles(_) => None,
        }
    }

    pub fn doubt(&self, is_open: bool) -> Doubt {
        Doubt { began: self.began, expires: self.expires, is_open, was_approved: self.was_approved }
    }

    /// The approximate memory use.
    pub fn bytes(&self) -> usize {
        256 + if let State::Answered { result, .. } = &self.state { result.len() } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn obstacle(states: &[State], awaited: Option<Id>, now: u64) -> Option<Obstacle> {
        let attempt =
            |state: &State| Attempt { began: 0, expires: 99_000, state: state.clone(), was_approved: false };
        first_obstacle(&Vec::from_iter((0..).zip(states.iter().map(attempt))), awaited, now).map(|it| it.2)
    }

    #[test]
    fn a_running_write_holds_back_what_follows_it_but_not_what_came_with_it() {
        let running = |is_in_doubt| State::Running { lease: LEASE, is_in_doubt };
        assert_eq!(obstacle(&[running(false)], None, TOGETHER - 1), None);
        assert_eq!(obstacle(&[running(false)], None, TOGETHER), Some(Obstacle::UnderWay));
        assert_eq!(obstacle(&[running(true)], None, 0), Some(Obstacle::UnderWay));
        let lost = Doubt { began: 0, expires: 99_000, is_open: true, was_approved: false };
        assert_eq!(obstacle(&[running(false)], None, LEASE), Some(Obstacle::Unknown(lost)));
        assert_eq!(obstacle(&[running(false), State::Settles(0)], None, TOGETHER), None);
    }

    #[test]
    fn a_delivered_answer_is_only_for_those_who_waited() {
        let answered = |is_delivered| State::Answered { result: "a".into(), is_delivered };
        assert_eq!(obstacle(&[answered(false)], None, 0), Some(Obstacle::Answered("a".into())));
        assert_eq!(obstacle(&[answered(true)], None, 0), None);
        assert_eq!(obstacle(&[answered(true)], Some(0), 0), Some(Obstacle::Answered("a".into())));
    }
}
