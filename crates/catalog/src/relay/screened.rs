//! Filters an MCP upstream's messages by the caller's access rules, and drops what the rules cannot parse.

use outrigger_formats::json;
use outrigger_jq::Evaluate;
use outrigger_policy::{Screen, Withheld, Writes};
use outrigger_rest::{Cause, Notice, Outcome, Part, Summary, Write, gaps_notice};
use serde_json::{Map, Value, json};

use super::summary::is_question;
use crate::mcp::{code, remove};

/// The members of a result that reveal nothing about its data.
const HARMLESS: [&str; 4] = ["isError", "resultType", "ttlMs", "cacheScope"];

/// Filters the response to `tools/call`, `resources/read` or `prompts/get`, after its summary was detached.
/// If nothing is left to show, returns the outcome that replaces it.
pub async fn screen_answer(
    answer: &mut Value,
    summary: &mut Summary,
    screen: &Screen<'_>,
    (args, writes): (&Map<String, Value>, Writes),
    evaluator: &impl Evaluate,
) -> Option<Outcome> {
    if summary.is_own_words || summary.cause.is_some_and(|cause| !cause.may_quote_data()) {
        return None;
    }
    if is_question(answer) {
        screen_questions(answer, screen);
        answer["result"]
            .as_object_mut()?
            .retain(|name, _| ["resultType", "inputRequests", "requestState"].contains(&name.as_str()));
        return None;
    }
    // Another caller's record must be indistinguishable from a record that does not exist.
    let is_missing = summary.status == Some(404) || answer["error"]["code"] == code::RESOURCE_NOT_FOUND;
    if screen.drops_records() && summary.cause.is_some() && is_missing {
        return Some(not_found(summary));
    }
    let Some(result) = remove(answer, "result") else {
        let error = json!({"code": answer["error"]["code"], "message": "the upstream's error is withheld by an access rule"});
        *answer = json!({"jsonrpc": "2.0", "id": null, "error": error});
        return None;
    };
    let is_structured = !result["structuredContent"].is_null();
    // The server's warning about an unconfirmed write is prose, which rules drop, so add a notice instead.
    if !is_structured
        && summary.cause.is_none()
        && summary.write == Some(Write::Unknown)
        && summary.texts(true).next().is_none()
    {
        summary.notices.push(Notice::unconfirmed("The upstream answered this write."));
    }
    let why = match screen_result(result, summary, screen, args, evaluator).await {
        Ok(shown) => {
            *answer = crate::mcp::result(shown);
            return None;
        }
        Err(why) => why,
    };
    if writes == Writes::Unstated {
        summary.write.get_or_insert(Write::Unknown);
    }
    Some(match (summary.cause, why) {
        (Some(cause), _) => Outcome::of_withheld_error(summary.clone(), cause),
        // Clients refuse a success that lacks the structured content which its tool promises.
        (None, why) if writes == Writes::Directly && !is_structured => {
            Outcome::of_withheld_write(summary.clone(), &why)
        }
        (None, why) => withheld(summary, &why),
    })
}

/// Filters one part of a list that a member sends to a query.
pub async fn screen_part(
    mut part: Part,
    screen: &Screen<'_>,
    args: &Map<String, Value>,
    evaluator: &impl Evaluate,
) -> Result<Part, Outcome> {
    let withhold = |why| withheld(&Summary::default(), &why);
    Notice::allow_rules(&part.notices).map_err(withhold)?;
    if part.slice.as_ref().is_some_and(|slice| !screen.allows_slices(&slice.list)) {
        return Err(withhold(Withheld::Unreadable("it tests the whole list, which came in parts")));
    }
    let screened = screen.apply(&part.json, args, evaluator).await.map_err(withhold)?;
    part.notices.extend(gaps_notice(screened.records));
    Ok(Part { json: screened.shown, ..part })
}

fn withheld(summary: &Summary, why: &Withheld) -> Outcome {
    if *why == Withheld::NotKept {
        return not_found(summary);
    }
    let message = format!("The upstream answered, but its answer is withheld, since {why}.");
    Outcome::error_after(summary.clone(), Cause::Withheld, message)
}

fn not_found(summary: &Summary) -> Outcome {
    let summary = Summary { status: Some(404), write: summary.write, ..Summary::default() };
    let message = "The upstream answered, and no record was found in its answer.";
    Outcome::error_after(summary, Cause::UpstreamStatus, message)
}

async fn screen_result(
    mut result: Value,
    summary: &mut Summary,
    screen: &Screen<'_>,
    args: &Map<String, Value>,
    evaluator: &impl Evaluate,
) -> Result<Value, Withheld> {
    Notice::allow_rules(&summary.notices)?;
    let mut kept =
        Value::from_iter(HARMLESS.into_iter().filter_map(|name| Some((name, result.get(name)?.clone()))));
    // A prompt is always prose, so it is masked like the strings in a response.
    if let Some(mut messages) = remove(&mut result, "messages").filter(|_| result.get("content").is_none()) {
        screen.mask(&mut messages);
        kept["messages"] = messages;
        return Some(kept)
            .filter(|it| it["messages"].is_array() && !screen.is_allowlist())
            .ok_or(Withheld::Unreadable("it is a prompt"));
    }
    let (is_error, mut gap) = (summary.cause.is_some(), None);
    let mut pass = async |json: &str| match is_error {
        true => screen.apply_to_error(json).ok_or(Withheld::Unreadable("it is an error")),
        false => {
            let screened = screen.apply(json, args, evaluator).await?;
            gap = gaps_notice(screened.records).or(gap.take());
            Ok(screened.shown)
        }
    };
    if let Some(structured) = result.get("structuredContent").filter(|it| !it.is_null()) {
        kept["structuredContent"] = json::parse(&pass(&structured.to_string()).await?)
            .map_err(|_| Withheld::Unreadable("it is not JSON"))?;
    }
    let list = if result.get("contents").is_some() { "contents" } else { "content" };
    let (mut blocks, mut withheld) = (Vec::new(), None);
    for block in result[list].as_array().into_iter().flatten() {
        let text = block["text"].as_str().or(block["resource"]["text"].as_str());
        match pass(text.unwrap_or_default()).await {
            Ok(text) if list == "content" => blocks.push(json!({"type": "text", "text": text})),
            Ok(text) => {
                blocks.push(json!({"uri": block["uri"], "mimeType": "application/json", "text": text}))
            }
            Err(why) if withheld.as_ref().is_none_or(|known| *known == Withheld::NotKept) => {
                withheld = Some(why)
            }
            Err(_) => {}
        }
    }
    match (withheld, kept.get("structuredContent")) {
        (Some(_), Some(structured)) if blocks.is_empty() => {
            blocks.push(json!({"type": "text", "text": structured.to_string()}))
        }
        (Some(why), None) if blocks.is_empty() => return Err(why),
        (Some(why @ Withheld::Unreadable(_)), _) => {
            gap = Some(format!("Part of the result is withheld, since {why}.").into())
        }
        _ => {}
    }
    // A notice would become `_notice`, which the upstream's outputSchema may not allow.
    match gap {
        Some(gap) if kept.get("structuredContent").is_some() => {
            blocks.push(json!({"type": "text", "text": gap.text}))
        }
        gap => summary.notices.extend(gap),
    }
    kept[list] = blocks.into();
    Ok(kept)
}

/// Masks the `inputRequests` of a response that requires more input.
pub fn screen_questions(answer: &mut Value, screen: &Screen<'_>) {
    let questions = answer.pointer_mut("/result/inputRequests").and_then(Value::as_object_mut);
    questions.into_iter().flat_map(Map::values_mut).for_each(|question| screen_question(question, screen));
}

/// Masks an upstream's elicitation or sampling request, except for the form in `requestedSchema`.
pub fn screen_question(question: &mut Value, screen: &Screen<'_>) {
    let params = question.get_mut("params").and_then(Value::as_object_mut).into_iter().flatten();
    params.filter(|(name, _)| *name != "requestedSchema").for_each(|(_, value)| screen.mask(value));
}

/// Strips free text and data from a notification, and returns whether it should still be sent.
pub fn screen_notification(notification: &mut Value, screen: &Screen<'_>) -> bool {
    let kept: &[&str] = match notification["method"].as_str().unwrap_or_default() {
        "notifications/progress" => &["progressToken", "progress", "total"],
        "notifications/resources/updated" => &["uri"],
        "notifications/message" => {
            let data = screen.apply_to_error(&notification["params"]["data"].to_string());
            let Some(Ok(data)) = data.as_ref().map(json::parse) else { return false };
            notification["params"]["data"] = data;
            &["level", "data"]
        }
        super::NotificationFilter::ACKNOWLEDGED => &["notifications"],
        method if method.ends_with("/list_changed") => &[],
        _ => return false,
    };
    if let Some(params) = notification.get_mut("params").and_then(Value::as_object_mut) {
        params.retain(|name, _| kept.contains(&name.as_str()));
    }
    true
}
