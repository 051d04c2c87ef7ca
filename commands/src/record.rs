//! `outrigger call --record`: makes a McpTest of a call's trace.

use std::{fs::OpenOptions, io::Write, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use outrigger_catalog::manifest::API_VERSION;
use outrigger_crds::test::{Answer, Case, Expect, KIND, McpTest, Metadata, RequestPattern, Spec};
use outrigger_formats::json;
use outrigger_import::draft::is_sensitive;
use outrigger_rest::{MASK, Redactor};
use outrigger_sidecar::workbench::{Event, Hop, RawAnswer, ToolResult};
use serde_json::{Value, json};

use super::{Failure, yaml};

/// Name prefixes of the response headers that matter only to proxies and browsers.
const UNRECORDED_HEADERS: [&str; 13] = [
    "accept-ranges",
    "access-control-",
    "cache-control",
    "connection",
    "content-encoding",
    "content-length",
    "date",
    "expires",
    "keep-alive",
    "server",
    "transfer-encoding",
    "vary",
    "x-request-id",
];

/// `documents` is the trace of loading the connection, and `events` that of the call.
pub fn test(
    id: &str,
    case: Case,
    called: &ToolResult,
    documents: &[Event],
    events: &[Event],
) -> Result<McpTest, Failure> {
    let needs_approval = called.needs_approval();
    let expect = Expect {
        is_error: called.is_error() && !needs_approval,
        needs_approval,
        result: Some(called.value()),
        that: None,
    };
    let name = Some(case.tool.to_lowercase().replace('_', "-"));
    let cases = vec![Case { name: case.tool.clone(), upstream: answers(events)?, expect, ..case }];
    let connection = Some(id.strip_prefix("default/").unwrap_or(id).into());
    let spec = Spec { connection, upstream: answers(documents)?, cases };
    let metadata = Metadata { name, ..Metadata::default() };
    Ok(McpTest { api_version: API_VERSION.into(), kind: KIND.into(), metadata, spec })
}

/// The responses to record. Tests do not log in, so this omits logins and the requests rejected before them.
fn answers(events: &[Event]) -> Result<Vec<Answer>, Failure> {
    let (mut kept, mut follows_login) = (Vec::<&Hop>::new(), false);
    for event in events {
        let Event::Hop(hop) = event else { continue };
        let is_same = |other: &&Hop| {
            (&other.request.method, &other.request.target) == (&hop.request.method, &hop.request.target)
        };
        let was_unanswered = kept.last().is_some_and(|last| last.answer.is_err());
        if !hop.is_login && (follows_login || was_unanswered) {
            kept.truncate(kept.iter().rposition(is_same).unwrap_or(kept.len()));
        }
        follows_login = hop.is_login;
        kept.extend((!hop.is_login).then_some(&**hop));
    }
    if follows_login {
        return Err(Failure::new("--record: nothing was recorded, since the login failed"));
    }
    kept.into_iter().map(answer).collect()
}

fn answer(Hop { request, answer, .. }: &Hop) -> Result<Answer, Failure> {
    let unrecorded = |why: &str| {
        Failure::new(format!(
            "--record: nothing was recorded, since {} {} has no whole answer: {why}",
            request.method, request.target
        ))
    };
    let RawAnswer { status, headers, body, .. } = answer.as_ref().map_err(|why| unrecorded(why))?;
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let method = Some(request.method.to_string());
    let mut pattern = RequestPattern { method, path: path.into(), ..RequestPattern::default() };
    for (name, value) in
        form_urlencoded::parse(query.as_bytes()).filter(|(name, value)| name != MASK && value != MASK)
    {
        let known = pattern.query.entry(name).or_insert(Value::Null);
        *known = match known.take() {
            Value::Null => value.into(),
            Value::Array(values) => values.into_iter().chain([value.into()]).collect(),
            first => json!([first, value]),
        };
    }
    // A multipart body is not matched, since its boundary changes each time.
    let sent = request.body.as_deref().filter(|body| !body.is_empty() && !body.starts_with(b"--"));
    pattern.body = sent.and_then(body_value);

    let mut recorded = Answer { request: pattern, status: Some(status.as_u16()), ..Answer::default() };
    let is_unrecorded =
        |name: &str| UNRECORDED_HEADERS.iter().any(|start| name.starts_with(start)) || is_sensitive(name);
    for (name, value) in headers.iter().filter(|(name, value)| !is_unrecorded(name) && value != MASK) {
        let append =
            |known: &mut Value| *known = format!("{}, {value}", known.as_str().unwrap_or_default()).into();
        recorded.headers.entry(name).and_modify(append).or_insert(value.as_str().into());
    }
    match body.as_deref() {
        None if status.is_redirection() => {}
        None => return Err(unrecorded("its body was too large, or broke off")),
        Some([]) => {}
        Some(bytes) => {
            let media_type = recorded.headers.get("content-type").and_then(Value::as_str);
            let is_json = media_type.is_some_and(|it| it.contains("json"));
            recorded.body =
                if is_json { body_value(bytes) } else { str::from_utf8(bytes).ok().map(Value::from) };
            recorded.body_base64 = recorded.body.is_none().then(|| BASE64_STANDARD.encode(bytes));
        }
    }
    Ok(recorded)
}

fn body_value(bytes: &[u8]) -> Option<Value> {
    let tree = json::parse(bytes).ok().filter(|value: &Value| value.is_object() || value.is_array());
    tree.or_else(|| str::from_utf8(bytes).ok().map(Value::from))
}

/// Appends `test` as a new YAML document, so that nothing in the file is rewritten.
pub fn append(path: &Path, test: &McpTest, redactor: &Redactor) -> Result<(), Failure> {
    let (mut document, mut text) = (json!(test), "\n---".to_owned());
    // An argument may repeat a credential.
    if let Some(arguments) = document.pointer_mut("/spec/cases/0/arguments") {
        redactor.value(arguments);
    }
    yaml::write(&document, 0, &mut text);
    let written = OpenOptions::new().append(true).create(true).open(path).and_then(|mut file| {
        let text = if file.metadata()?.len() == 0 { &text["\n---\n".len()..] } else { &text };
        writeln!(file, "{text}")
    });
    let path = path.display();
    written.map_err(|error| Failure::new(format!("--record: {path}: {error}")))?;
    eprintln!("note: recorded in {path}; it holds the upstream's data, so read it before you commit it");
    Ok(())
}
