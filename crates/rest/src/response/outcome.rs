//! The result of a call, before it is converted to an MCP message.

use std::borrow::Cow;

use bytes::Bytes;
use outrigger_formats::json;
use outrigger_policy::{RecordCounts, Withheld};
use serde_json::Value;

use super::{Cause, Notice, Reply, Summary, Write};

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub content: Content,
    /// The content as a value, when the tool has an output schema.
    pub structured: Option<Value>,
    pub summary: Summary,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Text { text: String, mime: Cow<'static, str> },
    Binary { bytes: Bytes, mime: String },
}

impl Content {
    /// Whether models accept `mime` as an image. An unsupported type would fail the whole conversation.
    pub fn is_image(mime: &str) -> bool {
        matches!(mime, "image/png" | "image/jpeg" | "image/gif" | "image/webp")
    }
}

impl Outcome {
    pub fn error(cause: Cause, message: impl Into<String>) -> Self {
        Self::error_after(Summary::default(), cause, message)
    }

    /// An error that replaces a result. It keeps the write status, HTTP status and notices of `summary`.
    pub fn error_after(summary: Summary, cause: Cause, message: impl Into<String>) -> Self {
        let summary = Summary { cause: Some(cause), is_own_words: false, ..summary };
        Self { summary, ..Self::text(message.into(), "text/plain") }
    }

    /// The result of a successful write whose response an access rule withholds.
    pub fn of_withheld_write(mut summary: Summary, why: &Withheld) -> Self {
        let is_made = summary.write == Some(Write::Made);
        let text = if is_made { "The change was made." } else { "The upstream answered." };
        summary.notices.push(Notice::from(format!("The answer is withheld, since {why}.")));
        Self { summary: Summary { is_own_words: true, ..summary }, ..Self::text(text.into(), "text/plain") }
    }

    /// An error for `summary` that quotes nothing from the upstream.
    pub fn of_withheld_error(summary: Summary, cause: Cause) -> Self {
        let what = match (summary.status.filter(|status| *status >= 300), cause) {
            (Some(status), _) => format!("The upstream answered {status}"),
            (None, Cause::UpstreamError) => "The upstream reported an error".into(),
            (None, cause) => format!("The call failed ({})", cause.as_str()),
        };
        Self::error_after(summary, cause, format!("{what}. The details are withheld from this caller."))
    }

    /// Replaces an error's text if it may quote a value that is hidden from the caller.
    pub(crate) fn without_details(self) -> Self {
        match self.summary.cause.filter(|cause| cause.may_quote_data()) {
            Some(cause) => Self::of_withheld_error(self.summary, cause),
            None => self,
        }
    }

    pub fn with_write(mut self, write: Option<Write>) -> Self {
        self.summary.write = write;
        self
    }

    /// The content as JSON, unless it is binary.
    pub(crate) fn into_json(self) -> Option<String> {
        let Content::Text { text, mime } = self.content else { return None };
        Some(if mime == "application/json" { text } else { json::string(&text) })
    }

    /// The content as the JSON that a query gets. Outrigger's own words stand for an answer with no body.
    pub fn into_value(self) -> Result<String, Box<Self>> {
        match &self.content {
            _ if self.is_error() => Err(self.into()),
            Content::Binary { mime, .. } => {
                let message = format!("The answer is {mime}, which a query cannot read.");
                Err(Self::error_after(self.summary, Cause::BadAnswer, message).into())
            }
            Content::Text { .. } if self.summary.is_own_words => Ok("null".into()),
            Content::Text { .. } => Ok(self.into_json().unwrap_or_default()),
        }
    }

    /// This outcome with its content as [`into_value`](Self::into_value) gives it.
    pub fn into_query_result(self) -> Result<Self, Box<Self>> {
        let summary = self.summary.clone();
        Ok(Self { summary, ..Self::text(self.into_value()?, "application/json") })
    }

    /// The result of a call whose records have all gone to a sink.
    pub fn streamed() -> Self {
        let summary = Summary { is_own_words: true, ..Summary::default() };
        Self { summary, ..Self::text("null".into(), "application/json") }
    }

    pub fn is_error(&self) -> bool {
        self.summary.cause.is_some()
    }

    pub fn text(text: String, mime: impl Into<Cow<'static, str>>) -> Self {
        Content::Text { text, mime: mime.into() }.into()
    }
}

impl From<Content> for Outcome {
    fn from(content: Content) -> Self {
        Self { content, structured: None, summary: Summary::default() }
    }
}

/// The outcome of one exchange, with what a plan needs to know of it.
pub struct Fetched {
    pub outcome: Outcome,
    /// For a step: the answer, without its body.
    pub head: Reply,
    /// For a step: its unfiltered value as JSON. `None` if nothing was hidden.
    pub intact: Option<String>,
    pub records: RecordCounts,
    /// Why the response to a successful write is withheld.
    pub withheld: Option<Withheld>,
}

impl From<Outcome> for Fetched {
    fn from(outcome: Outcome) -> Self {
        let (head, records) = Default::default();
        Self { outcome, head, intact: None, records, withheld: None }
    }
}
