//! Redacts credentials that an upstream echoes, and leaves the surrounding data unchanged.

mod json;
mod live;
mod needle;

use std::{
    borrow::Cow,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use http::HeaderValue;
use outrigger_formats::escapes;
use outrigger_jq::{self as jq, Evaluate, Job, Output};
use outrigger_spec::Secret;
use serde_json::{Map, Value};

pub use self::live::LiveTokens;
use self::needle::Needle;
use crate::response::{Content, Notice, Outcome};

pub const REDACTED: &str = "[redacted]";

/// Shorter credentials are not redacted: they occur in ordinary data, which redaction would corrupt.
const MIN_LENGTH: usize = 4;

/// Finds and replaces each credential: verbatim, in base64, and with any of its characters escaped.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Shortest first.
    needles: Vec<Needle>,
    /// Other callers' tokens, which are matched only verbatim.
    live: Option<Arc<LiveTokens>>,
}

/// A match of a credential in a text.
#[derive(Clone)]
struct Hit {
    range: Range<usize>,
    /// Whether ordinary data could hold the same word or number.
    is_common: bool,
}

impl Redactor {
    pub fn among(live: Arc<LiveTokens>) -> Self {
        Self { live: Some(live), ..Self::default() }
    }

    pub fn with(mut self, secret: &Secret) -> Self {
        let bytes = secret.expose().trim_ascii();
        if bytes.len() < MIN_LENGTH {
            return self;
        }
        let in_form = bytes.iter().map(|byte| if *byte == b' ' { b'+' } else { *byte }).collect();
        // A credential may itself hold escapes, as a signed URL does.
        let spellings =
            [bytes.into(), in_form, escapes::decode(bytes), BASE64_STANDARD_NO_PAD.encode(bytes).into()];
        for spelling in spellings {
            if spelling.len() >= MIN_LENGTH && self.needles.iter().all(|known| known.bytes() != spelling) {
                self.needles.push(Needle::new(&spelling));
            }
        }
        self.needles.sort_by_key(|needle| needle.bytes().len());
        self
    }

    /// Whether the redactor has none of the connection's own credentials.
    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    /// Redacts `bytes`. A JSON object, array or string stays valid JSON.
    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.clean(bytes, || matches!(bytes.trim_ascii_start(), [b'{' | b'[' | b'"', ..]))
    }

    pub fn text(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.bytes(text.as_bytes()) {
            *text = String::from_utf8_lossy(&clean).into_owned();
        }
    }

    pub fn display(&self, message: impl ToString) -> String {
        let mut text = message.to_string();
        self.text(&mut text);
        text
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Number(number) => {
                let digits = number.as_str().as_bytes();
                if self.hits(digits).iter().any(|hit| hit.spoils(0..digits.len())) {
                    *value = REDACTED.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                if fields.keys().any(|key| self.key(key).is_some()) {
                    *fields = self.rename(std::mem::take(fields));
                }
                fields.values_mut().for_each(|field| self.value(field));
            }
            _ => {}
        }
    }

    pub fn outcome(&self, outcome: &mut Outcome) {
        match &mut outcome.content {
            Content::Text { text, .. } => self.text(text),
            Content::Binary { bytes, mime } => {
                if let Cow::Owned(clean) = self.bytes(bytes) {
                    *bytes = clean.into();
                }
                self.text(mime);
            }
        }
        outcome.structured.iter_mut().for_each(|value| self.value(value));
        outcome.summary.notices.iter_mut().flat_map(Notice::texts_mut).for_each(|text| self.text(text));
    }

    fn clean<'a>(&self, text: &'a [u8], may_be_json: impl FnOnce() -> bool) -> Cow<'a, [u8]> {
        let hits = self.hits(text);
        if hits.is_empty() {
            return text.into();
        }
        let as_json = may_be_json().then(|| json::redact(text, &hits)).flatten();
        as_json.unwrap_or_else(|| replace(text, hits.into_iter().map(|hit| (hit.range, REDACTED)))).into()
    }

    /// The redacted field name, if the name contains a credential.
    fn key(&self, key: &str) -> Option<String> {
        let hits = self.hits(key.as_bytes());
        let is_spoilt = hits.iter().any(|hit| hit.spoils(0..key.len()));
        is_spoilt.then(|| self.display(key))
    }

    /// Redacts field names. Names that then collide are numbered, so that no value is lost.
    fn rename(&self, fields: Map<String, Value>) -> Map<String, Value> {
        let mut renamed = Map::new();
        for (place, (key, value)) in fields.into_iter().enumerate() {
            let key = match self.key(&key) {
                Some(clean) if renamed.contains_key(&clean) => format!("{clean} {place}"),
                clean => clean.unwrap_or(key),
            };
            renamed.insert(key, value);
        }
        renamed
    }

    /// All matches in `text`, sorted, with overlapping matches merged.
    fn hits(&self, text: &[u8]) -> Vec<Hit> {
        let live = self.live.iter().flat_map(|live| live.find(text));
        let mut hits = Vec::from_iter(live.map(|range| Hit { range, is_common: false }));
        if hits.is_empty() && self.needles.first().is_none_or(|shortest| text.len() < shortest.bytes().len())
        {
            return hits;
        }
        self.needles.iter().for_each(|needle| needle.find_plain(text, &mut hits));
        for (at, depth, first) in escapes::all(text) {
            self.needles.iter().for_each(|needle| needle.find_escaped(text, at, depth, first, &mut hits));
        }
        hits.sort_unstable_by_key(|hit| hit.range.start);
        hits.dedup_by(|next, hit| {
            let overlaps = next.range.start < hit.range.end;
            if overlaps {
                hit.range.end = hit.range.end.max(next.range.end);
                hit.is_common &= next.is_common;
            }
            overlaps
        });
        hits
    }
}

impl Hit {
    /// Whether the field name or number at `token` reveals the credential. A credential that is a common word
    /// or number is revealed only if it is the whole token.
    fn spoils(&self, token: Range<usize>) -> bool {
        !self.is_common || self.range == token
    }
}

/// Returns `text` with each range replaced. The ranges must be sorted by their start.
fn replace(text: &[u8], edits: impl IntoIterator<Item = (Range<usize>, &'static str)>) -> Vec<u8> {
    let (mut clean, mut from) = (Vec::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        if from <= range.start {
            clean.extend_from_slice(&text[from..range.start]);
            clean.extend_from_slice(replacement.as_bytes());
        }
        from = from.max(range.end);
    }
    clean.extend_from_slice(&text[from..]);
    clean
}

/// An evaluator that redacts its input, since an expression could split a credential and evade redaction.
pub struct Redacting<'a, E, F> {
    pub evaluator: &'a E,
    /// Called for each job, since a new token may have been fetched since the last job.
    pub redactor: F,
    /// Set once a credential has been redacted from an expression's input.
    pub has_redacted: &'a AtomicBool,
}

impl<E: Evaluate, F: Fn() -> Arc<Redactor> + Sync> Evaluate for Redacting<'_, E, F> {
    async fn evaluate(&self, job: Job<'_>) -> Result<Output, jq::Error> {
        let redactor = (self.redactor)();
        let input = match redactor.clean(job.input.as_bytes(), || true) {
            Cow::Borrowed(_) => Cow::Borrowed(job.input),
            Cow::Owned(clean) => String::from_utf8_lossy(&clean).into_owned().into(),
        };
        self.has_redacted.fetch_or(matches!(input, Cow::Owned(_)), Relaxed);
        let mut reply = job.reply_if_read().map(|(status, headers)| (status, headers.clone()));
        for value in reply.iter_mut().flat_map(|(_, headers)| headers.values_mut()) {
            if let Cow::Owned(clean) = redactor.bytes(value.as_bytes()) {
                self.has_redacted.store(true, Relaxed);
                *value = HeaderValue::try_from(clean).unwrap_or(HeaderValue::from_static(""));
            }
        }
        let reply = reply.as_ref().map(|(status, headers)| (*status, headers));
        self.evaluator.evaluate(Job { input: &input, reply, ..job }).await
    }
}

#[cfg(test)]
mod tests;
