//! `auth.login`: keeps a session with the upstream, and logs in again when that has ended.
//!
//! A login does not implement `Credential`, since it sends its own requests and reads response bodies.

mod backoff;
mod host;
mod session;
mod transport;

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, Weak},
};

use outrigger_rest::{LoginPlan, Outgoing};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use self::backoff::{Backoff, Cause};
pub use self::{session::Session, transport::Transport};
use crate::{
    outbound::{Error, Repeat},
    sandbox::Sandbox,
};

const REFUSED: &str = "it turned a request away just after the login, so the password may be wrong";
const REFUSED_AGAIN: &str = "it answered a write in a new session as if that had ended too";

pub struct Login<U> {
    plan: Arc<LoginPlan>,
    sandbox: Arc<Sandbox>,
    upstream: Weak<U>,
    /// The session is kept until a new one replaces it, since it may still work for other requests.
    current: Mutex<Option<Arc<Session>>>,
    /// This caller's own backoff, for a session that is rejected although the password is known to work.
    own_backoff: Mutex<Backoff>,
    account: Arc<Account<U>>,
    /// False for the shared session, which also serves health probes, whose success proves no password.
    is_a_callers: bool,
}

/// State shared by all callers' sessions, so that more callers do not mean more tries of a wrong password.
struct Account<U> {
    backoff: Mutex<Backoff>,
    logging_in: Arc<tokio::sync::Mutex<()>>,
    /// The per-caller login that last had a request accepted. Cleared when the password is suspected.
    last_served: Mutex<Weak<Login<U>>>,
}

/// A hash of a request's method and path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Route(u64);

/// Why a session is opened.
#[derive(Clone, Copy, PartialEq)]
pub enum LoginTrigger {
    Probe,
    Call,
    Refusal(Route),
}

impl Route {
    fn of(request: &Outgoing) -> Self {
        let mut hasher = DefaultHasher::new();
        (&request.method, request.target.split('?').next()).hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl<U: Transport> Login<U> {
    pub fn new(plan: Arc<LoginPlan>, sandbox: Arc<Sandbox>, upstream: Weak<U>) -> Arc<Self> {
        let (current, own_backoff, backoff, logging_in, last_served) = Default::default();
        let account = Arc::new(Account { backoff, logging_in, last_served });
        Arc::new(Self { plan, sandbox, upstream, current, own_backoff, account, is_a_callers: false })
    }

    /// A login for the same account, with a separate session.
    pub fn for_another_caller(&self, upstream: Weak<U>) -> Arc<Self> {
        let (plan, sandbox, account) = (self.plan.clone(), self.sandbox.clone(), self.account.clone());
        let (current, own_backoff) = Default::default();
        Arc::new(Self { plan, sandbox, upstream, current, own_backoff, account, is_a_callers: true })
    }

    /// Runs `attempt` in a session, and once more in a new session if the upstream says that the first has
    /// ended. A request that is tied to the session is not resent: the caller must rebuild it.
    pub async fn with_session<T, F: Future<Output = Result<T, Error>>>(
        self: &Arc<Self>,
        request: &Outgoing,
        Repeat { is_read, is_tied_to_session, mut is_repeat }: Repeat,
        attempt: impl Fn(Arc<Session>) -> F,
    ) -> Result<T, Error> {
        let (route, mut session) = (Route::of(request), self.session(None, LoginTrigger::Call).await?);
        loop {
            let status = match attempt(session.clone()).await {
                Err(Error::SessionEnded(status)) => status,
                answer => {
                    answer.iter().for_each(|_| self.served(&session, route));
                    return answer;
                }
            };
            let is_blamed = session.take_blame(route);
            if is_repeat && !is_read {
                // `expiredWhen` may match this write's usual answer, so the password is not named as the cause.
                if is_blamed {
                    self.suspect(REFUSED_AGAIN);
                }
                return Err(Error::SentTwice(status));
            }
            let next = match (is_blamed, is_repeat) {
                (true, _) => Err(self.suspect(REFUSED)),
                (false, true) => Err(Error::SessionEnded(status)),
                (false, false) => self.session(Some(&session), LoginTrigger::Refusal(route)).await,
            };
            session = next
                .map_err(|error| if is_read { error } else { Error::AfterRefusal(status, error.into()) })?;
            if is_tied_to_session {
                return Err(Error::LoggedInAgain);
            }
            is_repeat = true;
        }
    }

    fn served(self: &Arc<Self>, session: &Session, route: Route) {
        if self.is_a_callers {
            *self.account.last_served.lock() = Arc::downgrade(self);
        }
        if session.accept(route) {
            [&self.account.backoff, &self.own_backoff].iter().for_each(|backoff| backoff.lock().clear());
        }
    }

    /// Starts a backoff after a new session was rejected. If another caller's session works, the password
    /// must be right, so only this caller backs off. Otherwise the whole account does.
    fn suspect(self: &Arc<Self>, why: &str) -> Error {
        let last_served = std::mem::take(&mut *self.account.last_served.lock()).upgrade();
        let is_own = last_served.is_some_and(|other| !Arc::ptr_eq(&other, self));
        let backoff = if is_own { &self.own_backoff } else { &self.account.backoff };
        backoff.lock().fail(Cause::Suspected, why.into());
        Error::Login(why.into())
    }

    pub async fn cookies(self: &Arc<Self>) -> Result<Map<String, Value>, Error> {
        Ok(self.session(None, LoginTrigger::Call).await?.cookies())
    }

    /// Why calls cannot log in, if they cannot. Tries a login first, unless the last one was rejected.
    pub async fn problem(self: &Arc<Self>, health_check: Option<&Outgoing>) -> Option<String> {
        if matches!(self.account.backoff.lock().cause(), None | Some(Cause::Unreachable)) {
            self.session(None, LoginTrigger::Probe).await.ok();
        }
        let is_of_use =
            self.current.lock().as_ref().is_some_and(|it| it.has_served(health_check.map(Route::of)));
        let backoff = self.account.backoff.lock();
        backoff.problem().filter(|_| backoff.cause() != Some(Cause::Suspected) || !is_of_use)
    }

    /// Returns a session other than `refused`, and logs in if needed. Concurrent calls share one login.
    async fn session(
        self: &Arc<Self>,
        refused: Option<&Arc<Session>>,
        trigger: LoginTrigger,
    ) -> Result<Arc<Session>, Error> {
        let usable =
            || self.current.lock().clone().filter(|it| !refused.is_some_and(|old| Arc::ptr_eq(it, old)));
        if let Some(session) = usable() {
            return Ok(session);
        }
        let turn = self.account.logging_in.clone().lock_owned().await;
        if let Some(session) = usable() {
            return Ok(session);
        }
        // A session that rejects a route it once accepted has really ended, even if the password is suspect.
        let has_ended =
            refused.is_some_and(|it| matches!(trigger, LoginTrigger::Refusal(route) if it.forget(route)));
        let backoffs = [&self.account.backoff, &self.own_backoff];
        if let Some(problem) = backoffs.iter().find_map(|it| it.lock().wait(has_ended)) {
            return Err(Error::Login(problem));
        }
        // The login is spawned so that it finishes, and a wrong password is counted, even if callers leave.
        let login = self.clone();
        let task = tokio::spawn(async move { (login.log_in(trigger).await, drop(turn)).0 });
        task.await.unwrap_or_else(|error| Err(Error::Login(error.to_string())))
    }

    async fn log_in(&self, trigger: LoginTrigger) -> Result<Arc<Session>, Error> {
        let upstream =
            self.upstream.upgrade().ok_or_else(|| Error::Login("the connection has changed".into()))?;
        let session = Arc::new(Session::new(self.plan.clone(), self.sandbox.clone(), trigger));
        // The login belongs to the shared account, so it carries no caller's identity headers.
        if let Err((cause, why)) = host::log_in(&upstream.without_caller(), &session).await {
            let why = upstream.redactor().display(why);
            let why = outrigger_formats::excerpt(&why, 500);
            self.account.backoff.lock().fail(cause, why.to_string());
            return Err(Error::Login(why.into()));
        }
        self.account.backoff.lock().logged_in();
        Ok(self.current.lock().insert(session).clone())
    }
}
