//! Backs off after failed logins, so that a wrong password does not get the account locked.

use std::time::Duration;

use tokio::time::Instant;

/// Four tries in the first half hour is below the usual lockout of five.
const WAITS: [Duration; 4] =
    [Duration::from_secs(30), Duration::from_mins(2), Duration::from_mins(8), Duration::from_mins(30)];
const WHILE_UNREACHABLE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The upstream never checked the password.
    Unreachable,
    /// A step of the login failed.
    Refused,
    /// The login seemed to succeed, but the upstream rejected its session.
    Suspected,
}

#[derive(Default)]
pub struct Backoff {
    refusals: usize,
    last: Option<(Cause, String, Instant)>,
}

impl Backoff {
    pub fn fail(&mut self, cause: Cause, why: String) {
        let is_counted = cause != Cause::Unreachable;
        let wait = if is_counted { WAITS[self.refusals.min(WAITS.len() - 1)] } else { WHILE_UNREACHABLE };
        self.refusals += usize::from(is_counted);
        self.last = Some((cause, why, Instant::now() + wait));
    }

    /// Records that the login steps succeeded. That does not clear `Suspected`, where they succeeded too.
    pub fn logged_in(&mut self) {
        match self.cause() {
            Some(Cause::Refused) => self.clear(),
            Some(Cause::Unreachable) => self.last = None,
            Some(Cause::Suspected) | None => {}
        }
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn cause(&self) -> Option<Cause> {
        self.last.as_ref().map(|(cause, ..)| *cause)
    }

    pub fn problem(&self) -> Option<String> {
        self.last.as_ref().map(|(_, why, _)| format!("the login failed: {why}"))
    }

    /// If the backoff forbids a login now, returns the message that says why.
    pub fn wait(&self, despite_suspicion: bool) -> Option<String> {
        let (cause, why, until) = self.last.as_ref()?;
        let left = until.saturating_duration_since(Instant::now());
        let is_waived = despite_suspicion && *cause == Cause::Suspected;
        let holds = !left.is_zero() && !is_waived;
        holds.then(|| {
            format!("{} (it is not tried again for {} s)", why.trim_end_matches('.'), left.as_secs() + 1)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which a login is tried in an hour of calls, if each fails for `cause`.
    async fn attempts(cause: Cause) -> Vec<u64> {
        let (mut backoff, mut seconds) = (Backoff::default(), Vec::new());
        for second in 0..3600 {
            if backoff.wait(false).is_none() {
                seconds.push(second);
                if cause == Cause::Suspected {
                    backoff.logged_in();
                }
                backoff.fail(cause, String::new());
            }
            tokio::time::advance(Duration::from_secs(1)).await;
        }
        seconds
    }

    #[tokio::test(start_paused = true)]
    async fn a_wrong_password_is_tried_five_times_in_an_hour_and_a_dead_upstream_each_second() {
        assert_eq!(attempts(Cause::Refused).await, [0, 30, 150, 630, 2430]);
        assert_eq!(attempts(Cause::Suspected).await, [0, 30, 150, 630, 2430]);
        assert_eq!(attempts(Cause::Unreachable).await.len(), 3600);
    }
}
