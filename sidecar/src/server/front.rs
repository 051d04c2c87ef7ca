//! The MCP port's requests: routes each one, says who sent it and reads it, or refuses it.

use std::{net::IpAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, Method, Request, StatusCode, header, request::Parts};
use hyper::body::Incoming;
use serde_json::value::RawValue;

use super::{
    cors,
    discovery::{self, Route},
    envelope::Envelope,
    reply::{self, Response},
    rest::Rest,
    slots::{self, Slots},
};
use crate::{
    admission::{Refusal, Visit},
    body,
    relay::Relay,
    state::Sidecar,
    telemetry::{REQUEST_ID, Subject},
};

pub const MAX_BODY_BYTES: usize = 4 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// A stranger's body is read only so that the refusal can name what was asked for.
const STRANGER_BODY_BYTES: usize = 16 << 10;
const STRANGER_BODY_TIMEOUT: Duration = Duration::from_millis(200);

pub struct Front {
    sidecar: Arc<Sidecar>,
    slots: Slots,
    rest: Rest,
    relay: Arc<Relay>,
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
        Self {
            slots: Slots::new(),
            rest: Rest::new(sidecar.clone()),
            relay: Relay::new(sidecar.clone()),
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
            Ok(Route::Mcp) => slots::count(self.serve(&mut visit, head, body).await),
        };
        response.headers_mut().insert(REQUEST_ID, visit.request_id);
        if let Ok(Some(origin)) = origin {
            cors::allow(origin, response.headers_mut());
        }
        response
    }

    async fn serve(&self, visit: &mut Visit, head: Parts, incoming: Incoming) -> Response {
        let admitted = visit.admit(&head.headers).await;
        let (limit, time) = match admitted {
            Ok(_) => (MAX_BODY_BYTES, BODY_TIMEOUT),
            Err(_) => (STRANGER_BODY_BYTES, STRANGER_BODY_TIMEOUT),
        };
        let body = read_body(incoming, &head.headers, limit, time).await;
        let envelope = match &body {
            Ok(body) if head.method == Method::POST => Envelope::parse(body),
            Ok(_) => Ok(Envelope::default()),
            Err(refusal) => Err(refusal.clone()),
        };
        let id = envelope.as_ref().ok().and_then(|envelope| envelope.id);
        let catalog = visit.state.offer.as_ref().map(|offer| &*offer.catalog);
        let message = envelope.and_then(|envelope| Ok((envelope.params()?.behind_search(catalog), envelope)));
        let subject = message.as_ref().ok().and_then(|(params, envelope)| envelope.subject(params));
        let refuse = |head: &Parts, refusal| self.refuse(visit, head, Refused { refusal, id, subject });

        let read = admitted.and_then(|admitted| {
            let (params, envelope) = message.as_ref().map_err(Clone::clone)?;
            Ok((admitted, body.clone()?, envelope, params, self.slots.take(&head.method, envelope)?))
        });
        match read {
            Err(refusal) => refuse(&head, refusal),
            Ok((admitted, body, _, _, slot)) if admitted.offer.catalog.is_relayed() => {
                let relayed = Box::pin(self.relay.serve(admitted, &head, &body, slot)).await;
                relayed.unwrap_or_else(|refusal| refuse(&head, refusal))
            }
            Ok((admitted, body, envelope, params, slot)) => {
                match self.rest.pass(admitted, &head, slot, subject) {
                    Ok(asked) => self.rest.forward(asked, head, body, envelope, params).await,
                    Err(refusal) => refuse(&head, refusal),
                }
            }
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
