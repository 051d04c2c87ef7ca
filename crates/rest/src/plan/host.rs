//! The trait through which a plan does I/O and evaluates expressions.

use std::time::Duration;

use async_trait::async_trait;
use outrigger_jq::{self as jq, Bindings, Evaluate, Expression, Job, Output};
use outrigger_policy::{Caller, Screen};
use serde_json::{Map, Value};

use crate::{
    audience::Audience,
    masking::Masking,
    request::Outgoing,
    response::{Cause, Decoded, Outcome, Reply},
};

#[async_trait]
pub trait Host: Sync {
    async fn evaluate(&self, job: Job<'_>, purpose: Purpose) -> Result<Output, jq::Error>;

    async fn send(&self, request: Outgoing, how: SendOptions) -> Result<Reply, SendError>;

    fn secrets(&self) -> Result<Map<String, Value>, Outcome>;

    fn account(&self) -> Map<String, Value>;

    async fn cookies(&self) -> Result<Map<String, Value>, Outcome>;

    /// The byte limit on all pages of a list, or on the values of all steps.
    fn max_bytes(&self) -> usize;

    /// Charges the bytes that a call holds between its requests to the memory budget.
    fn hold(&self, bytes: usize) -> Result<(), Outcome>;

    /// Sleeps, and reports progress to the client. Fails if the sleep would pass the call's deadline.
    async fn pause(&self, step: &str, duration: Duration) -> Result<(), Outcome>;

    fn audience(&self) -> Audience<'_> {
        Audience::Model
    }

    /// The authenticated caller. A login has none.
    fn caller(&self) -> Option<&Caller> {
        None
    }

    /// The value of `$idempotencyKey`, which is the same throughout a call. A login has none.
    fn idempotency_key(&self) -> Option<&str> {
        None
    }

    /// The access rules that filter each response.
    fn screen(&self) -> Option<&Screen<'_>> {
        None
    }

    /// A step's value with credentials redacted, or `None` if it has none. A later expression could otherwise
    /// split a credential and evade redaction.
    fn redacted(&self, _json: &str) -> Option<String> {
        None
    }

    /// Whether a credential was redacted from the input of any expression in this call.
    fn has_redacted(&self) -> bool {
        false
    }

    /// In a dry run, [`send`](Self::send) ends the call with a description of the request.
    fn is_dry_run(&self) -> bool {
        false
    }

    /// Whether the call's requests will be displayed to a person, as in a trace.
    fn displays_requests(&self) -> bool {
        false
    }

    /// Reports a response, before rules filter it. A host that has a use for it calls `decode`.
    fn observe(&self, _decode: &dyn Fn() -> Option<Decoded>) {}

    /// `written` describes each write of the earlier steps.
    fn begin_step(&self, _name: &str, _written: &[String]) {}

    /// Reports a finished step, with its value as JSON or the outcome that ends the call.
    fn end_step(&self, _name: &str, _result: Result<&str, &Outcome>) {}
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The expression builds a request, and may need credentials.
    Request,
    /// The expression reads a response, and must not see credentials.
    Answer,
}

#[derive(Clone, Copy)]
pub struct SendOptions {
    pub is_read: bool,
    pub follows_redirects: bool,
    /// Whether the request uses session cookies, and so must be rebuilt after a new login.
    pub is_tied_to_session: bool,
    pub has_credentials: bool,
    /// Whether this is a retry after the upstream rejected an expired session.
    pub is_repeat: bool,
    /// Whether the body will be read a slice at a time, and so may be larger than usual.
    pub is_export: bool,
}

pub enum SendError {
    /// The call ends with this outcome, which in a dry run is not an error.
    Final(Box<Outcome>),
    /// The upstream rejected an expired session, and a new login has succeeded.
    LoggedInAgain,
}

impl From<Outcome> for SendError {
    fn from(outcome: Outcome) -> Self {
        Self::Final(outcome.into())
    }
}

impl From<SendError> for Outcome {
    fn from(unsent: SendError) -> Self {
        match unsent {
            SendError::Final(outcome) => *outcome,
            SendError::LoggedInAgain => {
                Self::error(Cause::Login, "The upstream's session ended meanwhile; try again.")
            }
        }
    }
}

/// Runs expressions at one point of a plan.
#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub host: &'a dyn Host,
    pub purpose: Purpose,
    /// Overrides the job's `$args`, since a step's expressions see the tool's arguments.
    pub args: Option<&'a Map<String, Value>>,
    pub bindings: Bindings<'a>,
    /// The bindings with nothing masked or redacted. `None` if they equal `bindings`.
    pub intact: Option<Bindings<'a>>,
}

impl Masking for Evaluator<'_> {
    fn revealing(&self, has_other_input: bool) -> Option<Self> {
        let differs = has_other_input || self.intact.is_some() || self.host.has_redacted();
        let bindings = self.intact.unwrap_or(self.bindings);
        differs.then_some(Self { purpose: Purpose::Request, bindings, ..*self })
    }
}

impl Evaluate for Evaluator<'_> {
    async fn evaluate(&self, job: Job<'_>) -> Result<Output, jq::Error> {
        let bindings = Bindings { caller: self.host.caller().map(Caller::value), ..self.bindings };
        let job = Job { args: self.args.unwrap_or(job.args), bindings, ..job };
        let needs_a_subject =
            |it: &&Expression| self.host.caller().is_some_and(|caller| caller.lacks_subject_read_by(it));
        if let Some(expression) = job.all().find(needs_a_subject) {
            return Err(expression.failed("this caller has no subject"));
        }
        self.host.evaluate(job, self.purpose).await.map_err(|error| match error {
            // jq quotes the start of a value, and part of a credential would escape redaction.
            jq::Error::Failed { name, .. } if job.all().any(|it| it.reads_credentials()) => {
                let message = "its error is withheld, since it reads credentials".into();
                jq::Error::Failed { name, message }
            }
            error => error,
        })
    }
}
