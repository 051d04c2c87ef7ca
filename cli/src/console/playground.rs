//! Calls a tool from the console's playground. A tool that may write is called only after confirmation.

use std::time::Instant;

use outrigger_catalog::relay::listing::effect;
use outrigger_commands::trace::body_text;
use outrigger_crds::Effect;
use outrigger_formats::excerpt;
use outrigger_sidecar::workbench::{Event, Hop};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::mode::Mode;
use crate::inventory::{Entry, Notice};

/// Longer values in a trace are truncated, since they make the browser slow.
const MAX_SHOWN_CHARS: usize = 1 << 20;

#[derive(Deserialize)]
pub struct CallRequest {
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    #[serde(rename = "as")]
    client: Option<String>,
    credential: Option<String>,
    #[serde(default)]
    confirmed: bool,
}

pub async fn call(mode: &Mode, entry: &Entry, request: CallRequest) -> Result<Value, Notice> {
    let CallRequest { tool, arguments, client, credential, confirmed } = request;
    let is_read = async || {
        let tools = entry.tools(mode.environment()).await.all;
        tools.iter().any(|it| it.name == tool && effect(&it.definition) == Effect::Read)
    };
    let unconfirmed = || json!({"needsConfirmation": true});
    if !confirmed && !is_read().await {
        return Ok(unconfirmed());
    }
    let began = Instant::now();
    let called = match mode {
        Mode::Files(files) => {
            let called = files.call(entry, &tool, arguments, client, confirmed).await?;
            called.map(|(result, events)| (result, Value::from_iter(events.iter().flat_map(describe))))
        }
        Mode::Cluster(cluster) => cluster
            .call(entry, &tool, arguments, credential.as_deref(), confirmed)
            .await?
            .map(|result| (result, Value::Null)),
    };
    let milliseconds = began.elapsed().as_secs_f64() * 1000.0;
    let Some((result, trace)) = called else { return Ok(unconfirmed()) };
    Ok(json!({"result": result, "durationMs": milliseconds, "trace": trace}))
}

fn describe(event: &Event) -> Vec<Value> {
    let text = |body: Option<&[u8]>| {
        body.filter(|it| !it.is_empty()).map(|it| excerpt(&body_text(it), MAX_SHOWN_CHARS).into_owned())
    };
    let Hop { request, answer, .. } = match event {
        Event::Step { name, value } => {
            return vec![json!({"type": "step", "name": name, "value": excerpt(value, MAX_SHOWN_CHARS)})];
        }
        Event::Hop(hop) => &**hop,
    };
    let (url, body) = (format!("{}{}", request.origin, request.target), text(request.body.as_deref()));
    let sent = json!({"type": "request", "method": request.method.as_str(), "url": url, "headers": request.headers, "body": body});
    let came = match answer {
        Ok(it) => {
            let (body, milliseconds) = (text(it.body.as_deref()), it.took.as_secs_f64() * 1000.0);
            json!({"type": "response", "status": it.status.as_u16(), "headers": it.headers, "body": body, "durationMs": milliseconds})
        }
        Err(why) => json!({"type": "failure", "message": why}),
    };
    vec![sent, came]
}
