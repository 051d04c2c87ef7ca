//! Loads the McpTests from files, and validates them before any test runs.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{HeaderName, HeaderValue, Response, StatusCode, header::CONTENT_TYPE};
use outrigger_catalog::manifest::API_VERSION;
use outrigger_crds::test::{self, KIND, McpTest};
use outrigger_formats::document;
use outrigger_jq::Expression;
use outrigger_sidecar::{
    Failure,
    workbench::{ActAs, read_file},
};
use outrigger_spec::{Field, examine};
use serde_json::Value;

use super::replay::{Recorded, texts};

pub struct Suite {
    pub name: String,
    pub connection: Option<String>,
    pub shared: Vec<Arc<Recorded>>,
    pub cases: Vec<Case>,
}

pub struct Case {
    pub spec: test::Case,
    pub answers: Vec<Arc<Recorded>>,
    pub that: Option<Expression>,
}

pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Suite>, Failure> {
    let (mut suites, mut problems) = (Vec::new(), Vec::new());
    let is_test = |it: &&Value| it["kind"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case(KIND));
    for path in paths {
        let in_file = |problem: &dyn ToString| format!("{}: {}", path.display(), problem.to_string());
        let bytes = read_file(path).map_err(|error| Failure::new(in_file(&error)))?;
        let documents = document::parse(&bytes).map_err(|error| Failure::new(in_file(&error)))?;
        for document in documents.iter().filter(is_test) {
            match serde_path_to_error::deserialize(document) {
                Ok(test) => {
                    let (suite, found) = examine("", |at| Suite::compile(test, path, at));
                    problems.extend(found.iter().map(|problem| in_file(problem)));
                    suites.push(suite);
                }
                Err(error) => problems.push(in_file(&error)),
            }
        }
    }
    if suites.is_empty() && problems.is_empty() {
        problems.push(format!("found no document of kind {KIND}; `outrigger call --record FILE` makes one"));
    }
    if problems.is_empty() { Ok(suites) } else { Err(Failure(problems)) }
}

impl Case {
    pub fn act_as(&self) -> ActAs {
        ActAs { client: self.spec.client.clone(), claims: self.spec.claims.clone() }
    }
}

impl Suite {
    fn compile(McpTest { api_version, metadata, spec, .. }: McpTest, file: &Path, at: &Field<'_>) -> Self {
        at.field("apiVersion").require(api_version == API_VERSION, format_args!("must be {API_VERSION}"));
        let at = at.field("spec");
        at.field("cases").require(!spec.cases.is_empty(), "must not be empty");
        let answers = |all: &[test::Answer], at: &Field<'_>| {
            at.items("upstream", all).map(|(at, answer)| Arc::new(recorded(answer, file, &at))).collect()
        };
        let cases = at.items("cases", &spec.cases).map(|(at, case)| {
            let source = case.expect.that.as_deref();
            let that = source.and_then(|it| at.field("expect.that").check(Expression::compile(it)));
            Case { spec: case.clone(), answers: answers(&case.upstream, &at), that }
        });
        let connection = spec.connection.clone().map(|name| match metadata.namespace {
            Some(namespace) if !name.contains('/') => format!("{namespace}/{name}"),
            _ => name,
        });
        let name = metadata.name.unwrap_or_else(|| file.display().to_string());
        Self { name, connection, shared: answers(&spec.upstream, &at), cases: cases.collect() }
    }
}

fn recorded(answer: &test::Answer, file: &Path, at: &Field<'_>) -> Recorded {
    at.field("request.path").require(answer.request.path.starts_with('/'), "must start with /");
    let mut response = Response::new(body(answer, file, at).unwrap_or_default());
    let status = StatusCode::from_u16(answer.status.unwrap_or(200)).ok();
    let status = status.filter(|it| (200..600).contains(&it.as_u16()));
    *response.status_mut() =
        at.field("status").check(status.ok_or("must be from 200 to 599")).unwrap_or_default();
    for (name, value) in &answer.headers {
        let at = at.field("headers").field(name);
        let Some(name) = at.check(name.parse::<HeaderName>()) else { continue };
        // Ignore recorded framing headers, since the actual body determines the length.
        if !matches!(name.as_str(), "content-length" | "transfer-encoding") {
            for value in
                texts(value).iter().filter_map(|text| at.check(HeaderValue::from_bytes(text.as_bytes())))
            {
                response.headers_mut().append(&name, value);
            }
        }
    }
    if answer.body.as_ref().is_some_and(|body| !body.is_string()) {
        response.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
    }
    Recorded { at: at.path().into(), request: answer.request.clone(), response }
}

fn body(answer: &test::Answer, file: &Path, at: &Field<'_>) -> Option<Bytes> {
    let bytes = match (&answer.body, &answer.body_base64, &answer.body_file) {
        (None, None, None) => Vec::new(),
        (Some(Value::String(text)), None, None) => text.clone().into(),
        (Some(value), None, None) => value.to_string().into(),
        (None, Some(text), None) => at
            .field("bodyBase64")
            .check(BASE64_STANDARD.decode(String::from_iter(text.split_ascii_whitespace())))?,
        (None, None, Some(path)) => at.field("bodyFile").check(read_file(&file.parent()?.join(path)))?,
        _ => at.check(Err("set at most one of body, bodyBase64, bodyFile"))?,
    };
    Some(bytes.into())
}
