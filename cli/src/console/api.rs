//! The JSON API behind the console's page. It is private to the page, and may change in any release.

use std::{collections::HashSet, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::stream;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use outrigger_formats::json;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    detail::detail,
    mode::Mode,
    playground,
    response::{self, Response},
};
use crate::{
    calls::{Call, CallEvent},
    inventory::{Entry, Notice},
};

const MAX_BODY_BYTES: usize = 4 << 20;
const CALL_HISTORY_WINDOW: Duration = Duration::from_secs(15 * 60);
/// The interval of keep-alive lines. A closed tab is only detected when a write fails.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub struct Api {
    pub mode: Mode,
    /// The file names or the kubeconfig context, for display.
    pub source: String,
    pub namespace: Option<String>,
}

type Refusal = (StatusCode, Notice);

impl Api {
    pub async fn handle(&self, request: Request<Incoming>) -> Result<Response, Refusal> {
        let ((head, body), environment) = (request.into_parts(), self.mode.environment());
        let value = match (head.method.as_str(), &Vec::from_iter(head.uri.path().split('/').skip(2))[..]) {
            ("GET", ["overview"]) => self.overview().await?,
            ("GET", ["calls"]) => return Ok(self.calls(None).await),
            ("GET", [kind, namespace, name]) => {
                detail(&*self.find(kind, namespace, name).await?, environment).await
            }
            ("GET", [kind, namespace, name, "calls"]) => {
                return Ok(self.calls(Some(self.find(kind, namespace, name).await?)).await);
            }
            ("POST", [kind, namespace, name, "call"]) => {
                let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
                let body = body.map_err(|_| {
                    (StatusCode::PAYLOAD_TOO_LARGE, Notice::new("the arguments are larger than 4 MiB"))
                })?;
                let call = json::parse(&body.to_bytes())
                    .map_err(|error| (StatusCode::BAD_REQUEST, Notice::new(error)))?;
                let called =
                    playground::call(&self.mode, &*self.find(kind, namespace, name).await?, call).await;
                called.map_err(|notice| (StatusCode::UNPROCESSABLE_ENTITY, notice))?
            }
            _ => return Err((StatusCode::NOT_FOUND, Notice::new("there is nothing at this path"))),
        };
        Ok(response::json(StatusCode::OK, &value))
    }

    async fn entries(&self) -> Result<(Vec<Arc<Entry>>, Vec<Notice>), Refusal> {
        self.mode.environment().entries().await.map_err(|notice| (StatusCode::BAD_GATEWAY, notice))
    }

    async fn overview(&self) -> Result<Value, Refusal> {
        let (connections, notices) = self.entries().await?;
        Ok(json!({
            "mode": if let Mode::Files(_) = self.mode { "files" } else { "cluster" },
            "source": self.source,
            "namespace": self.namespace,
            "version": env!("CARGO_PKG_VERSION"),
            "notices": notices,
            "connections": connections,
        }))
    }

    async fn find(&self, kind: &str, namespace: &str, name: &str) -> Result<Arc<Entry>, Refusal> {
        let (entries, _) = self.entries().await?;
        let found =
            entries.into_iter().find(|it| (it.kind, &*it.namespace, &*it.name) == (kind, namespace, name));
        found.ok_or_else(|| {
            (StatusCode::NOT_FOUND, Notice::new(format!("there is no {kind} {namespace}/{name} here")))
        })
    }

    /// Streams calls without end, as one line of JSON each.
    async fn calls(&self, only: Option<Arc<Entry>>) -> Response {
        let entries = self.entries().await.map(|(entries, _)| entries).unwrap_or_default();
        let gateways = HashSet::<_>::from_iter(entries.iter().filter(|it| it.is_gateway()).map(|it| it.id()));
        let events = match &self.mode {
            Mode::Files(files) => files.history.follow(),
            Mode::Cluster(cluster) => cluster.follow_calls(
                only.as_ref().map(|it| (Some(it.namespace.clone()), it.name.clone())),
                CALL_HISTORY_WINDOW,
            ),
        };
        let only = only.map(|entry| entry.id());
        let lines = stream::unfold((events, gateways, only), async |(mut events, gateways, only)| {
            let line = match timeout(KEEP_ALIVE, events.recv()).await {
                Ok(None) => return None,
                Ok(Some(CallEvent::Call(call))) if only.as_ref().is_none_or(|id| *id == call.connection) => {
                    format!("{}\n", json!({"call": describe(&call, gateways.contains(&call.connection))}))
                }
                Ok(Some(CallEvent::Notice(notice))) => format!("{}\n", json!({"notice": notice})),
                Ok(Some(CallEvent::Call(_))) | Err(_) => "\n".into(),
            };
            Some((Ok(Frame::data(Bytes::from(line))), (events, gateways, only)))
        });
        response::typed("application/x-ndjson", StreamBody::new(lines).boxed_unsync())
    }
}

fn describe(call: &Call, is_gateway: bool) -> Value {
    let (namespace, name) = call.connection.split_once('/').unwrap_or_default();
    let methods =
        [(&call.tool, "tools/call"), (&call.resource, "resources/read"), (&call.prompt, "prompts/get")];
    json!({
        "time": call.time,
        "kind": if is_gateway { "gateway" } else { "connection" },
        "namespace": namespace,
        "connection": name,
        "pod": call.pod,
        "client": call.caller,
        "subject": call.identity,
        "method": methods.iter().find(|(name, _)| name.is_some()).map_or("request", |(_, method)| method),
        "tool": call.subject(),
        "outcome": match &*call.outcome {
            "success" => "ok",
            "refused" => "denied",
            other => other,
        },
        "error": call.cause(),
        "upstreamStatus": call.upstream_status,
        "upstreamMs": call.upstream_ms,
        "attempts": call.attempts,
        "durationMs": call.duration_ms,
        "requestId": call.request_id,
    })
}
