//! Reads the upstream's messages in response to one request, up to and including the answer.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use http::{HeaderMap, HeaderValue, Method, StatusCode};
use outrigger_catalog::mcp::{self, Era, McpRequest, Rejection, SESSION_ID, code, era};
use outrigger_formats::excerpt;
use serde_json::{Value, json};

use super::{
    Error,
    endpoint::{Endpoint, Messages},
    handshake::{Handshake, PARTING_TIMEOUT},
};

/// Bounds on the wait that an upstream may ask for before its stream is resumed.
const RESUME_AFTER: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(30));

/// Upstream request ids. Clients' ids would collide, since clients with one credential share a session.
static NEXT_ID: LazyLock<AtomicU64> = LazyLock::new(|| fastrand::u64(1..1 << 30).into());

pub struct Responses {
    pub era: Era,
    /// The session id, if the upstream opened a session with this response.
    pub session: Option<HeaderValue>,
    pub messages: Messages,
    pub status: StatusCode,
    pending: Pending,
}

pub enum Incoming {
    Answer(Value),
    Notification(Value),
    /// A legacy upstream's own request, such as for an elicitation.
    Question(Value),
}

/// A request in flight, cancelled on drop, since a legacy upstream keeps working after a disconnect.
struct Pending {
    endpoint: Endpoint,
    headers: HeaderMap,
    id: u64,
    cancels: bool,
    /// Keeps the upstream session open until the request ends.
    handshake: Option<Arc<Handshake>>,
}

impl Incoming {
    pub fn of(message: Value) -> Self {
        match (message.get("method"), message.get("id")) {
            (Some(_), Some(_)) => Self::Question(message),
            (Some(_), None) => Self::Notification(message),
            (None, _) => Self::Answer(message),
        }
    }
}

impl Responses {
    /// Posts `message`, which is `request` translated for `era`.
    pub async fn open(
        endpoint: &Endpoint,
        era: Era,
        mut headers: HeaderMap,
        request: &McpRequest,
        mut message: Value,
    ) -> Result<Self, Error> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        message["id"] = id.into();
        if era == Era::Modern {
            headers.extend(era::routing_headers(request));
        }
        let cancels = era == Era::Legacy && request.method() != "initialize";
        let mut pending =
            Pending { endpoint: endpoint.clone(), headers: headers.clone(), id, cancels, handshake: None };
        let response = endpoint.send(Method::POST, headers, Some(message), request.is_read()).await;
        pending.cancels &= response.as_ref().is_ok_and(|response| response.status().is_success());
        let response = response?;
        let (status, session) = (response.status(), response.headers().get(SESSION_ID).cloned());
        Ok(Self { era, session, messages: endpoint.messages(response).await?, status, pending })
    }

    pub fn under(mut self, handshake: Arc<Handshake>) -> Self {
        self.pending.handshake = Some(handshake);
        self
    }

    /// The upstream's rejection of the request, if the cause may be that it has lost the handshake.
    pub fn rejection(&self) -> Option<Rejection> {
        (!self.status.is_success()).then(|| Rejection::of(self.era, self.status, self.messages.body()))?
    }

    pub async fn next(&mut self) -> Result<Incoming, Error> {
        if !self.status.is_success() {
            let refusal = self.messages.next().await.ok().flatten().filter(|it| it["error"]["code"].is_i64());
            let error = refusal.ok_or(Error::Status(self.status))?["error"].take();
            return Ok(Incoming::Answer(json!({"jsonrpc": "2.0", "id": null, "error": error})));
        }
        loop {
            match self.messages.next().await?.map(Incoming::of) {
                None => self.resume().await?,
                Some(Incoming::Answer(answer))
                    if answer["id"] != self.pending.id && !answer["id"].is_null() => {}
                Some(Incoming::Answer(answer)) => {
                    self.pending.cancels = false;
                    self.messages.finish();
                    let is_whole = answer["result"].is_object() || answer["error"].is_object();
                    let garbled = Error::Garbled("it has neither a result nor an error");
                    return if is_whole { Ok(Incoming::Answer(answer)) } else { Err(garbled) };
                }
                Some(incoming) => return Ok(incoming),
            }
        }
    }

    /// Waits for the answer to the sidecar's own request, declining questions and skipping notifications.
    pub async fn answer(&mut self) -> Result<Value, Error> {
        loop {
            match self.next().await? {
                Incoming::Answer(answer) => return Ok(answer),
                Incoming::Question(question) => self.decline(&question).await?,
                Incoming::Notification(_) => {}
            }
        }
    }

    pub async fn result(&mut self, method: &'static str) -> Result<Value, Error> {
        result_of(self.answer().await?, method)
    }

    /// Declines an upstream's question when no client can be asked.
    pub async fn decline(&mut self, question: &Value) -> Result<(), Error> {
        let Pending { endpoint, headers, .. } = &self.pending;
        endpoint.send(Method::POST, headers.clone(), Some(declined(question)), false).await.map(drop)
    }

    /// Resumes the stream with `Last-Event-ID`, since a legacy upstream may close it before the answer.
    async fn resume(&mut self) -> Result<(), Error> {
        let decoder = &mut self.messages.decoder;
        let (last_id, retry) = (decoder.last_id.take().filter(|_| self.era == Era::Legacy), decoder.retry);
        let from = last_id.as_deref().and_then(|id| HeaderValue::from_bytes(id).ok());
        let mut headers = self.pending.headers.clone();
        headers.insert("last-event-id", from.ok_or(Error::Unanswered)?);
        headers.extend(self.session.clone().map(|id| (SESSION_ID, id)));
        tokio::time::sleep(retry.unwrap_or_default().clamp(RESUME_AFTER.0, RESUME_AFTER.1)).await;
        let response = self.pending.endpoint.send(Method::GET, headers, None, true).await;
        let response = response.ok().filter(|it| it.status().is_success()).ok_or(Error::Unanswered)?;
        self.messages = self.pending.endpoint.messages(response).await?;
        (self.messages.decoder.last_id, self.messages.decoder.retry) = (last_id, retry);
        Ok(())
    }
}

pub fn result_of(mut answer: Value, method: &'static str) -> Result<Value, Error> {
    match answer["result"].take() {
        result @ Value::Object(_) => Ok(result),
        _ => Err(refusal(&answer["error"], method)),
    }
}

/// A JSON-RPC `error` as the failure of `method`.
pub fn refusal(error: &Value, method: &'static str) -> Error {
    Error::Refused(method, excerpt(error["message"].as_str().unwrap_or("no reason given"), 300).into())
}

pub fn declined(question: &Value) -> Value {
    let why =
        "this client cannot be asked: that takes a session of revision 2025-11-25 or older, and a stream";
    let mut answer = match question["method"] == "ping" {
        true => mcp::result(json!({})),
        false => mcp::error(code::METHOD_NOT_FOUND, why),
    };
    answer["id"] = question["id"].clone();
    answer
}

impl Drop for Pending {
    fn drop(&mut self) {
        let Some(Ok(runtime)) = self.cancels.then(tokio::runtime::Handle::try_current) else { return };
        let (endpoint, headers, handshake) =
            (self.endpoint.clone(), self.headers.clone(), self.handshake.take());
        let params = json!({"requestId": self.id});
        let message = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        runtime.spawn(tokio::time::timeout(PARTING_TIMEOUT, async move {
            endpoint.send(Method::POST, headers, Some(message), false).await.ok();
            drop(handshake);
        }));
    }
}
