//! How a gateway tells a member who will read a result, and how the member sends it a long list in parts.

use outrigger_rest::{Audience, Part, Sink};
use serde_json::{Value, json};

use crate::mcp::{McpRequest, object_at, remove};

const KEY: &str = "mcp.outrigger.dev/audience";
const PART: &str = "notifications/outrigger/part";

pub fn state(request: &mut McpRequest, audience: Audience<'_>) {
    let name = match audience {
        Audience::Model => return,
        Audience::Gateway => "gateway",
        Audience::Query => "query",
        Audience::Records(_) => "records",
    };
    object_at(request.params_mut(), "_meta")[KEY] = name.into();
}

/// Removes the audience that `request` states, so that it is never passed on. Parts go to `sink`.
pub fn take<'a>(request: &mut McpRequest, sink: &'a dyn Sink) -> Option<Audience<'a>> {
    request.meta().get(KEY)?;
    match remove(&mut request.params_mut()["_meta"], KEY)?.as_str()? {
        "gateway" => Some(Audience::Gateway),
        "query" => Some(Audience::Query),
        "records" => Some(Audience::Records(sink)),
        _ => None,
    }
}

pub fn part_notification(Part { json, slice, notices }: Part) -> Value {
    let params =
        Value::from_iter([("json", json.into()), ("slice", json!(slice)), ("notices", json!(notices))]);
    Value::from_iter([("method", PART.into()), ("params", params)])
}

pub fn is_part(notification: &Value) -> bool {
    notification["method"] == PART
}

pub fn read_part(mut notification: Value) -> Option<Part> {
    serde_json::from_value(remove(&mut notification, "params")?).ok()
}
