//! Reads a relayed tool result as one value, for a query or an outline.

use outrigger_formats::json;
use outrigger_rest::{Cause, Outcome, Summary};
use serde_json::{Value, json};

use crate::mcp::remove;

/// The result as a query gets it: its value, or the reason that it has none.
pub fn outcome(answer: &Value, summary: Summary) -> Outcome {
    let result = &answer["result"];
    if let Some(cause) = summary.cause {
        let message = answer["error"]["message"].as_str().into_iter().chain(texts(result));
        return Outcome::error_after(summary, cause, Vec::from_iter(message).join("\n"));
    }
    if structured(result).is_none() && texts(result).count() < blocks(result).len() {
        let message = "The result has an image or a file, which a query cannot read.";
        return Outcome::error_after(summary, Cause::BadAnswer, message);
    }
    Outcome { summary, ..Outcome::text(of(result), "application/json") }
}

/// The structured content as compact JSON, or else the text. Several blocks of text make an array.
pub fn of(result: &Value) -> String {
    if let Some(structured) = structured(result) {
        return structured.to_string();
    }
    let mut values =
        Vec::from_iter(texts(result).map(|it| json::compact(it).unwrap_or_else(|_| json::string(it))));
    match values.len() {
        0 | 1 => values.pop().unwrap_or_else(|| "null".into()),
        _ => format!("[{}]", values.join(",")),
    }
}

/// How much a model reads of `result`. Some clients show it the text, and others the structured content.
pub fn bytes(result: &Value) -> usize {
    texts(result).map(str::len).sum::<usize>().max(structured(result).map_or(0, |it| it.to_string().len()))
}

/// Puts `text` in place of the value. Returns whether that made the result an error, as it must if there was
/// structured content: clients refuse a success that lacks it.
pub fn replace(result: &mut Value, text: String) -> bool {
    let others = blocks(result).iter().filter(|block| block["type"] != "text").cloned();
    result["content"] = [json!({"type": "text", "text": text})].into_iter().chain(others).collect();
    let was_structured = remove(result, "structuredContent").is_some_and(|it| !it.is_null());
    if was_structured {
        result["isError"] = true.into();
    }
    was_structured
}

fn structured(result: &Value) -> Option<&Value> {
    result.get("structuredContent").filter(|it| !it.is_null())
}

fn blocks(result: &Value) -> &[Value] {
    result["content"].as_array().map_or(&[], Vec::as_slice)
}

fn texts(result: &Value) -> impl Iterator<Item = &str> {
    blocks(result).iter().filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str())
}
