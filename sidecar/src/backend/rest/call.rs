//! Runs one tool call or resource read, and does the I/O that its plan asks for.

use std::{
    borrow::Cow,
    pin::pin,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use http::HeaderMap;
use outrigger_crds::Effect;
use outrigger_jq::{self as jq, Evaluate, Job, Output};
use outrigger_policy::{Caller, Screen};
use outrigger_rest::{
    Arguments, Audience, Decoded, Host, MASK, Operation, Outcome, Outgoing, Purpose, Redacting, Redirect,
    Reply, Secrecy, SendError, SendOptions, Write, step_failure,
};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::{
    Rest,
    large_answers::{LARGE_BYTES, LargeAnswerLock},
};
use crate::{
    backend::{Context, GuardedWrite},
    client::{
        self,
        body::{self, Limit},
    },
    memory::Reservation,
    telemetry::{CallOutcome, Span},
    upstream::{self, CallOptions},
};

pub struct Call<'a> {
    pub rest: &'a Rest,
    /// The tool's name or the resource's URI, which is part of the cache key.
    pub name: &'a str,
    pub operation: &'a Operation,
    pub arguments: &'a Arguments,
    pub context: Context<'a>,
    pub progress_token: Option<&'a Value>,
}

/// A call under way. All its requests share one deadline.
struct Running<'a> {
    call: &'a Call<'a>,
    options: CallOptions,
    memory: Mutex<Reservation>,
    step: Mutex<Option<Step>>,
    pauses: AtomicU64,
    large_answers: LargeAnswerLock,
    has_redacted: AtomicBool,
    /// The `Retry-After` of the last response, if that was not a success.
    asked_to_wait: Mutex<Option<Duration>>,
    idempotency_key: OnceLock<String>,
}

struct Step {
    name: String,
    /// What the steps before it wrote.
    written: Vec<String>,
    span: Option<Span>,
}

/// Identifies callers that make the same requests and get the same results, and so may share those results.
pub type SharingKey = [u8; 32];

pub fn sharing_key(operation: &Operation, context: Context<'_>) -> SharingKey {
    if context.screen.is_some() || operation.plan.reads_caller() {
        return upstream::fingerprint(context.upstream.variant, context.caller);
    }
    let mut sharing_key = SharingKey::default();
    sharing_key[..8].copy_from_slice(&context.upstream.variant.to_le_bytes());
    sharing_key
}

impl Call<'_> {
    pub async fn run(&self) -> Outcome {
        let (cache, Context { upstream, audience, .. }) = (&self.rest.cache, self.context);
        let is_shared = !upstream.is_traced() && !self.streams() && self.context.lookup_for.is_none();
        let Some(ttl) = self.operation.cache_ttl.filter(|_| is_shared) else {
            let _clears_cache = (self.operation.effect != Effect::Read).then(|| cache.write());
            return self.run_uncached().await;
        };
        // Redact before caching, as an entry outlives the tokens that the redactor knows.
        let fetch = async {
            let mut outcome = Box::pin(self.run_uncached()).await;
            upstream.redactor().outcome(&mut outcome);
            outcome
        };
        let forwarded = upstream.forwarded(self.context.headers);
        // A query gets notices that a model does not.
        let call = (self.name, &**self.arguments, audience.is_query());
        let key = cache.key(call, sharing_key(self.operation, self.context), forwarded);
        Box::pin(cache.get_or_run(key, ttl, fetch)).await
    }

    pub async fn run_uncached(&self) -> Outcome {
        let options =
            CallOptions::starting_now(false, self.rest.catalog.limits.response_bytes, self.operation.timeout);
        let memory = Reservation::of_upstream(self.streams()).into();
        let (step, pauses, large_answers, has_redacted, asked_to_wait, idempotency_key) = Default::default();
        let running = Running {
            call: self,
            options,
            memory,
            step,
            pauses,
            large_answers,
            has_redacted,
            asked_to_wait,
            idempotency_key,
        };
        let mut outcome =
            running.large_answers.run(pin!(self.operation.plan.run(self.arguments, &running))).await;
        let wait = running.asked_to_wait.lock().take();
        let notice = wait.map(|wait| format!("The upstream asks to wait {} s.", wait.as_secs()).into());
        outcome.summary.notices.extend(notice.filter(|_| outcome.structured.is_none()));
        outcome
    }

    fn streams(&self) -> bool {
        matches!(self.context.audience, Audience::Records(_))
    }
}

impl Running<'_> {
    fn options(&self, how: SendOptions) -> CallOptions {
        let mut options = self.options.for_request(how);
        if how.is_export {
            options.body = Limit { bytes: self.call.rest.catalog.limits.export_bytes, is_export: true };
        }
        // Once a late answer has come, the reads that follow may still complete the result.
        if let Some(write) = self.call.context.write.filter(|it| it.overdue.initialized()) {
            options.deadline += write.grace;
        }
        // A query works between pages, and has a deadline of its own for the whole list.
        if self.call.streams() { options.restarted() } else { options }
    }

    /// Sends a write whose request stays open past the deadline, so that a repeat can get its answer.
    async fn send_guarded(
        &self,
        write: &GuardedWrite,
        request: &Outgoing,
        how: SendOptions,
    ) -> Result<Reply, upstream::Error> {
        let (Context { upstream, attempts, .. }, options) = (self.call.context, self.options(how));
        let reply =
            upstream.exchange(request, options.with_grace(write.grace), attempts, || write.set_sent(true));
        let timed_out = || {
            upstream.count_timeout();
            match &*self.step.lock() {
                Some(Step { name, written, .. }) => step_failure(name, written.clone(), self.timed_out()),
                None => self.timed_out(),
            }
        };
        write.wait_for(reply, options.deadline, timed_out).await
    }

    fn timed_out(&self) -> Outcome {
        failed(&upstream::Error::TimedOut(self.call.operation.timeout), false)
    }

    /// Adds the caller's `forwardHeaders`, the request id and the trace context.
    fn complete(&self, headers: &mut HeaderMap) {
        let context = self.call.context;
        let mut added = HeaderMap::new();
        let forwarded = context.upstream.forwarded(context.headers);
        for (name, value) in forwarded.filter(|(name, _)| !headers.contains_key(*name)) {
            added.append(name, value.clone());
        }
        headers.extend(added);
        let of_step =
            self.step.lock().as_ref().and_then(|it| Some(it.span.as_ref()?.headers())).unwrap_or_default();
        for (name, value) in of_step.iter().chain(context.correlation) {
            headers.entry(name).or_insert_with(|| value.clone());
        }
    }
}

#[async_trait]
impl Host for Running<'_> {
    async fn evaluate(&self, job: Job<'_>, purpose: Purpose) -> Result<Output, jq::Error> {
        let (sandbox, upstream) = (&self.call.rest.sandbox, self.call.context.upstream);
        match purpose {
            Purpose::Request => sandbox.evaluate(job).await,
            Purpose::Answer => {
                let (redactor, has_redacted) = (|| upstream.redactor(), &self.has_redacted);
                Redacting { evaluator: &**sandbox, redactor, has_redacted }.evaluate(job).await
            }
        }
    }

    async fn send(&self, mut request: Outgoing, how: SendOptions) -> Result<Reply, SendError> {
        let upstream = self.call.context.upstream;
        if self.is_dry_run() {
            // The request was built with masks in place of secrets, so it is safe to show.
            request.secrecy = Secrecy::Open;
            return Err(Outcome::text(upstream.show(&request).to_string(), "text/plain").into());
        }
        self.complete(&mut request.headers);
        let reply = match self.call.context.write.filter(|_| !how.is_read) {
            Some(write) if write.overdue.initialized() => {
                return Err(self.timed_out().with_write(Some(Write::NotSent)).into());
            }
            Some(write) => Box::pin(self.send_guarded(write, &request, how)).await,
            None => upstream.exchange(&request, self.options(how), self.call.context.attempts, || ()).await,
        };
        let reply = reply.map_err(|error| match error {
            upstream::Error::LoggedInAgain => SendError::LoggedInAgain,
            error => failed(&error, how.is_read).into(),
        })?;
        let is_refusal = !reply.status.is_success();
        *self.asked_to_wait.lock() =
            is_refusal.then(|| upstream::retry_after(&reply, SystemTime::now())).flatten();
        if reply.body.len() >= LARGE_BYTES {
            self.large_answers.take().await;
        }
        Ok(reply)
    }

    fn secrets(&self) -> Result<Map<String, Value>, Outcome> {
        let upstream = self.call.context.upstream;
        if self.is_dry_run() {
            return Ok(upstream.settings.secrets.keys().map(|name| (name.clone(), MASK.into())).collect());
        }
        upstream.secrets().map_err(|error| failed(&error, true))
    }

    fn account(&self) -> Map<String, Value> {
        let upstream = self.call.context.upstream;
        match self.is_dry_run() {
            true => upstream.settings.account_names.iter().map(|name| (name.clone(), MASK.into())).collect(),
            false => upstream.account_values(),
        }
    }

    async fn cookies(&self) -> Result<Map<String, Value>, Outcome> {
        if self.is_dry_run() {
            return Ok(Map::new());
        }
        let cookies = self.options.bound(self.call.context.upstream.cookies()).await;
        cookies.flatten().map_err(|error| failed(&error, true))
    }

    fn max_bytes(&self) -> usize {
        self.call.rest.catalog.limits.response_bytes
    }

    fn hold(&self, bytes: usize) -> Result<(), Outcome> {
        let held = self.memory.lock().resize(bytes);
        held.map_err(|error| failed(&client::Error::Body(error.into()).into(), true))
    }

    async fn pause(&self, step: &str, duration: Duration) -> Result<(), Outcome> {
        if let Some(token) = self.call.progress_token {
            let progress = self.pauses.fetch_add(1, Relaxed) + 1;
            let params = json!({"progressToken": token, "progress": progress, "message": format!("Waiting for {step}")});
            let notification = json!({"method": "notifications/progress", "params": params});
            self.call.context.peer.notify(notification).await;
        }
        let paused = self.options.pause(duration).await;
        paused.map_err(|late| Outcome::error(late.cause(), format!("The wait ended: {late}.")))
    }

    fn audience(&self) -> Audience<'_> {
        self.call.context.audience
    }

    fn caller(&self) -> Option<&Caller> {
        Some(self.call.context.caller)
    }

    fn idempotency_key(&self) -> Option<&str> {
        let key = || self.call.context.write.map_or_else(Uuid::new_v4, |it| it.key).to_string();
        Some(self.idempotency_key.get_or_init(key))
    }

    fn screen(&self) -> Option<&Screen<'_>> {
        self.call.context.screen
    }

    fn redacted(&self, json: &str) -> Option<String> {
        match self.call.context.upstream.redactor().bytes(json.as_bytes()) {
            Cow::Owned(clean) => Some(String::from_utf8_lossy(&clean).into()),
            Cow::Borrowed(_) => None,
        }
    }

    fn has_redacted(&self) -> bool {
        self.has_redacted.load(Relaxed)
    }

    fn is_dry_run(&self) -> bool {
        self.call.context.is_dry_run
    }

    fn displays_requests(&self) -> bool {
        self.call.context.upstream.interceptor.is_some()
    }

    fn observe(&self, decode: &dyn Fn() -> Option<Decoded>) {
        if let Some(observer) = self.call.context.upstream.observer()
            && let Some(Decoded { json, is_untyped }) = decode()
        {
            observer.observe(Decoded { json: self.redacted(&json).unwrap_or(json), is_untyped });
        }
    }

    fn begin_step(&self, name: &str, written: &[String]) {
        self.call.context.upstream.observer().inspect(|observer| observer.begin_step(name));
        let span = self.call.context.span.and_then(|call| call.step(name));
        *self.step.lock() = Some(Step { name: name.into(), written: written.into(), span });
    }

    fn end_step(&self, name: &str, result: Result<&str, &Outcome>) {
        self.call.context.upstream.trace_step(name, result);
        self.step.lock().take().and_then(|step| step.span).inspect(|span| {
            span.end(result.map_or_else(|it| CallOutcome::of(&it.summary), |_| CallOutcome::Success))
        });
    }
}

fn failed(error: &upstream::Error, is_read: bool) -> Outcome {
    let advice = match error {
        upstream::Error::Http(client::Error::Body(body::Error::TooLarge(_))) if is_read => {
            " Narrow the call with a filter or a smaller page."
        }
        _ => "",
    };
    let mut outcome =
        Outcome::error(error.cause(), format!("The call to the upstream failed: {error}.{advice}"));
    outcome.summary.step_up = error.step_up();
    if let upstream::Error::AfterRedirect(redirects, _) = error {
        outcome.summary.notices.push(Redirect::write_notice(redirects));
    }
    outcome.with_write((!is_read).then(|| Write::of_failure(error.may_have_arrived())))
}
