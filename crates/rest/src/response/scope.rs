//! Runs a tool's expressions on a response, and turns their failures into error messages.

use std::fmt::Display;

use outrigger_jq::{Evaluate, Expression, Job, Output};
use serde_json::{Map, Value};

use super::{Cause, Outcome, Reply};

/// The context for expressions: the response, the call's arguments and the evaluator.
pub struct Scope<'a, E> {
    pub reply: &'a Reply,
    pub args: &'a Map<String, Value>,
    pub evaluator: &'a E,
}

/// The cause and the message for the model when a response yields no result.
pub struct Failure(pub(super) Cause, pub(super) String);

impl From<Failure> for Outcome {
    fn from(Failure(cause, message): Failure) -> Self {
        Self::error(cause, message)
    }
}

impl<'a, E: Evaluate> Scope<'a, E> {
    pub(crate) fn with<F>(&self, evaluator: &'a F) -> Scope<'a, F> {
        Scope { reply: self.reply, args: self.args, evaluator }
    }

    /// The value of each of `expressions`, unless `guard` finds an error in `input`.
    pub(crate) async fn run(
        &self,
        guard: Option<&Expression>,
        expressions: &[&Expression],
        input: &str,
    ) -> Result<Vec<String>, Failure> {
        // The guard runs on the unfiltered response, since an access rule may have hidden the error field.
        let real = self.reply.screened.as_ref().and_then(|it| it.for_error_check());
        let Some(real) = real.filter(|_| guard.is_some()) else {
            return self.evaluate(guard, expressions, input).await;
        };
        if let Err(Failure(cause, _)) = Box::pin(self.evaluate(guard, &[], real)).await {
            // The message quotes only the filtered `input`.
            Box::pin(self.evaluate(guard, &[], input)).await?;
            let message =
                "The upstream's answer did not pass errorWhen. The details are withheld from this caller.";
            return Err(Failure(cause, message.into()));
        }
        self.evaluate(None, expressions, input).await
    }

    async fn evaluate(
        &self,
        guard: Option<&Expression>,
        expressions: &[&Expression],
        input: &str,
    ) -> Result<Vec<String>, Failure> {
        if guard.is_none() && expressions.is_empty() {
            return Ok(Vec::new());
        }
        let job = Job {
            guard,
            reply: Some((self.reply.status, &self.reply.headers)),
            ..Job::new(expressions, input, self.args)
        };
        match self.evaluator.evaluate(job).await.map_err(|error| self.reply.unusable(error))? {
            Output::Values(values) => Ok(values),
            Output::Caught(found) => {
                // A bare `true` explains nothing, so quote the body instead.
                let found = if found == "true" { input } else { &found };
                let detail = serde_json::from_str(found).unwrap_or_else(|_| found.to_owned());
                Err(Failure(Cause::UpstreamError, format!("The upstream reported an error: {detail}")))
            }
        }
    }
}

impl Reply {
    /// The failure for an unusable response. It names the status, so that a model does not repeat a write.
    pub(crate) fn unusable(&self, why: impl Display) -> Failure {
        Failure(Cause::BadAnswer, format!("The upstream answered {}, but {why}", self.status_line()))
    }
}
