//! Handles one message from a client, and everything that is sent back in response.

use std::{future::pending, pin::pin, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use outrigger_catalog::mcp::{self, Era, McpRequest, code};
use rmcp::model::{ErrorCode, ErrorData};
use serde_json::Value;
use tokio::sync::{Notify, SetOnce, mpsc, oneshot};

use super::{
    Answer, Server, Session,
    cancellations::Scope,
    detach::{Attachment, Detachable},
    listener,
    session::Asker,
    session_id::unguessable,
};
use crate::{
    backend::{Context, Output, Peer},
    memory::Reservation,
    pipeline::{self, Admitted, Refusal, Transport},
};

/// The id prefix of questions that the sidecar itself asks.
const OWN_QUESTION: &str = "outrigger-";

/// An event sent to the client ahead of its answer.
pub enum Event {
    /// Starts the response stream before there is any message to send.
    Begin,
    Message(Bytes),
}

/// The answer, or `None` for a message or stream that has none. A refusal has already been recorded.
pub type ExchangeResult = Result<Option<Answer>, Refusal>;

pub struct Exchange {
    pub(super) server: Arc<Server>,
    pub(super) admitted: Admitted,
    pub(super) era: Era,
    pub(super) session: Option<Arc<Session>>,
    /// `None` if the client does not accept event streams.
    events: Option<mpsc::Sender<Event>>,
    has_begun: Notify,
    attachment: Arc<Attachment>,
    /// The request's id, for an early answer.
    id: Value,
}

impl Exchange {
    pub fn new(
        server: Arc<Server>,
        admitted: Admitted,
        era: Era,
        session: Option<Arc<Session>>,
        events: Option<mpsc::Sender<Event>>,
    ) -> Self {
        Self {
            server,
            admitted,
            era,
            session,
            events,
            has_begun: Notify::new(),
            attachment: Arc::default(),
            id: Value::Null,
        }
    }

    /// `held` is dropped when the call has ended, which may be after its answer.
    pub fn answer(mut self, request: McpRequest, held: impl Send + 'static) -> Detachable {
        self.id = request.id().cloned().unwrap_or_default();
        let (attachment, server) = (self.attachment.clone(), self.server.clone());
        Detachable::new(
            Box::pin(async move { (self.serve(request).await, drop(held)).0 }),
            attachment,
            server,
        )
    }

    async fn serve(mut self, mut request: McpRequest) -> ExchangeResult {
        let is_handshake = request.method() == "initialize" && self.era == Era::Legacy;
        if is_handshake {
            let Admitted { inbound, service, .. } = &self.admitted;
            let is_kept = service.needs_sessions || inbound.transport == Transport::Stdio;
            self.session = is_kept.then(|| Session::new(&self.admitted, request.params().clone()));
        }
        let handled = match request.method() {
            _ if !request.wants_answer() => Box::pin(self.handle_one_way(&mut request)).await.map(|()| None),
            method if !self.era.has_method(method) => Err(Refusal::UnknownMethod(method.into())),
            "subscriptions/listen" => Ok(Some(Box::pin(listener::listen(&self, &request)).await)),
            _ => self.run(&mut request).await.map(Some),
        };
        let output = match handled.inspect_err(|it| self.admitted.inbound.record_refusal(Some(&request), it))
        {
            Ok(Some(output)) => output,
            // An unknown method or name is a JSON-RPC error, whose form depends on the era.
            Err(refusal) if refusal.class().1.is_success() => Output::Error(refusal.to_error()),
            Err(refusal) => return Err(refusal),
            Ok(None) => return Ok(None),
        };
        let is_result = matches!(&output, Output::Result(_))
            || matches!(&output, Output::Relayed(it) if it["result"].is_object());
        let opened = self.session.take().filter(|_| is_handshake && is_result);
        if let Some(session) = &opened {
            let lists = self.admitted.list_versions().await;
            *session.known_lists.lock() = Some(lists);
        }
        Ok(request.wants_answer().then(|| Answer {
            session: opened,
            ..Answer::new(output, &request, self.era, self.reservation())
        }))
    }

    /// Serves the session's standalone stream.
    pub async fn stream(self) -> ExchangeResult {
        listener::stream_session(&self).await;
        Ok(None)
    }

    /// Runs the pipeline. Cancellation drops its future, which closes the upstream request, unless
    /// the call has detached itself.
    async fn run(&self, request: &mut McpRequest) -> Result<Output, Refusal> {
        let call = self.server.cancellations.register(self.scope(), &self.id);
        let closed = async {
            match &self.session {
                Some(session) => session.closed.cancelled().await,
                None => pending().await,
            }
        };
        let cancelled =
            || Ok(Output::Error(ErrorData::new(ErrorCode(code::CANCELLED as i32), "cancelled", None)));
        let mut running = pin!(pipeline::run(&self.admitted, request, self.context()));
        let stopped = tokio::select! {
            biased;
            output = &mut running => return output,
            () = call.cancelled() => cancelled(),
            () = closed => cancelled(),
            () = self.attachment.departed() => cancelled(),
            refusal = self.revoked() => Err(refusal),
        };
        if !self.attachment.is_detached() {
            return stopped;
        }
        // The client may use the id again.
        drop(call);
        self.attachment.answer_early(stopped.map(|output| Some(self.early_answer(output))));
        running.await
    }

    fn early_answer(&self, output: Output) -> Answer {
        let request = McpRequest::new("tools/call", Value::Null).with_id(self.id.clone());
        Answer::new(output, &request, self.era, self.reservation())
    }

    /// Handles a notification, or the answer to a question.
    async fn handle_one_way(&self, message: &mut McpRequest) -> Result<(), Refusal> {
        if message.method() == "notifications/cancelled" {
            self.server.cancellations.cancel(self.scope(), &message.params()["requestId"]);
            return Ok(());
        }
        if message.method().is_empty() {
            let asker = self.session.as_ref().map_or(Asker::Nobody, |it| it.take_answer(message.as_value()));
            let is_ours = message.id().and_then(Value::as_str).is_some_and(|id| id.starts_with(OWN_QUESTION));
            match asker {
                Asker::Upstream => {}
                Asker::Nobody if is_ours => return Err(Refusal::NoSuchQuestion),
                Asker::Nobody | Asker::Sidecar => return Ok(()),
            }
        }
        pipeline::run(&self.admitted, message, self.context()).await.map(drop)
    }

    /// Resolves when a reload revokes the caller's access. Only streams are checked, as they can last long.
    async fn revoked(&self) -> Refusal {
        self.has_begun.notified().await;
        let mut snapshots = self.server.registry.subscribe();
        loop {
            let inbound = &self.admitted.inbound;
            let is_newest =
                Arc::ptr_eq(snapshots.borrow_and_update().pipeline(&inbound.pipeline.id), &inbound.pipeline);
            if !is_newest && let Err(refusal) = Box::pin(self.server.readmit(inbound)).await {
                return refusal;
            }
            snapshots.changed().await.ok();
        }
    }

    fn context(&self) -> Context<'_> {
        self.admitted.context(self.era, self.session.as_ref().map(|session| &session.state), self)
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        self.session.as_ref().map_or(Scope::Caller(&self.admitted), |session| Scope::Session(&session.id))
    }

    fn reservation(&self) -> Reservation {
        Reservation::of_caller(self.admitted.caller.id())
    }

    /// The channel holds one event, so a slow client applies backpressure and costs little memory.
    async fn emit(&self, event: Event) -> bool {
        let Some(events) = self.events.as_ref().filter(|_| !self.attachment.departure.initialized()) else {
            return false;
        };
        self.has_begun.notify_one();
        events.send(event).await.is_ok()
    }

    /// Returns false if the message was dropped, for want of memory or of a stream.
    pub(super) async fn send(&self, mut message: Value) -> bool {
        message["jsonrpc"] = "2.0".into();
        let json = self.reservation().hold(serde_json::to_vec(&message).unwrap_or_default());
        drop(message);
        let Ok(json) = json else { return false };
        self.emit(Event::Message(json)).await
    }
}

#[async_trait]
impl Peer for Exchange {
    async fn notify(&self, notification: Value) {
        if listener::may_hear(&self.admitted, &notification).await {
            self.send(notification).await;
        }
    }

    async fn deliver(&self, notification: Value) -> bool {
        self.send(notification).await
    }

    async fn begin(&self) {
        self.emit(Event::Begin).await;
    }

    fn can_be_asked(&self) -> bool {
        self.session.is_some() && self.events.is_some()
    }

    async fn ask(&self, mut question: Value) -> Option<Value> {
        let (waiter, answer) = oneshot::channel();
        question["id"] = format!("{OWN_QUESTION}{}", unguessable()).into();
        self.session.as_ref()?.expect_answer(&question["id"], Some(waiter));
        self.send(question).await;
        tokio::select! {
            answer = answer => mcp::remove(&mut answer.ok()?, "result"),
            _ = self.attachment.departure.wait() => None,
        }
    }

    async fn forward(&self, question: Value) {
        self.session.as_ref().inspect(|session| session.expect_answer(&question["id"], None));
        self.send(question).await;
    }

    fn detach(&self) {
        self.attachment.detach();
    }

    fn answer_early(&self, output: Output) {
        self.attachment.answer_early(Ok(Some(self.early_answer(output))));
    }

    fn departure(&self) -> Option<&SetOnce<()>> {
        Some(&self.attachment.departure)
    }
}
