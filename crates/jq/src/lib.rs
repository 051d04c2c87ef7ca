//! jq expressions, which are checked when the spec is compiled and run by an [`Evaluate`].
//!
//! jaq has no limit on steps, stack or memory, so the sidecar evaluates in child processes. That is why an
//! [`Expression`] holds source and not a program, and why values go in and out as compact JSON text.

mod arithmetic;
mod input;
mod interpreter;
mod library;
mod lower;
mod optimize;
mod parse;
mod predicate;
mod print;
mod program;
pub mod query;
mod reads;
mod simple;
#[cfg(test)]
mod tests;
mod value;
mod variables;

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, StatusCode};
use outrigger_formats::json;
use outrigger_spec::Field;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::{
    interpreter::Interpreter,
    predicate::{Predicate, Verdict},
    program::{COMPILER_STACKS, Invalid},
    reads::{INPUT, Path, Reads, Step},
    variables::{ARGS, Bindings, CALLER, InScope, STEPS},
};
use self::{
    program::Analysis,
    simple::{Item, Run},
    variables::{ACCOUNT, COOKIES, HEADERS, IDEMPOTENCY_KEY, ITEM, SECRETS, STATUS},
};

/// The source of an expression that is known to compile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expression {
    /// The expression's name in error messages.
    name: Arc<str>,
    source: Arc<str>,
    /// Whether it runs as a [`Predicate`].
    is_predicate: bool,
    #[serde(skip)]
    analysis: Arc<Analysis>,
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        (&self.source, self.is_predicate) == (&other.source, other.is_predicate)
    }
}

/// Expressions to run on one input, which is then parsed only once.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Runs first. Any value but null or false ends the job with [`Output::Caught`].
    pub guard: Option<&'a Expression>,
    pub expressions: &'a [&'a Expression],
    /// The input `.`, as compact JSON.
    pub input: &'a str,
    pub args: &'a Map<String, Value>,
    /// `$status` and `$headers`, which are null if there is no response yet.
    pub reply: Option<(StatusCode, &'a HeaderMap)>,
    pub bindings: Bindings<'a>,
}

/// A [`Job`] without its input, serializable so that it can be sent to a worker process.
#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    guard: Option<Expression>,
    expressions: Vec<Expression>,
    /// The variables' values as JSON, in the order of `variables::NAMES`.
    variables: Vec<String>,
}

/// The result of a job, as compact JSON.
#[derive(Debug, PartialEq, Eq)]
pub enum Output {
    /// One value for each expression: null if it gave none, and an array if it gave several.
    Values(Vec<String>),
    /// The guard's output, which ended the job.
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
    #[error(
        "an expression ran out of memory or stack and was stopped. The sidecar's memory limit leaves it {0} \
         MiB; ask for less data, or raise sidecar.resources.limits.memory"
    )]
    OverMemoryLimit(u64),
    #[error("too many expressions are running; try again shortly")]
    Busy,
    #[error("expressions cannot be run: {0}")]
    Unavailable(String),
}

/// An evaluator of expressions, such as a pool of worker processes.
pub trait Evaluate: Sync {
    fn evaluate(&self, job: Job<'_>) -> impl Future<Output = Result<Output, Error>> + Send;
}

/// Runs expressions on the calling thread with no limits, so a runaway expression can kill the process.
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

    /// Compiles the field `name` of `at`, if set, and reports a failure. Errors name it `parent.name`.
    pub fn in_field(at: &Field, parent: &str, name: &str, source: Option<&str>) -> Option<Self> {
        at.field(name).check(Self::named(&format!("{parent}.{name}"), source?))
    }

    /// Compiles `source`. `name` is the path of its field, relative to the tool or step.
    pub fn named(name: &str, source: &str) -> Result<Self, Invalid> {
        let analysis = program::check(source)?.into();
        Ok(Self { name: name.into(), source: source.into(), is_predicate: false, analysis })
    }

    /// Wraps the source in `before` and `after`. The caller must ensure that the result is valid jq.
    pub fn within(&self, before: &str, after: &str) -> Self {
        let Analysis { expects_data, reads, .. } = &*self.analysis;
        let analysis =
            Analysis { expects_data: *expects_data, reads: reads.clone(), ..Analysis::default() }.into();
        // The line break ends any trailing `#` comment in the source.
        Self { source: format!("{before}{}\n{after}", self.source).into(), analysis, ..self.clone() }
    }

    /// The steps of the path, if the expression is only a path such as `.a[].b`.
    pub fn path(&self) -> Option<&[Step]> {
        self.analysis.path.as_deref()
    }

    /// Whether the expression treats its input as structured data, and does not just search it as text.
    pub fn expects_data(&self) -> bool {
        self.analysis.expects_data
    }

    /// Reports each use of a variable that `in_scope` does not make available. `at` is the tool or step.
    pub fn check(&self, in_scope: InScope<'_>, at: &Field<'_>) {
        self.reads().paths.iter().for_each(|read| in_scope.check(read, &at.field(&self.name)));
    }

    pub fn reads(&self) -> &Reads {
        &self.analysis.reads
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_constant(&self) -> bool {
        self.reads().paths.is_empty()
    }

    pub fn reads_item(&self) -> bool {
        self.reads().has(ITEM)
    }

    /// Whether the expression reads the results of earlier steps.
    pub fn reads_steps(&self) -> bool {
        self.reads().has(STEPS) || self.reads_item()
    }

    pub fn reads_cookies(&self) -> bool {
        self.reads().has(COOKIES)
    }

    pub fn reads_account(&self) -> bool {
        self.reads().has(ACCOUNT)
    }

    pub fn reads_credentials(&self) -> bool {
        self.reads().has(SECRETS) || self.reads_account() || self.reads_cookies()
    }

    pub fn reads_caller(&self) -> bool {
        self.reads().has(CALLER)
    }

    pub fn reads_idempotency_key(&self) -> bool {
        self.reads().has(IDEMPOTENCY_KEY)
    }

    /// Whether it may call `css`.
    pub fn reads_markup(&self) -> bool {
        self.reads().calls_css
    }

    pub fn source(&self) -> &Arc<str> {
        &self.source
    }

    /// Whether it may use `$status` or `$headers`.
    pub fn reads_reply(&self) -> bool {
        self.reads().has(STATUS) || self.reads_headers()
    }

    pub fn reads_headers(&self) -> bool {
        self.reads().has(HEADERS)
    }

    /// Evaluates the expression with the arguments as both `$args` and `.`.
    pub async fn value(&self, args: &Map<String, Value>, evaluator: &impl Evaluate) -> Result<Value, Error> {
        self.value_with(Bindings::default(), args, evaluator).await
    }

    /// Like `value`, with more variables bound.
    pub async fn value_with(
        &self,
        bindings: Bindings<'_>,
        args: &Map<String, Value>,
        evaluator: &impl Evaluate,
    ) -> Result<Value, Error> {
        let input = &to_json(args);
        self.parse(evaluator.evaluate(Job { bindings, ..Job::new(&[self], input, args) }).await?)
    }

    fn parse(&self, output: Output) -> Result<Value, Error> {
        let json = match output {
            Output::Values(values) => values.concat(),
            Output::Caught(value) => value,
        };
        json::parse(&json).map_err(|error| self.failed(error))
    }

    pub fn failed(&self, message: impl ToString) -> Error {
        Error::Failed { name: self.name.to_string(), message: message.to_string() }
    }
}

impl<'a> Job<'a> {
    pub fn new(expressions: &'a [&'a Expression], input: &'a str, args: &'a Map<String, Value>) -> Self {
        Self { guard: None, expressions, input, args, reply: None, bindings: Bindings::default() }
    }

    /// The guard, then the other expressions.
    pub fn all(&self) -> impl Iterator<Item = &'a Expression> + Clone + use<'a> {
        self.guard.into_iter().chain(self.expressions.iter().copied())
    }

    /// The fast path: runs the job in process without jq. Returns `None` unless every expression is simple.
    pub fn quick(&self) -> Option<Output> {
        let run = Run::new(self.args, self.bindings, self.input.len());
        let gather = |expression: &Expression, wanted| {
            let simple = expression.analysis.simple.as_ref().filter(|_| !expression.is_predicate)?;
            run.gather(simple, Item::Text(self.input), wanted)
        };
        if let Some(guard) = self.guard
            && let (1.., found) = gather(guard, |item| item.is_true())?
        {
            return Some(Output::Caught(found));
        }
        let values = self.expressions.iter().map(|expression| Some(gather(expression, |_| true)?.1));
        values.collect::<Option<_>>().map(Output::Values)
    }

    pub fn reply_if_read(&self) -> Option<(StatusCode, &'a HeaderMap)> {
        self.reply.filter(|_| self.all().any(Expression::reads_reply))
    }

    pub fn task(&self) -> Task {
        let reply = self.reply_if_read();
        let status = reply.map(|(status, _)| status.as_u16());
        let headers = reply.map(|(_, all)| headers(all));
        let common = [to_json(self.args), to_json(&status), to_json(&headers)];
        let bound = self.bindings.to_json(self.all().map(Expression::reads));
        Task {
            guard: self.guard.cloned(),
            expressions: self.expressions.iter().copied().cloned().collect(),
            variables: common.into_iter().chain(bound).collect(),
        }
    }
}

/// Headers by their lowercase names, with repeated ones joined as HTTP allows.
fn headers(headers: &HeaderMap) -> Map<String, Value> {
    let joined = |name| {
        let values = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        values.collect::<Vec<_>>().join(", ")
    };
    headers.keys().map(|name| (name.to_string(), joined(name).into())).collect()
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("JSON values serialize")
}
