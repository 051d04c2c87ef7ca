//! Converts the pipeline's output to a JSON-RPC response in the client's protocol era, and serializes it.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use http::StatusCode;
use outrigger_catalog::mcp::{Era, McpRequest, code, structured};
use outrigger_formats::json;
use outrigger_rest::{Content, Outcome};
use rmcp::model::{ErrorCode, ErrorData, ListToolsResult, ServerResult};
use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::Session;
use crate::{
    backend::{Output, blocks, contents},
    memory::Reservation,
    pipeline::Refusal,
};

/// Extra buffer capacity for a typical answer's envelope, and for the escapes in a small answer.
const SLACK_BYTES: usize = 1024;

const DROPPED: &str = "the request was carried out, but too many large answers are waiting to be read, so its \
    own was dropped";

/// A JSON-RPC response, as text.
pub struct Answer {
    pub json: Bytes,
    pub status: StatusCode,
    /// The session that `initialize` opened.
    pub session: Option<Arc<Session>>,
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    jsonrpc: &'static str,
    id: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorData>,
}

#[derive(Serialize)]
struct Page {
    #[serde(flatten)]
    items: BTreeMap<&'static str, Vec<Arc<RawValue>>>,
    #[serde(flatten)]
    rest: Value,
}

impl Answer {
    /// The answer's memory counts against `reservation` until the client has received it.
    pub fn new(output: Output, request: &McpRequest, era: Era, reservation: Reservation) -> Self {
        let (id, size) = (request.id(), size_hint(&output));
        let mut text = String::new();
        let output = match output {
            Output::Outcome(mut outcome) => {
                // serde escapes a byte at a time, which is slow, so `fill` inserts the text afterwards.
                if let (None, Content::Text { text: own, .. }) = (outcome.summary.cause, &mut outcome.content)
                {
                    text = std::mem::take(own);
                }
                in_protocol(outcome, request)
            }
            other => other,
        };
        let (json, code) = match output {
            Output::Result(result) => (fill(write(id, Ok(for_era(*result, era)), size), &text), None),
            Output::Page { list, definitions, next_cursor } => {
                // All list results have the same fields apart from their items, so the tools type serves.
                let page =
                    ServerResult::ListToolsResult(ListToolsResult { next_cursor, ..Default::default() });
                let mut rest = json!(for_era(page, era));
                outrigger_catalog::mcp::remove(&mut rest, "tools");
                (write(id, Ok(Page { items: [(list.field(), definitions)].into(), rest }), size), None)
            }
            Output::Relayed(mut answer) => {
                answer["id"] = id.cloned().unwrap_or_default();
                if era == Era::Legacy && request.method() == "tools/list" {
                    answer.get_mut("result").into_iter().for_each(structured::fit_list);
                }
                let mut json = Vec::with_capacity(size + SLACK_BYTES);
                json::write(&mut json, &answer);
                (json, answer["error"]["code"].as_i64())
            }
            Output::Error(mut error) => {
                if era == Era::Modern && error.code == ErrorCode::RESOURCE_NOT_FOUND {
                    error.code = ErrorCode::INVALID_PARAMS;
                }
                let code = error.code.0.into();
                (write::<()>(id, Err(error), 0), Some(code))
            }
            Output::Outcome(_) => unreachable!("it was just put in the protocol's terms"),
        };
        let dropped = |_| write::<()>(id, Err(ErrorData::internal_error(DROPPED, None)), 0).into();
        let json = reservation.hold(json).unwrap_or_else(dropped);
        Self { json, status: status(era, code), session: None }
    }

    pub fn refusal(refusal: &Refusal, id: Option<&Value>) -> Self {
        let json = write::<()>(id, Err(refusal.to_error()), 0).into();
        Self { json, status: refusal.class().1, session: None }
    }
}

fn write<T: Serialize>(id: Option<&Value>, body: Result<T, ErrorData>, size: usize) -> Vec<u8> {
    let (result, error) = body.map_or_else(|error| (None, Some(error)), |result| (Some(result), None));
    let mut json = Vec::with_capacity(size + SLACK_BYTES);
    serde_json::to_writer(&mut json, &Envelope { jsonrpc: "2.0", id, result, error }).ok();
    json
}

/// Inserts `text` at the first `"text":""`. A request id is never an object, so it cannot match.
fn fill(mut json: Vec<u8>, text: &str) -> Vec<u8> {
    const EMPTY: &[u8] = br#""text":"""#;
    if !text.is_empty()
        && let Some(start) = json.windows(EMPTY.len()).position(|bytes| bytes == EMPTY)
    {
        let rest = json.split_off(start + EMPTY.len() - 1);
        json::escape_into(&mut json, text);
        json.extend_from_slice(&rest);
    }
    json
}

/// Estimates the serialized size. JSON grows by about a fifth when it is escaped into a string.
fn size_hint(output: &Output) -> usize {
    let quoted = |text: &str| text.len() + text.len() / 4;
    match output {
        Output::Outcome(Outcome { content: Content::Text { text, .. }, .. }) => quoted(text),
        Output::Relayed(answer) => answer["result"]["content"][0]["text"].as_str().map_or(0, quoted),
        Output::Page { definitions, .. } => definitions.iter().map(|it| it.get().len() + 1).sum(),
        _ => 0,
    }
}

fn for_era(mut result: ServerResult, era: Era) -> ServerResult {
    if era == Era::Modern {
        result.fill_missing_result_type();
        result.fill_missing_cache_hints();
    } else {
        result.strip_result_type_for_legacy_peer();
        result.strip_cache_hints_for_legacy_peer();
    }
    result
}

/// The HTTP status. A legacy client always gets 200, since it would take a 404 for the end of its session.
fn status(era: Era, error: Option<i64>) -> StatusCode {
    match error.filter(|_| era == Era::Modern) {
        Some(code::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION) => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    }
}

/// A tool's failure becomes a result for the model to read. Any other failure becomes a JSON-RPC error.
fn in_protocol(outcome: Outcome, request: &McpRequest) -> Output {
    let name = request.name().unwrap_or_default();
    match outcome {
        _ if request.method() == "tools/call" => {
            Output::result(ServerResult::CallToolResult(blocks(outcome, name)))
        }
        Outcome { content: Content::Text { text, .. }, summary, .. } if summary.cause.is_some() => {
            let uri = (request.method() == "resources/read").then(|| ("uri".into(), name.into()));
            let data = Some(Map::from_iter(uri.into_iter().chain(summary.for_gateway())))
                .filter(|it| !it.is_empty());
            let code = if summary.is_not_found() {
                ErrorCode::RESOURCE_NOT_FOUND
            } else {
                ErrorCode::INTERNAL_ERROR
            };
            Output::Error(ErrorData::new(code, text, data.map(Value::from)))
        }
        _ => Output::result(ServerResult::ReadResourceResult(contents(outcome, name))),
    }
}
