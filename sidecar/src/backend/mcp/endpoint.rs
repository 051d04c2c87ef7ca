//! Sends HTTP requests to the upstream's MCP endpoint, and decodes the messages in its responses.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use outrigger_catalog::relay::events::Decoder;
use outrigger_formats::json::{self, MAX_ANSWER_VALUES, Outline, ReservedKey};
use outrigger_rest::{Outgoing, Reply};
use serde_json::Value;
use url::Position;

use super::Error;
use crate::{
    client::{self, body},
    memory::{self, Reservation},
    upstream::{OpenHop, Upstream, retry_after},
};

const MAX_REFUSAL_BYTES: usize = 64 << 10;

/// How long a stream is drained after its answer, so that its connection can be reused.
const LINGER: Duration = Duration::from_secs(1);

/// The upstream client, headers and size limit for one request.
#[derive(Clone)]
pub struct Endpoint {
    pub upstream: Arc<Upstream>,
    /// The caller's `forwardHeaders`, and any other per-request headers.
    pub headers: HeaderMap,
    pub max_bytes: usize,
}

/// The messages of one response, each with the connection's credentials redacted.
pub struct Messages {
    upstream: Arc<Upstream>,
    source: Source,
    extensions: http::Extensions,
    pub decoder: Decoder,
    /// The total size in bytes of the messages read so far.
    pub size: usize,
    /// The memory reservation for the last message, which may be held while a slow client reads it.
    parsed: Reservation,
}

enum Source {
    Whole(Bytes),
    Events { body: Incoming, unread: Bytes, reservation: Reservation },
}

impl Endpoint {
    /// A copy of this endpoint that also sends the caller's `forwardHeaders`.
    pub fn on_behalf_of(&self, caller_headers: &HeaderMap) -> Self {
        let mut endpoint = self.clone();
        for (name, value) in self.upstream.forwarded(caller_headers) {
            endpoint.headers.append(name, value.clone());
        }
        endpoint
    }

    pub async fn send(
        &self,
        method: Method,
        own_headers: HeaderMap,
        message: Option<Value>,
        is_read: bool,
    ) -> Result<Response<Incoming>, Error> {
        let mut headers = self.headers.clone();
        headers.extend(own_headers);
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        // Compression would buffer a stream and delay its events.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if message.is_some() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let target = self.upstream.settings.url[Position::BeforePath..Position::AfterQuery].to_owned();
        let body = message.and_then(|it| serde_json::to_vec(&it).ok()).unwrap_or_default().into();
        let request = Outgoing { method, target, headers, body, ..Outgoing::default() };
        let response = self.upstream.send(&request, is_read).await?;
        match response.status() {
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Err(Error::Denied(status)),
            StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND => Ok(response),
            status if status.is_success() => Ok(response),
            status => {
                let reply = Reply { status, headers: response.into_parts().0.headers, ..Reply::default() };
                Err(retry_after(&reply, SystemTime::now())
                    .map_or(Error::Status(status), |wait| Error::Busy(status, wait)))
            }
        }
    }

    pub async fn messages(&self, response: Response<Incoming>) -> Result<Messages, Error> {
        let (head, body) = response.into_parts();
        let media = head.headers.get(header::CONTENT_TYPE).map(|it| it.as_bytes().to_ascii_lowercase());
        let source = match head.status.is_success() {
            true if media.is_some_and(|media| media.starts_with(b"text/event-stream")) => {
                Source::Events { body, unread: Bytes::new(), reservation: Reservation::default() }
            }
            true => Source::Whole(body::read(body, &head.headers, self.max_bytes).await.map_err(unread)?),
            false => {
                Source::Whole(body::read(body, &head.headers, MAX_REFUSAL_BYTES).await.unwrap_or_default())
            }
        };
        Ok(Messages {
            upstream: self.upstream.clone(),
            source,
            decoder: Decoder::new(self.max_bytes),
            extensions: head.extensions,
            size: 0,
            parsed: Reservation::default(),
        })
    }
}

impl Messages {
    pub fn is_stream(&self) -> bool {
        matches!(self.source, Source::Events { .. })
    }

    /// The whole body, or an empty slice for a stream.
    pub fn body(&self) -> &[u8] {
        match &self.source {
            Source::Whole(bytes) => bytes,
            Source::Events { .. } => &[],
        }
    }

    pub async fn next(&mut self) -> Result<Option<Value>, Error> {
        let Some(text) = self.next_text().await? else { return Ok(None) };
        OpenHop::add_body(&self.extensions, &text);
        self.size += text.len();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let outline = Outline::of(text);
        if outline.values > MAX_ANSWER_VALUES {
            return Err(Error::TooLarge(format!("a message has more than {MAX_ANSWER_VALUES} values")));
        }
        self.parsed.resize(text.len() + outline.bytes()).map_err(no_room)?;
        let Ok(Value::Object(mut message)) = outline.parse() else {
            return Err(Error::Garbled(match json::check_keys(text) {
                Ok(()) => "it is not a JSON object; check upstream.url",
                Err(ReservedKey) => ReservedKey::REASON,
            }));
        };
        let redactor = self.upstream.redactor();
        let content = message.iter_mut().filter(|(key, _)| *key != "id");
        content.for_each(|(_, value)| redactor.value(value));
        Ok(Some(message.into()))
    }

    async fn next_text(&mut self) -> Result<Option<Bytes>, Error> {
        let (body, rest, reservation) = match &mut self.source {
            Source::Whole(bytes) => return Ok(Some(std::mem::take(bytes)).filter(|it| !it.is_empty())),
            Source::Events { body, unread, reservation } => (body, unread, reservation),
        };
        loop {
            let event = self.decoder.next(rest).map_err(|error| Error::TooLarge(error.to_string()))?;
            reservation.resize(self.decoder.held() + event.as_ref().map_or(0, Vec::len)).map_err(no_room)?;
            if let Some(event) = event {
                return Ok(Some(event.into()));
            }
            // A broken stream is treated as ended, since the reader handles both the same way.
            let Some(Ok(frame)) = body.frame().await else { return Ok(None) };
            *rest = frame.into_data().unwrap_or_default();
        }
    }

    pub fn finish(&mut self) {
        let source = std::mem::replace(&mut self.source, Source::Whole(Bytes::new()));
        if let Source::Events { mut body, .. } = source {
            let rest = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(tokio::time::timeout(LINGER, rest));
        }
    }
}

fn no_room(error: memory::Error) -> Error {
    unread(error.into())
}

fn unread(error: body::Error) -> Error {
    Error::Upstream(client::Error::Body(error).into())
}
