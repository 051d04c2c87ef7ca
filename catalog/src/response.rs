//! Turns an upstream's answer into a result: decode, look for an error, transform, check, present.

mod csv;
mod decode;
pub(crate) mod json;
mod outcome;
mod schema;
#[cfg(test)]
pub(crate) mod tests;

use std::fmt::Display;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use outrigger_crds::{self as crds, Format};
use serde_json::{Map, Value};

pub use self::outcome::{Content, Outcome};
use self::{
    decode::{Body, Decoder},
    schema::OutputSchema,
};
use crate::{
    expression::{Evaluate, Expression, Job, Output},
    problem::Field,
};

/// An upstream's answer, decompressed and within its size limit.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// What one tool or resource does with its answers.
#[derive(Clone, Debug, Default)]
pub struct Shaping {
    decoder: Decoder,
    error_when: Option<Expression>,
    transform: Option<Expression>,
    schema: Option<OutputSchema>,
    pretty: bool,
}

/// An answer with what its expressions can see, and where they run.
pub(crate) struct Scope<'a, E> {
    pub reply: &'a Reply,
    pub args: &'a Map<String, Value>,
    pub evaluator: &'a E,
}

/// What to tell the model when an answer gives no result.
pub(crate) struct Failure(String);

impl From<Failure> for Outcome {
    fn from(Failure(message): Failure) -> Self {
        Self::error(message)
    }
}

impl Shaping {
    /// `at` is the tool or resource.
    pub fn compile(
        response: &crds::Response,
        output_schema: Option<&Map<String, Value>>,
        at: &Field,
    ) -> Self {
        let field = at.field("response");
        let shaping = Self {
            decoder: Decoder::compile(response, &field),
            error_when: Expression::in_field(&field, "response", "errorWhen", response.error_when.as_deref()),
            transform: Expression::in_field(&field, "response", "transform", response.transform.as_deref()),
            schema: output_schema.and_then(|schema| OutputSchema::compile(schema, &at.field("outputSchema"))),
            pretty: response.pretty,
        };
        field.field("format").require(
            response.format != Some(Format::Binary) || shaping.passes_through(),
            "a binary body cannot have a transform, errorWhen or outputSchema",
        );
        shaping
    }

    /// The result of `reply`. Its size is not bounded until [`Outcome::cut`].
    pub async fn shape(&self, reply: Reply, args: &Map<String, Value>, evaluator: &impl Evaluate) -> Outcome {
        let mut notes = Vec::new();
        let scope = Scope { reply: &reply, args, evaluator };
        let outcome = self.try_shape(&scope, &mut notes).await.unwrap_or_else(Outcome::from);
        Outcome { notes, status: Some(reply.status).filter(|status| !status.is_success()), ..outcome }
    }

    async fn try_shape(
        &self,
        scope: &Scope<'_, impl Evaluate>,
        notes: &mut Vec<String>,
    ) -> Result<Outcome, Failure> {
        let reply = scope.reply;
        let json = match self.accept(reply, notes)? {
            Body::Json(json) => json,
            Body::Text { text, .. } if self.needs_value() => json::string(&text),
            Body::Text { text, mime } => {
                if self.error_when.is_some() {
                    scope.run(self.error_when.as_ref(), &[], &json::string(&text)).await?;
                }
                return Ok(Outcome::text(text, mime));
            }
            Body::Empty => return self.shape_empty(scope).await,
            // `errorWhen` is how a download finds the JSON that came in place of its file.
            Body::Binary { mime } if !self.needs_value() => {
                return Ok(Content::Binary { bytes: reply.body.clone(), mime }.into());
            }
            Body::Malformed { text, why } if self.passes_through() => {
                notes.push(format!("The answer is shown as it came, because {why}."));
                return Ok(Outcome::text(text, "text/plain"));
            }
            unreadable => return Err(self.unreadable(reply, unreadable)),
        };
        let transformed =
            scope.run(self.error_when.as_ref(), self.transform.as_ref().as_slice(), &json).await?.pop();
        self.present(reply, transformed.unwrap_or(json))
    }

    /// With no body, only an expression that looks at the status or the headers has anything to say.
    async fn shape_empty(&self, scope: &Scope<'_, impl Evaluate>) -> Result<Outcome, Failure> {
        let [error_when, transform] =
            [&self.error_when, &self.transform].map(|each| each.as_ref().filter(|each| each.reads_reply()));
        if let Some(json) = scope.run(error_when, transform.as_slice(), "null").await?.pop() {
            return self.present(scope.reply, json);
        }
        let structured =
            self.schema.as_ref().map(|schema| schema.check("{}")).transpose().map_err(|_| {
                scope.reply.spoilt("it has no body, and the tool's outputSchema requires one")
            })?;
        let text = format!("Success: the upstream answered {} with no content.", scope.reply.status_line());
        Ok(Outcome { structured, ..Outcome::text(text, "text/plain") })
    }

    /// The body of an answer that is neither an HTTP error nor a SOAP Fault.
    fn accept(&self, reply: &Reply, notes: &mut Vec<String>) -> Result<Body, Failure> {
        let succeeded = reply.status.is_success();
        let decoder = if succeeded { self.decoder } else { self.decoder.for_errors() };
        let detail = match decoder.decode(reply, notes) {
            Body::Fault(fault) => format!(" with a SOAP Fault: {fault}"),
            body if succeeded => return Ok(body),
            Body::Empty => ".".into(),
            Body::Binary { mime } => format!(" with {} bytes of {mime}.", reply.body.len()),
            Body::Json(text) | Body::Text { text, .. } | Body::Malformed { text, .. } => {
                format!(": {}", text.trim())
            }
        };
        Err(Failure(format!("The upstream answered {}{detail}", reply.status_line())))
    }

    /// One page of a list as JSON, or nothing if it has no body.
    pub(crate) fn page(&self, reply: &Reply, notes: &mut Vec<String>) -> Result<Option<String>, Failure> {
        match self.accept(reply, notes)? {
            Body::Empty => Ok(None),
            Body::Json(json) => Ok(Some(json)),
            Body::Text { text, .. } => Ok(Some(json::string(&text))),
            unreadable => Err(self.unreadable(reply, unreadable)),
        }
    }

    pub(crate) fn error_when(&self) -> Option<&Expression> {
        self.error_when.as_ref()
    }

    /// The result of the pages' joined items.
    pub(crate) async fn finish(
        &self,
        scope: &Scope<'_, impl Evaluate>,
        json: String,
    ) -> Result<Outcome, Failure> {
        let transformed = scope.run(None, self.transform.as_ref().as_slice(), &json).await?.pop();
        self.present(scope.reply, transformed.unwrap_or(json))
    }

    fn present(&self, reply: &Reply, json: String) -> Result<Outcome, Failure> {
        let structured =
            self.schema.as_ref().map(|schema| schema.check(&json)).transpose().map_err(|why| {
                reply.spoilt(format_args!("the result does not match the tool's outputSchema: {why}"))
            })?;
        // A transform that makes a string is writing prose, as with `jq -r`.
        if self.transform.is_some()
            && json.starts_with('"')
            && let Ok(text) = serde_json::from_str(&json)
        {
            return Ok(Outcome::text(text, "text/plain"));
        }
        let indented = if self.pretty { json::indent(&json) } else { None };
        Ok(Outcome { structured, ..Outcome::text(indented.unwrap_or(json), "application/json") })
    }

    fn unreadable(&self, reply: &Reply, body: Body) -> Failure {
        match body {
            // The body may hold what the transform is there to drop.
            Body::Malformed { why, .. } if self.transform.is_some() => reply.spoilt(why),
            Body::Malformed { why, text } => reply.spoilt(format_args!("{why}: {text}")),
            Body::Binary { mime } => reply.spoilt(format_args!(
                "its body is {mime}, which cannot be read as data unless response.format says how"
            )),
            _ => reply.spoilt("its body cannot be read as data"),
        }
    }

    fn passes_through(&self) -> bool {
        !self.needs_value() && self.error_when.is_none()
    }

    fn needs_value(&self) -> bool {
        self.transform.is_some() || self.schema.is_some()
    }
}

impl<E: Evaluate> Scope<'_, E> {
    /// The value of each of `expressions`, unless `guard` finds an error in `input`.
    pub(crate) async fn run(
        &self,
        guard: Option<&Expression>,
        expressions: &[&Expression],
        input: &str,
    ) -> Result<Vec<String>, Failure> {
        if guard.is_none() && expressions.is_empty() {
            return Ok(Vec::new());
        }
        let job = Job { guard, expressions, input, args: self.args, reply: Some(self.reply) };
        match self.evaluator.evaluate(job).await.map_err(|error| self.reply.spoilt(error))? {
            Output::Values(values) => Ok(values),
            Output::Caught(found) => {
                // A bare `true` explains nothing, so the body has to.
                let found = if found == "true" { input } else { &found };
                let detail = serde_json::from_str(found).unwrap_or_else(|_| found.to_owned());
                Err(Failure(format!("The upstream reported an error: {detail}")))
            }
        }
    }
}

impl Reply {
    fn status_line(&self) -> String {
        match self.status.canonical_reason() {
            Some(reason) => format!("{} {reason}", self.status.as_u16()),
            None => self.status.as_u16().to_string(),
        }
    }

    /// An error after a good answer. It gives the status, so that a model does not repeat a write.
    pub(crate) fn spoilt(&self, why: impl Display) -> Failure {
        Failure(format!("The upstream answered {}, but {why}", self.status_line()))
    }
}
