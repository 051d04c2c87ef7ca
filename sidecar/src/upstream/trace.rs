//! Records each request, raw response and step of a call, for a person to read.
//!
//! A trace is redacted only in `take`, since a value may be recognized as a token after it was recorded.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{Extensions, HeaderValue, Response, StatusCode, header};
use outrigger_rest::{Content, MASK, Outcome, Outgoing, Redactor, Secrecy};
use parking_lot::Mutex;

use super::{Error, RedactedRequest, Upstream, link::Link, shown::text};
use crate::telemetry::REQUEST_ID;

/// The limit on the total size of the response bodies in one trace.
const MAX_BODY_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Trace(Mutex<Option<Recording>>);

#[derive(Default)]
struct Recording {
    only: Option<HeaderValue>,
    entries: Vec<Entry>,
    kept_bytes: Arc<AtomicUsize>,
}

/// An event, and the link whose credentials may be in it.
type Entry = (Arc<Mutex<Event>>, Option<Arc<Link>>);

#[derive(Clone)]
pub enum Event {
    Hop(Box<Hop>),
    Step { name: String, value: String },
}

#[derive(Clone)]
pub struct Hop {
    pub request: RedactedRequest,
    pub is_login: bool,
    pub answer: Result<RawAnswer, String>,
}

#[derive(Clone)]
pub struct RawAnswer {
    pub status: StatusCode,
    pub headers: Vec<(String, String)>,
    /// `None` if the body was not read, belongs to a login, or would exceed `MAX_BODY_BYTES`.
    pub body: Option<Bytes>,
    /// The time until the response headers arrived.
    pub took: Duration,
}

/// A traced request in progress. Its response's extensions carry it, so that the body can be added later.
#[derive(Clone)]
pub struct OpenHop {
    event: Arc<Mutex<Event>>,
    began: Instant,
    kept_bytes: Arc<AtomicUsize>,
}

impl Trace {
    /// Starts a new recording. With `only`, requests that have a different `X-Request-Id` are left out.
    pub fn begin(&self, only: Option<HeaderValue>) {
        *self.0.lock() = Some(Recording { only, ..Recording::default() });
    }

    pub fn take(&self) -> Vec<Event> {
        let entries = self.0.lock().take().unwrap_or_default().entries;
        let redacted = |(event, link): Entry| {
            let mut event = event.lock().clone();
            event.redact(&link.map(|link| link.credentials.redactor()).unwrap_or_default());
            event
        };
        entries.into_iter().map(redacted).collect()
    }

    pub(super) fn begin_hop(
        &self,
        upstream: &Upstream,
        request: &Outgoing,
        shown: RedactedRequest,
    ) -> Option<OpenHop> {
        let mut recording = self.0.lock();
        let recording = recording.as_mut()?;
        if recording.only.as_ref().zip(request.headers.get(REQUEST_ID)).is_some_and(|(only, id)| only != id) {
            return None;
        }
        let is_login = request.secrecy == Secrecy::Login;
        let hop = Hop { request: shown, is_login, answer: Err("no answer came in time".into()) };
        let event = recording.add(Event::Hop(hop.into()), upstream);
        Some(OpenHop { event, began: Instant::now(), kept_bytes: recording.kept_bytes.clone() })
    }
}

impl Recording {
    fn add(&mut self, event: Event, upstream: &Upstream) -> Arc<Mutex<Event>> {
        let event = Arc::new(Mutex::new(event));
        self.entries.push((event.clone(), upstream.link.clone().ok()));
        event
    }
}

impl Upstream {
    /// Whether a trace is being recorded. A traced call skips the cache, or the trace would be empty.
    pub fn is_traced(&self) -> bool {
        self.interceptor.as_ref().is_some_and(|interceptor| interceptor.trace.0.lock().is_some())
    }

    pub fn trace_step(&self, name: &str, result: Result<&str, &Outcome>) {
        let value = match result.map_err(|outcome| &outcome.content) {
            Ok(json) => json,
            Err(Content::Text { text, .. }) => text,
            Err(Content::Binary { .. }) => return,
        };
        if let Some(interceptor) = &self.interceptor
            && let Some(recording) = &mut *interceptor.trace.0.lock()
        {
            recording.add(Event::Step { name: name.into(), value: value.into() }, self);
        }
    }
}

impl OpenHop {
    pub(super) fn end<B>(&self, answer: &mut Result<Response<B>, Error>) {
        let Event::Hop(hop) = &mut *self.event.lock() else { return };
        hop.answer = answer.as_mut().map_err(|error| error.to_string()).map(|response| {
            response.extensions_mut().insert(self.clone());
            let shown =
                response.headers().iter().filter(|(name, _)| !hop.is_login || *name == header::CONTENT_TYPE);
            let headers = Vec::from_iter(shown.map(|(name, value)| {
                (name.to_string(), if name == header::SET_COOKIE { MASK.into() } else { text(value) })
            }));
            RawAnswer { status: response.status(), headers, body: None, took: self.began.elapsed() }
        });
    }

    /// Adds `body` to the hop that a response with these `extensions` came from, if it is traced.
    pub fn add_body(extensions: &Extensions, body: &[u8]) {
        let Some(open) = extensions.get::<Self>() else { return };
        if let Event::Hop(hop) = &mut *open.event.lock()
            && let (Ok(answer), false) = (&mut hop.answer, hop.is_login)
            && open.kept_bytes.fetch_add(body.len(), Relaxed) + body.len() <= MAX_BODY_BYTES
        {
            answer.body = Some([answer.body.as_deref().unwrap_or_default(), body].concat().into());
        }
    }
}

impl Event {
    fn redact(&mut self, redactor: &Redactor) {
        let message = |headers: &mut [(String, String)], body: &mut Option<Bytes>| {
            headers.iter_mut().for_each(|(_, value)| redactor.text(value));
            *body = body.take().map(|body| redactor.bytes(&body).into_owned().into());
        };
        match self {
            Self::Step { value, .. } => redactor.text(value),
            Self::Hop(hop) => {
                redactor.text(&mut hop.request.target);
                message(&mut hop.request.headers, &mut hop.request.body);
                match &mut hop.answer {
                    Ok(answer) => message(&mut answer.headers, &mut answer.body),
                    Err(why) => redactor.text(why),
                }
            }
        }
    }
}
