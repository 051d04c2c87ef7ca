//! Turns an exchange into an HTTP response. A lone answer is plain JSON. The response becomes an SSE stream
//! only when an event precedes the answer, so until then a refusal can still set the HTTP status.

use std::{pin::Pin, time::Duration};

use bytes::Bytes;
use futures::{
    StreamExt,
    future::{BoxFuture, MaybeDone, maybe_done},
    stream,
};
use http::StatusCode;
use http_body::Frame;
use serde_json::Value;
use tokio::{sync::mpsc, time::timeout};

use super::response::{self, Response};
use crate::protocol::{Answer, Event, ExchangeResult};

/// Shorter than the idle timeout of common proxies.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// An exchange in progress. It is dropped, and so cancelled, when its client disconnects.
pub struct Running {
    events: mpsc::Receiver<Event>,
    /// Keeps the channel open, which avoids a needless wakeup when the work ends.
    _sender: mpsc::Sender<Event>,
    work: MaybeDone<BoxFuture<'static, ExchangeResult>>,
}

pub enum Part {
    Event(Event),
    End(ExchangeResult),
}

impl Running {
    pub fn new(start: impl FnOnce(mpsc::Sender<Event>) -> BoxFuture<'static, ExchangeResult>) -> Self {
        let (sender, events) = mpsc::channel(1);
        Self { events, work: maybe_done(start(sender.clone())), _sender: sender }
    }

    pub async fn next(&mut self) -> Part {
        tokio::select! {
            biased;
            () = &mut self.work => {}
            Some(event) = self.events.recv() => return Part::Event(event),
        }
        match self.events.try_recv() {
            Ok(event) => Part::Event(event),
            Err(_) => Part::End(Pin::new(&mut self.work).take_output().unwrap_or(Ok(None))),
        }
    }

    /// Converts the exchange to an SSE stream, which starts with `first` and ends with the answer to `id`.
    pub fn into_stream(self, first: Event, id: Option<Value>) -> Response {
        let rest = stream::unfold(Some((self, id)), |state| async move {
            let (mut running, id) = state?;
            match timeout(KEEP_ALIVE, running.next()).await.unwrap_or(Part::Event(Event::Begin)) {
                Part::Event(event) => Some((event, Some((running, id)))),
                Part::End(Ok(answer)) => Some((Event::Message(answer?.json), None)),
                Part::End(Err(refusal)) => {
                    Some((Event::Message(Answer::refusal(&refusal, Some(&id?)).json), None))
                }
            }
        });
        let pieces = stream::iter([first]).chain(rest).flat_map(|event| {
            stream::iter(match event {
                Event::Begin => vec![Bytes::from_static(b":\n\n")],
                Event::Message(json) => vec!["event: message\ndata: ".into(), json, "\n\n".into()],
            })
        });
        response::event_stream(pieces.map(|bytes| Ok(Frame::data(bytes))).boxed())
    }
}

pub fn plain(answer: Option<Answer>) -> Response {
    match answer {
        Some(answer) => response::with_body(answer.status, "application/json", answer.json),
        None => response::empty(StatusCode::ACCEPTED),
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_quiet_stream_has_a_comment_every_15_seconds_and_loses_no_last_event() {
        let running = Running::new(|events| {
            Box::pin(async move {
                tokio::time::sleep(Duration::from_secs(40)).await;
                events.send(Event::Message("{}".into())).await.unwrap();
                Ok(None)
            })
        });
        let body = running.into_stream(Event::Begin, None).into_body().collect().await.unwrap().to_bytes();
        assert_eq!(body, ":\n\n:\n\n:\n\nevent: message\ndata: {}\n\n");
    }
}
