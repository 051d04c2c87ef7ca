//! The session from one login: its cookies, its headers, and the routes on which it has been accepted.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use outrigger_rest::{LoginPlan, LoginValues, Outgoing, Reply};
use outrigger_spec::Secret;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::{LoginTrigger, Route, Transport};
use crate::{
    client::jar::Jar,
    outbound::{Error, Sent},
    sandbox::Sandbox,
};

const MAX_ROUTES: usize = 64;

/// The shortest word of a header that is redacted. In `Token 8f14e45f`, only the long word is secret.
const MIN_TOKEN_BYTES: usize = 8;

pub struct Session {
    pub(super) plan: Arc<LoginPlan>,
    pub(super) sandbox: Arc<Sandbox>,
    /// Absent while the login's own steps run.
    pub(super) grant: OnceLock<LoginValues>,
    trigger: LoginTrigger,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    jar: Jar,
    /// The cached session headers, with the cookies that they were computed from.
    headers: Option<(Map<String, Value>, HeaderMap)>,
    accepted: VecDeque<Route>,
    has_accepted_any: bool,
    is_blamed: bool,
}

impl Session {
    pub(super) fn new(plan: Arc<LoginPlan>, sandbox: Arc<Sandbox>, trigger: LoginTrigger) -> Self {
        Self { plan, sandbox, grant: OnceLock::new(), trigger, state: Mutex::default() }
    }

    pub fn cookies(&self) -> Map<String, Value> {
        self.state.lock().jar.values()
    }

    /// Sends one request with the session's cookies and headers, and stores the cookies that come back.
    pub async fn send(&self, upstream: &impl Transport, request: &Outgoing, is_read: bool) -> Sent {
        let mut request = request.clone();
        request.headers.extend(self.headers(upstream).await.map_err(Error::Login)?);
        self.state.lock().jar.add_to(&request.target, &mut request.headers);
        let response = upstream.send_hop(&request, is_read).await?;
        let State { jar, headers, .. } = &mut *self.state.lock();
        if jar.store(&request.target, response.headers()) {
            upstream.redact_too(jar.secrets().chain(tokens(headers.iter().map(|(_, headers)| headers))));
        }
        Ok(response)
    }

    pub(super) async fn headers(&self, upstream: &impl Transport) -> Result<HeaderMap, String> {
        let (Some(grant), cookies) = (self.grant.get(), self.cookies()) else { return Ok(HeaderMap::new()) };
        if let Some((_, headers)) = self.state.lock().headers.as_ref().filter(|(basis, _)| *basis == cookies)
        {
            return Ok(headers.clone());
        }
        let secrets = upstream.secrets().map_err(|error| error.to_string())?;
        let headers = self.plan.headers(grant, &secrets, &cookies, &*self.sandbox).await?;
        upstream.redact_too(tokens(std::iter::once(&headers)));
        self.state.lock().headers = Some((cookies, headers.clone()));
        Ok(headers)
    }

    /// Fails if an answer says that the session has ended.
    pub async fn check(&self, status: StatusCode, headers: &HeaderMap, body: Bytes) -> Result<(), Error> {
        let reply = Reply { status, headers: headers.clone(), body, ..Reply::default() };
        let has_ended = self.grant.get().is_some() && self.plan.has_expired(&reply, &*self.sandbox).await;
        if has_ended { Err(Error::SessionEnded(status)) } else { Ok(()) }
    }

    /// Records that `route` was accepted. Returns true if that proves that the login works, because this
    /// session was opened when the previous one was rejected on the same route.
    pub(super) fn accept(&self, route: Route) -> bool {
        let mut state = self.state.lock();
        state.has_accepted_any = true;
        let is_new = !state.accepted.contains(&route);
        if is_new {
            state.accepted.truncate(MAX_ROUTES - 1);
            state.accepted.push_front(route);
        }
        is_new && self.trigger == LoginTrigger::Refusal(route)
    }

    /// Whether a refusal of `route` is the first sign that the login itself did not work.
    pub(super) fn take_blame(&self, route: Route) -> bool {
        let mut state = self.state.lock();
        let is_suspect = match self.trigger {
            // A probe's session may have sat unused for hours, and simply expired.
            LoginTrigger::Probe => false,
            LoginTrigger::Refusal(refused) if refused == route => !state.accepted.contains(&route),
            LoginTrigger::Refusal(_) | LoginTrigger::Call => !state.has_accepted_any,
        };
        is_suspect && !std::mem::replace(&mut state.is_blamed, true)
    }

    /// Returns whether `route` was accepted. If so, clears the accepted routes, so it is true only once.
    pub(super) fn forget(&self, route: Route) -> bool {
        let mut state = self.state.lock();
        // A session that once worked is no sign of a wrong password, however often it is rejected.
        state.is_blamed |= state.accepted.contains(&route);
        state.accepted.contains(&route).then(|| state.accepted.clear()).is_some()
    }

    pub(super) fn has_served(&self, other_than: Option<Route>) -> bool {
        self.state.lock().accepted.iter().any(|route| Some(*route) != other_than)
    }
}

/// The credentials in a session's headers.
fn tokens<'a>(headers: impl Iterator<Item = &'a HeaderMap>) -> impl Iterator<Item = Secret> {
    let values = headers.flat_map(HeaderMap::values).filter(|it| it.is_sensitive()).map(|it| it.as_bytes());
    let words =
        |value: &'a [u8]| value.split(|byte| b" \"".contains(byte)).filter(|it| it.len() >= MIN_TOKEN_BYTES);
    values.flat_map(move |value| words(value).chain([value])).map(Secret::new)
}
