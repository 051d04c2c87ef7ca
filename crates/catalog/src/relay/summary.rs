//! Detaches a call's [`Summary`] from a relayed response, so that rules see only content, and reattaches it.

use outrigger_policy::Writes;
use outrigger_rest::{APPROVAL_KEY, Cause, GATEWAY_KEY, NOTICE_KEY, OUTCOME_KEY, Summary, Write};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::{code, object_at, remove};

/// Extracts a gateway member's summary. If an older member sends none, its write counts as unconfirmed.
pub fn take_from_member(answer: &mut Value, writes: Writes) -> Summary {
    let told = take(answer, GATEWAY_KEY).and_then(|told| Summary::deserialize(told).ok());
    let Some(summary) = told else {
        let mut summary = take_from_server(answer, writes);
        summary.mark_unconfirmed();
        return summary;
    };
    take(answer, OUTCOME_KEY);
    if let Some(result) = answer.get_mut("result").filter(|_| !summary.notices.is_empty()) {
        result.get_mut("structuredContent").map(|structured| remove(structured, NOTICE_KEY));
        for (list, leading) in [("content", summary.texts(true).count()), ("contents", 0)] {
            if let Some(Value::Array(blocks)) = result.get_mut(list) {
                blocks.drain(..leading.min(blocks.len()));
                blocks.truncate(blocks.len().saturating_sub(summary.notices.len() - leading));
            }
        }
    }
    summary
}

/// Derives the summary for any other server. Its text never becomes a notice, since rules skip notices.
pub fn take_from_server(answer: &mut Value, writes: Writes) -> Summary {
    take(answer, GATEWAY_KEY);
    take(answer, APPROVAL_KEY);
    let told = take(answer, OUTCOME_KEY).and_then(|told| Write::deserialize(&told["write"]).ok());
    // A tool that does not declare itself a write may have been a read.
    let made = (writes != Writes::Unstated).then_some(Write::Made);
    let (is_error, write) = match (&answer["result"], answer["error"]["code"].as_i64()) {
        _ if is_question(answer) => (false, None),
        (result @ Value::Object(_), _) if result["isError"] != true => (false, told.or(made)),
        (_, Some(code::METHOD_NOT_FOUND | code::INVALID_PARAMS)) => (true, Some(Write::NotSent)),
        _ => (true, told.or(Some(Write::Unknown))),
    };
    let (write, cause) = (write.filter(|_| writes != Writes::No), is_error.then_some(Cause::UpstreamError));
    Summary { write, cause, ..Summary::default() }
}

/// Whether the response asks for more input, so that the call has not run and will be sent again.
pub fn is_question(answer: &Value) -> bool {
    answer["result"]["resultType"] == "input_required"
}

/// Whether a member says that its answer quotes nothing from its upstream.
pub fn is_own_words(answer: &Value) -> bool {
    Summary::deserialize(&answer["result"]["_meta"][GATEWAY_KEY]).is_ok_and(|told| told.is_own_words)
}

/// Why a member says that the call failed.
pub fn cause(answer: &Value) -> Option<Cause> {
    let mut places = [&answer["result"]["_meta"], &answer["error"]["data"]].into_iter();
    places.find_map(|place| Cause::deserialize(place.get(GATEWAY_KEY)?.get("cause")?).ok())
}

pub fn attach(answer: &mut Value, summary: &Summary) {
    let Some(result) = answer.get_mut("result") else {
        let data = |error: &&mut Value| error.get("data").is_none_or(Value::is_object);
        if let Some(((key, told), error)) = summary.for_gateway().zip(answer.get_mut("error").filter(data)) {
            object_at(error, "data")[key] = told;
        }
        return;
    };
    if !summary.notices.is_empty() {
        result.get_mut("structuredContent").into_iter().for_each(|structured| summary.mark(structured));
        if let Some(Value::Array(contents)) = result.get_mut("contents") {
            let uri = contents.first().map(|first| first["uri"].clone());
            contents.extend(
                summary.all_texts().map(|text| json!({"uri": uri, "mimeType": "text/plain", "text": text})),
            );
        } else if let Some(Value::Array(blocks)) = result.get_mut("content") {
            let block = |text| json!({"type": "text", "text": text});
            blocks.splice(..0, summary.texts(true).map(block));
            blocks.extend(summary.texts(false).map(block));
        }
    }
    for (key, value) in summary.meta() {
        object_at(result, "_meta")[key] = value;
    }
}

/// Removes `key` from a result's `_meta` or an error's `data`, and removes that object if it is then empty.
fn take(answer: &mut Value, key: &str) -> Option<Value> {
    let (part, name) = if answer.get("result").is_some() { ("result", "_meta") } else { ("error", "data") };
    let parent = answer.get_mut(part)?;
    let value = remove(parent.get_mut(name)?, key)?;
    if parent[name].as_object().is_some_and(|rest| rest.is_empty()) {
        remove(parent, name);
    }
    Some(value)
}
