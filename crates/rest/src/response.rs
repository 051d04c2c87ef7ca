//! Turns an upstream response into a tool result: decode, check for errors, transform, validate and format.

mod cause;
mod cut;
mod decode;
mod decoded;
mod export;
mod outcome;
mod page;
mod rpc;
mod schema;
mod scope;
mod screened;
mod soap;
mod status;
mod summary;
#[cfg(test)]
pub(crate) mod tests;

use outrigger_crds::{self as crds, Format};
use outrigger_formats::{html::Document, json};
use outrigger_jq::{Evaluate, Expression, INPUT};
use outrigger_spec::Field;
use serde_json::{Map, Value};

pub(crate) use self::export::Export;
pub use self::{
    cause::Cause,
    decoded::Decoded,
    outcome::{Content, Fetched, Outcome},
    page::Expected,
    schema::with_notice,
    scope::{Failure, Scope},
    screened::Unshown,
    summary::{APPROVAL_KEY, GATEWAY_KEY, NOTICE_KEY, OUTCOME_KEY, Summary, Ticket, Write},
};
use self::{
    decode::{Body, Decoder},
    schema::OutputSchema,
    status::Statuses,
};
use crate::{binding::Binding, more::More};
pub use crate::{
    notice::Notice,
    reply::{Redirect, Reply, gaps_notice},
};

/// How one tool or resource turns a response into a result.
#[derive(Clone, Debug, Default)]
pub struct Shaping {
    decoder: Decoder,
    binding: Option<Binding>,
    pub(crate) error_when: Option<Expression>,
    transform: Option<Expression>,
    schema: Option<OutputSchema>,
    pretty: bool,
    statuses: Statuses,
    is_write: bool,
    expected: Expected,
    /// Whether the result is a step's value for later expressions, rather than content for a model.
    pub(crate) is_step_value: bool,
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
            statuses: Statuses::compile(response, &field),
            ..Self::default()
        };
        field.field("format").require(
            response.format != Some(Format::Binary) || shaping.passes_through(),
            "a binary body cannot have a transform, errorWhen or outputSchema",
        );
        shaping
    }

    /// Records whether the request is a read, and which kind of response it expects.
    pub(crate) fn for_request(self, is_read: bool, expected: Expected) -> Self {
        Self { is_write: !is_read, expected, ..self }
    }

    /// Raises the expected kind of response to match a resource's media type.
    pub(crate) fn expecting(&mut self, expected: Expected) {
        self.expected = self.expected.max(expected);
    }

    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.error_when.iter().chain(&self.transform)
    }

    /// Whether a value passes through unchanged.
    pub(crate) fn is_identity(&self) -> bool {
        self.passes_through() && !self.pretty
    }

    /// The body of `reply` as JSON, if it is small enough to be an error such as an expired session.
    pub(crate) fn small_body_as_json(reply: &Reply) -> Option<String> {
        const MAX_REFUSAL_BYTES: usize = 64 << 10;
        let is_small = reply.body.len() <= MAX_REFUSAL_BYTES;
        match is_small.then(|| Decoder::default().decode(reply, &mut Vec::new()))? {
            Body::Json(json) | Body::Fault { json, .. } => Some(json),
            Body::Page(text) | Body::Text { text, .. } | Body::Malformed { text, .. } => {
                Some(json::string(&text))
            }
            Body::Empty | Body::Binary { .. } => None,
        }
    }

    pub fn follows_redirects(&self) -> bool {
        self.statuses.follows_redirects
    }

    /// Turns `reply` into a result, whose size is not limited until [`Outcome::cut`].
    pub async fn shape(
        &self,
        reply: &Reply,
        args: &Map<String, Value>,
        evaluator: &impl Evaluate,
    ) -> Outcome {
        self.shape_page(&Scope { reply, args, evaluator }).await.0
    }

    /// Like [`Self::shape`], and also returns what the response says that it has left out.
    pub(crate) async fn shape_page(&self, scope: &Scope<'_, impl Evaluate>) -> (Outcome, More) {
        let (reply, mut notices, mut is_sound, mut more) = (scope.reply, Vec::new(), false, More::default());
        let shaped = self.try_shape(scope, &mut notices, &mut is_sound, &mut more).await;
        let mut outcome = shaped.unwrap_or_else(Outcome::from);
        let (is_accepted, is_sound) = (self.statuses.accepts(reply.status), is_sound || !outcome.is_error());
        // Only its target tells a redirect after a change from one to a login page.
        let is_judged =
            || is_accepted && reply.location().is_some() && self.expressions().any(Expression::reads_headers);
        let is_unconfirmed = self.is_write && reply.is_redirected() && !is_judged();
        notices.extend(is_unconfirmed.then(|| Redirect::write_notice(&reply.redirects)));
        let write = match reply.status {
            _ if is_unconfirmed => Write::Unknown,
            status if status.is_client_error() || status.is_server_error() => Write::of_refusal(status),
            _ if is_sound => Write::Made,
            _ => Write::Unknown,
        };
        let (write, status) = (self.is_write.then_some(write), (!is_accepted).then(|| reply.status.as_u16()));
        let is_senders_fault = matches!(status, Some(400 | 500)) && Self::is_senders_fault(reply);
        outcome.summary = Summary { write, status, notices, is_senders_fault, ..outcome.summary };
        (outcome, more)
    }

    /// Fails a structured result whose schema rejects `_notice`, since it would look like a plain success.
    pub(crate) fn check_room_for_notices(&self, mut outcome: Outcome) -> Outcome {
        let has_notices = !outcome.summary.notices.is_empty();
        if let (Some(schema), Some(structured), true) = (&self.schema, &mut outcome.structured, has_notices) {
            outcome.summary.mark(structured);
            if schema.allows(structured) {
                // The notices may still change, so they are added again later.
                structured.as_object_mut().map(|members| members.shift_remove(NOTICE_KEY));
            } else {
                (outcome.structured, outcome.summary.cause) = (None, Some(Cause::BadAnswer));
            }
        }
        outcome
    }

    /// Sets `is_sound` once the response is known to report no error, even if a later stage fails.
    async fn try_shape(
        &self,
        scope: &Scope<'_, impl Evaluate>,
        notices: &mut Vec<Notice>,
        is_sound: &mut bool,
        more: &mut More,
    ) -> Result<Outcome, Failure> {
        let reply = scope.reply;
        let mut guard = self.error_when.as_ref();
        // Every XML-RPC call has a response, so anything else came from something in front of the service.
        let is_rpc = self.decoder.format == Some(Format::XmlRpc) && reply.status.is_success();
        let body = match self.accept(reply, notices)? {
            body if is_rpc && !matches!(body, Body::Json(_)) => return Err(self.unreadable(reply, body)),
            Body::Page(markup) => {
                let body = self.read_page(reply, &markup, self.transform.as_ref(), notices)?;
                // The body may have become readable text, and `css` needs the markup.
                let selects = guard.take_if(|guard| guard.reads_markup());
                scope.run(selects, &[], &json::string(&markup)).await?;
                body
            }
            body => body,
        };
        *more = reply.more(if let Body::Json(json) = &body { json } else { "" });
        let json = match body {
            Body::Json(json) => json,
            Body::Text { text, .. } if self.needs_value() || self.is_step_value => json::string(&text),
            Body::Text { text, mime } => {
                if guard.is_some() {
                    scope.run(guard, &[], &json::string(&text)).await?;
                }
                return Ok(Outcome::text(text, mime));
            }
            Body::Empty => return self.shape_empty(scope, is_sound).await,
            // A download may have an `errorWhen`, to detect a JSON error that came instead of the file.
            Body::Binary { mime } if !self.needs_value() => {
                return Ok(Content::Binary { bytes: reply.body.clone(), mime }.into());
            }
            Body::Malformed { text, why } if self.passes_through() && !self.is_step_value => {
                let notice = format!("The answer is shown as it came, because {why}.");
                notices
                    .push(Notice::quoting(notice, "The answer is not in the format that it should be in."));
                return Ok(Outcome::text(text, "text/plain"));
            }
            unreadable => return Err(self.unreadable(reply, unreadable)),
        };
        *is_sound = guard.is_none();
        let transformed = scope.run(guard, self.transform.as_ref().as_slice(), &json).await?.pop();
        *is_sound = true;
        self.present(reply, transformed.unwrap_or(json))
    }

    /// Shapes a response with no body. Only expressions that read the status or the headers are run.
    async fn shape_empty(
        &self,
        scope: &Scope<'_, impl Evaluate>,
        is_sound: &mut bool,
    ) -> Result<Outcome, Failure> {
        let [error_when, transform] =
            [&self.error_when, &self.transform].map(|each| each.as_ref().filter(|each| each.reads_reply()));
        *is_sound = error_when.is_none();
        let transformed = scope.run(error_when, transform.as_slice(), "null").await?.pop();
        *is_sound = true;
        if let Some(json) = transformed {
            return self.present(scope.reply, json);
        }
        if self.is_step_value {
            return self.present(scope.reply, "null".into());
        }
        let lacks_body = |_| scope.reply.unusable("it has no body, and the tool's outputSchema requires one");
        let structured = self.structured("{}").map_err(lacks_body)?;
        let status = scope.reply.status_line();
        let text = match scope.reply.location() {
            Some(to) => format!("The upstream answered {status} with a redirect to {to}."),
            None if scope.reply.status.is_success() && !scope.reply.is_redirected() => {
                format!("Success: the upstream answered {status} with no content.")
            }
            None => format!("The upstream answered {status} with no content."),
        };
        let summary = Summary { is_own_words: scope.reply.location().is_none(), ..Summary::default() };
        Ok(Outcome { structured, summary, ..Outcome::text(text, "text/plain") })
    }

    /// Decodes the body, and fails if the response is an HTTP error or a protocol fault.
    fn accept(&self, reply: &Reply, notices: &mut Vec<Notice>) -> Result<Body, Failure> {
        let is_accepted = self.statuses.accepts(reply.status);
        let detail = match (self.decode(reply, false, notices)?, reply.location()) {
            (Body::Fault { kind, json }, _) => format!(" with {kind}: {json}"),
            (body @ Body::Json(_), _) | (body, None) if is_accepted => return Ok(body),
            // The body of a redirect is a stub for browsers.
            (_, Some(_)) if is_accepted => return Ok(Body::Empty),
            (_, Some(to)) => format!(" with a redirect to {to}, which this request is set not to follow."),
            (Body::Empty, _) => ".".into(),
            (Body::Binary { mime }, _) => format!(" with {} bytes of {mime}.", reply.body.len()),
            (Body::Page(markup), _) => format!(": {}", Document::parse(&markup).message()),
            (Body::Json(text) | Body::Text { text, .. } | Body::Malformed { text, .. }, _) => {
                format!(": {}", text.trim())
            }
        };
        let cause = if is_accepted { Cause::UpstreamError } else { Cause::UpstreamStatus };
        Err(Failure(cause, format!("The upstream answered {}{detail}", reply.status_line())))
    }

    /// One page of a list as JSON, or `None` if it has no body. `items` is the `pagination.items` expression.
    pub(crate) fn page(
        &self,
        reply: &Reply,
        items: Option<&Expression>,
        notices: &mut Vec<Notice>,
    ) -> Result<Option<String>, Failure> {
        let body = match self.accept(reply, notices)? {
            Body::Page(markup) if items.is_none() => return Err(self.refuse_page(reply, &markup)),
            Body::Page(markup) => self.read_page(reply, &markup, items, notices)?,
            body => body,
        };
        match body {
            Body::Empty if reply.is_redirected() => Err(reply.unusable(format_args!(
                "it has no body, after a redirect {}",
                Redirect::route(&reply.redirects)
            ))),
            Body::Empty => Ok(None),
            Body::Json(json) => Ok(Some(json)),
            Body::Text { text, .. } => Ok(Some(json::string(&text))),
            unreadable => Err(self.unreadable(reply, unreadable)),
        }
    }

    /// Whether the result depends on the input value, which a transform may ignore.
    pub(crate) fn reads_input(&self) -> bool {
        self.transform.as_ref().is_none_or(|transform| transform.reads().has(INPUT))
    }

    /// Transforms, validates and formats `json`: the joined items of all pages, or the last step's value.
    pub(crate) async fn finish(
        &self,
        scope: &Scope<'_, impl Evaluate>,
        json: String,
    ) -> Result<Outcome, Failure> {
        let transformed = scope.run(None, self.transform.as_ref().as_slice(), &json).await?.pop();
        self.present(scope.reply, transformed.unwrap_or(json))
    }

    fn present(&self, reply: &Reply, json: String) -> Result<Outcome, Failure> {
        let structured = self.structured(&json).map_err(|why| {
            reply.unusable(format_args!("the result does not match the tool's outputSchema: {why}"))
        })?;
        // A string from a transform is returned as plain text, as with `jq -r`.
        if self.transform.is_some()
            && json.starts_with('"')
            && let Ok(text) = serde_json::from_str(&json)
        {
            return Ok(Outcome::text(text, "text/plain"));
        }
        let indented = if self.pretty { json::indent(&json) } else { None };
        Ok(Outcome { structured, ..Outcome::text(indented.unwrap_or(json), "application/json") })
    }

    /// `json` as a value, if there is an output schema. Fails if it does not match.
    fn structured(&self, json: &str) -> Result<Option<Value>, String> {
        self.schema.as_ref().map(|schema| schema.check(json)).transpose()
    }

    fn unreadable(&self, reply: &Reply, body: Body) -> Failure {
        match body {
            // Do not quote the body: it may contain data that the transform is meant to remove.
            Body::Malformed { why, .. } if self.transform.is_some() => reply.unusable(why),
            Body::Malformed { why, text } => reply.unusable(format_args!("{why}: {text}")),
            Body::Binary { mime } => reply.unusable(format_args!(
                "its body is {mime}, which cannot be read as data unless response.format says how"
            )),
            Body::Page(markup) => self.refuse_page(reply, &markup),
            Body::Empty => reply.unusable("it has no body"),
            _ => reply.unusable("its body cannot be read as data"),
        }
    }

    fn passes_through(&self) -> bool {
        !self.needs_value() && self.error_when.is_none()
    }

    pub(crate) fn needs_value(&self) -> bool {
        self.transform.is_some() || self.schema.is_some()
    }
}
