//! The session with the upstream on behalf of one client.
//!
//! The handshake happens on first use, and again whenever the upstream has lost the session, so clients do
//! not notice a restart or an upgrade of the upstream.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use http::{HeaderMap, HeaderValue, Method, StatusCode};
use outrigger_catalog::mcp::{Era, McpRequest, SESSION_ID, era};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::watch, time::timeout};

use super::{
    Endpoint, Error,
    endpoint::Messages,
    handshake::Handshake,
    responses::{Incoming, Responses},
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct UpstreamSession {
    /// The client's `initialize` parameters.
    pub hello: Value,
    /// The era to try first.
    prefers: Era,
    handshake: Mutex<Option<Arc<Handshake>>>,
    negotiating: tokio::sync::Mutex<()>,
    /// The subscriptions and the log level are restored after each new handshake.
    pub subscriptions: Option<watch::Receiver<BTreeSet<String>>>,
    pub log_level: Mutex<Option<&'static str>>,
}

impl UpstreamSession {
    pub fn new(hello: &Value, prefers: Era, subscriptions: watch::Receiver<BTreeSet<String>>) -> Self {
        Self { subscriptions: Some(subscriptions), ..Self::bare(hello, prefers, None) }
    }

    /// For an upstream that is known to be modern, and so needs no handshake.
    pub fn modern(endpoint: &Endpoint, hello: &Value) -> Self {
        let headers = HeaderMap::from_iter([(era::VERSION_HEADER, HeaderValue::from_static(era::MODERN))]);
        let handshake = Handshake::new(endpoint, Era::Modern, Value::Null, headers);
        Self::bare(hello, Era::Modern, Some(handshake.into()))
    }

    /// A session with no subscriptions to restore.
    pub fn bare(hello: &Value, prefers: Era, handshake: Option<Arc<Handshake>>) -> Self {
        let (hello, handshake) = (era::hello(hello), handshake.into());
        let (negotiating, subscriptions, log_level) = Default::default();
        Self { hello, prefers, handshake, negotiating, subscriptions, log_level }
    }

    pub fn uris(&self) -> BTreeSet<String> {
        self.subscriptions.as_ref().map(|uris| uris.borrow().clone()).unwrap_or_default()
    }

    pub fn last_handshake(&self) -> Option<Arc<Handshake>> {
        self.handshake.lock().clone()
    }

    /// Returns the current handshake, performing one if none is valid for this upstream.
    pub async fn handshake(&self, endpoint: &Endpoint) -> Result<Arc<Handshake>, Error> {
        let current = || self.last_handshake().filter(|it| it.carries_over_to(endpoint));
        if let Some(handshake) = current() {
            return Ok(handshake);
        }
        let _turn = self.negotiating.lock().await;
        let handshake = match current() {
            Some(handshake) => handshake,
            None => Arc::new(Box::pin(self.negotiate(endpoint)).await?),
        };
        Ok(self.handshake.lock().insert(handshake).clone())
    }

    /// Returns the handshake, after completing a legacy upstream's initialization.
    pub async fn ready(&self, endpoint: &Endpoint) -> Result<Arc<Handshake>, Error> {
        let handshake = self.handshake(endpoint).await?;
        if handshake.era == Era::Legacy {
            handshake.completed.get_or_try_init(|| Box::pin(self.complete(endpoint, &handshake))).await?;
        }
        Ok(handshake)
    }

    /// Sends `request`, and resends it after a new handshake if the upstream has lost the session.
    ///
    /// A call must never run twice, and a server may report a session error after it has run the call. So a
    /// request that is not a read is resent only if a harmless probe gets an identical rejection.
    pub async fn send(&self, endpoint: &Endpoint, request: &McpRequest) -> Result<Responses, Error> {
        let handshake = self.ready(endpoint).await?;
        let responses = self.open(endpoint, &handshake, request).await?;
        let Some(rejection) = responses.rejection() else { return Ok(responses) };
        let mut is_safe = request.is_read();
        // Some servers answer 404 for a list that they lack, which must not cost the client its session.
        if !is_safe || (request.is_list() && rejection.status == StatusCode::NOT_FOUND) {
            let harmless = if handshake.era == Era::Legacy { "ping" } else { "server/discover" };
            let probe =
                Box::pin(self.open(endpoint, &handshake, &McpRequest::new(harmless, json!({})))).await;
            let Some(again) = probe.ok().and_then(|probe| probe.rejection()) else { return Ok(responses) };
            is_safe |= again == rejection;
        }
        self.handshake.lock().take_if(|current| Arc::ptr_eq(current, &handshake));
        if !is_safe {
            return Err(Error::SessionLost(rejection.status));
        }
        Box::pin(async { self.open(endpoint, &self.ready(endpoint).await?, request).await }).await
    }

    async fn open(
        &self,
        endpoint: &Endpoint,
        handshake: &Arc<Handshake>,
        request: &McpRequest,
    ) -> Result<Responses, Error> {
        let message = era::outbound(request, handshake.era, &self.hello, *self.log_level.lock());
        let responses = Responses::open(endpoint, handshake.era, handshake.headers.clone(), request, message);
        Ok(responses.await?.under(handshake.clone()))
    }

    /// Opens a modern upstream's stream and consumes its acknowledgement. `None` if it has no such stream.
    pub async fn listen(&self, endpoint: &Endpoint, filter: Value) -> Result<Option<Responses>, Error> {
        let params = Value::from_iter([("notifications", filter)]);
        let mut responses = self.send(endpoint, &McpRequest::new("subscriptions/listen", params)).await?;
        Ok(matches!(responses.next().await?, Incoming::Notification(_)).then_some(responses))
    }

    /// Opens a legacy upstream's standalone GET stream, if it has one.
    pub async fn stream(
        &self,
        endpoint: &Endpoint,
        handshake: &Arc<Handshake>,
    ) -> Result<Option<Messages>, Error> {
        let response = match endpoint.send(Method::GET, handshake.headers.clone(), None, true).await {
            Err(Error::Status(StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED)) => {
                return Ok(None);
            }
            response => response?,
        };
        let status = response.status();
        if status.is_success() {
            return Ok(Some(endpoint.messages(response).await?).filter(Messages::is_stream));
        }
        // A 404 means a lost session or no GET route. A ping tells which, and renews a lost session.
        self.send(endpoint, &McpRequest::new("ping", json!({}))).await?.answer().await?;
        let was_forgotten = self.last_handshake().is_none_or(|now| !Arc::ptr_eq(&now, handshake));
        if was_forgotten { Err(Error::Status(status)) } else { Ok(None) }
    }

    pub async fn close(&self) {
        if let Some(end) = self.last_handshake().and_then(|handshake| handshake.end()) {
            end.await;
        }
    }

    async fn negotiate(&self, endpoint: &Endpoint) -> Result<Handshake, Error> {
        let first = match self.prefers {
            Era::Legacy => self.propose(endpoint, Era::Legacy).await,
            // Some legacy servers never answer a method that they do not know.
            Era::Modern => timeout(PROBE_TIMEOUT, self.propose(endpoint, Era::Modern))
                .await
                .unwrap_or(Err(Error::Unanswered)),
        };
        match (first, self.prefers) {
            // A transient failure says nothing about the upstream's era, so do not try the other era.
            (Err(error @ (Error::Upstream(_) | Error::Busy(..))), _) => Err(error),
            (Err(Error::Status(status)), _) if matches!(status.as_u16(), 429 | 502..=504) => {
                Err(Error::Status(status))
            }
            (Err(first), Era::Legacy) => self.propose(endpoint, Era::Modern).await.map_err(|_| first),
            (Err(_), Era::Modern) => self.propose(endpoint, Era::Legacy).await,
            (agreed, _) => agreed,
        }
    }

    async fn propose(&self, endpoint: &Endpoint, era: Era) -> Result<Handshake, Error> {
        let mut headers = HeaderMap::new();
        let (method, params) = match era {
            Era::Legacy => ("initialize", self.hello.clone()),
            Era::Modern => {
                headers.insert(era::VERSION_HEADER, HeaderValue::from_static(era::MODERN));
                ("server/discover", json!({}))
            }
        };
        let request = McpRequest::new(method, params);
        let message = era::outbound(&request, era, &self.hello, None);
        let mut responses = Responses::open(endpoint, era, headers.clone(), &request, message).await?;
        let description = responses.result(method).await?;
        let versions = description["supportedVersions"].as_array();
        if era == Era::Legacy {
            let version = description["protocolVersion"].as_str().and_then(|it| it.parse().ok());
            headers.insert(era::VERSION_HEADER, version.ok_or(Error::Garbled("it names no revision"))?);
            headers.extend(responses.session.take().map(|id| (SESSION_ID, id)));
        } else if !versions.is_some_and(|it| it.contains(&era::MODERN.into())) {
            return Err(Error::Garbled("it speaks no revision that is known here"));
        }
        Ok(Handshake::new(endpoint, era, description, headers))
    }

    async fn complete(&self, endpoint: &Endpoint, handshake: &Arc<Handshake>) -> Result<(), Error> {
        handshake.tell(endpoint, json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;
        let level =
            self.log_level.lock().map(|level| McpRequest::new("logging/setLevel", json!({"level": level})));
        let uris =
            self.uris().into_iter().map(|uri| McpRequest::new("resources/subscribe", json!({"uri": uri})));
        for request in Vec::from_iter(uris.chain(level)) {
            self.open(endpoint, handshake, &request).await?.answer().await?;
        }
        Ok(())
    }
}
