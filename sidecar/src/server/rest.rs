//! A REST connection's requests: authorizes and limits each, and hands it to the protocol's service,
//! within a session or with none.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method, Request, StatusCode, header, request::Parts};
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
    envelope::{Envelope, Params, takes_streams},
    reply::{self, Response},
    sessions::{self, Sessions},
};
use crate::{
    admission::{Admitted, Refusal},
    mcp::{Handler, Interest},
    state::Sidecar,
    telemetry::Subject,
};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

pub struct Rest {
    sidecar: Arc<Sidecar>,
    stateless: StreamableHttpService<Handler, NeverSessionManager>,
    in_session: StreamableHttpService<Handler, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
    sessions: Sessions<Interest>,
    cancellations: Cancellations,
}

/// What has been established, carried to the handler in the request's extensions.
#[derive(Clone)]
pub struct Passed {
    pub admitted: Admitted,
    /// Present in a session.
    pub interest: Option<Interest>,
    pub slot: Arc<Slot>,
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
    ) -> Result<Passed, Refusal> {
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
        Ok(Passed { admitted, interest, slot: Arc::new(slot) })
    }

    pub async fn forward(
        &self,
        passed: Passed,
        mut head: Parts,
        body: Bytes,
        envelope: &Envelope<'_>,
        params: &Params<'_>,
    ) -> Response {
        let opens_session = envelope.method == "initialize"
            && passed.admitted.offer.needs_sessions
            && takes_streams(&head.headers);
        // The service insists on both types, but answers curl and fetch() in plain JSON all the same.
        head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if opens_session || passed.interest.is_some() {
            return Box::pin(self.forward_in_session(passed, head, body)).await;
        }
        if let Some(id) = params.request_id.filter(|_| envelope.method == "notifications/cancelled") {
            self.cancellations.cancel(Scope::Caller(&passed.admitted), id.get());
        }
        let call =
            envelope.id.map(|id| self.cancellations.register(Scope::Caller(&passed.admitted), id.get()));
        head.extensions.insert(passed);
        let answer = std::pin::pin!(self.stateless.handle(Request::from_parts(head, Full::new(body))));
        let Some(call) = call else { return answer.await };
        tokio::select! {
            biased;
            response = answer => response,
            () = call.cancelled() => {
                reply::error(StatusCode::OK, envelope.id, ErrorData::new(ErrorCode(-32800), "cancelled", None))
            }
        }
    }

    async fn forward_in_session(&self, passed: Passed, mut head: Parts, body: Bytes) -> Response {
        let (method, session) = (head.method.clone(), head.headers.get(SESSION_ID).cloned());
        passed.interest.as_ref().inspect(|interest| interest.renew(&head.headers));
        head.extensions.insert(passed.clone());
        let response = self.in_session.handle(Request::from_parts(head, Full::new(body))).await;
        match (session, response.headers().get(SESSION_ID)) {
            (None, Some(id)) => {
                let evicted =
                    self.sessions.opened(id.clone(), passed.admitted.caller.clone(), Interest::default());
                if let Some(id) = evicted.as_ref().and_then(|(id, _)| id.to_str().ok()) {
                    self.manager.close_session(&id.into()).await.ok();
                }
            }
            (Some(id), _) if method == Method::DELETE && response.status().is_success() => {
                self.sessions.closed(&id)
            }
            _ => {}
        }
        match passed.interest.as_ref().filter(|_| method == Method::GET && response.status().is_success()) {
            Some(interest) => {
                reply::until(response, self.sidecar.draining.clone(), (interest.connect(), passed))
            }
            None => response,
        }
    }
}
