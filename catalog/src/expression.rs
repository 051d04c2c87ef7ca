//! jq expressions. One is checked with its spec, and run by an [`Evaluate`].
//!
//! jaq has no limit on steps, stack or memory, so the sidecar evaluates in child processes. That is why
//! an [`Expression`] is only its source, and why values go in and out as compact JSON text.

mod delete;
mod interpreter;
mod program;
#[cfg(test)]
mod tests;
mod value;

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::{interpreter::Interpreter, program::Invalid};
use crate::{problem::Field, response::Reply};

/// The source of an expression that is known to compile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expression {
    /// What an error calls it.
    name: Arc<str>,
    source: Arc<str>,
}

/// Expressions to run on one input, which is then parsed only once.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Runs first. Any value but null or false ends the job with [`Output::Caught`].
    pub guard: Option<&'a Expression>,
    pub expressions: &'a [&'a Expression],
    /// `.`, as compact JSON.
    pub input: &'a str,
    pub args: &'a Map<String, Value>,
    /// Gives `$status` and `$headers`, which are null without it.
    pub reply: Option<&'a Reply>,
}

/// All of a [`Job`] but its input, in a form that can be sent to another process.
#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    guard: Option<Expression>,
    expressions: Vec<Expression>,
    /// `$args`, `$status` and `$headers`, as JSON.
    variables: [String; 3],
}

/// What a job gave, as compact JSON.
#[derive(Debug, PartialEq, Eq)]
pub enum Output {
    /// One value for each expression: null if it gave none, and an array if it gave several.
    Values(Vec<String>),
    /// What the guard found.
    Caught(String),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    #[error("{name} failed: {message}")]
    Failed { name: String, message: String },
    #[error("an expression ran for more than {0:?} and was stopped; ask for less data")]
    TimedOut(Duration),
    #[error("an expression ran out of memory or stack and was stopped; ask for less data")]
    Exhausted,
    #[error("too many expressions are running; try again shortly")]
    Busy,
    #[error("expressions cannot be run: {0}")]
    Unavailable(String),
}

/// Somewhere to run expressions.
pub trait Evaluate: Sync {
    fn evaluate(&self, job: Job<'_>) -> impl Future<Output = Result<Output, Error>> + Send;
}

/// Runs expressions on the calling thread with no limits, so a runaway takes the process with it.
#[derive(Clone, Copy, Debug)]
pub struct InProcess;

impl Evaluate for InProcess {
    async fn evaluate(&self, job: Job<'_>) -> Result<Output, Error> {
        Interpreter::default().run(&job.task(), job.input)
    }
}

impl Expression {
    pub fn compile(source: &str) -> Result<Self, Invalid> {
        Self::named("the expression", source)
    }

    /// The expression in the field `name` of `at`, if it is set and valid. Errors call it `parent.name`.
    pub(crate) fn in_field(at: &Field, parent: &str, name: &str, source: Option<&str>) -> Option<Self> {
        at.field(name).check(Self::named(&format!("{parent}.{name}"), source?))
    }

    fn named(name: &str, source: &str) -> Result<Self, Invalid> {
        program::check(source)?;
        Ok(Self { name: name.into(), source: source.into() })
    }

    pub fn source(&self) -> &Arc<str> {
        &self.source
    }

    /// Whether it may use `$status` or `$headers`.
    pub(crate) fn reads_reply(&self) -> bool {
        self.source.contains("$status") || self.source.contains("$headers")
    }

    /// The value of an expression over `$args`. `.` is the arguments too.
    pub async fn value(&self, args: &Map<String, Value>, evaluator: &impl Evaluate) -> Result<Value, Error> {
        let input = &to_json(args);
        let job = Job { guard: None, expressions: &[self], input, args, reply: None };
        let json = match evaluator.evaluate(job).await? {
            Output::Values(values) => values.concat(),
            Output::Caught(value) => value,
        };
        serde_json::from_str(&json).map_err(|error| self.failed(error))
    }

    fn failed(&self, message: impl ToString) -> Error {
        Error::Failed { name: self.name.to_string(), message: message.to_string() }
    }
}

impl<'a> Job<'a> {
    /// The guard, then the other expressions.
    pub fn all(&self) -> impl Iterator<Item = &'a Expression> + use<'a> {
        self.guard.into_iter().chain(self.expressions.iter().copied())
    }

    pub fn task(&self) -> Task {
        let reply = self.reply.filter(|_| self.all().any(Expression::reads_reply));
        let status = reply.map(|reply| reply.status.as_u16());
        let headers = reply.map(|reply| headers(&reply.headers));
        Task {
            guard: self.guard.cloned(),
            expressions: self.expressions.iter().copied().cloned().collect(),
            variables: [to_json(self.args), to_json(&status), to_json(&headers)],
        }
    }
}

/// Headers by their lowercase names, with repeated ones joined as HTTP allows.
fn headers(headers: &http::HeaderMap) -> Map<String, Value> {
    let joined = |name| {
        let values = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        values.collect::<Vec<_>>().join(", ")
    };
    headers.keys().map(|name| (name.to_string(), joined(name).into())).collect()
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("JSON values serialize")
}
