//! A REST connection's requests: authorizes and limits each, and hands it to the protocol's service,
//! within a session or with none.

use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, header, request::Parts};
use http_body_util::Full;
use outrigger_catalog::access::Kind;
use rmcp::{
    model::{ErrorCode, ErrorData},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService,
        session::{SessionManager, local::LocalSessionManager, never::NeverSessionManager},
    },
};

use super::{
    Slot,
    cancellations::{Cancellations, Scope},
    direct::Direct,
    envelope::{Envelope, Params, takes_streams},
    reply::{self, Response},
    sessions::{self, Sessions},
};
use crate::{
    admission::{Admitted, Refusal},
    mcp::{Asked, Handler, Interest},
    state::Sidecar,
    telemetry::Subject,
};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

pub struct Rest {
    sidecar: Arc<Sidecar>,
    direct: Direct,
    stateless: StreamableHttpService<Handler, NeverSessionManager>,
    in_session: StreamableHttpService<Handler, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
    sessions: Sessions<Interest>,
    cancellations: Cancellations,
}

impl Rest {
    pub fn new(sidecar: Arc<Sidecar>) -> Self {
        let handlers = || {
            let sidecar = sidecar.clone();
            move || Ok(Handler::new(sidecar.clone()))
        };
        // Any `Host` will do: `cors` is what stops a rebound DNS name.
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts().with_sse_retry(None);
        let config =
            config.with_max_request_body_bytes(super::front::MAX_BODY_BYTES).with_json_response(true);
        let manager = sessions::manager();
        Self {
            direct: Direct::new(|| Handler::new(sidecar.clone())),
            in_session: StreamableHttpService::new(handlers(), manager.clone(), config.clone()),
            stateless: StreamableHttpService::new(
                handlers(),
                Arc::default(),
                config.with_legacy_session_mode(false),
            ),
            manager,
            sessions: Sessions::default(),
            cancellations: Cancellations::default(),
            sidecar,
        }
    }

    /// Authorizes and limits what the body asks for.
    pub fn pass(
        &self,
        admitted: Admitted,
        head: &Parts,
        slot: Slot,
        subject: Option<Subject<'_>>,
    ) -> Result<Asked, Refusal> {
        let session = head.headers.get(SESSION_ID);
        let interest = session.map(|id| self.sessions.enter(id, &admitted.caller)).transpose()?;
        let found = match subject {
            Some(Subject { kind: Kind::Tool, name }) => admitted.tool(name).map(drop),
            Some(Subject { kind: Kind::Resource, name }) => admitted.resource(name).map(drop),
            Some(Subject { kind: Kind::Prompt, .. }) | None => Ok(()),
        };
        // What is unknown is an error of the protocol, whose form depends on its revision.
        found.or_else(|refusal| if refusal.class().1.is_success() { Ok(()) } else { Err(refusal) })?;
        if subject.is_some() {
            admitted.limit(&self.sidecar.limiter)?;
        }
        // The headers join it once they have been taken from the request.
        Ok(Asked { admitted, headers: HeaderMap::new(), interest, _slot: Some(Arc::new(slot)) })
    }

    pub async fn forward(
        &self,
        asked: Asked,
        head: Parts,
        body: Bytes,
        envelope: &Envelope<'_>,
        params: &Params<'_>,
    ) -> Response {
        let opens_session = envelope.method == "initialize"
            && asked.admitted.offer.needs_sessions
            && takes_streams(&head.headers);
        if opens_session || asked.interest.is_some() {
            return Box::pin(self.forward_in_session(asked, head, body)).await;
        }
        if let Some(id) = params.request_id.filter(|_| envelope.method == "notifications/cancelled") {
            self.cancellations.cancel(Scope::Caller(&asked.admitted), id.get());
        }
        let call =
            envelope.id.map(|id| self.cancellations.register(Scope::Caller(&asked.admitted), id.get()));
        let is_call = head.method == Method::POST && envelope.method == "tools/call";
        let answer = match is_call.then(|| self.direct.read(&head.headers, &body)).flatten() {
            Some(call) => self.direct.answer(call, Asked { headers: head.headers, ..asked }).boxed(),
            None => self.stateless.handle(for_service(asked, head, body)).boxed(),
        };
        let Some(call) = call else { return answer.await };
        tokio::select! {
            biased;
            response = answer => response,
            () = call.cancelled() => {
                reply::error(StatusCode::OK, envelope.id, ErrorData::new(ErrorCode(-32800), "cancelled", None))
            }
        }
    }

    async fn forward_in_session(&self, asked: Asked, head: Parts, body: Bytes) -> Response {
        let (method, session) = (head.method.clone(), head.headers.get(SESSION_ID).cloned());
        asked.interest.as_ref().inspect(|interest| interest.renew(&head.headers));
        let response = self.in_session.handle(for_service(asked.clone(), head, body)).await;
        match (session, response.headers().get(SESSION_ID)) {
            (None, Some(id)) => {
                let evicted =
                    self.sessions.opened(id.clone(), asked.admitted.caller.clone(), Interest::default());
                if let Some(id) = evicted.as_ref().and_then(|(id, _)| id.to_str().ok()) {
                    self.manager.close_session(&id.into()).await.ok();
                }
            }
            (Some(id), _) if method == Method::DELETE && response.status().is_success() => {
                self.sessions.closed(&id)
            }
            _ => {}
        }
        match asked.interest.as_ref().filter(|_| method == Method::GET && response.status().is_success()) {
            Some(interest) => {
                reply::until(response, self.sidecar.draining.clone(), (interest.connect(), asked))
            }
            None => response,
        }
    }
}

fn for_service(asked: Asked, mut head: Parts, body: Bytes) -> Request<Full<Bytes>> {
    // The service insists on both types, but answers curl and fetch() in plain JSON all the same.
    head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    head.extensions.insert(asked);
    Request::from_parts(head, Full::new(body))
}
