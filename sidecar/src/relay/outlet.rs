//! Carries messages to the client. An answer that comes alone is plain JSON. A response becomes a
//! stream only when something precedes the answer, so until then a refusal can still have its status.

use std::{convert::Infallible, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{HeaderValue, StatusCode, header};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use outrigger_catalog::relay::{code, era::Era};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::timeout};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    admission::Refusal,
    server::{Response, Slot, reply},
};

/// Within the idle timeout of any usual proxy.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// An answer, or nothing for a stream that has none.
pub type Ending = Result<Option<Value>, Refusal>;

/// The default drops all but the answer, for a client that takes no streams.
#[derive(Default)]
pub struct Outlet {
    parts: Option<mpsc::Sender<Part>>,
    /// Cancelled once the response is a stream.
    pub streaming: CancellationToken,
}

pub struct Feed {
    sender: mpsc::Sender<Part>,
    parts: mpsc::Receiver<Part>,
    streaming: Option<CancellationToken>,
}

enum Part {
    Event(Bytes),
    Last(Ending),
}

impl Outlet {
    pub fn open(&mut self, takes_streams: bool) -> Feed {
        // With room for one message, a slow client slows the upstream and costs no memory.
        let (sender, parts) = mpsc::channel(1);
        self.parts = takes_streams.then(|| sender.clone());
        Feed { sender, parts, streaming: takes_streams.then(|| self.streaming.clone()) }
    }

    pub fn takes_streams(&self) -> bool {
        self.parts.is_some()
    }

    pub async fn send(&self, message: &Value) {
        self.write(event(message)).await;
    }

    /// Sends the response's head, though there is nothing to say yet.
    pub async fn begin(&self) {
        self.write(COMMENT).await;
    }

    async fn write(&self, bytes: Bytes) {
        if let Some(parts) = &self.parts {
            parts.send(Part::Event(bytes)).await.ok();
        }
    }
}

impl Feed {
    /// Runs `work` for as long as the client waits for it.
    pub async fn respond(
        self,
        slot: Slot,
        era: Era,
        id: Option<Value>,
        work: impl Future<Output = Ending> + Send + 'static,
    ) -> Result<Response, Refusal> {
        let (Self { sender, mut parts, streaming }, work) = (self, Box::pin(work));
        let task = tokio::spawn(async move { sender.send(Part::Last(work.await)).await.ok() });
        let held = (AbortOnDropHandle::new(task), slot);
        let first = if streaming.is_some() { next(&mut parts).await } else { parts.recv().await };
        let first = match first {
            Some(Part::Event(first)) => first,
            Some(Part::Last(Ok(Some(answer)))) => return Ok(json(status(era, &answer), answer, id.as_ref())),
            Some(Part::Last(Err(refusal))) => return Err(refusal),
            Some(Part::Last(Ok(None))) | None => COMMENT,
        };
        streaming.inspect(|streaming| streaming.cancel());
        let rest = stream::unfold((parts, id, held), |(mut parts, id, held)| async move {
            let bytes = match next(&mut parts).await? {
                Part::Event(bytes) => bytes,
                Part::Last(ending) => {
                    let refused =
                        |refusal: Refusal| Some(json!({"jsonrpc": "2.0", "error": refusal.to_error()}));
                    let mut answer = ending.unwrap_or_else(refused)?;
                    answer["id"] = id.clone()?;
                    event(&answer)
                }
            };
            Some((bytes, (parts, id, held)))
        });
        let frames = stream::iter([first]).chain(rest).map(|bytes| Ok::<_, Infallible>(Frame::data(bytes)));
        let mut response = Response::new(BodyExt::boxed(StreamBody::new(frames)));
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
        Ok(response)
    }
}

async fn next(parts: &mut mpsc::Receiver<Part>) -> Option<Part> {
    timeout(KEEP_ALIVE, parts.recv()).await.unwrap_or(Some(Part::Event(COMMENT)))
}

fn event(message: &Value) -> Bytes {
    let mut bytes = b"event: message\ndata: ".to_vec();
    serde_json::to_writer(&mut bytes, message).ok();
    bytes.extend_from_slice(b"\n\n");
    bytes.into()
}

/// A legacy client would take a 404 for the end of its session.
fn status(era: Era, answer: &Value) -> StatusCode {
    match answer["error"]["code"].as_i64().filter(|_| era == Era::Modern) {
        Some(code::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION) => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    }
}

pub fn json(status: StatusCode, mut answer: Value, id: Option<&Value>) -> Response {
    answer["id"] = id.cloned().unwrap_or_default();
    reply::json(status, &answer)
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}
