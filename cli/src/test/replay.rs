//! A mock upstream that answers a test case's requests from its recordings, and reports mismatches.

use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use outrigger_crds::test::RequestPattern;
use outrigger_formats::{excerpt, json};
use outrigger_sidecar::workbench::{MockUpstream, RedactedRequest};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::difference;

pub struct Recorded {
    /// The recording's field path in the McpTest, for messages.
    pub at: String,
    pub request: RequestPattern,
    pub response: Response<Bytes>,
}

#[derive(Default)]
pub struct Replay(Mutex<State>);

#[derive(Default)]
struct State {
    shared: Vec<Arc<Recorded>>,
    unused: Vec<Arc<Recorded>>,
    /// The 429, 502, 503 and 504 responses already served, which are replayed if the request is retried.
    repeatable: Vec<Arc<Recorded>>,
    faults: Vec<String>,
}

impl Replay {
    pub fn begin(&self, shared: &[Arc<Recorded>], own: &[Arc<Recorded>]) {
        *self.0.lock() = State { shared: shared.into(), unused: own.into(), ..State::default() };
    }

    /// Ends the case. Reports the requests that matched no recording or, if none, the unused recordings.
    pub fn end(&self) -> Vec<String> {
        let State { faults, unused, .. } = std::mem::take(&mut *self.0.lock());
        let unasked = |it: &Arc<Recorded>| {
            format!("{}: {} {} was never requested", it.at, it.method(), it.request.path)
        };
        if faults.is_empty() { unused.iter().map(unasked).collect() } else { faults }
    }
}

impl MockUpstream for Replay {
    fn answer(&self, request: &RedactedRequest) -> Option<Response<Bytes>> {
        let State { shared, unused, repeatable, faults } = &mut *self.0.lock();
        let fits =
            |recorded: &Arc<Recorded>| recorded.is_for(request) && recorded.misfits(request).is_empty();
        if let Some(recorded) = unused.iter().position(fits).map(|index| unused.remove(index)) {
            let may_be_retried = matches!(recorded.response.status().as_u16(), 429 | 502..=504);
            repeatable.extend(may_be_retried.then(|| recorded.clone()));
            return Some(recorded.response.clone());
        }
        let known = repeatable.iter().rev().chain(&*shared).find(|recorded| fits(recorded));
        if known.is_none() {
            let why = match unused.iter().find(|recorded| recorded.is_for(request)).or(unused.first()) {
                Some(near) if near.is_for(request) => {
                    format!("it differs from {}:\n  {}", near.at, near.misfits(request).join("\n  "))
                }
                Some(next) => format!("{} is for {} {}", next.at, next.method(), next.request.path),
                None => "none is left".into(),
            };
            let target = excerpt(&request.target, 500);
            faults.push(format!("{} {target} has no recorded answer; {why}", request.method));
        }
        known.map(|recorded| recorded.response.clone())
    }
}

impl Recorded {
    fn method(&self) -> &str {
        self.request.method.as_deref().unwrap_or("GET")
    }

    fn is_for(&self, request: &RedactedRequest) -> bool {
        let segments = |target| {
            Vec::from_iter(split(target).0.split('/').map(|it| Vec::from_iter(percent_decode_str(it))))
        };
        self.method().eq_ignore_ascii_case(request.method.as_str())
            && segments(&self.request.path) == segments(&request.target)
    }

    fn misfits(&self, request: &RedactedRequest) -> Vec<String> {
        let pairs = |target| Vec::from_iter(form_urlencoded::parse(split(target).1.as_bytes()).into_owned());
        let (mut query, in_path) = (self.request.query.clone(), pairs(&self.request.path));
        query.extend(in_path.iter().map(|(name, _)| (name.clone(), values_of(name, &in_path).into())));
        let headers = self.request.headers.iter();
        let headers = headers.map(|(name, value)| (name.to_ascii_lowercase(), value.clone())).collect();
        let mut lines = missing("query", &query, &pairs(&request.target));
        lines.extend(missing("headers", &headers, &request.headers));
        if let Some(expected) = &self.request.body {
            let text = String::from_utf8_lossy(request.body.as_deref().unwrap_or_default());
            let parsed = json::parse(&*text).ok().filter(|_| !expected.is_string());
            lines.extend(difference::between("body", expected, &parsed.unwrap_or_else(|| text.into())));
        }
        lines
    }
}

fn split(target: &str) -> (&str, &str) {
    target.split_once('?').unwrap_or((target, ""))
}

fn missing(part: &str, expected: &Map<String, Value>, sent: &[(String, String)]) -> Vec<String> {
    let line = |(name, value): (&String, &Value)| {
        let (expected, found) = (texts(value), values_of(name, sent));
        (expected != found).then(|| format!("{part}.{name}: expected {expected:?}, got {found:?}"))
    };
    expected.iter().filter_map(line).collect()
}

fn values_of(name: &str, pairs: &[(String, String)]) -> Vec<String> {
    pairs.iter().filter(|(other, _)| other == name).map(|(_, value)| value.clone()).collect()
}

/// The values of a header or parameter as strings, since people also write them as numbers and booleans.
pub fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(values) => values.iter().flat_map(texts).collect(),
        Value::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}
