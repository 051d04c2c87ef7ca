//! The MCP port's requests: routes each one, admits it or refuses it, and hands it to the protocol.

use std::{net::IpAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, header, request::Parts};
use http_body_util::Full;
use hyper::body::Incoming;
use outrigger_catalog::access::Kind;
use rmcp::{
    model::{ErrorCode, ErrorData},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService,
        session::{SessionManager, local::LocalSessionManager, never::NeverSessionManager},
    },
};
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    cancellations::{Cancellations, Scope},
    cors,
    discovery::{self, Route},
    envelope::{Envelope, Params, takes_streams},
    reply::{self, Response},
    sessions::{self, Sessions},
};
use crate::{
    admission::{Admitted, Refusal, Visit},
    body,
    mcp::{Handler, Interest},
    relay::Relay,
    state::Sidecar,
    telemetry::{REQUEST_ID, Subject},
};

const MAX_BODY_BYTES: usize = 4 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_CALLS: usize = 2048;
const MAX_STREAMS: usize = 1024;

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

pub struct Front {
    sidecar: Arc<Sidecar>,
    stateless: StreamableHttpService<Handler, NeverSessionManager>,
    in_session: StreamableHttpService<Handler, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
    sessions: Sessions<Interest>,
    relay: Arc<Relay>,
    cancellations: Cancellations,
    calls: Arc<Semaphore>,
    streams: Arc<Semaphore>,
}

/// What the front established, carried to the handler in the request's extensions.
#[derive(Clone)]
pub struct Passed {
    pub admitted: Admitted,
    /// Present in a session.
    pub interest: Option<Interest>,
    _slot: Arc<OwnedSemaphorePermit>,
}

/// A refusal, with as much of the request as was read.
struct Refused<'a> {
    refusal: Refusal,
    id: Option<&'a RawValue>,
    subject: Option<Subject<'a>>,
}

impl From<Refusal> for Refused<'_> {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, id: None, subject: None }
    }
}

impl Front {
    pub fn new(sidecar: Arc<Sidecar>) -> Self {
        let handlers = || {
            let sidecar = sidecar.clone();
            move || Ok(Handler::new(sidecar.clone()))
        };
        // Any `Host` will do: `cors` is what stops a rebound DNS name.
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts().with_sse_retry(None);
        let config = config.with_max_request_body_bytes(MAX_BODY_BYTES).with_json_response(true);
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
            relay: Relay::new(sidecar.clone()),
            cancellations: Cancellations::default(),
            calls: Arc::new(Semaphore::new(MAX_CALLS)),
            streams: Arc::new(Semaphore::new(MAX_STREAMS)),
            sidecar,
        }
    }

    pub async fn handle(&self, request: Request<Incoming>, address: IpAddr) -> Response {
        let (head, body) = request.into_parts();
        let mut visit = Visit::new(self.sidecar.state(), &head.headers, Some(address));
        let origin = cors::allowed_origin(&visit.state, &head.headers);
        let mut response = match origin.clone().and_then(|_| discovery::route(&visit.state, head.uri.path()))
        {
            Err(refusal) => self.refuse(&visit, &head, refusal.into()),
            Ok(_) if head.method == Method::OPTIONS => cors::preflight(&head.headers),
            Ok(Route::Metadata(path)) => {
                reply::json(StatusCode::OK, &discovery::metadata(&visit.state, &head.headers, path))
            }
            Ok(Route::Mcp) => self.serve(&mut visit, head, body).await,
        };
        response.headers_mut().insert(REQUEST_ID, visit.request_id);
        if let Ok(Some(origin)) = origin {
            cors::allow(origin, response.headers_mut());
        }
        response
    }

    async fn serve(&self, visit: &mut Visit, head: Parts, incoming: Incoming) -> Response {
        let admitted = visit.admit(&head.headers).await;
        // A stranger's small body is read too, so that the refusal can name what was asked for.
        let body = match admitted {
            Ok(_) => read_body(incoming, &head.headers, MAX_BODY_BYTES, BODY_TIMEOUT).await,
            Err(_) => read_body(incoming, &head.headers, 16 << 10, Duration::from_millis(200)).await,
        };
        let envelope = match &body {
            Ok(body) if head.method == Method::POST => Envelope::parse(body),
            Ok(_) => Ok(Envelope::default()),
            Err(refusal) => Err(refusal.clone()),
        };
        let id = envelope.as_ref().ok().and_then(|envelope| envelope.id);
        let catalog = visit.state.offer.as_ref().map(|offer| &*offer.catalog);
        let message = envelope.and_then(|envelope| Ok((envelope.params()?.behind_search(catalog), envelope)));
        let subject = message.as_ref().ok().and_then(|(params, envelope)| envelope.subject(params));
        if let (Ok(admitted), Ok((_, envelope)), Ok(body)) = (&admitted, &message, &body)
            && admitted.offer.catalog.is_relayed()
        {
            let relayed =
                async { self.relay.serve(admitted.clone(), &head, body, self.slot(&head, envelope)?).await };
            let relayed = Box::pin(relayed).await;
            return relayed
                .unwrap_or_else(|refusal| self.refuse(visit, &head, Refused { refusal, id, subject }));
        }
        let passed = admitted.and_then(|admitted| {
            let (params, envelope) = message.as_ref().map_err(Clone::clone)?;
            Ok((self.pass(admitted, &head, envelope, subject)?, params, envelope))
        });
        match passed {
            Ok((passed, params, envelope)) => {
                self.forward(passed, head, body.clone().unwrap_or_default(), envelope, params).await
            }
            Err(refusal) => self.refuse(visit, &head, Refused { refusal, id, subject }),
        }
    }

    /// Authorizes and limits what the body asks for.
    fn pass(
        &self,
        admitted: Admitted,
        head: &Parts,
        envelope: &Envelope<'_>,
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
        let slot = self.slot(head, envelope)?;
        if subject.is_some() {
            admitted.limit(&self.sidecar.limiter)?;
        }
        Ok(Passed { admitted, interest, _slot: Arc::new(slot) })
    }

    fn slot(&self, head: &Parts, envelope: &Envelope<'_>) -> Result<OwnedSemaphorePermit, Refusal> {
        let is_stream = head.method == Method::GET || envelope.method == "subscriptions/listen";
        let (slots, what) =
            if is_stream { (&self.streams, "open streams") } else { (&self.calls, "calls in flight") };
        slots.clone().try_acquire_owned().map_err(|_| Refusal::Overloaded(what))
    }

    async fn forward(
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
        let answer = self.stateless.handle(Request::from_parts(head, Full::new(body)));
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

    fn refuse(&self, visit: &Visit, head: &Parts, Refused { refusal, id, subject }: Refused<'_>) -> Response {
        self.sidecar.telemetry.refused(visit, subject, &refusal);
        let (_, status, _) = refusal.class();
        let mut response = reply::error(status, id, refusal.to_error());
        let headers = response.headers_mut();
        headers.extend(refusal.retry_after_seconds().map(|seconds| (header::RETRY_AFTER, seconds.into())));
        if status == StatusCode::UNAUTHORIZED {
            let challenge =
                discovery::challenge(&visit.state, &head.headers, head.uri.path().trim_end_matches('/'));
            headers.extend(challenge.map(|challenge| (header::WWW_AUTHENTICATE, challenge)));
        }
        response
    }
}

async fn read_body(
    body: Incoming,
    headers: &HeaderMap,
    limit: usize,
    time: Duration,
) -> Result<Bytes, Refusal> {
    let read = tokio::time::timeout(time, body::read(body, headers, limit)).await;
    read.map_err(|_| Refusal::TooSlow)?.map_err(|error| match error {
        body::Error::TooLarge(_) => Refusal::TooLarge(error.to_string()),
        body::Error::OverBudget => Refusal::Overloaded("large bodies in memory"),
        body::Error::Broken(_) | body::Error::Encoding(_) => Refusal::Invalid(error.to_string()),
    })
}
