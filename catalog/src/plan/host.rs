//! What a plan needs from the outside.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map, Value};

use crate::{
    access::{Caller, Screen},
    expression::{self, Bindings, Evaluate, Expression, Job, Output, Revealing},
    request::Outgoing,
    response::{Outcome, Reply},
};

#[async_trait]
pub trait Host: Sync {
    async fn evaluate(&self, job: Job<'_>, purpose: Purpose) -> Result<Output, expression::Error>;

    async fn send(&self, request: Outgoing, how: Sending) -> Result<Reply, Unsent>;

    fn secrets(&self) -> Result<Map<String, Value>, Outcome>;

    async fn cookies(&self) -> Result<Map<String, Value>, Outcome>;

    /// How many bytes the pages of a list, or the values of all steps, may come to.
    fn max_bytes(&self) -> usize;

    /// Counts what a call holds between its requests.
    fn hold(&self, bytes: usize) -> Result<(), Outcome>;

    /// Waits, and tells the client so. It fails if the call's time would be over by then.
    async fn pause(&self, step: &str, duration: Duration) -> Result<(), Outcome>;

    /// A login has none.
    fn caller(&self) -> Option<&Caller> {
        None
    }

    /// The rules that each answer must pass through.
    fn screen(&self) -> Option<&Screen<'_>> {
        None
    }

    /// A step's value without the credentials in it, if it has any. An expression could cut them into pieces.
    fn redacted(&self, _json: &str) -> Option<String> {
        None
    }

    /// Whether an expression of this call has been kept from a credential.
    fn has_redacted(&self) -> bool {
        false
    }

    /// In a dry run, [`send`](Self::send) ends the call with a description of the request.
    fn is_dry_run(&self) -> bool {
        false
    }

    /// Whether its requests will be shown to a person.
    fn is_watched(&self) -> bool {
        false
    }

    fn begin_step(&self, _name: &str) {}

    /// With its value as JSON, or else the outcome with which it ends the call.
    fn end_step(&self, _name: &str, _result: Result<&str, &Outcome>) {}
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The expression builds a request, and may need credentials.
    Request,
    /// It reads an answer, and must not see any.
    Answer,
}

#[derive(Clone, Copy)]
pub struct Sending {
    pub is_read: bool,
    pub follows_redirects: bool,
    /// Whether it has something of the session in it, and so must be built anew after a login.
    pub is_tied_to_session: bool,
    pub has_credentials: bool,
    /// Whether it was sent before, and refused because the session had ended.
    pub is_repeat: bool,
}

pub enum Unsent {
    /// The call ends with this. In a dry run it is no error.
    Final(Box<Outcome>),
    /// The upstream refused it because the session had ended, and there is a new one.
    LoggedInAgain,
}

impl From<Outcome> for Unsent {
    fn from(outcome: Outcome) -> Self {
        Self::Final(outcome.into())
    }
}

/// Runs expressions at one point of a plan.
#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub host: &'a dyn Host,
    pub purpose: Purpose,
    /// `$args`, where that is not what a job says: a step's expressions see the tool's arguments.
    pub args: Option<&'a Map<String, Value>>,
    pub bindings: Bindings<'a>,
    /// The same with nothing masked or redacted in them, if anything is.
    pub intact: Option<Bindings<'a>>,
}

impl Revealing for Evaluator<'_> {
    fn revealing(&self, has_other_input: bool) -> Option<Self> {
        let differs = has_other_input || self.intact.is_some() || self.host.has_redacted();
        differs.then(|| Self {
            purpose: Purpose::Request,
            bindings: self.intact.unwrap_or(self.bindings),
            ..*self
        })
    }
}

impl Evaluate for Evaluator<'_> {
    async fn evaluate(&self, job: Job<'_>) -> Result<Output, expression::Error> {
        let bindings = Bindings { caller: self.host.caller().map(Caller::value), ..self.bindings };
        let job = Job { args: self.args.unwrap_or(job.args), bindings, ..job };
        let needs_a_subject =
            |it: &&Expression| self.host.caller().is_some_and(|caller| caller.is_nobody_to(it));
        if let Some(expression) = job.all().find(needs_a_subject) {
            return Err(expression.failed("this caller has no subject"));
        }
        self.host.evaluate(job, self.purpose).await.map_err(|error| match error {
            // jq quotes the start of a value, and part of a credential would escape redaction.
            expression::Error::Failed { name, .. } if job.all().any(|it| it.reads_credentials()) => {
                expression::Error::Failed {
                    name,
                    message: "its error is withheld, since it reads credentials".into(),
                }
            }
            error => error,
        })
    }
}
