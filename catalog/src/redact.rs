//! Removes credentials that an upstream echoes.

use std::{borrow::Cow, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use http::HeaderValue;
use memchr::memmem::Finder;
use serde_json::Value;

use crate::{
    expression::{self, Evaluate, Job, Output},
    mounts::Secret,
    request::encode,
    response::{Content, Outcome},
};

const PLACEHOLDER: &[u8] = b"[redacted]";

/// Shorter values turn up in ordinary data, which replacing them would corrupt.
const MIN_LENGTH: usize = 4;

/// Knows each credential as it is, and as JSON, XML, a URL and base64 would spell it.
#[derive(Clone, Default)]
pub struct Redactor(Vec<Finder<'static>>);

impl Redactor {
    pub fn with(mut self, secret: &Secret) -> Self {
        let bytes = secret.expose().trim_ascii();
        if bytes.len() < MIN_LENGTH {
            return self;
        }
        let text = String::from_utf8_lossy(bytes);
        let in_json = |text: &str| {
            let quoted = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let spellings = [
            in_json(&text),
            in_json(&in_json(&text)),
            in_json(&text).replace('/', "\\/"),
            quick_xml::escape::escape(&*text).into_owned(),
            encode(&text).to_string(),
            form_urlencoded::byte_serialize(bytes).collect(),
            BASE64_STANDARD_NO_PAD.encode(bytes),
        ];
        for spelling in spellings.iter().map(String::as_bytes).chain([bytes]) {
            if self.0.iter().all(|known| known.needle() != spelling) {
                self.0.push(Finder::new(spelling).into_owned());
            }
        }
        // Longest first, so that a credential inside another does not leave the rest of it behind.
        self.0.sort_by_key(|finder| std::cmp::Reverse(finder.needle().len()));
        self
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(bytes), |bytes, finder| {
            if finder.find(&bytes).is_none() {
                return bytes;
            }
            let (mut clean, mut from) = (Vec::with_capacity(bytes.len()), 0);
            for start in finder.find_iter(&bytes) {
                clean.extend_from_slice(&bytes[from..start]);
                clean.extend_from_slice(PLACEHOLDER);
                from = start + finder.needle().len();
            }
            clean.extend_from_slice(&bytes[from..]);
            Cow::Owned(clean)
        })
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
            Value::Number(number) if self.finds(number.as_str()) => *value = "[redacted]".into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                fields.retain(|key, _| !self.finds(key));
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
        outcome.notes.iter_mut().for_each(|note| self.text(note));
    }

    fn finds(&self, text: &str) -> bool {
        self.0.iter().any(|finder| finder.find(text.as_bytes()).is_some())
    }
}

/// Keeps credentials from expressions, which could cut one into pieces that would not be found again.
pub struct Redacting<'a, E, F> {
    pub evaluator: &'a E,
    /// Asked for each job, since a token may have been fetched since the last.
    pub redactor: F,
}

impl<E: Evaluate, F: Fn() -> Arc<Redactor> + Sync> Evaluate for Redacting<'_, E, F> {
    async fn evaluate(&self, job: Job<'_>) -> Result<Output, expression::Error> {
        let redactor = (self.redactor)();
        let input = match redactor.bytes(job.input.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(job.input),
            Cow::Owned(clean) => String::from_utf8_lossy(&clean).into_owned().into(),
        };
        let mut reply = job.reply.cloned();
        for value in reply.iter_mut().flat_map(|reply| reply.headers.values_mut()) {
            if let Cow::Owned(clean) = redactor.bytes(value.as_bytes()) {
                *value = HeaderValue::try_from(clean).unwrap_or(HeaderValue::from_static(""));
            }
        }
        self.evaluator.evaluate(Job { input: &input, reply: reply.as_ref(), ..job }).await
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_a_credential_however_it_is_spelt() {
        let redactor = Redactor::default().with(&Secret::new("a/b \"c&d\n"));
        let spellings = [
            "a/b \"c&d",
            r#"a/b \"c&d"#,
            r#"a\/b \"c&d"#,
            "a/b &quot;c&amp;d",
            "a%2Fb%20%22c%26d",
            "YS9iICJjJmQ",
        ];
        for spelling in spellings {
            let mut text = format!("<{spelling}> and <{spelling}>");
            redactor.text(&mut text);
            assert_eq!(text, "<[redacted]> and <[redacted]>", "{spelling}");
        }
    }

    #[test]
    fn removes_the_longer_of_two_nested_credentials_whole() {
        let redactor = Redactor::default().with(&Secret::new("token")).with(&Secret::new("token-and-more"));
        let mut value = json!({"seen": ["token-and-more"], "token": 1});
        redactor.value(&mut value);
        assert_eq!(value, json!({"seen": ["[redacted]"]}));
    }
}
