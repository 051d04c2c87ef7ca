//! The conversation with the upstream on behalf of one client.
//!
//! A channel agrees on an era when it is first used, and again whenever the upstream has forgotten it,
//! so a restart or an upgrade of the upstream goes unnoticed.

use std::{
    collections::BTreeSet,
    sync::{Arc, Weak},
    time::Duration,
};

use http::{HeaderMap, HeaderValue, Method, StatusCode};
use outrigger_catalog::relay::{
    Request,
    era::{self, Era},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::{OnceCell, watch},
    time::timeout,
};
use url::Url;

use super::{
    Error, SESSION_ID,
    line::{Line, Messages},
    reply::Reply,
};
use crate::upstream::Upstream;

/// For a message that nobody waits for.
pub const PARTING_TIMEOUT: Duration = Duration::from_secs(5);

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Channel {
    /// What its client said in `initialize`.
    pub hello: Value,
    /// The era to try first.
    prefers: Era,
    agreement: Mutex<Option<Arc<Agreement>>>,
    agreeing: tokio::sync::Mutex<()>,
    pub wishes: watch::Sender<Wishes>,
}

/// What a legacy client has asked to be told, which a new agreement must take over.
#[derive(Clone, Default)]
pub struct Wishes {
    pub uris: BTreeSet<String>,
    pub log_level: Option<String>,
}

pub struct Agreement {
    pub era: Era,
    /// The result of `initialize` or of `server/discover`.
    pub description: Value,
    /// The protocol's version, and the upstream's session if it gave one.
    pub headers: HeaderMap,
    url: Url,
    settled: OnceCell<()>,
    /// Where to end the session. It is weak, so that a credential that was replaced is never sent.
    parting: Mutex<(Weak<Upstream>, HeaderMap)>,
}

impl Channel {
    pub fn new(hello: &Value, prefers: Era, agreement: Option<Arc<Agreement>>) -> Self {
        let (agreeing, wishes) = Default::default();
        Self { hello: era::hello(hello), prefers, agreement: agreement.into(), agreeing, wishes }
    }

    pub fn agreement(&self) -> Option<Arc<Agreement>> {
        self.agreement.lock().clone()
    }

    /// The agreement, made if there is none with this upstream.
    pub async fn agree(&self, line: &Line) -> Result<Arc<Agreement>, Error> {
        let current = || self.agreement().filter(|it| it.url == line.upstream.settings.url);
        if let Some(agreement) = current() {
            agreement.parting.lock().0 = Arc::downgrade(&line.upstream);
            return Ok(agreement);
        }
        let _turn = self.agreeing.lock().await;
        let agreement = match current() {
            Some(agreement) => agreement,
            None => Arc::new(Box::pin(self.negotiate(line)).await?),
        };
        Ok(self.agreement.lock().insert(agreement).clone())
    }

    /// The agreement, once the upstream is ready for requests under it.
    pub async fn ready(&self, line: &Line) -> Result<Arc<Agreement>, Error> {
        let agreement = self.agree(line).await?;
        if agreement.era == Era::Legacy {
            agreement.settled.get_or_try_init(|| Box::pin(self.settle(line, &agreement))).await?;
        }
        Ok(agreement)
    }

    fn forget(&self, lost: &Arc<Agreement>) {
        self.agreement.lock().take_if(|agreement| Arc::ptr_eq(agreement, lost));
    }

    /// Sends `request`. It goes a second time only if the upstream turned it away for want of a session.
    pub async fn send(&self, line: &Line, request: &Request) -> Result<Reply, Error> {
        let mut may_agree_anew = true;
        loop {
            let agreement = self.ready(line).await?;
            let level = self.wishes.borrow().log_level.clone();
            let message = era::outbound(request, agreement.era, &self.hello, level.as_deref());
            let reply = Reply::open(line, agreement.era, agreement.headers.clone(), request, message).await?;
            if !reply.is_forgotten() || !std::mem::take(&mut may_agree_anew) {
                return Ok(reply.under(agreement));
            }
            self.forget(&agreement);
        }
    }

    /// Opens a legacy upstream's stream for what belongs to no request, if it has one.
    pub async fn stream(&self, line: &Line, agreement: &Arc<Agreement>) -> Result<Option<Messages>, Error> {
        let response = match line.send(Method::GET, agreement.headers.clone(), None, true).await {
            Err(Error::Status(StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED)) => {
                return Ok(None);
            }
            response => response?,
        };
        let status = response.status();
        if status.is_success() {
            return Ok(Some(line.messages(response).await?).filter(Messages::is_stream));
        }
        // A server with no route for GET answers 404 too. A ping finds out, and agrees anew if need be.
        self.send(line, &Request::new("ping", json!({}))).await?.answer().await?;
        let was_forgotten = self.agreement().is_none_or(|now| !Arc::ptr_eq(&now, agreement));
        if was_forgotten { Err(Error::Status(status)) } else { Ok(None) }
    }

    async fn negotiate(&self, line: &Line) -> Result<Agreement, Error> {
        let first = match self.prefers {
            Era::Legacy => self.propose(line, Era::Legacy).await,
            // Some legacy servers never answer a method that they do not know.
            Era::Modern => timeout(PROBE_TIMEOUT, self.propose(line, Era::Modern))
                .await
                .unwrap_or(Err(Error::Unanswered)),
        };
        match (first, self.prefers) {
            // A failure that says nothing of the upstream's era must not settle it.
            (Err(error @ (Error::Upstream(_) | Error::Busy(..))), _) => Err(error),
            (Err(Error::Status(status)), _) if matches!(status.as_u16(), 429 | 502..=504) => {
                Err(Error::Status(status))
            }
            (Err(first), Era::Legacy) => self.propose(line, Era::Modern).await.map_err(|_| first),
            (Err(_), Era::Modern) => self.propose(line, Era::Legacy).await,
            (agreed, _) => agreed,
        }
    }

    async fn propose(&self, line: &Line, era: Era) -> Result<Agreement, Error> {
        let mut headers = HeaderMap::new();
        let (method, params) = match era {
            Era::Legacy => ("initialize", self.hello.clone()),
            Era::Modern => {
                headers.insert(era::VERSION_HEADER, HeaderValue::from_static(era::MODERN));
                ("server/discover", json!({}))
            }
        };
        let request = Request::new(method, params);
        let message = era::outbound(&request, era, &self.hello, None);
        let mut reply = Reply::open(line, era, headers.clone(), &request, message).await?;
        let description = reply.result(method).await?;
        if era == Era::Legacy {
            let version = description["protocolVersion"].as_str().and_then(|it| it.parse().ok());
            headers.insert(era::VERSION_HEADER, version.ok_or(Error::Garbled("it names no revision"))?);
            headers.extend(reply.session.take().map(|id| (SESSION_ID, id)));
        } else if !description["supportedVersions"]
            .as_array()
            .is_some_and(|it| it.contains(&era::MODERN.into()))
        {
            return Err(Error::Garbled("it speaks no revision that is known here"));
        }
        let parting = Mutex::new((Arc::downgrade(&line.upstream), line.headers.clone()));
        let url = line.upstream.settings.url.clone();
        Ok(Agreement { era, description, headers, url, settled: OnceCell::new(), parting })
    }

    async fn settle(&self, line: &Line, agreement: &Agreement) -> Result<(), Error> {
        agreement.tell(line, json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;
        let Wishes { uris, log_level } = self.wishes.borrow().clone();
        let level = log_level.map(|level| Request::new("logging/setLevel", json!({"level": level})));
        let uris = uris.iter().map(|uri| Request::new("resources/subscribe", json!({"uri": uri})));
        for request in Vec::from_iter(uris.chain(level)) {
            let (headers, message) = (agreement.headers.clone(), request.as_value().clone());
            Reply::open(line, Era::Legacy, headers, &request, message).await?.answer().await?;
        }
        Ok(())
    }
}

impl Agreement {
    pub fn has_session(&self) -> bool {
        self.headers.contains_key(SESSION_ID)
    }

    /// Sends a notification, or an answer to something that the upstream asked.
    pub async fn tell(&self, line: &Line, message: Value) -> Result<(), Error> {
        line.send(Method::POST, self.headers.clone(), Some(message), false).await.map(drop)
    }

    /// The request that ends the upstream's session, if there is one that was not ended before.
    pub fn end(&self) -> Option<impl Future<Output = ()> + use<>> {
        let (upstream, headers) = self.has_session().then(|| std::mem::take(&mut *self.parting.lock()))?;
        let (line, own) =
            (Line { upstream: upstream.upgrade()?, headers, max_bytes: 0 }, self.headers.clone());
        Some(async move {
            timeout(PARTING_TIMEOUT, line.send(Method::DELETE, own, None, false)).await.ok();
        })
    }
}

impl Drop for Agreement {
    fn drop(&mut self) {
        if let (Some(end), Ok(runtime)) = (self.end(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(end);
        }
    }
}
